"""A classifier's shots on rows of features, under Gaussian noise on those features."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from prover_server.circuits.costs import DeviceCost
from prover_server.tasks.base import Layout
from prover_server.tasks.classifier import ClassifierTask, draw_outcomes, require_at_most
from shared.bits import Floats, Rows
from shared.classifiers.costs import basic_gates, max_feature_inputs
from shared.classifiers.evolution import Evolution, require_room
from shared.sampling import derive_rng
from shared.wire.classification import ClassificationRequest

if TYPE_CHECKING:
    from qiskit import QuantumCircuit
    from qiskit.providers import BackendV2


@dataclass(frozen=True, eq=False)
class FeatureTask(ClassifierTask):
    """With noise, each shot is a circuit of its own, since shots must be independent.

    Each input has `draws` consecutive circuits, so the shots can be read without knowing the noise.
    """

    features: Floats
    sigma: float

    @classmethod
    def from_request(
        cls, request: ClassificationRequest, seed: int, layout: Layout | None = None
    ) -> Self:
        classifier, sigma = request.classifier().without_idle_qubits(), request.sigma or 0.0
        task = cls(classifier, request.shots, seed, request.points(), sigma)
        if layout is None:
            limit = max_feature_inputs(classifier, sigma=sigma, shots=task.shots)
            require_at_most(len(task.features), limit)
        return task

    @property
    def draws(self) -> int:
        return self.shots if self.sigma else 1

    @property
    def shot_counts(self) -> list[int]:
        return [self.shots // self.draws] * (self.draws * len(self.features))

    @property
    def layout(self) -> Layout:
        return {"draws": self.draws}

    def points(self) -> Floats:
        """Return the features of each circuit."""
        centres = np.repeat(self.features, self.draws, axis=0)
        return derive_rng(self.seed, "features").normal(centres, self.sigma)

    def device_cost(self) -> DeviceCost:
        rotations = basic_gates(self.classifier)
        return DeviceCost(self.num_qubits, rotations, 2 * rotations)

    def ideal_steps(self) -> float:
        """The cost of `exact_outcomes`. The aer backend has its own limit, for wider models."""
        model = self.classifier.light_cone().without_idle_qubits()
        require_room(model)
        return len(self.shot_counts) * float(len(model.gates) << model.num_qubits)

    def circuits(self, device: BackendV2 | None) -> list[QuantumCircuit]:
        from prover_server.circuits.classification import feature_template

        template, values = feature_template(self.classifier, self.points(), device)
        return [template.assign_parameters(row) for row in values]

    def exact_outcomes(self) -> list[Rows]:
        evolution, points = Evolution(self.classifier), self.points()
        rng, shot_counts = derive_rng(self.seed, "outcomes"), self.shot_counts
        outcomes = []
        for block in evolution.blocks(len(points)):
            states = evolution.final_states(points[block]).T
            outcomes += draw_outcomes(states, evolution.outcomes, shot_counts[block], rng)
        return outcomes

    def reply(self, outcomes: list[Rows]) -> dict[str, Any]:
        owners = np.arange(len(outcomes)) // self.draws
        return {
            "format_version": 2,
            "shots": self.shots,
            "angle_range": [0.0, 0.0],
            "sigma": self.sigma,
            "counts": self.count_classes(outcomes, owners),
        }
