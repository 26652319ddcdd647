"""An attack in the style of DeepFool: it finds nearby features that get another label.

This gives an upper bound on the radius, and never a certificate.
"""

import numpy as np

from shared.bits import Floats, Ints
from verifier_client.robustness.features.margin import MIN_MARGIN, Margin

# Step sizes. Full steps reach the boundary, and the smaller ones stop the point from oscillating
# between corners of the L∞ ball.
_STEP_SHARES = (1, 1, 1, 1, 0.7, 0.7, 0.5, 0.5, 0.4, 0.3, 0.3, 0.2, 0.2, 0.1)
# The descent ends near the boundary, on either side. These multiples of its step are tried too.
_RAY_SCALES = np.array([0.8, 0.95, 1.001, 1.01, 1.03, 1.1, 1.4])
# Five rounds of 8-way bisection locate the boundary to 1 part in 30,000.
_CUTS, _PIECES = 5, 8
# Random points that are evaluated, for each start that is chosen from them.
_SAMPLES_PER_START = 16


def attack(margin: Margin, *, near: float, far: float, starts: int) -> Floats | None:
    """Descend from the input, and from random points from `near` to `far` away from it."""
    rng = np.random.default_rng(0)  # So that a result can be repeated.
    steps = rng.normal(size=(_SAMPLES_PER_START * starts, len(margin.origin)))
    lengths = np.geomspace(near, far, len(steps))
    points = margin.origin + steps * (lengths / margin.length(steps))[:, None]
    margins, rivals = margin.least(points)
    changed, kept = np.flatnonzero(margins < -MIN_MARGIN), np.flatnonzero(margins > MIN_MARGIN)
    kept = kept[kept < changed.min(initial=len(points))]
    chosen = np.concatenate([changed[:starts], kept[-starts:]])
    probabilities = margin.evolution.probabilities_at(margin.origin[None])[0, margin.rivals]
    closest = margin.rivals[np.argsort(-probabilities)[:starts]]
    points = np.vstack([np.tile(margin.origin, (len(closest), 1)), points[chosen]])
    return descend(margin, points, np.concatenate([closest, rivals[chosen]]), near=near)


def descend(margin: Margin, points: Floats, rivals: Ints, *, near: float) -> Floats | None:
    """Move each point towards the nearest zero of the margin's tangent plane, again and again."""
    seen = []
    for share in _STEP_SHARES:
        margins, gradients = margin.with_gradients(points, rivals)
        seen.append(points[margins < -MIN_MARGIN])
        with np.errstate(all="ignore"):
            direction = np.sign(gradients) if margin.order == np.inf else gradients
            direction = direction / margin.length(direction)[:, None]
            at_origin = margins + np.vecdot(gradients, margin.origin - points)
            length = at_origin / np.vecdot(gradients, direction)
        # A flat margin would send the point far beyond where its tangent means anything.
        length = np.clip(length, 0, 2 * np.maximum(margin.distance(points), near))
        aims = margin.origin - np.nan_to_num(length[:, None] * direction)
        points = points + share * (aims - points)
    rays = margin.origin + _RAY_SCALES[:, None, None] * (points - margin.origin)
    rays = rays.reshape(-1, len(margin.origin))
    found = np.vstack([*seen, rays[margin.least(rays)[0] < -MIN_MARGIN]])
    return _first_change(margin, found[margin.distance(found).argmin()]) if len(found) else None


def _first_change(margin: Margin, changed: Floats) -> Floats:
    """Close in on a change of label along the line from the input."""
    kept = margin.origin
    for _ in range(_CUTS):
        points = np.linspace(kept, changed, _PIECES + 1)
        first = int(np.append(margin.least(points[1:-1])[0] < -MIN_MARGIN, True).argmax())
        kept, changed = points[first : first + 2]
    return changed
