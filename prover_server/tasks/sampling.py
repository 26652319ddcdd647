"""Fourier sampling of one target."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from prover_server.circuits.costs import DeviceCost, sampling_cost, sampling_steps
from shared.bits import Rows
from shared.noise import Noise
from shared.sampling import derive_rng, exact_shots
from shared.targets.target import Target
from shared.wire.bodies import encode_shots

if TYPE_CHECKING:
    from qiskit import QuantumCircuit
    from qiskit.providers import BackendV2


@dataclass(frozen=True)
class SamplingTask:
    """A `Task` with one circuit, whose shots have n + 1 bits."""

    target: Target
    shots: int
    seed: int

    @property
    def num_qubits(self) -> int:
        return self.target.n + 1

    @property
    def measured_bits(self) -> list[int]:
        return list(range(self.target.n + 1))

    @property
    def shot_counts(self) -> list[int]:
        return [self.shots]

    @property
    def layout(self) -> None:
        return None

    def device_cost(self) -> DeviceCost:
        return sampling_cost(self.target)

    def ideal_steps(self) -> float:
        return sampling_steps(self.target, self.shots)

    def circuits(self, device: BackendV2 | None) -> list[QuantumCircuit]:
        from prover_server.circuits.compiling import portable_circuit, sampling_circuit

        if device is None:
            return [portable_circuit(self.target)]
        return [sampling_circuit(self.target, device)]

    def exact_outcomes(self) -> list[Rows]:
        return [exact_shots(self.target, self.shots, self.rng("exact"))]

    def add_noise(self, outcomes: list[Rows], noise: Noise) -> list[Rows]:
        return [noise.apply(outcomes[0], self.target.n, self.rng("noise"), with_y=True)]

    def reply(self, outcomes: list[Rows]) -> dict[str, Any]:
        return encode_shots(outcomes[0], self.target.n + 1)

    def rng(self, purpose: str) -> np.random.Generator:
        return derive_rng(self.seed, purpose)
