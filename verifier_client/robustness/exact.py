"""Exact radii from measurement operators, each with a witness that is checked again."""

import numpy as np

from shared import bits
from shared.bits import Ints
from shared.classifiers.amplitudes import States
from shared.progress import with_progress
from verifier_client.robustness.boundary import is_mixed, nearest_ties
from verifier_client.robustness.certificates import RadiusCertificate, radii_from_probabilities
from verifier_client.robustness.operators import ROUNDING, Gap, Measurement, class_probabilities
from verifier_client.robustness.witnesses import Metric, examine

_METRICS: tuple[Metric, Metric] = ("trace_distance", "infidelity")
_QUICK_DIMENSION = 1 << 10  # Diagonalising a larger operator takes more than a few seconds.


class _Search:
    """Each input's nearest tie so far, in both metrics."""

    def __init__(self, measurement: Measurement, factors: States) -> None:
        self.measurement, self.factors = measurement, factors
        self.probabilities = class_probabilities(measurement, factors)
        self.seconds, self.tops = np.sort(self.probabilities, axis=1)[:, -2:].T
        decided = self.tops - self.seconds > 2 * ROUNDING
        self.labels: Ints = np.where(decided, self.probabilities.argmax(axis=1), -1)
        self.radii = np.ones((len(factors), 2))
        self.witnesses = np.full((len(factors), 2), None)

    def pairs(self) -> list[tuple[int, int]]:
        """Return each pair of a label and another class once, with the closest contests first."""
        gaps = self.tops[:, None] - self.probabilities
        closest = sorted(
            (gap, min(label, rival), max(label, rival))
            for label in set(self.labels.tolist()) - {-1}
            for rival, gap in enumerate(gaps[self.labels == label].min(axis=0))
            if rival != label
        )
        return list(dict.fromkeys((first, second) for _, first, second in closest))

    def compare(self, first: int, second: int) -> None:
        forward, backward = self._improvable(first, second), self._improvable(second, first)
        if forward or backward:
            gap = self.measurement.gap(first, second)
            self._update(gap, second, forward)
            self._update(-gap, first, backward)

    def certificate(self, row: int) -> RadiusCertificate:
        top, second = float(self.tops[row]), float(self.seconds[row])
        if self.labels[row] < 0:
            return RadiusCertificate(top, second)
        label, (trace, fidelity) = int(self.labels[row]), self.radii[row].tolist()
        return RadiusCertificate(top, second, label, trace, fidelity, *self.witnesses[row])

    def _improvable(self, label: int, rival: int) -> list[int]:
        """Return the inputs for which this rival could still give the nearest tie."""
        return [
            row
            for row in np.flatnonzero(self.labels == label).tolist()
            if any(
                radii_from_probabilities(*self.probabilities[row, [label, rival]]) < self.radii[row]
            )
        ]

    def _update(self, gap: Gap, rival: int, improvable: list[int]) -> None:
        if gap.eigenvalues[0] > ROUNDING / 2:
            return  # This rival never wins.
        _, rank, dimension = self.factors.shape
        for block in bits.blocks(len(improvable), rank * dimension):
            rows = np.array(improvable[block])
            inputs = gap.into_basis(self.factors[rows].reshape(-1, dimension))
            # Shift the eigenvalues towards the rival, so that rounding can only shrink a radius.
            ties = nearest_ties(gap.eigenvalues - ROUNDING, inputs.reshape(-1, rank, dimension))
            for column, nearest in enumerate(ties):
                nearer = nearest.radii <= self.radii[rows, column]
                if nearer.any():
                    self.radii[rows[nearer], column] = nearest.radii[nearer]
                    self._witness(gap, rival, rows[nearer], column, nearest.witnesses[nearer])

    def _witness(self, gap: Gap, rival: int, rows: Ints, column: int, ties: States) -> None:
        vectors = gap.out_of_basis(ties.reshape(-1, ties.shape[2])).reshape(ties.shape)
        witnesses = examine(vectors, self.factors[rows], margin=gap.expectations, rival=rival)
        bounded = is_mixed(self.factors[rows]) & (_METRICS[column] == "trace_distance")
        for row, witness, or_beyond in zip(rows, witnesses, bounded, strict=True):
            witness.require_tie_at(self.radii[row, column], _METRICS[column], or_beyond=or_beyond)
            self.witnesses[row, column] = witness


def exact_certificates(measurement: Measurement, factors: States) -> list[RadiusCertificate]:
    """A certificate has no witness when no state at all changes its label."""
    search = _Search(measurement, factors)
    for pair in with_progress(
        search.pairs(), "pair", each_is_slow=factors.shape[2] > _QUICK_DIMENSION
    ):
        search.compare(*pair)
    return [search.certificate(row) for row in range(len(factors))]
