"""Repair a nearly right string: try its likeliest corrections against the examples."""

import heapq

import numpy as np

from shared import bits
from shared.bits import Floats, Rows
from verifier_client.search.labels import Matrix

_LEADS_PER_GUESS = 3


def repair(
    log_odds: Matrix, inputs: Rows, residual: Floats, *, breadth: int
) -> list[tuple[float, int]]:
    """Return the best of `breadth`² corrections, as (strength in nats, string).

    The bits are dealt into two halves, and each half lists its likeliest patterns of flips. As
    χ of a XOR is a product, one matrix product correlates every pair of patterns with the residual.
    """
    n = len(log_odds)
    guess = bits.to_ints(bits.pack(log_odds[None] < 0))[0]
    # Odds are tempered, since a bit that is wrong in most shots looks certain too.
    costs = np.log1p(abs(log_odds) / 4)
    order = np.argsort(costs, kind="stable")
    left, right = (
        _likeliest_flips(half[:breadth].tolist(), costs[half[:breadth]].tolist(), breadth)
        for half in (order[::2], order[1::2])
    )
    left = [guess ^ flips for flips in left]
    signs = 1 - 2 * bits.parities(bits.from_ints(left + right, n), inputs).astype(np.float32)
    weights = (residual / np.sqrt(2 * residual @ residual)).astype(np.float32)
    strengths = ((signs[: len(left)] * weights) @ signs[len(left) :].T) ** 2
    partners = strengths.argmax(axis=1)
    best = strengths[np.arange(len(left)), partners]
    leads = np.argsort(-best, kind="stable")[:_LEADS_PER_GUESS]
    return [(float(best[lead]), left[lead] ^ right[partners[lead]]) for lead in leads]


def _likeliest_flips(positions: list[int], costs: list[float], count: int) -> list[int]:
    """Return the `count` subsets of the positions with the least total cost. Costs must rise."""
    subsets = [0]
    frontier = [(costs[0], 0, 1 << positions[0])] if positions else []
    while frontier and len(subsets) < count:
        cost, last, flips = heapq.heappop(frontier)
        subsets.append(flips)
        if last + 1 < len(positions):
            cost, flips = cost + costs[last + 1], flips | 1 << positions[last + 1]
            heapq.heappush(frontier, (cost, last + 1, flips))
            heapq.heappush(frontier, (cost - costs[last], last + 1, flips ^ 1 << positions[last]))
    return subsets
