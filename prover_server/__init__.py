"""The prover: an HTTP service that runs quantum jobs and returns their shots.

Each name here loads on first use, since every worker process imports this package.
"""

import importlib
from typing import TYPE_CHECKING, Any

from shared.errors import NEEDS_PROVER_EXTRA

if TYPE_CHECKING:
    from prover_server.export import fourier_circuit as fourier_circuit
    from prover_server.local import LocalProver as LocalProver

_HOMES = {"LocalProver": "prover_server.local", "fourier_circuit": "prover_server.export"}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        return getattr(importlib.import_module(_HOMES[name]), name)
    except ModuleNotFoundError as error:
        error.add_note(f"{name} {NEEDS_PROVER_EXTRA}")
        raise
