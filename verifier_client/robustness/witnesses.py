"""States and features that show how near a change of label is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from shared.bits import Floats
from shared.classifiers.amplitudes import States
from shared.classifiers.classes import Label
from shared.display import Record
from shared.errors import NoVerdictError

Metric = Literal["trace_distance", "infidelity"]

_TOLERANCE = 1e-6  # Far above the rounding error of a correct witness, so a miss means a bug.


@dataclass(frozen=True, eq=False, repr=False)
class FeatureWitness(Record):
    """The nearest features found to which the model gives another label."""

    features: Floats
    label: Label
    distance: float


@dataclass(frozen=True, eq=False, repr=False)
class Witness(Record):
    """The state Σ|v⟩⟨v| over the rows v of `vectors`, where `rival` ties with the label.

    Its distances from the input, and the label's `margin` over the rival, are measured on the
    state itself.
    """

    vectors: States
    rival: Label
    margin: float
    trace_distance: float
    infidelity: float

    def require_tie_at(self, radius: float, metric: Metric, *, or_beyond: bool = False) -> None:
        excess = getattr(self, metric) - radius
        is_met = -_TOLERANCE <= excess <= (1 if or_beyond else _TOLERANCE)
        if not (abs(self.margin) <= _TOLERANCE and is_met):
            raise NoVerdictError(
                f"a witness failed its check: it is at {radius + excess:.9g} with a margin of "
                f"{self.margin:.3g}, but the radius is {radius:.9g}"
            )


def examine(
    vectors: States, inputs: States, *, margin: Callable[[States], Floats], rival: int
) -> list[Witness]:
    """Compute each witness's margin and distances directly, as an independent check on it."""
    vectors = vectors / np.linalg.norm(vectors, axis=(1, 2), keepdims=True)
    margins = margin(vectors.reshape(-1, vectors.shape[2])).reshape(vectors.shape[:2]).sum(axis=1)
    overlaps = np.linalg.svd(inputs.conj() @ vectors.mT, compute_uv=False)
    infidelities = 1 - overlaps.sum(axis=1) ** 2
    # The difference of the two states lives in the span of their vectors.
    small = np.asarray(np.linalg.qr(np.concatenate([inputs, vectors], axis=1).mT, mode="r"))
    signs = np.repeat([1, -1], [inputs.shape[1], vectors.shape[1]])
    distances = np.abs(np.linalg.eigvalsh((small * signs) @ small.conj().mT)).sum(axis=1) / 2
    figures = np.column_stack([margins, distances, infidelities]).tolist()
    return [Witness(each, rival, *row) for each, row in zip(vectors, figures, strict=True)]
