"""Backends by name. Only an operator's own device makes the server's process import Qiskit."""

import importlib.util
import re
from functools import partial
from typing import Any

from prover_server.backends import devices
from prover_server.backends.aer import AerBackend
from prover_server.backends.base import Backend, LocalBackend
from prover_server.backends.exact import DishonestBackend, ExactBackend
from prover_server.backends.fake import FakeBackend
from prover_server.backends.ibm.backend import IbmBackend
from shared.errors import NEEDS_PROVER_EXTRA, InputError
from shared.noise import Noise
from shared.wire.backends import BACKEND_USAGE as BACKEND_USAGE


def make_backend(
    name: Any,
    *,
    noise: Noise,
    behaviour: str | None = None,
    max_execution_seconds: int = 300,
    read_timeout: float = 30.0,
) -> Backend:
    """Make a backend. Only the code of an operator's own device may use the network here.

    Args:
        name: One of `BACKEND_USAGE`; or a `BackendV2`, or a function that returns one.
        behaviour: A dishonest strategy's name; `honest` and None mean none.
        max_execution_seconds: IBM stops a job that has used its device for this long.
        read_timeout: The seconds for which IBM may be silent before a call is given up.
    """
    if name != "exact" and importlib.util.find_spec("qiskit_aer") is None:
        raise InputError(f"every backend but exact {NEEDS_PROVER_EXTRA}")
    backend: Backend
    ibm = partial(
        IbmBackend, max_execution_seconds=max_execution_seconds, read_timeout=read_timeout
    )
    device = devices.own_device(name)
    if device and device.runner == devices.IBM_DEVICE:
        backend = ibm(devices.ibm_name(device))
    elif device:
        backend = _own_backend(device, noise)
    elif re.fullmatch(r"ibm(_[a-z0-9_]+)?", name):
        backend = ibm(name)
    else:
        backend = _local_backend(name, noise)
    strategy = None if behaviour == "honest" else behaviour
    if isinstance(backend, LocalBackend):
        return backend if strategy is None else DishonestBackend(strategy, backend, noise)
    if strategy is not None:
        raise InputError(
            f"a dishonest prover runs no circuit: use it with exact, not with {backend.name}"
        )
    if noise.channels:
        raise InputError(
            f"{backend.name} is a real device, with its own noise: leave the noise as none"
        )
    return backend


def _local_backend(name: str, noise: Noise) -> LocalBackend:
    if name == "aer":
        return AerBackend(noise)
    if name == "exact":
        return ExactBackend(noise)
    if name.startswith("fake_"):
        return FakeBackend(name, noise)
    raise InputError(f"unknown backend {name!r}: use {BACKEND_USAGE}")


def _own_backend(device: devices.Device, noise: Noise) -> Backend:
    from prover_server.backends.provider import PaidBackend, SimulatorBackend

    if device.runner == devices.SNAPSHOT:
        return FakeBackend(device, noise)
    if device.runner in devices.SIMULATORS:
        return SimulatorBackend(device, noise)
    return PaidBackend(device)
