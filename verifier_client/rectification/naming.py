"""What it costs, in nats, to name a string: the price that a peak must pay in likelihood.

The ideal strings are coded as a set, each bit by how often the other strings have it. So a string
is cheap if it resembles them, as one more one-hot string does, and a lone one costs n log 2.
"""

import numpy as np

from shared.bits import Bits, Floats


def given_others(strings: Bits, presence: Floats) -> Floats:
    """The cost of each string when all the rest are known; each counts for its `presence`."""
    ones = presence[:, None] * strings
    return _cost(strings, ones.sum(axis=0) - ones, presence.sum() - presence)


def of_set(strings: Bits) -> float:
    ones = np.cumsum(strings, axis=0, dtype=float) - strings
    return float(_cost(strings, ones, np.arange(len(strings), dtype=float)).sum())


def _cost(strings: Bits, ones: Floats, known: Floats) -> Floats:
    agreeing = np.where(strings, ones, known[:, None] - ones)
    # Krichevsky and Trofimov's estimate of each bit. A set's order is free, which saves a log.
    costs: Floats = (strings.shape[1] - 1) * np.log1p(known) - np.log(agreeing + 0.5).sum(axis=1)
    return costs
