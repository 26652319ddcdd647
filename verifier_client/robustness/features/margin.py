"""One input's margin m = p_label − p_rival as its features move, and lower bounds on it.

Let the gate angles move by Δ from a box's centre, and let u = Σ_g spread_g·|Δ_g|, where spread_g is
the range of the eigenvalues of gate g's generator. Along that line, m is a sum of sinusoids of
frequency at most u, and |m| ≤ a for a known a. Bernstein's inequalities then give two bounds:

    m ≥ a·cos(arccos(m₀/a) + u)        m ≥ m₀ + ∇m·Δ − a·u²/2
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from shared.bits import Floats, Ints
from shared.classifiers.evolution import Evolution
from shared.qasm.expressions import evaluate_all
from verifier_client.robustness.features.ranges import enclose

# A margin counts as positive only above this, which is far beyond a simulation's rounding error.
MIN_MARGIN = 1e-9
# The intervals are not rounded outwards, so each angle is allowed this relative error instead.
_ANGLE_ROUNDING = 1e-14


class Bounds(NamedTuple):
    """Lower bounds on the margin, at each box's centre and over the whole box.

    `split_scores` says how much each side of a box loosens the bound. The worst side is split next.
    """

    at_centres: Floats
    over_boxes: Floats
    split_scores: Floats


@dataclass(frozen=True, eq=False)
class Margin:
    """The margin around one input. `order` is the norm, 2 or infinity. Points are rows."""

    evolution: Evolution
    origin: Floats
    label: int
    order: float

    @cached_property
    def rivals(self) -> Ints:
        return np.delete(np.arange(self.evolution.num_classes), self.label)

    @cached_property
    def amplitudes(self) -> Floats:
        return np.maximum(self.evolution.gap_norms(self.label), MIN_MARGIN)

    def length(self, steps: Floats) -> Any:
        return np.linalg.norm(steps, self.order, axis=-1)

    def distance(self, points: Floats) -> Any:
        return self.length(points - self.origin)

    def least(self, points: Floats) -> tuple[Floats, Ints]:
        """Return the least margin at each point, NaN where it is undefined, and its rival."""
        probabilities = self.evolution.probabilities_at(points)
        rivals = self.rivals[probabilities[:, self.rivals].argmax(axis=1)]
        margins = probabilities[:, self.label] - probabilities[np.arange(len(points)), rivals]
        undefined = np.isnan(evaluate_all(self.evolution.angles, points)).any(axis=0)
        return np.where(undefined, np.nan, margins), rivals

    def with_slopes(self, points: Floats, rivals: Ints) -> tuple[Floats, Floats]:
        """Return the margins, and their derivatives by each angle."""
        return self.evolution.margins(points, self.label, rivals)

    def with_gradients(self, points: Floats, rivals: Ints) -> tuple[Floats, Floats]:
        """Return the margins, and their derivatives by each feature."""
        margins, slopes = self.with_slopes(points, rivals)
        return margins, self._variation(points, np.zeros_like(points), slopes).gradient.T

    def frequencies(self, radius: float) -> Floats:
        """Return how fast u can grow with each feature, in the cube of this radius."""
        halves, slopes = (
            np.full((1, len(self.origin)), radius),
            np.zeros(len(self.evolution.angles)),
        )
        return self._variation(self.origin[None], halves, slopes).rates[:, 0]

    def linear_drop(
        self, gradients: Floats, centres: Floats, halves: Floats, radius: Floats | float
    ) -> Any:
        """Return how far each plane falls from its box's centre, within both box and ball."""
        drop = np.vecdot(np.abs(gradients), halves)
        if self.order == np.inf:
            return drop
        back = np.vecdot(gradients, centres - self.origin)
        return np.minimum(drop, back + self.length(gradients) * radius)

    def bound(self, centres: Floats, halves: Floats, rivals: Ints, radius: float) -> Bounds:
        """Bound the margin on the part of each box that is within `radius` of the input."""
        return self.bound_from(centres, halves, rivals, self.with_slopes(centres, rivals), radius)

    def bound_from(
        self,
        centres: Floats,
        halves: Floats,
        rivals: Ints,
        at_centres: tuple[Floats, Floats],
        radius: Floats | float,
    ) -> Bounds:
        margins, slopes = at_centres
        variation, amplitudes = self._variation(centres, halves, slopes), self.amplitudes[rivals]
        with np.errstate(all="ignore"):
            shares = variation.rates.T * halves
            turn = np.fmin(variation.turn, shares.sum(axis=1) + variation.rounding)
            if self.order == 2:  # The ball cuts the corners off a box.
                farthest = self.distance(centres) + radius
                turn = np.fmin(turn, self.length(variation.rates.T) * farthest + variation.rounding)
            drop = self.linear_drop(variation.gradient.T, centres, halves, radius)
            drop += np.vecdot(variation.gradient_error.T, halves) + variation.rounding
            start = np.arccos(np.clip((margins - MIN_MARGIN) / amplitudes, -1, 1))
            by_angle = amplitudes * np.cos(np.minimum(start + turn, np.pi))
            by_slope = margins - drop - amplitudes * turn**2 / 2
        bounds = np.where(np.isnan(variation.turn), np.nan, np.fmax(by_angle, by_slope))
        are_finite = np.isfinite(shares).all(axis=1, keepdims=True)
        return Bounds(margins, bounds, np.where(are_finite, shares, halves))

    def _variation(self, centres: Floats, halves: Floats, slopes: Floats) -> "_Variation":
        evolution = self.evolution
        angles = evaluate_all(evolution.angles, centres)
        gradient, gradient_error, rates = np.zeros((3, centres.shape[1], len(centres)))
        rounding = _ANGLE_ROUNDING * (evolution.spreads @ np.abs(angles))
        turn = rounding.copy()
        enclosures = enclose(evolution.angles, centres, halves)
        with np.errstate(all="ignore"):
            for each, angle, slope, spread in zip(
                enclosures, angles, slopes, evolution.spreads, strict=True
            ):
                turn += spread * np.maximum(each.value.high - angle, angle - each.value.low)
                for feature, rate in each.slopes.items():
                    gradient[feature] += slope * ((rate.high + rate.low) / 2)
                    gradient_error[feature] += np.abs(slope) * ((rate.high - rate.low) / 2)
                    rates[feature] += spread * rate.size
        return _Variation(turn, rounding, gradient, gradient_error, rates)


@dataclass(frozen=True, eq=False)
class _Variation:
    """How much the angles vary within each box, which is a column.

    Attributes:
        turn: The u of this module's bounds. It includes `rounding`.
        gradient, gradient_error: For each feature, the slope of ∇m·Δ is within their range.
        rates: For each feature, the most that u grows per unit of it.
    """

    turn: Floats
    rounding: Floats
    gradient: Floats
    gradient_error: Floats
    rates: Floats
