"""States that show a radius to be exact."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from shared.bits import Floats
from shared.classifiers.model import States
from shared.errors import NoVerdictError

Metric = Literal["trace_distance", "infidelity"]

_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class Witness:
    """The state Σ|v⟩⟨v| over the two rows v of `vectors`, where `rival` ties with the label.

    Its distances from the input, and the label's `margin` over the rival, are measured on the
    state itself.
    """

    vectors: States
    rival: int
    margin: float
    trace_distance: float
    infidelity: float

    def require_tie_at(self, radius: float, metric: Metric) -> None:
        distance = getattr(self, metric)
        if not (abs(self.margin) <= _TOLERANCE and abs(distance - radius) <= _TOLERANCE):
            raise NoVerdictError(
                f"a witness failed its check: it is at {distance:.9g} with a margin of "
                f"{self.margin:.3g}, but the radius is {radius:.9g}"
            )


def expectations(operator: States, vectors: States) -> Floats:
    """Return ⟨v|M|v⟩ for each vector along the last axis."""
    rows = vectors.reshape(-1, len(operator))
    values: Floats = np.vecdot(rows, rows @ operator.T).real
    return values.reshape(vectors.shape[:-1])


def examine(vectors: States, inputs: States, *, gap: States, rival: int) -> list[Witness]:
    """Measure a witness for each input, with no use of the eigenbasis that they came from."""
    vectors = vectors / np.linalg.norm(vectors, axis=(1, 2), keepdims=True)
    margins = expectations(gap, vectors).sum(axis=1)
    infidelities = 1 - (np.abs(np.vecdot(inputs[:, None], vectors)) ** 2).sum(axis=1)
    # The difference of the two states lives in the span of three vectors.
    spanning = np.concatenate([inputs[:, None], vectors], axis=1).mT
    small = np.asarray(np.linalg.qr(spanning, mode="r"))
    differences = (small * [1, -1, -1]) @ small.conj().mT
    distances = np.abs(np.linalg.eigvalsh(differences)).sum(axis=1) / 2
    figures = np.column_stack([margins, distances, infidelities]).tolist()
    return [Witness(each, rival, *row) for each, row in zip(vectors, figures, strict=True)]
