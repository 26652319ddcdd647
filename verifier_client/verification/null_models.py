"""Likelihood-ratio tests of a spectrum against two null models: an idle device and a uniform one.

An idle device measures all zeros, apart from noise. A uniform one measures random bits. Neither
needs to know the function, so samples that fit one of them say nothing for the prover.
"""

import math
from functools import cached_property

import numpy as np

from shared import bits
from shared.bits import Floats, Rows
from verifier_client.verification.sample_model import NEARLY_WHOLE, Ideal, Likelihood

DECISIVE = math.log(1000)
"""The log-likelihood ratio, in nats, that settles a question: odds of 1,000 to 1."""

# No real device follows the noise model exactly, and the misfit grows with the number of samples.
# So refuting a spectrum also takes this many nats a sample.
_MISFIT = 0.01
# Enough noise makes any spectrum look like a null model. So it is asked whether this spectrum could
# on a poor but usable device: one that gives 128 samples, as the smallest default request does,
# with up to 5% of them pure noise and a quarter of the others' bits flipped.
_USUAL_SAMPLES, _HEAVY_BACKGROUND, HEAVY_FLIP_RATE = 128, 0.05, 0.25
# The spectrum lacks strings if it explains under a quarter of the likelihood that the samples gain
# by predicting each other, less half a nat a sample. Two bad qubits of eight stay above that.
_LEAST_EXPLAINED, _UNEXPLAINED = 1 / 4, 0.5
_MOST_SELF_COMPARED = 512  # The work grows as the square of this.


class Comparison:
    """`over_uniform` and `over_idle` are the spectrum's log-likelihood ratios, in nats."""

    def __init__(self, rows: Rows, ideal: Ideal) -> None:
        self.rows, self.ideal = rows, ideal
        self.ones: Floats = bits.unpack(rows, ideal.n).mean(axis=0)
        self._honest = Likelihood(rows, ideal)
        self._idle = Likelihood(rows, Ideal.idle(ideal.n)).best()
        self.over_uniform = self._honest.best()
        self.over_idle = self.over_uniform - self._idle

    @property
    def best_score(self) -> float:
        """The log-likelihood ratio to uniform bits of the spectrum or an idle device, if higher."""
        return max(self.over_uniform, self._idle)

    @property
    def seems_idle(self) -> bool:
        """Whether an idle device explains the samples decisively better than a uniform one."""
        return self._idle >= DECISIVE

    @property
    def is_confirmed(self) -> bool:
        """Whether the spectrum explains the samples decisively better than both null models."""
        return min(self.over_idle, self.over_uniform) >= DECISIVE

    @cached_property
    def is_refuted(self) -> bool:
        """Whether a null model explains the samples better than the spectrum on a usable device.

        A spectrum may be neither confirmed nor refuted: that of a constant is an idle device's.
        """
        if self.is_confirmed:
            return False
        if not self.seems_idle:
            return self._is_decisive_loss(self._usable_score())
        if self.ones.mean() <= HEAVY_FLIP_RATE:
            return self._is_decisive_loss(self.over_idle)
        if not self._is_decisive_loss(self._usable_score() - self._idle):
            return False
        # Bits that lean only slightly to 0 lie between the two null models. The spectrum is
        # excused if simulated samples from either model would not refute it.
        idle, uniform = (self._simulated(rate, len(self.rows)) for rate in (HEAVY_FLIP_RATE, 0.5))
        return all(map(self._is_decisive_loss, [idle.over_idle, uniform._usable_score()]))

    @property
    def needs_more_samples(self) -> bool:
        """Whether the samples are few, and the usual number of such ones would refute it."""
        if self.is_confirmed or len(self.rows) >= _USUAL_SAMPLES:
            return False
        rate = float(self.ones.mean()) if self.ones.mean() <= HEAVY_FLIP_RATE else 0.5
        return self._simulated(rate, _USUAL_SAMPLES - len(self.rows), self.rows).is_refuted

    @property
    def misses_strings(self) -> bool:
        """Whether the samples explain each other far better than a whole spectrum explains them."""
        if self.ideal.tail > 1 - NEARLY_WHOLE:
            return False
        explained = self.best_score / len(self.rows)
        unseen, score = self_comparison(self.rows, self.ideal.n)
        return score > (explained / _LEAST_EXPLAINED + _UNEXPLAINED) * len(unseen) + DECISIVE

    def _usable_score(self) -> float:
        """Return `over_uniform`, with the noise limited to what a usable device has."""
        return self._honest.best(most_flips=HEAVY_FLIP_RATE, most_background=_HEAVY_BACKGROUND)

    def _is_decisive_loss(self, log_ratio: float) -> bool:
        return log_ratio < -DECISIVE - _MISFIT * len(self.rows)

    def _simulated(self, rate: float, count: int, *kept: Rows) -> "Comparison":
        """Compare on the `kept` rows and `count` more, in which each bit is 1 at this rate."""
        coins = np.random.default_rng(0).random((count, self.ideal.n)) < rate
        return Comparison(np.concatenate([*kept, bits.pack(coins)]), self.ideal)


def self_comparison(rows: Rows, n: int) -> tuple[Rows, float]:
    """Return half of the rows, and their log-likelihood ratio as noisy copies of the other half."""
    known, unseen = np.array_split(rows[:_MOST_SELF_COMPARED], 2)
    own = Ideal(n, known, np.full(len(known), 1 / len(known)), np.zeros(n))
    return unseen, Likelihood(unseen, own).best() if len(unseen) else 0.0
