"""The real circuits on Qiskit Aer, with noise as flips of the measured bits."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from prover_server.backends.base import LocalBackend, Result, estimate_from, simulated
from prover_server.backends.limits import aer_method
from prover_server.tasks.base import Task
from prover_server.tasks.sampling import SamplingTask
from shared.noise import Noise
from shared.sampling import derive_rng
from shared.targets.table import Target
from shared.wire.bodies import Estimate

if TYPE_CHECKING:
    from prover_server.backends.simulation.states import Distribution


class AerBackend(LocalBackend):
    name = "aer"

    def __init__(self, noise: Noise) -> None:
        self.noise = noise

    def warm_up(self) -> None:
        self.run(SamplingTask(Target(1, (1,), np.array([0, 1], np.uint8)), shots=1, seed=0))

    def admit(self, task: Task) -> None:
        aer_method(task)

    def estimate(self, task: Task) -> Estimate:
        return estimate_from(task.circuits(None), backend=self.name, shots=sum(task.shot_counts))

    def run(self, task: Task) -> Result:
        states: Iterable[Distribution]
        if isinstance(task, SamplingTask):
            states = _simulate_target(task.target.n, task.target.forms, task.target.table.tobytes())
        else:
            states = _simulate(task)
        rng = derive_rng(task.seed, "aer")
        outcomes = [s.draw(shots, rng) for s, shots in zip(states, task.shot_counts, strict=True)]
        note = f"Aer simulated the circuit by the method {aer_method(task)}"
        return simulated(task, outcomes, self.noise, backend=self.name, note=note)


def _simulate(task: Task) -> Iterable[Distribution]:
    from prover_server.backends.simulation.states import distributions

    return distributions(task.circuits(None), aer_method(task))


@lru_cache(maxsize=32)
def _simulate_target(n: int, forms: tuple[int, ...], table: bytes) -> list[Distribution]:
    """A prover is asked for the same oracles again and again, and their states do not change."""
    target = Target(n, forms, np.frombuffer(table, np.uint8))
    return list(_simulate(SamplingTask(target, shots=1, seed=0)))
