"""Backends by name. Nothing here imports Qiskit, so the server's own process stays light."""

import re

from prover_server.backends.aer import AerBackend
from prover_server.backends.base import Backend, LocalBackend
from prover_server.backends.exact import DishonestBackend, ExactBackend
from prover_server.backends.fake import FakeBackend
from prover_server.backends.ibm.backend import IbmBackend
from shared.errors import InputError
from shared.noise import Noise

BACKEND_USAGE = "aer, exact, fake_DEVICE (such as fake_fez), ibm (the least busy) or ibm_DEVICE"


def make_backend(
    name: str,
    *,
    noise: Noise,
    behaviour: str | None = None,
    max_execution_seconds: int = 300,
    read_timeout: float = 30.0,
) -> Backend:
    """Make a backend, without using the network.

    Args:
        behaviour: A dishonest strategy's name; `honest` and None mean none.
        max_execution_seconds: IBM stops a job that has used its device for this long.
        read_timeout: The seconds for which IBM may be silent before a call is given up.
    """
    strategy = None if behaviour == "honest" else behaviour
    if not re.fullmatch(r"ibm(_[a-z0-9_]+)?", name):
        backend = _local_backend(name, noise)
        return backend if strategy is None else DishonestBackend(strategy, backend, noise)
    if strategy is not None:
        raise InputError(f"a dishonest prover runs no circuit: use it with exact, not with {name}")
    if noise.channels:
        raise InputError(f"{name} is a real device, with its own noise: leave the noise as none")
    return IbmBackend(name, max_execution_seconds=max_execution_seconds, read_timeout=read_timeout)


def _local_backend(name: str, noise: Noise) -> LocalBackend:
    if name == "aer":
        return AerBackend(noise)
    if name == "exact":
        return ExactBackend(noise)
    if name.startswith("fake_"):
        return FakeBackend(name, noise)
    raise InputError(f"unknown backend {name!r}: use {BACKEND_USAGE}")
