"""A Qiskit `BackendV2` of the operator's own: how it is named, and whether it can cost money."""

from __future__ import annotations

import importlib
import re
import sys
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shared.errors import InputError

if TYPE_CHECKING:
    from qiskit.providers import BackendV2

# Classes, as "PACKAGE CLASS". The `run` of a snapshot or simulator stays on this machine.
SNAPSHOT = "qiskit_ibm_runtime FakeBackendV2"
SIMULATORS = {
    "qiskit BasicSimulator",
    "qiskit GenericBackendV2",
    "qiskit_aer AerBackend",
    "qiskit_braket_provider BraketLocalBackend",
}
IBM_DEVICE = "qiskit_ibm_runtime IBMBackend"


@dataclass(frozen=True)
class Device:
    """A backend and its name. Only the name is pickled, and each worker imports it again."""

    name: str
    backend: BackendV2

    @property
    def runner(self) -> str:
        """Name the class that defines `run`: a simulator's subclass may send its jobs anywhere."""
        run = self.backend.run
        package = str(getattr(run, "__module__", "")).partition(".")[0]
        return f"{package} {getattr(run, '__qualname__', '').removesuffix('.run')}"

    def __reduce__(self) -> tuple[Any, ...]:
        return import_device, (self.name,)


def own_device(value: Any) -> Device | None:
    """Take MODULE:ATTRIBUTE, a `BackendV2` or a function that returns one; None for other names."""
    if isinstance(value, str):
        return import_device(value) if ":" in value else None
    backend = _as_backend(value)
    return Device(str(backend.name or type(backend).__name__), backend)


def import_device(name: str) -> Device:
    """Load MODULE:ATTRIBUTE. It runs the module's code, so no request may choose the name."""
    module, _, attribute = name.partition(":")
    if not re.fullmatch(r"\w+(\.\w+)*:\w+(\.\w+)*", name) or module.endswith(".py"):
        raise InputError(
            f"{name!r} is not MODULE:ATTRIBUTE: for `device` in lab.py, write lab:device"
        )
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.append(folder)
    try:
        with redirect_stdout(sys.stderr):  # Programs read a prover's address from its stdout.
            backend = _as_backend(attrgetter(attribute)(importlib.import_module(module)))
            _ = backend.num_qubits  # Many providers log in only when `target` is first read.
    except Exception as error:
        raise InputError(f"cannot load the backend {name}: {_why_not(error, name)}") from None
    return Device(name, backend)


def ibm_name(device: Device) -> str:
    """Return an `IBMBackend`'s name, to run it like `--backend ibm_NAME`.

    Its own `run` retries, and so can submit a job twice. Our client does not, but it logs in to the
    default account, so that must be the account that this device bills.
    """
    from qiskit_ibm_runtime.accounts import AccountManager, AccountNotFoundError

    name, billed = str(device.backend.name), device.backend._instance
    with suppress(AccountNotFoundError):
        default = AccountManager.get().instance
        try:
            instances = [] if default == billed else device.backend.service.instances()
        except Exception as error:
            raise InputError(f"IBM did not list its instances ({describe_safely(error)})") from None
        if default in (billed, *(each["name"] for each in instances if each["crn"] == billed)):
            return name
    raise InputError(
        f"{name} is not of the default IBM account's instance, which the prover would bill: save "
        "its account as the default, or set QISKIT_IBM_TOKEN and QISKIT_IBM_INSTANCE"
    )


def describe_safely(error: Exception) -> str:
    """Give a provider's exception by its type and HTTP status. Its text could hold credentials."""
    status = getattr(getattr(error, "response", error), "status_code", None)
    return type(error).__name__ + (f", HTTP {status}" if isinstance(status, int) else "")


def _why_not(error: Exception, name: str) -> str:
    if isinstance(error, InputError):
        return str(error)
    if type(error) in (ModuleNotFoundError, ImportError, AttributeError, NameError, SyntaxError):
        return f"{type(error).__name__}: {error}"  # Python's own words, which quote only names.
    return (
        f"it raised {describe_safely(error)}. The message could hold credentials, so load "
        f"{name.replace(':', '.')} in Python to read it"
    )


def _as_backend(value: Any) -> BackendV2:
    from qiskit.providers import BackendV2

    backend = value() if callable(value) and not isinstance(value, BackendV2) else value
    if not isinstance(backend, BackendV2):
        raise InputError(
            f"a backend must be a BackendV2 or a function that returns one, "
            f"not {type(backend).__name__}"
        )
    return backend
