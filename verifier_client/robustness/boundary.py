"""The nearest states at which one rival class ties with the label.

Everything is in the eigenbasis of A = M_label − M_rival. Its eigenvalues a rise from a₀ < 0, and
enter as the heights h = 1 − a/a₀, so that a state ties when its mean height is 1. Each row of
`states` is a pure input whose mean height is above 1. docs/robustness.md has the derivation.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from shared.bits import Floats
from shared.classifiers.model import States

_HALVINGS = 44
_LOG_SHIFTS = (-28.0, 42.0)


@dataclass(frozen=True, eq=False)
class Nearest:
    """Row i's witness is Σ|v⟩⟨v| over the two vectors `witnesses[i]`."""

    radii: Floats
    witnesses: States


def nearest_ties(eigenvalues: Floats, states: States) -> tuple[Nearest, Nearest]:
    """Return the nearest ties in trace distance and in 1 − F, among all states, pure or mixed."""
    heights = 1 - eigenvalues / eigenvalues[0]
    by_fidelity = _nearest_in_fidelity(heights, states)
    return _nearest_in_trace(heights, states, by_fidelity), by_fidelity


def _nearest_in_fidelity(heights: Floats, states: States) -> Nearest:
    """Every shift u > 0 bounds a tie's fidelity by (1 + u) Σ w/(u + h); the least bound is met."""
    weights = np.abs(states) ** 2
    pulls = weights * (heights - 1)

    def falling(log_shift: Floats) -> Any:
        return np.vecdot(pulls, (np.exp(log_shift)[:, None] + heights) ** -2) < 0

    shifts = np.exp(_bisect(falling, *_LOG_SHIFTS, size=len(states)))[:, None]
    radii = np.vecdot(pulls, 1 / (shifts + heights))
    witnesses = np.zeros((len(states), 2, len(heights)), np.complex128)
    ties = states / (shifts + heights)
    # An input may have no weight on the lowest eigenvector, so that entry comes from the tie.
    lowest = np.maximum(np.abs(ties[:, 1:]) ** 2 @ (heights[1:] - 1), 0)
    ties[:, 0] = np.sqrt(lowest) * np.exp(1j * np.angle(ties[:, 0]))
    witnesses[:, 0] = ties / np.linalg.norm(ties, axis=1, keepdims=True)
    return Nearest(np.maximum(radii, 0), witnesses)


def _nearest_in_trace(heights: Floats, states: States, by_fidelity: Nearest) -> Nearest:
    """The best mixed tie moves weight onto the lowest eigenvector; else the best one is pure."""
    pulls = np.abs(states) ** 2 * heights

    def too_near(radius: Floats) -> Any:
        return np.vecdot(pulls, 1 / (radius[:, None] * heights + 1)) > 1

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
