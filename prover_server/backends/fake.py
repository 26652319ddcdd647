"""Snapshots of IBM's devices: the same compiler and Sampler as a real one, with no account."""

from __future__ import annotations

import importlib.util
import json
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from prover_server.backends.base import LocalBackend, Result
from prover_server.backends.devices import Device
from prover_server.backends.ibm.packing import Packing
from prover_server.backends.limits import admit_to_device, admit_to_noisy_simulation
from prover_server.tasks.base import Task
from shared.errors import NEEDS_PROVER_EXTRA, InputError
from shared.noise import Noise
from shared.sampling import derive_rng
from shared.wire.bodies import Estimate, Provenance

if TYPE_CHECKING:
    from qiskit.providers import BackendV2


class FakeBackend(LocalBackend):
    """A snapshot by name, which is loaded only when needed, or the operator's own copy of one."""

    def __init__(self, snapshot: str | Device, noise: Noise) -> None:
        self.noise = noise
        self._snapshot = snapshot
        self.name = snapshot if isinstance(snapshot, str) else snapshot.name
        self.num_qubits: int = (
            _num_qubits(snapshot) if isinstance(snapshot, str) else snapshot.backend.num_qubits
        )

    def warm_up(self) -> None:
        _ = self.device().target

    def device(self, task: Task | None = None) -> BackendV2:
        snapshot = self._snapshot
        return load_device(snapshot) if isinstance(snapshot, str) else snapshot.backend

    def admit(self, task: Task) -> None:
        self.admit_estimate(task)
        admit_to_noisy_simulation(task, name=self.name)

    def admit_estimate(self, task: Task) -> None:
        admit_to_device(task, name=self.name, num_qubits=self.num_qubits)

    def estimate(self, task: Task) -> Estimate:
        from prover_server.backends.ibm.sampler import estimate_on

        return estimate_on(self.device(), task)

    def run(self, task: Task) -> Result:
        from prover_server.backends.ibm.sampler import compile_for, read_outcomes, start_job
        from prover_server.backends.simulation.device_noise import NoisyDevice

        device, packing = self.device(), Packing.cheapest(task.shot_counts)
        simulator = NoisyDevice(device, derive_rng(task.seed, "device"))
        job = start_job(simulator, compile_for(device, task), packing)
        outcomes = read_outcomes(job.result(), packing)
        provenance = Provenance(
            backend=device.name,
            noise=f"device+{self.noise}" if self.noise.channels else "device",
            simulated=True,
            note="the compiled circuit was simulated with Pauli errors at the snapshot's rates",
        )
        return Result(task.add_noise(outcomes, self.noise), provenance)


@cache
def load_device(name: str) -> BackendV2:
    from qiskit_ibm_runtime import fake_provider

    kinds = vars(fake_provider).values()
    return next(kind for kind in kinds if getattr(kind, "backend_name", None) == name)()


def _num_qubits(name: str) -> int:
    snapshots = _snapshots()
    if name not in snapshots:
        raise InputError(f"unknown fake device {name!r}: use one of {', '.join(snapshots)}")
    return int(json.loads(snapshots[name].read_bytes())["n_qubits"])


def _snapshots() -> dict[str, Path]:
    """Find each device's description without importing the package, which imports Qiskit."""
    package = importlib.util.find_spec("qiskit_ibm_runtime")
    if package is None or package.origin is None:
        raise InputError(f"a fake device {NEEDS_PROVER_EXTRA}")
    paths = Path(package.origin).parent.glob("fake_provider/backends/*/conf_*.json")
    return {f"fake_{path.parent.name}": path for path in sorted(paths)}
