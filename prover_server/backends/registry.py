"""Backends by name. Nothing here imports Qiskit, so the server's own process stays light."""

from prover_server.backends.aer import AerBackend
from prover_server.backends.base import Backend, LocalBackend
from prover_server.backends.exact import DishonestBackend, ExactBackend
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
    backend = _local_backend(name, noise)
    if behaviour is None or behaviour == "honest":
        return backend
    return DishonestBackend(behaviour, backend, noise)


def _local_backend(name: str, noise: Noise) -> LocalBackend:
    if name == "aer":
        return AerBackend(noise)
    if name == "exact":
        return ExactBackend(noise)
    raise InputError(f"unknown backend {name!r}: use {BACKEND_USAGE}")
