"""What the tasks on amplitudes and on features have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from shared.bits import Ints, Rows
from shared.classifiers.amplitudes import States
from shared.classifiers.model import Classifier
from shared.errors import InputError
from shared.noise import Noise
from shared.sampling import derive_rng


@dataclass(frozen=True, eq=False)
class ClassifierTask:
    """`shots` is for each input."""

    classifier: Classifier
    shots: int
    seed: int

    @property
    def num_qubits(self) -> int:
        return self.classifier.num_qubits

    @property
    def measured_bits(self) -> list[int]:
        return sorted(self.classifier.readout)

    def add_noise(self, outcomes: list[Rows], noise: Noise) -> list[Rows]:
        rng, width = derive_rng(self.seed, "noise"), self.classifier.num_class_bits
        noisy = noise.apply(np.concatenate(outcomes), width, rng, with_y=False)
        return np.split(noisy, np.cumsum([len(rows) for rows in outcomes[:-1]], dtype=np.int64))

    def count_classes(self, outcomes: list[Rows], owners: Ints) -> Any:
        """Return each input's counts, where circuit c ran input `owners[c]`."""
        counts = np.zeros((owners.max() + 1, self.classifier.num_classes), np.int64)
        classes = self.classifier.classes.of(np.concatenate(outcomes)[:, 0].astype(np.int64))
        np.add.at(counts, (np.repeat(owners, [len(rows) for rows in outcomes]), classes), 1)
        return counts.tolist()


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
