"""How likely samples are, if they come from a given spectrum through a noisy device.

In the model, a sample is one of three things: a string drawn from the spectrum; the zero string,
from a shot whose y was flipped to 1; or uniform background. The first two then have every bit
flipped at one rate. Only three numbers are fitted: that rate, and the shares of zeros and of
background. With a rate for each qubit, the model would fit another function's samples too.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from shared import bits
from shared.bits import Floats, Rows
from verifier_client.polynomial import Polynomial

Signs = Callable[[Rows], Floats]

MOST_ZEROS = 0.5
"""The share of the samples that come from the all-zero shots, if y is pure noise."""

_MOST_STRINGS = 4096  # Each costs a distance to every sample. Lighter ones join the tail.
NEARLY_WHOLE = 0.9  # With this much weight listed, the unlisted strings can be treated as noise.
# Influences are measured with this many evaluations of h in all, and at least this many a variable.
_EVALUATIONS, _FEWEST_POINTS = 1 << 17, 128
_LEAST_RATE = 1e-6  # Keeps the logarithms finite for noiseless samples.
_LOW_RATE, _HIGH_RATE = 0.01, 0.4  # EM starts between these: it is slow to leave 0 or 1/2.
_MOST_STEPS, _SETTLED = 60, 0.02  # EM stops at a gain in nats that no decision would notice.


@dataclass(frozen=True, eq=False)
class Ideal:
    """The distribution of noiseless samples: listed strings, and a tail for all the others.

    The tail is modelled as independent bits.

    Attributes:
        weights: Each string's share. The tail has the rest.
        tail_ones: How often each bit is 1 in the tail.
    """

    n: int
    strings: Rows
    weights: Floats
    tail_ones: Floats

    @classmethod
    def idle(cls, n: int) -> Self:
        return cls(n, bits.from_ints([0], n), np.ones(1), np.zeros(n))

    @classmethod
    def of(cls, spectrum: Polynomial, signs: Signs | None) -> Self:
        """List the heaviest strings. The tail's bits make up each variable's influence."""
        n, listed = spectrum.n, spectrum.heaviest(_MOST_STRINGS)
        weights, squares = listed.coefficients**2, spectrum.coefficients**2
        if signs is None or squares.sum() >= NEARLY_WHOLE:
            weights, influences = weights / squares.sum(), _ones(spectrum) / squares.sum()
        else:
            influences = _influences(signs, n)
        tail = max(1 - weights.sum(), np.finfo(float).eps)
        tail_ones = ((influences - weights @ bits.unpack(listed.strings, n)) / tail).clip(0, 1)
        return cls(n, listed.strings[weights > 0], weights[weights > 0], tail_ones)

    @property
    def tail(self) -> float:
        return max(0.0, 1 - float(self.weights.sum()))

    @property
    def ones(self) -> Floats:
        """How often each bit is 1. That is its variable's influence on the function."""
        return self.weights @ bits.unpack(self.strings, self.n) + self.tail * self.tail_ones


def _ones(spectrum: Polynomial) -> Floats:
    total = np.zeros(spectrum.n)
    for block in bits.blocks(len(spectrum), spectrum.n):
        total += spectrum.coefficients[block] ** 2 @ bits.unpack(
            spectrum.strings[block], spectrum.n
        )
    return total


