"""The circuits on Qiskit Aer, with noise as flips of the measured bits."""

import numpy as np

from prover_server.backends.base import LocalBackend, Result, estimate_from, simulated
from prover_server.backends.limits import MAX_STATEVECTOR_QUBITS, admit_to_simulator
from prover_server.backends.simulation.features import cheaper_method, sample_features
from prover_server.tasks.base import Task
from prover_server.tasks.features import FeatureTask
from prover_server.tasks.sampling import SamplingTask
from shared.errors import InputError
from shared.noise import Noise
from shared.sampling import derive_rng
from shared.targets.target import Target
from shared.wire.bodies import Estimate

# Aer and Qiskit hold several copies of the statevector, which takes 128 MB at this size.
_MAX_TABLE_FORMS = MAX_STATEVECTOR_QUBITS - 2


class AerBackend(LocalBackend):
    name = "aer"

    def __init__(self, noise: Noise) -> None:
        self.noise = noise

    def warm_up(self) -> None:
        self.run(SamplingTask(Target(1, (1,), np.array([0, 1], np.uint8)), shots=1, seed=0))

    def admit(self, task: Task) -> None:
        if isinstance(task, FeatureTask):
            cheaper_method(task)  # This refuses what neither method can afford.
            return
        admit_to_simulator(task, name=self.name)
        if not isinstance(task, SamplingTask) or task.target.preferred_diagram:
            return
        if len(task.target.forms) > _MAX_TABLE_FORMS:
            raise InputError(
                f"the target has no narrow decision diagram, and is past aer's limit of "
                f"{_MAX_TABLE_FORMS} forms for a statevector: use the backend exact"
            )

    def estimate(self, task: Task) -> Estimate:
        return estimate_from(task.circuits(None), backend=self.name, shots=sum(task.shot_counts))

    def run(self, task: Task) -> Result:
        from prover_server.backends.simulation.core import core_shots
        from prover_server.backends.simulation.states import distributions

        rng = derive_rng(task.seed, "aer")
        if isinstance(task, SamplingTask):
            shots, note = core_shots(task.target, task.shots, rng, phase_oracle=task.phase_oracle)
            return simulated(task, [shots], self.noise, backend=self.name, note=note)
        if isinstance(task, FeatureTask):
            note = f"Aer simulated the circuit by the method {cheaper_method(task)}"
            return simulated(task, sample_features(task), self.noise, backend=self.name, note=note)
        states = distributions(task.circuits(None))
        outcomes = [s.draw(shots, rng) for s, shots in zip(states, task.shot_counts, strict=True)]
        note = "Aer simulated the circuit by the method statevector"
        return simulated(task, outcomes, self.noise, backend=self.name, note=note)
