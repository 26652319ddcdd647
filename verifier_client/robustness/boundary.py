"""The nearest states at which one rival class ties with the label.

Everything is in the eigenbasis of A = M_label − M_rival, whose lowest eigenvalue is a₀ < 0. Each
eigenvalue a is rescaled to a *height* h = 1 − a/a₀ ≥ 0. A state then ties when its mean height is
1, and an input that has the label is above 1. Inputs are factors, as in `operators`.
docs/robustness-methods.md derives the formulas.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from shared.bits import Floats
from shared.classifiers.amplitudes import States

_HALVINGS = 44  # Steps of bisection, which reach about 10⁻¹³ of the range.
_LOG_SHIFTS = (-28.0, 42.0)  # The range of log u, for u from about 10⁻¹² to 10¹⁸.


@dataclass(frozen=True, eq=False)
class Nearest:
    """Row i's witness is Σ|v⟩⟨v| over the vectors `witnesses[i]`."""

    radii: Floats
    witnesses: States


def nearest_ties(eigenvalues: Floats, factors: States) -> tuple[Nearest, Nearest]:
    """Return the nearest ties in trace distance and in 1 − F, among all states, pure or mixed.

    For a mixed input, the trace radius is only a lower bound, and its witness is that of 1 − F.
    """
    heights = 1 - eigenvalues / eigenvalues[0]
    weights = (np.abs(factors) ** 2).sum(axis=1)
    by_fidelity = _nearest_in_fidelity(heights, factors, weights)
    by_trace = Nearest(np.empty(len(factors)), by_fidelity.witnesses.copy())
    mixed = is_mixed(factors)
    by_trace.radii[mixed] = _least_weight_moved(heights, weights[mixed])
    pure = Nearest(by_fidelity.radii[~mixed], by_fidelity.witnesses[~mixed])
    pure = _nearest_in_trace(heights, factors[~mixed, 0], pure)
    by_trace.radii[~mixed], by_trace.witnesses[~mixed] = pure.radii, pure.witnesses
    return by_trace, by_fidelity


def is_mixed(factors: States) -> Any:
    return factors[:, 1:].any(axis=(1, 2))


def _nearest_in_fidelity(heights: Floats, factors: States, weights: Floats) -> Nearest:
    """Minimise over u > 0 the dual bound F ≤ (1 + u) Σ w/(u + h), which a tie attains."""
    weighted = weights * (heights - 1)

    def falling(log_shift: Floats) -> Any:
        return np.vecdot(weighted, (np.exp(log_shift)[:, None] + heights) ** -2) < 0

    shifts = np.exp(_bisect(falling, *_LOG_SHIFTS, size=len(factors)))[:, None]
    radii = np.vecdot(weighted, 1 / (shifts + heights))
    ties = np.zeros((len(factors), factors.shape[1] + 1, len(heights)), np.complex128)
    ties[:, :-1] = factors / (shifts + heights)[:, None]
    # The input may have no amplitude on the lowest eigenvector, so solve for that amplitude from
    # the condition of a tie.
    lowest = np.maximum((np.abs(ties[:, :, 1:]) ** 2).sum(axis=1) @ (heights[1:] - 1), 0)
    ties[np.linalg.norm(ties[:, :, 0], axis=1) == 0, 0, 0] = 1
    ties[:, :, 0] *= (np.sqrt(lowest) / np.linalg.norm(ties[:, :, 0], axis=1))[:, None]
    return Nearest(np.clip(radii, 0, 1), ties / np.linalg.norm(ties, axis=(1, 2), keepdims=True))


def _least_weight_moved(heights: Floats, weights: Floats) -> Any:
    """Bound the trace distance by the least probability that must move to height 0 for a tie.

    Measuring in the eigenbasis never increases a distance, so this classical one is a lower bound.
    It is least when probability is taken from the greatest heights first.
    """
    drops = (weights * heights)[:, :0:-1]
    needed = drops.sum(axis=1, keepdims=True) - 1 - (np.cumsum(drops, axis=1) - drops)
    return (np.clip(needed, 0, drops) / np.maximum(heights[:0:-1], np.finfo(float).tiny)).sum(
        axis=1
    )


def _nearest_in_trace(heights: Floats, states: States, by_fidelity: Nearest) -> Nearest:
    """Try a mixture with the lowest eigenvector. If that fails, a pure tie is nearest."""
    weighted = np.abs(states) ** 2 * heights

    def too_near(radius: Floats) -> Any:
        return np.vecdot(weighted, 1 / (radius[:, None] * heights + 1)) > 1

    radii = _bisect(too_near, 0.0, 1.0, size=len(states))
    kept = states / (radii[:, None] * heights + 1)
    kept /= np.sqrt(np.abs(kept) ** 2 @ heights)[:, None]
    moved = 1 - np.linalg.norm(kept, axis=1) ** 2
    mixed = moved >= 0
    witnesses = by_fidelity.witnesses.copy()
    witnesses[mixed, 0] = kept[mixed]
    witnesses[mixed, 1, 0] = np.sqrt(moved[mixed])
    return Nearest(np.where(mixed, radii, np.sqrt(by_fidelity.radii)), witnesses)


def _bisect(below: Callable[[Floats], Any], low: float, high: float, *, size: int) -> Floats:
    """Approach each row's root from below, which is the safe side for a radius."""
    points = np.full(size, low)
    for halving in range(1, _HALVINGS + 1):
        trial = points + (high - low) / 2**halving
        points = np.where(below(trial), trial, points)
    return points