def _influences(signs: Signs, n: int) -> Floats:
    """Estimate how often flipping each variable flips h, with James and Stein's shrinkage."""
    count = max(_EVALUATIONS // max(n, 32), _FEWEST_POINTS)
    points = bits.random_rows(count, n, np.random.default_rng(0))
    steps = bits.from_ints([0, *(1 << index for index in range(n))], n)
    values = signs((steps[:, None] ^ points).reshape(-1, points.shape[1])).reshape(n + 1, -1)
    rates: Floats = (values[1:] != values[0]).mean(axis=1)
    by_chance = np.mean(rates * (1 - rates)) / count
    kept = 1 - by_chance / rates.var() if rates.var() > by_chance else 0.0
    mean = float(rates.mean())
    return mean + float(kept) * (rates - mean)


class Likelihood:
    """The likelihood of some samples. Distances are computed once, so each EM step is quick."""

    def __init__(self, rows: Rows, ideal: Ideal) -> None:
        n = self._n = ideal.n
        self._ideal, self._read = ideal, bits.unpack(rows, n).astype(float)
        self._num_ones = self._read.sum(axis=1)
        # `_beyond[k, d]` is the weight of the strings that lie d bits further off than the nearest.
        self._nearest, self._beyond = np.full(len(rows), n), np.zeros((len(rows), n + 1))
        for block in bits.blocks(len(rows) if len(ideal.strings) else 0, len(ideal.strings)):
            distances = bits.distances(rows[block], ideal.strings)
            self._nearest[block] = distances.min(axis=1)
            starts = (n + 1) * np.arange(len(distances)) - self._nearest[block]
            slots, weights = distances + starts[:, None], np.tile(ideal.weights, len(distances))
            totals = np.bincount(slots.ravel(), weights, (n + 1) * len(distances))
            self._beyond[block] = totals.reshape(-1, n + 1)

    def best(self, *, most_flips: float = 0.5, most_background: float = 1.0) -> float:
        """Fit the noise by EM, and return the log-likelihood ratio to uniform bits, in nats."""
        rate = float(np.median(np.minimum(self._nearest, self._num_ones))) / self._n
        limits = most_flips, most_background
        score = self._fit(min(max(rate, _LOW_RATE), _HIGH_RATE), 0.1, *limits)
        if rate > _HIGH_RATE / 2:  # The samples may instead be mostly background, and clean.
            score = max(score, self._fit(_LOW_RATE, 0.9, *limits))
        return score

    def _fit(
        self, rate: float, background: float, most_flips: float, most_background: float
    ) -> float:
        rate, background = min(rate, most_flips), background * most_background
        score, zeros = -math.inf, 0.1
        for _ in range(_MOST_STEPS):
            logs, flips = self._sources(rate)
            signal = 1 - background
            shares = [signal * (1 - zeros), signal * (1 - zeros), signal * zeros, background]
            logs += _log(np.array(shares))[:, None]
            totals = np.logaddexp.reduce(logs)
            previous, score = score, float(totals.sum())
            if score - previous < _SETTLED:
                break
            responsibilities = np.exp(logs - totals)
            copies = responsibilities[:3].sum() + np.finfo(float).tiny
            rate = min(
                max((responsibilities * flips).sum() / copies / self._n, _LEAST_RATE), most_flips
            )
            zeros = min(responsibilities[2].sum() / copies, MOST_ZEROS)
            background = min(responsibilities[3].mean(), most_background)
        return score

    def _sources(self, rate: float) -> tuple[Floats, Floats]:
        """Return log-likelihood ratios and expected flips: listed, tail, zero and background."""
        n, odds, tail_ones = self._n, rate / (1 - rate), self._ideal.tail_ones
        logs, flips = np.zeros((2, 4, len(self._read)))
        unflipped, further = n * math.log(2 - 2 * rate), np.arange(n + 1)
        # Powers are cut off before they turn denormal, which is slow.
        powers = np.exp(np.maximum(further * math.log(odds), -300))
        near = self._beyond @ powers + np.finfo(float).tiny
        logs[0] = unflipped + self._nearest * math.log(odds) + np.log(near)
        flips[0] = self._nearest + self._beyond @ (further * powers) / near
        ones = rate + (1 - 2 * rate) * tail_ones
        logs[1] = self._read @ np.log(ones / (1 - ones)) + np.log(2 - 2 * ones).sum()
        logs[1] += _log(np.array(self._ideal.tail))
        if_one, if_zero = (1 - tail_ones) * rate / ones, tail_ones * rate / (1 - ones)
        flips[1] = self._read @ (if_one - if_zero) + if_zero.sum()
        logs[2], flips[2] = unflipped + self._num_ones * math.log(odds), self._num_ones
        return logs, flips


def _log(shares: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(shares)
