"""A proven radius in feature space, by splitting boxes until the margin's bound clears each one."""

from dataclasses import dataclass

import numpy as np

from shared.bits import Floats, Ints
from shared.classifiers.evolution import Evolution
from verifier_client.robustness.features.attack import attack, descend
from verifier_client.robustness.features.margin import CLEAR, Margin
from verifier_client.robustness.features.ranges import enclose

# The proof stops at this share of the witness's distance: its cost grows without end near 1.
_GOAL = 0.99
# One input's work, in the multiplications of `Evolution.cost`: one or two seconds of one core.
_WORK = 5e9
_WORK_PER_OPERATION = 40
# A round's calls to NumPy cost about as much as this much work, however few its boxes.
_WORK_PER_ROUND = 1e6
_MAX_BATCH = 4096
_MAX_STARTS = 12
# Radii from 2⁻⁴⁰ to 2⁴⁰, in steps of 4%, so that features may come in any unit.
_LADDER = np.exp2(np.arange(-640, 641) / 16)
_OCTAVES = _LADDER[::16]


@dataclass(frozen=True, eq=False)
class Proven:
    """The label holds within `radius`. `changed` is the nearest point found at which it fails."""

    radius: float
    changed: Floats | None


def feature_radius(margin: Margin, *, effort: float = 1.0) -> Proven:
    """Prove ever larger balls, each as large as the work that is left is likely to allow."""
    search = _Search(margin, effort)
    if not search.radius:
        return Proven(0.0, search.changed)
    boxes_last, failed = 1.0, np.inf
    while search.radius < search.goal and search.boxes_left >= search.round_cost:
        # The boxes in a ball grow as its radius to the power of the features.
        growth = max(search.boxes_left / boxes_last, 2) ** (1 / search.dimension)
        radius = min(search.goal, search.radius * growth, (search.radius + failed) / 2)
        before = search.boxes_left
        if search.prove(radius, limit=before * 2 / 3):
            boxes_last = before - search.boxes_left
        else:
            failed = radius
    return Proven(search.radius, search.changed)


class _Search:
    def __init__(self, margin: Margin, effort: float) -> None:
        self.margin = margin
        box_cost = _box_cost(margin.evolution)
        self.boxes_left, self.round_cost = effort * _WORK / box_cost, 1 + _WORK_PER_ROUND / box_cost
        self.batch = int(np.clip(self.boxes_left / 64, 8, _MAX_BATCH))
        self.reach, self.used = _reach(margin)
        self.dimension = max(1, int(self.used.sum()))
        self.rival_radii = _single_box_radii(margin, self.reach)
        self.radius = float(self.rival_radii.min())
        starts = int(np.clip(self.boxes_left / 400, 1, _MAX_STARTS))
        self.near = max(self.radius, self.reach * CLEAR)
        self.changed = attack(margin, near=self.near, far=self.reach, starts=starts)

    @property
    def goal(self) -> float:
        if self.changed is None:
            return self.reach
        return min(self.reach, _GOAL * float(self.margin.distance(self.changed)))

    def prove(self, radius: float, *, limit: float) -> bool:
        """Work outwards from the input, so that running out of work still proves a ball."""
        margin, stop = self.margin, self.boxes_left - limit
        rivals = margin.rivals[self.rival_radii < radius]
        centres = np.tile(margin.origin, (len(rivals), 1))
        halves = np.tile(radius * self.used, (len(rivals), 1))
        while True:
            radius = min(radius, self.goal)
            offsets = np.abs(centres - margin.origin)
            nearest = margin.length(np.maximum(offsets - halves, 0))
            open_ = (nearest < radius) & (margin.length(offsets + halves) > self.radius)
            if not open_.any() or self.boxes_left <= stop:
                self.radius = max(self.radius, float(nearest[open_].min(initial=radius)))
                return not open_.any()
            order = np.flatnonzero(open_)
            if len(order) > self.batch:
                order = order[np.argpartition(nearest[order], self.batch)]
            now, later = order[: self.batch], order[self.batch :]
            parts = self._split_unproven(centres[now], halves[now], rivals[now], radius)
            centres = np.concatenate([centres[later], parts[0]])
            halves = np.concatenate([halves[later], parts[1]])
            rivals = np.concatenate([rivals[later], parts[2]])

    def _split_unproven(
        self, centres: Floats, halves: Floats, rivals: Ints, radius: float
    ) -> tuple[Floats, Floats, Ints]:
        margin = self.margin
        self.boxes_left -= len(centres) + self.round_cost
        if margin.order == np.inf:  # A nearer witness may have shrunk the ball.
            low = np.maximum(centres - halves, margin.origin - radius)
            high = np.minimum(centres + halves, margin.origin + radius)
            centres, halves = (low + high) / 2, (high - low) / 2
        at_centres = margin.with_slopes(centres, rivals)
        self._take_witness(centres, rivals, at_centres[0] < -CLEAR)
        bounds, shares = margin.lower_bounds(centres, halves, rivals, at_centres, radius)
        unproven = ~(bounds > CLEAR)
        centres, halves = centres[unproven], halves[unproven]
        steps = (
            halves / 2 * (np.arange(halves.shape[1]) == shares[unproven].argmax(axis=1)[:, None])
        )
        return (
            np.concatenate([centres - steps, centres + steps]),
            np.tile(halves - steps, (2, 1)),
            np.tile(rivals[unproven], 2),
        )

    def _take_witness(self, points: Floats, rivals: Ints, changed: np.ndarray) -> None:
        distances = np.where(changed, self.margin.distance(points), np.inf)
        best = [int(distances.argmin())]
        if distances[best] < (
            np.inf if self.changed is None else self.margin.distance(self.changed)
        ):
            self.boxes_left -= 20 * self.round_cost
            self.changed = descend(self.margin, points[best], rivals[best], near=self.near)


def _box_cost(evolution: Evolution) -> float:
    """A box takes a pass forwards, one backwards, and the ranges of the angles."""
    operations = sum(angle.size for angle in evolution.angles)
    return 2 * evolution.cost + _WORK_PER_OPERATION * (operations + 40)


def _reach(margin: Margin) -> tuple[float, np.ndarray]:
    """Return a distance within which every angle can turn fully, and which features are used."""
    halves = np.outer(_OCTAVES, np.ones_like(margin.origin))
    enclosures = enclose(margin.evolution.angles, margin.origin + 0 * halves, halves)
    short, used = np.zeros(len(_OCTAVES), bool), np.zeros(len(margin.origin), bool)
    for each in enclosures:
        with np.errstate(all="ignore"):
            short |= each.value.high - each.value.low < 8 * np.pi
        used[list(each.slopes)] = True
    short[:-1] |= not enclosures
    return float(_OCTAVES[min(int(short.sum()), len(_OCTAVES) - 1)]), used


def _single_box_radii(margin: Margin, reach: float) -> Floats:
    """Return, for each rival, the largest ball that one bound about the input clears."""
    radii = _LADDER[reach >= _LADDER]
    halves = np.outer(radii, np.ones_like(margin.origin))
    centres = margin.origin + 0 * halves
    margins, slopes = margin.with_slopes(centres[np.zeros_like(margin.rivals)], margin.rivals)
    found = []
    for at, rival in enumerate(margin.rivals):
        same = np.full(len(radii), at)
        at_centres = margins[same], slopes[:, same]
        bounds, _ = margin.lower_bounds(
            centres, halves, np.full_like(same, rival), at_centres, radii
        )
        found.append(radii[bounds > CLEAR].max(initial=0))
    return np.array(found)
