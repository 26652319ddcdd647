"""Exact radii from measurement operators, each with a witness that is checked again."""

from dataclasses import dataclass

import numpy as np

from shared import bits
from shared.bits import Floats, Ints
from shared.classifiers.model import States
from verifier_client.robustness.boundary import Nearest, nearest_ties
from verifier_client.robustness.certificates import RadiusCertificate, radii_from_probabilities
from verifier_client.robustness.operators import ROUNDING
from verifier_client.robustness.witnesses import Metric, Witness, examine, expectations

_METRICS: tuple[Metric, Metric] = ("trace_distance", "infidelity")


@dataclass(frozen=True, eq=False)
class _Contest:
    """A label against one rival: the gap M_label − M_rival, and its diagonalisation."""

    rival: int
    gap: States
    eigenvalues: Floats
    basis: States

    def reversed(self, label: int) -> "_Contest":
        return _Contest(label, -self.gap, -self.eigenvalues[::-1], self.basis[:, ::-1].copy())

    def ties(self, inputs: States) -> tuple[Nearest, Nearest]:
        # Giving the rival a head start rounds every radius down.
        return nearest_ties(self.eigenvalues - ROUNDING, (inputs.conj() @ self.basis).conj())

    def witnesses(self, coordinates: States, inputs: States) -> list[Witness]:
        vectors = coordinates.reshape(-1, len(self.basis)) @ self.basis.T
        return examine(vectors.reshape(coordinates.shape), inputs, gap=self.gap, rival=self.rival)


class _Search:
    """Each input's nearest tie so far, in both metrics."""

    def __init__(self, operators: States, states: States) -> None:
        self.operators, self.states = operators, states
        self.probabilities = np.clip([expectations(each, states) for each in operators], 0, 1).T
        self.seconds, self.tops = np.sort(self.probabilities, axis=1)[:, -2:].T
        decided = self.tops - self.seconds > 2 * ROUNDING
        self.labels: Ints = np.where(decided, self.probabilities.argmax(axis=1), -1)
        self.radii = np.ones((len(states), 2))
        self.witnesses = np.full((len(states), 2), None)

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

    def settle(self, first: int, second: int) -> None:
        forward, backward = self._threatened(first, second), self._threatened(second, first)
        if forward or backward:
            gap = self.operators[first] - self.operators[second]
            contest = _Contest(second, gap, *np.linalg.eigh(gap))
            self._update(contest, forward)
            self._update(contest.reversed(first), backward)

    def certificate(self, row: int) -> RadiusCertificate:
        top, second = float(self.tops[row]), float(self.seconds[row])
        if self.labels[row] < 0:
            return RadiusCertificate(top, second)
        label, (trace, fidelity) = int(self.labels[row]), self.radii[row].tolist()
        return RadiusCertificate(top, second, label, trace, fidelity, *self.witnesses[row])

    def _threatened(self, label: int, rival: int) -> list[int]:
        """Return the inputs whose probabilities leave this rival room for a nearer tie."""
        return [
            row
            for row in np.flatnonzero(self.labels == label).tolist()
            if any(
                radii_from_probabilities(*self.probabilities[row, [label, rival]]) < self.radii[row]
            )
        ]

    def _update(self, contest: _Contest, threatened: list[int]) -> None:
        if contest.eigenvalues[0] > ROUNDING / 2:
            return  # This rival never wins.
        for block in bits.blocks(len(threatened), len(contest.gap)):
            rows = np.array(threatened[block])
            for column, nearest in enumerate(contest.ties(self.states[rows])):
                nearer = nearest.radii <= self.radii[rows, column]
                changed = rows[nearer]
                self.radii[changed, column] = nearest.radii[nearer]
                witnesses = contest.witnesses(nearest.witnesses[nearer], self.states[changed])
                for row, witness in zip(changed, witnesses, strict=True):
                    witness.require_tie_at(self.radii[row, column], _METRICS[column])
                    self.witnesses[row, column] = witness


def exact_certificates(operators: States, states: States) -> list[RadiusCertificate]:
    """Certify pure inputs. A certificate has no witness when no state at all changes its label."""
    search = _Search(operators, states)
    for pair in search.pairs():
        search.settle(*pair)
    return [search.certificate(row) for row in range(len(states))]
