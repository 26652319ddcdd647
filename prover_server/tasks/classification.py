"""A classifier's shots under rotation noise (Algorithm 1 of Huang et al.)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from prover_server.circuits.costs import DeviceCost
from prover_server.tasks.base import Layout
from prover_server.tasks.classifier import ClassifierTask, draw_outcomes, require_at_most
from shared.bits import Ints, Rows
from shared.classifiers.amplitudes import States, input_qubits, normalised, require_fit
from shared.classifiers.costs import basic_gates, max_amplitude_inputs
from shared.classifiers.rotation import Rotation
from shared.sampling import derive_rng
from shared.wire.classification import ClassificationRequest

if TYPE_CHECKING:
    from qiskit import QuantumCircuit
    from qiskit.providers import BackendV2


@dataclass(frozen=True, eq=False)
class ClassificationTask(ClassifierTask):
    """Each shot draws its own noise, to be independent. Shots that draw the same share a circuit.

    Circuit c runs input `owners[c]` for `shot_counts[c]` shots, and adds π to the mean angle on
    the qubits set in `flips[c]`.
    """

    states: States
    rotation: Rotation
    owners: Ints
    flips: Ints
    shot_counts: list[int]

    @classmethod
    def from_request(
        cls, request: ClassificationRequest, seed: int, layout: Layout | None = None
    ) -> Self:
        """With a stored `layout` the job may be paid for already, so the limits are not checked."""
        classifier, states = request.classifier(), normalised(request.amplitudes())
        require_fit(classifier, width=states.shape[1], num_qubits=classifier.num_qubits)
        rotation, shots, n = Rotation(*request.angle_range), request.shots, input_qubits(states)
        if layout is not None:
            owners, flips = np.array(layout["owners"]), np.array(layout["flips"])
            return cls(
                classifier, shots, seed, states, rotation, owners, flips, layout["shot_counts"]
            )
        limit = max_amplitude_inputs(classifier, num_input_qubits=n, rotation=rotation, shots=shots)
        require_at_most(len(states), limit)
        rng = derive_rng(seed, "rotation")
        drawn = rotation.draw_settings(num_inputs=len(states), num_qubits=n, shots=shots, rng=rng)
        owners, flips = np.nonzero(drawn)
        counts = drawn[owners, flips].tolist()
        return cls(classifier, shots, seed, states, rotation, owners, flips, counts)

    @property
    def layout(self) -> Layout:
        drawn = {"owners": self.owners.tolist(), "flips": self.flips.tolist()}
        return drawn | {"shot_counts": self.shot_counts}

    def device_cost(self) -> DeviceCost:
        rotations = basic_gates(self.classifier) + self.states.shape[1]
        return DeviceCost(self.num_qubits, rotations, 2 * rotations)

    def ideal_steps(self) -> float:
        """Negligible: it has few qubits, and `max_amplitude_inputs` has limited its gates."""
        return 0

    def circuits(self, device: BackendV2 | None) -> list[QuantumCircuit]:
        from prover_server.circuits.classification import device_circuits, simulator_circuits

        flipped = self.flips[:, None] >> np.arange(input_qubits(self.states)) & 1
        angles = self.rotation.mean + np.pi * flipped
        if device is None:
            return simulator_circuits(self.classifier, self.states[self.owners], angles)
        return device_circuits(self.classifier, self.states[self.owners], angles, device)

    def exact_outcomes(self) -> list[Rows]:
        from shared.classifiers.evolution import Evolution, rotate

        rng = derive_rng(self.seed, "outcomes")
        sources = np.arange(self.states.shape[1]) ^ self.flips[:, None]
        noisy = rotate(self.states, self.rotation.mean)[self.owners[:, None], sources]
        evolution = Evolution(self.classifier, num_input_qubits=input_qubits(self.states))
        return draw_outcomes(evolution.evolve(noisy), evolution.outcomes, self.shot_counts, rng)

    def reply(self, outcomes: list[Rows]) -> dict[str, Any]:
        counts = self.count_classes(outcomes, self.owners)
        angle_range = [self.rotation.low, self.rotation.high]
        return {"shots": self.shots, "angle_range": angle_range, "counts": counts}
