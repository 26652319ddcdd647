"""A classifier's shots under rotation noise (Algorithm 1 of Huang et al.)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from prover_server.tasks.base import Layout
from shared.bits import Ints, Rows
from shared.classifiers.model import Classifier, States, input_qubits
from shared.classifiers.rotation import Rotation
from shared.errors import InputError
from shared.noise import Noise
from shared.sampling import derive_rng
from shared.wire.classification import ClassificationRequest

if TYPE_CHECKING:
    from qiskit import QuantumCircuit
    from qiskit.providers import BackendV2


@dataclass(frozen=True, eq=False)
class ClassificationTask:
    """Every shot draws its own noise, so shots are independent; equal draws share a circuit.

    Circuit c runs input `owners[c]` for `shot_counts[c]` shots, and adds π to the mean angle on
    the qubits set in `flips[c]`.
    """

    classifier: Classifier
    states: States
    rotation: Rotation
    shots: int
    seed: int
    owners: Ints
    flips: Ints
    shot_counts: list[int]

    @classmethod
    def from_request(
        cls, request: ClassificationRequest, seed: int, layout: Layout | None = None
    ) -> Self:
        """A job that has a layout was admitted, and may be paid for: no limit refuses it now."""
        classifier = Classifier.parse(request.model)
        states = classifier.encode(request.amplitudes())
        rotation, shots, n = Rotation(*request.angle_range), request.shots, input_qubits(states)
        if layout is not None:
            owners, flips = np.array(layout["owners"]), np.array(layout["flips"])
            return cls(
                classifier, states, rotation, shots, seed, owners, flips, layout["shot_counts"]
            )
        limit = classifier.max_inputs(num_input_qubits=n, rotation=rotation, shots=shots)
        if len(states) > limit:
            raise InputError(
                f"{len(states):,} inputs are past the limit of {limit:,} for this model, noise "
                "and number of shots: send them in several requests"
            )
        rng = derive_rng(seed, "rotation")
        drawn = rotation.draw_settings(num_inputs=len(states), num_qubits=n, shots=shots, rng=rng)
        owners, flips = np.nonzero(drawn)
        counts = drawn[owners, flips].tolist()
        return cls(classifier, states, rotation, shots, seed, owners, flips, counts)

    @property
    def num_qubits(self) -> int:
        return self.classifier.num_qubits

    @property
    def measured_bits(self) -> list[int]:
        return sorted(self.classifier.readout)

    @property
    def layout(self) -> Layout:
        drawn = {"owners": self.owners.tolist(), "flips": self.flips.tolist()}
        return drawn | {"shot_counts": self.shot_counts}

    def circuits(self, device: BackendV2 | None) -> list[QuantumCircuit]:
        from prover_server.circuits.classification import device_circuits, simulator_circuits

        flipped = self.flips[:, None] >> np.arange(input_qubits(self.states)) & 1
        angles = self.rotation.mean + np.pi * flipped
        if device is None:
            return simulator_circuits(self.classifier, self.states[self.owners], angles)
        return device_circuits(self.classifier, self.states[self.owners], angles, device)

    def exact_outcomes(self) -> list[Rows]:
        from shared.classifiers.evolution import evolve, rotate

        rng = derive_rng(self.seed, "outcomes")
        sources = np.arange(self.states.shape[1]) ^ self.flips[:, None]
        noisy = rotate(self.states, self.rotation.mean)[self.owners[:, None], sources]
        weights = np.abs(evolve(self.classifier, noisy)) ** 2
        classes = self.classifier.classes().astype(np.uint64)
        return [
            rng.choice(classes, (shots, 1), p=row / row.sum())
            for row, shots in zip(weights, self.shot_counts, strict=True)
        ]

    def add_noise(self, outcomes: list[Rows], noise: Noise) -> list[Rows]:
        rng = derive_rng(self.seed, "noise")
        width = self.classifier.num_class_bits
        noisy = noise.apply(np.concatenate(outcomes), width, rng, with_y=False)
        return np.split(noisy, np.cumsum(self.shot_counts[:-1], dtype=np.int64))

    def reply(self, outcomes: list[Rows]) -> dict[str, Any]:
        counts = np.zeros((len(self.states), self.classifier.num_classes), np.int64)
        for owner, rows in zip(self.owners, outcomes, strict=True):
            counts[owner] += np.bincount(rows[:, 0].astype(np.int64), minlength=counts.shape[1])
        angle_range = [self.rotation.low, self.rotation.high]
        return {"shots": self.shots, "angle_range": angle_range, "counts": counts.tolist()}
