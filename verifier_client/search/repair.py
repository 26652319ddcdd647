"""Correct a string that has a few wrong bits, by testing likely corrections on the examples.

A string with even one wrong bit has no correlation with the residual, and the right one has some.
"""

import heapq
import math
from typing import NamedTuple

import numpy as np

from shared.bits import Rows
from verifier_client.search.signs import Matrix, characters, thinned, to_strings

# Enough examples to confirm a coefficient of 1/16.
_MAX_EXAMPLES = 4096
# Measured costs, in units of work (see `pool`): a pattern, a parity and a multiply-add.
_WORK_A_PATTERN, _WORK_A_PARITY, _WORK_A_PRODUCT = 3, 1 / 300, 1 / 50_000
# The fewest and the most error patterns for each half of a string. Fewer would save no time,
# and more would need 16 MB of products.
_BREADTHS = 12, 2048
# Each guess keeps a few corrections, since several strings of the spectrum may lie near it.
_CANDIDATES_PER_GUESS = 3
# Log-odds count in full up to about here, and beyond only by their logarithm. So even a bit that
# looks certain gets tried, as it must if its qubit is wrong in most shots.
_TRUSTED_LOG_ODDS = 4


class Candidate(NamedTuple):
    evidence: float
    """The nats by which the string correlates with the residual, less its `log_rank`."""
    log_rank: float
    """The log of the number of likelier strings that were tried with it."""
    string: int


class Screen:
    """Correlates strings with a residual, and counts the trials to allow for multiple testing."""

    def __init__(self, inputs: Rows, rng: np.random.Generator) -> None:
        self._inputs, self._rng = inputs, rng
        self._num_trials = 1.0

    @property
    def significant(self) -> float:
        """Evidence that no string tried so far is likely to have by chance (Bonferroni)."""
        return math.log(self._num_trials) + 1

    def strings(self, strings: list[int], residual: Matrix) -> list[Candidate]:
        """Try the strings as they are."""
        drawn, residual = thinned(residual, _MAX_EXAMPLES, self._rng)
        self._num_trials += len(strings)
        evidence = np.square(characters(strings, self._inputs[drawn]) @ _normalised(residual))
        return [Candidate(float(nats), 0, s) for nats, s in zip(evidence, strings, strict=True)]

    def repairs(self, guesses: Matrix, residual: Matrix, *, work: float) -> list[Candidate]:
        """Try as many corrections of each row of log-odds as this much work allows in all."""
        drawn, residual = thinned(residual, _MAX_EXAMPLES, self._rng)
        inputs, each = self._inputs[drawn], work / max(1, len(guesses))
        listable = each / (_WORK_A_PATTERN + inputs.size * _WORK_A_PARITY)
        pairable = math.sqrt(each / ((len(inputs) + 1) * _WORK_A_PRODUCT))
        breadth = int(np.clip(min(listable, pairable), *_BREADTHS))
        # Weighted by 1/rank, each half's patterns count as about log(breadth) trials.
        self._num_trials += len(guesses) * math.log(2 * breadth) ** 2
        return [
            candidate
            for row in guesses
            for candidate in repair(row, inputs, residual, breadth=breadth)
        ]


def repair(log_odds: Matrix, inputs: Rows, residual: Matrix, *, breadth: int) -> list[Candidate]:
    """Return the best few of `breadth`² corrections (Chase decoding, meeting in the middle).

    The bits are split into two halves, and each half lists its likeliest patterns of flips. As
    χ of a XOR is a product, one matrix product correlates every pair of patterns with the residual.
    """
    (guess,) = to_strings(log_odds[None])
    costs = np.log1p(abs(log_odds) / _TRUSTED_LOG_ODDS)
    order = np.argsort(costs, kind="stable")
    left, right = (
        _likeliest_flips(half[:breadth].tolist(), costs[half[:breadth]].tolist(), breadth)
        for half in (order[::2], order[1::2])
    )
    left = [guess ^ flips for flips in left]
    signs = characters(left + right, inputs)
    evidence: Matrix = np.square(
        (signs[: len(left)] * _normalised(residual)) @ signs[len(left) :].T
    )
    log_ranks: Matrix = np.log(np.arange(1, breadth + 1, dtype=np.float32))
    evidence -= log_ranks[: len(right)]
    partners = evidence.argmax(axis=1)
    best = evidence[np.arange(len(left)), partners] - log_ranks[: len(left)]
    rows = np.argsort(-best, kind="stable")[:_CANDIDATES_PER_GUESS]
    return [
        Candidate(
            float(best[row]), float(log_ranks[row] + log_ranks[column]), left[row] ^ right[column]
        )
        for row, column in zip(rows, partners[rows], strict=True)
    ]


def _normalised(residual: Matrix) -> Matrix:
    """Scale so that, by Hoeffding, a squared correlation of t has a chance of at most 2e^−t."""
    scaled: Matrix = residual / math.sqrt(2 * residual @ residual + 1e-9)
    return scaled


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
