"""A classifier's shots under rotation noise (Algorithm 1 of Huang et al.)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from prover_server.circuits.costs import DeviceCost
from prover_server.tasks.base import Layout
from shared.bits import Ints, Rows
from shared.classifiers.amplitudes import States, input_qubits, normalised, require_fit
from shared.classifiers.costs import basic_gates, max_amplitude_inputs
from shared.classifiers.model import Classifier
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
        classifier, states = request.classifier(), normalised(request.amplitudes())
        require_fit(classifier, width=states.shape[1], num_qubits=classifier.num_qubits)
        rotation, shots, n = Rotation(*request.angle_range), request.shots, input_qubits(states)
        if layout is not None:
            owners, flips = np.array(layout["owners"]), np.array(layout["flips"])
            return cls(
                classifier, states, rotation, shots, seed, owners, flips, layout["shot_counts"]
            )
        limit = max_amplitude_inputs(classifier, num_input_qubits=n, rotation=rotation, shots=shots)
        require_at_most(len(states), limit)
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

    def device_cost(self) -> DeviceCost:
        rotations = basic_gates(self.classifier) + self.states.shape[1]
        return DeviceCost(self.num_qubits, rotations, 2 * rotations)

    def ideal_steps(self) -> float:
        """Its qubits are few, and `max_amplitude_inputs` has limited its gates."""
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

    def add_noise(self, outcomes: list[Rows], noise: Noise) -> list[Rows]:
        return flip_outcomes(self.classifier, outcomes, noise, self.seed)

    def reply(self, outcomes: list[Rows]) -> dict[str, Any]:
        counts = count_classes(self.classifier, outcomes, self.owners)
        angle_range = [self.rotation.low, self.rotation.high]
        return {"shots": self.shots, "angle_range": angle_range, "counts": counts}


def require_at_most(num_inputs: int, limit: int) -> None:
    if num_inputs > limit:
        raise InputError(
            f"{num_inputs:,} inputs are past the limit of {limit:,} for this model, noise "
            "and number of shots: send them in several requests"
        )


def draw_outcomes(
    states: States, outcomes: Ints, shot_counts: Sequence[int], rng: np.random.Generator
) -> list[Rows]:
    """Measure each row of `states`, whose basis state i is measured as `outcomes[i]`."""
    values = outcomes.astype(np.uint64)
    return [
        rng.choice(values, (shots, 1), p=row / row.sum())
        for row, shots in zip(np.abs(states) ** 2, shot_counts, strict=True)
    ]


def flip_outcomes(
    classifier: Classifier, outcomes: list[Rows], noise: Noise, seed: int
) -> list[Rows]:
    rng, width = derive_rng(seed, "noise"), classifier.num_class_bits
    noisy = noise.apply(np.concatenate(outcomes), width, rng, with_y=False)
    return np.split(noisy, np.cumsum([len(rows) for rows in outcomes[:-1]], dtype=np.int64))


def count_classes(classifier: Classifier, outcomes: list[Rows], owners: Ints) -> Any:
    """Return each input's counts, where circuit c ran input `owners[c]`."""
    counts = np.zeros((owners.max() + 1, classifier.num_classes), np.int64)
    classes = classifier.classes.of(np.concatenate(outcomes)[:, 0].astype(np.int64))
    np.add.at(counts, (np.repeat(owners, [len(rows) for rows in outcomes]), classes), 1)
    return counts.tolist()
