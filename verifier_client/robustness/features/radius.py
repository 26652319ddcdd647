"""A proven radius in feature space, by branch and bound.

A box of features is split until the lower bound on the margin is positive in each part.
"""

from dataclasses import dataclass

import numpy as np

from shared.bits import Floats, Ints
from shared.classifiers.evolution import Evolution
from verifier_client.robustness.features.attack import attack, descend
from verifier_client.robustness.features.interpolant import Interpolant, is_multilinear, plan_grid
from verifier_client.robustness.features.margin import MIN_MARGIN, Bounds, Margin
from verifier_client.robustness.features.ranges import enclose

# The proof aims for this share of the distance to the witness. Its cost diverges towards 1.
_GOAL = 0.99
# One input's work, in the multiplications of `Evolution.cost`: one or two seconds of one core.
_WORK = 5e9
# In the same unit, from measured times: a box's bookkeeping, the range of one operation in an
# angle, and one coefficient of an interpolant.
_WORK_PER_BOX, _WORK_PER_OPERATION, _WORK_PER_COEFFICIENT = 1600, 40, 8
# A round's calls to NumPy cost about as much as this much work, however few its boxes.
_WORK_PER_ROUND = 1e6
_ROUNDS_PER_DESCENT = 20  # The cost of one call to `descend`, in rounds.
# Batches are small enough to leave this many rounds, since each round splits a box only once.
_ROUNDS, _MAX_BATCH = 48, 2048
# An attack's start costs about 60 boxes, so the attack takes at most a sixth of the work.
_BOXES_PER_START, _MAX_STARTS = 400, 12
# A batch of boxes holds a slice of the coefficients for each box, which must fit in memory.
_MAX_GRID = 40_000
_SHRINK = 0.95  # A box that is too costly to interpolate is tried again at this size.
# Radii from 2⁻⁴⁰ to 2⁴⁰, in steps of 4%, so that features may come in any unit.
_LADDER = np.exp2(np.arange(-640, 641) / 16)
_OCTAVES = _LADDER[::16]


@dataclass(frozen=True, eq=False)
class Proven:
    """The label holds within `radius`. `changed` is the nearest point found at which it fails."""

    radius: float
    changed: Floats | None


def feature_radius(margin: Margin, *, effort: float = 1.0) -> Proven:
    search = _Search(margin, effort)
    if search.radius and is_multilinear(margin.evolution.angles):
        search.prove_by_interpolation()
    if search.radius:
        search.prove_directly()
    return Proven(search.radius, search.changed)


