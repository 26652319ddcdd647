"""The prover: an HTTP service that runs quantum jobs and returns their shots.

Each name here loads on first use, since every worker process imports this package.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from prover_server.export import fourier_circuit as fourier_circuit
    from prover_server.local import LocalProver as LocalProver

_HOMES = {"LocalProver": "prover_server.local", "fourier_circuit": "prover_server.export"}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
