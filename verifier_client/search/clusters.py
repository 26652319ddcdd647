"""Remove noise from samples of any rank, with no examples.

`cluster` takes the majority of each string's noisy copies. `denoise_by_differences` then corrects
strings that have too few copies. Both return a vote on each bit (see `signs`), so that later steps
know which bits are uncertain.
"""

import math
from functools import cache, reduce

import numpy as np

from shared import bits
from shared.bits import Ints, Rows
from verifier_client.search.signs import Matrix, to_signs

# A radius is small enough if an unrelated string falls within it at most once in this many tries.
# A larger radius gathers more copies of a string, but also more strings that are not copies.
_TRIES_PER_FALSE_MATCH = 5
# Pairs are matched on their first 128 bits. That tells dense strings apart at any width.
_MATCHED_WORDS = 2
# A difference must occur in three pairs, since the pair that suggested it always matches, and one
# more often does by chance.
_FEWEST_PAIRS = 3
# A margin of eight votes settles a bit. Uncapped, one large cluster would outvote all others.
CERTAIN_VOTES = 8
# Belief propagation makes three sweeps. It is damped, since four strings with a ⊕ b = c ⊕ d also
# have a ⊕ c = b ⊕ d, and so the same evidence arrives more than once.
_SWEEPS, _DAMPING = 3, 0.5


def cluster(rows: Rows, n: int, *, tight: bool = False) -> tuple[Matrix, float]:
    """Return the votes of each cluster, largest first, and the radius that was used.

    A sample joins the one within the radius that has the most neighbours. The distance between
    two copies of a string is about Poisson, so a radius four standard deviations above the median
    distance takes in all copies. A `tight` radius is the median itself: it keeps only the cleaner
    copies, but separates strings that are a few bits apart.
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


def denoise_by_differences(
    votes: Matrix, known: list[int], *, num_shifts: int, max_radius: float, rng: np.random.Generator
) -> tuple[Matrix, Matrix]:
    """Return better votes for the clusters, and votes for their commonest differences (shifts).

    The spectrum of a circuit has additive structure: many pairs of strings differ by the same
    shift, such as a form that a tree tests. Each equation a ⊕ b = shift is a parity check, as in an
    LDPC code, and min-sum decoding passes votes along it. So even a string that was drawn only once
    is corrected by the others.
    `known` strings are tried as shifts first.
    """
    n = votes.shape[1]
    # The zero string joins as a cluster, so that each string is a difference too.
    own = np.pad(
        votes.clip(-CERTAIN_VOTES, CERTAIN_VOTES), ((1, 0), (0, 0)), constant_values=CERTAIN_VOTES
    )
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
        groups = _group_by_seed(differences, np.concatenate(seeds), radius, most=len(own))[
            :num_shifts
        ]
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


def _group_by_seed(rows: Rows, seeds: Rows, radius: float, *, most: int) -> list[Ints]:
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
    """Return the largest radius around a string that so many random strings seldom fall within."""
    radius, sphere, ball = 0, n, 1 + n
    while ball * num_strings * _TRIES_PER_FALSE_MATCH <= 1 << n:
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
