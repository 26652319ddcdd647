"""Denoise samples of any rank: by their copies, and by the differences that recur among them.

Both return votes (see `signs`), so that the repair knows which bits are in doubt.
"""

import math
from functools import cache, reduce

import numpy as np

from shared import bits
from shared.bits import Ints, Rows
from verifier_client.search.signs import Matrix, to_signs

# The radius is chosen so that one neighbourhood in this many holds an unrelated string by chance.
_NEIGHBOURHOODS_PER_STRANGER = 5
# Pairs are matched on their first 128 bits. That tells dense strings apart at any width.
_MATCHED_WORDS = 2
# A shift must link three pairs, since the pair that suggested it always matches, and one more often
# does by chance.
_FEWEST_PAIRS = 3
# Eight votes settle a bit. More would let one large cluster outvote all others.
_CERTAIN = 8
# Three sweeps of belief propagation, damped since each quadruple can be met in several pairings.
_SWEEPS, _DAMPING = 3, 0.5


def cluster(rows: Rows, n: int, *, tight: bool = False) -> tuple[Matrix, float]:
    """Return the votes of each cluster, largest first, and the radius of a neighbourhood.

    A sample joins its densest neighbour. The distance to its nearest copy is about Poisson, so
    four deviations above the median take in all its copies. A `tight` radius is the median itself,
    which keeps only the cleaner copies, but separates strings that are a few bits apart.
    """
    distances = bits.distances(rows, rows)
    limit = _chance_radius(n, len(rows))
    np.fill_diagonal(distances, n + 1)
    nearest = distances.min(axis=1)
    np.fill_diagonal(distances, 0)
    median = float(np.median(nearest[nearest <= limit])) if nearest.min() <= limit else 0
    radius = median if tight else min(limit, median + 4 * math.sqrt(median))
    near = distances <= int(radius)
    by_density = np.argsort(-near.sum(axis=1), kind="stable")
    _, clusters, sizes = np.unique(
        near.take(by_density, axis=1).argmax(axis=1), return_inverse=True, return_counts=True
    )
    votes = _sum_by(clusters, to_signs(rows, n), len(sizes))
    return votes[np.argsort(-sizes, kind="stable")], radius


def sharpen(
    votes: Matrix, known: list[int], *, num_shifts: int, max_radius: float, rng: np.random.Generator
) -> tuple[Matrix, Matrix]:
    """Return better votes for the clusters, and votes for the shifts that link most pairs of them.

    The spectrum of a circuit has additive structure: many pairs of strings differ by the same
    shift, such as a form that a tree tests. Each equation a ⊕ b = shift is a parity check, and
    the min-sum rule passes votes along it. So a string that was drawn once borrows from the rest.
    `known` strings are tried as shifts first.
    """
    n = votes.shape[1]
    # The zero string joins as a cluster, so that each string is a difference too.
    own = np.pad(votes.clip(-_CERTAIN, _CERTAIN), ((1, 0), (0, 0)), constant_values=_CERTAIN)
    all_left, all_right = np.triu_indices(len(own), 1)
    beliefs, shifts = own, own[:0]
    for _ in range(_SWEEPS):
        centres = bits.pack(beliefs < 0)[:, :_MATCHED_WORDS]
        differences = centres[all_left] ^ centres[all_right]
        seeds = [
            bits.from_ints(known, n)[:, :_MATCHED_WORDS],
            bits.pack(shifts < 0)[:, :_MATCHED_WORDS],
            rng.permutation(centres)[: num_shifts // 2],
            rng.choice(differences, num_shifts // 2),
        ]
        radius = min(max_radius, _chance_radius(min(n, 64 * _MATCHED_WORDS), len(differences)))
        groups = _gather(differences, np.concatenate(seeds), radius, most=len(own))[:num_shifts]
        if not groups:
            break
        pairs = np.concatenate(groups)
        sizes = np.array([len(group) for group in groups])
        beliefs, shifts = _sweep(own, beliefs, all_left[pairs], all_right[pairs], sizes)
        beliefs[0] = own[0]
    return beliefs[1:], shifts


def _sweep(
    own: Matrix, beliefs: Matrix, left: Ints, right: Ints, sizes: Ints
) -> tuple[Matrix, Matrix]:
    """Return new votes for the clusters and the shifts. Shift k links the next `sizes[k]` pairs."""
    # Each bit is decoded by itself, so with a row for each, a few at a time stay in cache.
    old, new = beliefs.T.copy(), own.T.copy()
    shifts = np.empty((len(new), len(sizes)), np.float32)
    sides = []
    for here, there in (left, right), (right, left):
        order = np.argsort(here, kind="stable")
        sides.append((order, there[order], *np.unique(here[order], return_index=True)))
    for block in bits.blocks(len(new), len(left)):
        to_shift = _xor(old[block].take(left, axis=1), old[block].take(right, axis=1))
        shifts[block] = np.add.reduceat(to_shift, sizes.cumsum() - sizes, axis=1)
        from_shift = shifts[block].repeat(sizes, axis=1) - to_shift
        for order, senders, receivers, starts in sides:
            heard = _xor(from_shift.take(order, axis=1), new[block].take(senders, axis=1))
            new[block, receivers] += _DAMPING * np.add.reduceat(heard, starts, axis=1)
    return new.T.copy(), shifts.T.copy()


def _gather(rows: Rows, seeds: Rows, radius: float, *, most: int) -> list[Ints]:
    """Give each row to the first seed near it. Return the larger groups, largest first."""
    free = np.ones(len(rows), bool)
    words, groups = np.ascontiguousarray(rows.T), []
    for seed in seeds:
        distances = reduce(np.add, np.bitwise_count(words ^ seed[:, None]))
        near = np.flatnonzero(distances <= int(radius))
        near = near[free[near]]
        if len(near) >= _FEWEST_PAIRS:
            free[near] = False
            groups.append(near[:most])
    return sorted(groups, key=len, reverse=True)


@cache
def _chance_radius(n: int, num_strings: int) -> int:
    """Return the distance within which so many uniform strings seldom come of a given one."""
    radius, sphere, ball = 0, n, 1 + n
    while ball * num_strings * _NEIGHBOURHOODS_PER_STRANGER <= 1 << n:
        radius += 1
        sphere = sphere * (n - radius) // (radius + 1)
        ball += sphere
    return radius


def _xor(left: Matrix, right: Matrix) -> Matrix:
    """The XOR of two bits is as certain as the less certain one."""
    votes: Matrix = np.maximum(np.minimum(left, right), -np.maximum(left, right))
    return votes


def _sum_by(groups: Ints, values: Matrix, num_groups: int) -> Matrix:
    width = values.shape[1]
    slots = width * groups[:, None] + np.arange(width)
    sums = np.bincount(slots.ravel(), values.ravel(), num_groups * width)
    return sums.reshape(num_groups, width).astype(np.float32)
