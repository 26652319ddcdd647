"""Repair a nearly right string: try its likeliest corrections against the examples."""

import heapq
from typing import NamedTuple

import numpy as np

from shared import bits
from shared.bits import Floats, Rows
from verifier_client.search.labels import Matrix

_LEADS_PER_GUESS = 3


class Lead(NamedTuple):
    strength: float
    """The nats by which the string correlates with the residual, less its handicap."""
    handicap: float
    """The log of the number of likelier strings that were tried with it."""
    string: int


def repair(log_odds: Matrix, inputs: Rows, residual: Floats, *, breadth: int) -> list[Lead]:
    """Return the best few of `breadth`² corrections.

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
    strengths = np.square((signs[: len(left)] * weights) @ signs[len(left) :].T)
    log_ranks = np.log(np.arange(1, breadth + 1, dtype=np.float32))
    strengths -= log_ranks[: len(right)]
    partners = strengths.argmax(axis=1)
    best = strengths[np.arange(len(left)), partners] - log_ranks[: len(left)]
    rows = np.argsort(-best, kind="stable")[:_LEADS_PER_GUESS]
    return [
        Lead(float(best[row]), float(log_ranks[row] + log_ranks[column]), left[row] ^ right[column])
        for row, column in zip(rows, partners[rows], strict=True)
    ]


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
