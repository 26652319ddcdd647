"""Backends that run no circuit."""

import math

import numpy as np

from prover_server.backends.base import BackendError, LocalBackend, Result, simulated
from prover_server.backends.limits import admit_to_simulator
from prover_server.tasks.base import Task
from prover_server.tasks.sampling import SamplingTask
from shared import bits
from shared.bits import Rows
from shared.errors import InputError
from shared.noise import Noise
from shared.strategies import load_strategy
from shared.wire.bodies import Estimate

_SPARE_SIGMAS = 10  # Extra shots, in units of √shots, so that enough of them have y = 1.


class ExactBackend(LocalBackend):
    """Draws from the distribution that the circuit is known to have."""

    name = "exact"

    def __init__(self, noise: Noise) -> None:
        self.noise = noise

    def admit(self, task: Task) -> None:
        admit_to_simulator(task, name=self.name)

    def estimate(self, task: Task) -> Estimate:
        shots = sum(task.shot_counts)
        return Estimate(backend=self.name, qubits=0, two_qubit_gates=0, depth=0, shots=shots)

    def run(self, task: Task) -> Result:
        note = "no circuit was run: the shots were drawn from its known distribution"
        return simulated(task, task.exact_outcomes(), self.noise, backend=self.name, note=note)


class DishonestBackend(LocalBackend):
    """Answers Fourier sampling with a strategy's shots, and other tasks honestly."""

    def __init__(self, behaviour: str, honest: LocalBackend, noise: Noise) -> None:
        load_strategy(behaviour)  # An unknown name fails now, and not at the first request.
        self.name = honest.name
        self.behaviour = behaviour
        self.honest = honest
        self.noise = noise

    def admit(self, task: Task) -> None:
        if isinstance(task, SamplingTask):
            admit_to_simulator(task, name=self.name)
        else:
            self.honest.admit(task)

    def estimate(self, task: Task) -> Estimate:
        if not isinstance(task, SamplingTask):
            return self.honest.estimate(task)
        return ExactBackend(self.noise).estimate(task)

    def run(self, task: Task) -> Result:
        if not isinstance(task, SamplingTask):
            return self.honest.run(task)
        try:
            shots = self._dishonest_shots(task)
        except InputError:
            # A plugin's own message could quote the oracle.
            raise BackendError(f"the strategy {self.behaviour!r} gave no valid shots") from None
        note = f"no circuit was run: the shots come from the dishonest strategy {self.behaviour}"
        return simulated(task, [shots], self.noise, backend=self.name, note=note)

    def _dishonest_shots(self, task: SamplingTask) -> Rows:
        """A strategy's shots have a y bit. For a phase oracle, keep those with y = 1."""
        strategy, rng, n = load_strategy(self.behaviour), task.rng("strategy"), task.target.n
        if not task.phase_oracle:
            return strategy(task.target, task.shots, rng)
        raw = strategy(task.target, 2 * task.shots + _SPARE_SIGMAS * math.isqrt(task.shots), rng)
        chosen = raw[np.argsort(1 - bits.column(raw, n), kind="stable")[: task.shots]]
        return bits.resize(chosen, n)