class _Search:
    """`radius` is proven so far, `changed` is the nearest witness, and `work` is what is left."""

    def __init__(self, margin: Margin, effort: float) -> None:
        self.margin, self.work = margin, effort * _WORK
        self.box_cost = _box_cost(margin.evolution)
        self.reach, self.used = _reach(margin)
        self.rival_radii = _single_box_radii(margin, self.reach)
        self.radius = float(self.rival_radii.min())
        starts = int(np.clip(self.work / self.box_cost / _BOXES_PER_START, 1, _MAX_STARTS))
        self.near = max(self.radius, self.reach * MIN_MARGIN)
        self.changed = attack(margin, near=self.near, far=self.reach, starts=starts)

    @property
    def goal(self) -> float:
        return min(self.reach, _GOAL * self._witness_distance)

    @property
    def _witness_distance(self) -> float:
        return np.inf if self.changed is None else float(self.margin.distance(self.changed))

    @property
    def _can_improve(self) -> bool:
        return self.radius < _GOAL * self.goal and self.work > _WORK_PER_ROUND + self.box_cost

    def prove_by_interpolation(self) -> None:
        """Fit the largest box that half of the work affords, if the proof is not yet done."""
        margin, point_cost = self.margin, self.box_cost / 2
        [at_origin] = margin.least(margin.origin[None])[0] / margin.amplitudes.max()
        radius = self.goal
        while self._can_improve and radius > self.radius:
            # The margin falls about linearly to 0 at the witness. Let the interpolation error be a
            # quarter of what remains of it at this radius.
            tolerance = at_origin * (1 - _GOAL * radius / self.goal) / 4
            grid = plan_grid(margin, radius, tolerance=tolerance)
            affordable = min(self.work / 2 / point_cost, _MAX_GRID)
            if grid.error <= tolerance and 1 < grid.size <= affordable:
                self.work -= grid.size * point_cost
                interpolant = Interpolant.fit(margin, grid, self._rivals_within(radius))
                cost = _WORK_PER_COEFFICIENT * grid.size + _WORK_PER_BOX
                self._prove(interpolant, radius, cost=cost, limit=self.work / 2)
                return
            radius *= _SHRINK

    def prove_directly(self) -> None:
        """Prove ever larger balls, each as large as the work that is left is likely to allow."""
        last_work, failed = self.box_cost, np.inf
        while self._can_improve and self.radius < _GOAL * failed:
            # The boxes in a ball grow as its radius to the power of the features.
            growth = max(self.work / last_work, 2) ** (1 / self.used.sum())
            radius = min(self.goal, self.radius * growth, (self.radius + failed) / 2)
            before = self.work
            self._prove(self.margin, radius, cost=self.box_cost, limit=before * 2 / 3)
            if self.radius < radius:
                failed = radius
            else:
                last_work = before - self.work

    def _rivals_within(self, radius: float) -> Ints:
        return self.margin.rivals[self.rival_radii < radius]

    def _prove(
        self, bounder: Margin | Interpolant, radius: float, *, cost: float, limit: float
    ) -> None:
        """Work outwards from the input, so that running out of work still proves a ball."""
        margin, stop = self.margin, self.work - limit
        batch = int(np.clip(limit / cost / _ROUNDS, 8, _MAX_BATCH))
        rivals = self._rivals_within(radius)
        centres = np.tile(margin.origin, (len(rivals), 1))
        halves = np.tile(radius * self.used, (len(rivals), 1))
        while True:
            offsets = np.abs(centres - margin.origin)
            nearest = margin.length(np.maximum(offsets - halves, 0))
            is_open = (nearest < radius) & (margin.length(offsets + halves) > self.radius)
            if not is_open.any() or self.work <= stop:
                self.radius = max(self.radius, float(nearest[is_open].min(initial=radius)))
                return
            order = np.flatnonzero(is_open)
            if len(order) > batch:
                order = order[np.argpartition(nearest[order], batch)]
            now, later = order[:batch], order[batch:]
            self.work -= len(now) * cost + _WORK_PER_ROUND
            boxes = _clipped(margin, centres[now], halves[now], radius)
            bounds = bounder.bound(*boxes, rivals[now], radius)
            radius = min(
                radius, self._nearest_failure(boxes[0], rivals[now], bounds, radius), self.goal
            )
            unproven = ~(bounds.over_boxes > MIN_MARGIN)
            parts = _halved(*(each[unproven] for each in (*boxes, bounds.split_scores)))
            centres = np.concatenate([centres[later], parts[0]])
            halves = np.concatenate([halves[later], parts[1]])
            rivals = np.concatenate([rivals[later], np.tile(rivals[now][unproven], 2)])

    def _nearest_failure(
        self, centres: Floats, rivals: Ints, bounds: Bounds, radius: float
    ) -> float:
        """Return a radius short of any centre whose bound fails, and look for a witness there."""
        distances = np.where(bounds.at_centres > MIN_MARGIN, np.inf, self.margin.distance(centres))
        at = int(distances.argmin())
        if distances[at] < radius:
            self.work -= _ROUNDS_PER_DESCENT * (_WORK_PER_ROUND + self.box_cost)
            found = descend(self.margin, centres[[at]], rivals[[at]], near=self.near)
            if found is not None and self.margin.distance(found) < self._witness_distance:
                self.changed = found
        return _GOAL * float(distances[at])


def _clipped(
    margin: Margin, centres: Floats, halves: Floats, radius: float
) -> tuple[Floats, Floats]:
    """Cut the boxes to the ball, which may have shrunk since they were made."""
    low = np.maximum(centres - halves, margin.origin - radius)
    high = np.minimum(centres + halves, margin.origin + radius)
    return (low + high) / 2, (high - low) / 2


def _halved(centres: Floats, halves: Floats, split_scores: Floats) -> tuple[Floats, Floats]:
    steps = halves / 2 * (np.arange(halves.shape[1]) == split_scores.argmax(axis=1)[:, None])
    return np.concatenate([centres - steps, centres + steps]), np.tile(halves - steps, (2, 1))


def _box_cost(evolution: Evolution) -> float:
    """A box takes a pass forwards, one backwards, and the ranges of the angles."""
    operations = sum(angle.size for angle in evolution.angles)
    return 2 * evolution.cost + _WORK_PER_OPERATION * operations + _WORK_PER_BOX


def _reach(margin: Margin) -> tuple[float, np.ndarray]:
    """Return a distance over which every angle makes whole turns, and which features are used."""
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
    """Return, for each rival, the largest radius that a single box proves, with no splitting."""
    radii = _LADDER[reach >= _LADDER]
    halves = np.outer(radii, np.ones_like(margin.origin))
    centres = margin.origin + 0 * halves
    margins, slopes = margin.with_slopes(centres[np.zeros_like(margin.rivals)], margin.rivals)
    found = []
    for at, rival in enumerate(margin.rivals):
        same = np.full(len(radii), at)
        at_centres = margins[same], slopes[:, same]
        bounds = margin.bound_from(centres, halves, np.full_like(same, rival), at_centres, radii)
        found.append(radii[bounds.over_boxes > MIN_MARGIN].max(initial=0))
    return np.array(found)
