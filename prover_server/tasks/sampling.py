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
    """A `Task` with one circuit, whose shots have n + 1 bits, or n from a phase oracle."""

    target: Target
    shots: int
    seed: int
    phase_oracle: bool = False

    @property
    def num_qubits(self) -> int:
        return self.target.n + (not self.phase_oracle)

    @property
    def measured_bits(self) -> list[int]:
        return list(range(self.num_qubits))

    @property
    def shot_counts(self) -> list[int]:
        return [self.shots]

    @property
    def layout(self) -> None:
        return None

    def device_cost(self) -> DeviceCost:
        return sampling_cost(self.target, phase_oracle=self.phase_oracle)

    def ideal_steps(self) -> float:
        return sampling_steps(self.target, self.shots)

    def circuits(self, device: BackendV2 | None) -> list[QuantumCircuit]:
        from prover_server.circuits.compiling import portable_circuit, sampling_circuit

        if device is None:
            return [portable_circuit(self.target, phase_oracle=self.phase_oracle)]
        return [sampling_circuit(self.target, device, phase_oracle=self.phase_oracle)]

    def exact_outcomes(self) -> list[Rows]:
        if self.phase_oracle:
            return [self.target.draw_samples(self.shots, self.rng("exact"))]
        return [exact_shots(self.target, self.shots, self.rng("exact"))]

    def add_noise(self, outcomes: list[Rows], noise: Noise) -> list[Rows]:
        rng, with_y = self.rng("noise"), not self.phase_oracle
        return [noise.apply(outcomes[0], self.target.n, rng, with_y=with_y)]

    def reply(self, outcomes: list[Rows]) -> dict[str, Any]:
        return encode_shots(outcomes[0], self.num_qubits, phase_oracle=self.phase_oracle)

    def rng(self, purpose: str) -> np.random.Generator:
        return derive_rng(self.seed, purpose)
