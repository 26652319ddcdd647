"""The real circuits on Qiskit Aer, with noise as flips of the measured bits."""

import numpy as np

from prover_server.backends.base import LocalBackend, Result, estimate_from, simulated
from prover_server.tasks.base import Task
from prover_server.tasks.sampling import SamplingTask
from shared.noise import Noise
from shared.sampling import derive_seed
from shared.targets import Target
from shared.wire import Estimate


class AerBackend(LocalBackend):
    name = "aer"

    def __init__(self, noise: Noise) -> None:
        self.noise = noise

    def warm_up(self) -> None:
        self.run(SamplingTask(Target(1, (1,), np.array([0, 1], np.uint8)), shots=1, seed=0))

    def admit(self, task: Task) -> None:
        pass

    def estimate(self, task: Task) -> Estimate:
        return estimate_from(task.circuits(None), backend=self.name, shots=sum(task.shot_counts))

    def run(self, task: Task) -> Result:
        from prover_server.backends.states import distributions

        method = "statevector" if task.num_qubits <= 14 else "matrix_product_state"
        states = distributions(task.circuits(None), method)
        rng = np.random.default_rng(derive_seed(task.seed, "aer"))
        outcomes = [
            distribution.draw(shots, rng)
            for distribution, shots in zip(states, task.shot_counts, strict=True)
        ]
        note = f"Aer simulated the circuit as a {method}"
        return simulated(task, outcomes, self.noise, backend=self.name, note=note)
