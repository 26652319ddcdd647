"""A spectrum against the two devices that know nothing of it: an idle one and a uniform one."""

import math
from functools import cached_property

import numpy as np

from shared import bits
from shared.bits import Floats, Rows
from verifier_client.verification.sample_model import NEARLY_WHOLE, Ideal, Likelihood

DECISIVE = math.log(1000)
"""The log-likelihood ratio that settles a question."""

# No real device follows the noise model, so refuting it also takes this many nats a sample.
_MISFIT = 0.01
# Blank samples are accepted only if an honest device could look blank too. That device gives 128
# samples, as the smallest default request does, and flips up to a quarter of their bits.
_FAIR_SAMPLES, _FAIR_BACKGROUND = 128, 0.05
FAIR_FLIPS = 0.25
# Strings are missing if the spectrum's likelihood gain is under a quarter of what the samples gain
# by predicting each other, less half a nat a sample. Two bad qubits of eight stay above that.
_LEAST_EXPLAINED, _UNEXPLAINED = 1 / 4, 0.5
_MOST_SELF_COMPARED = 512


class Contest:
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
        """That of the spectrum or of an idle device, whichever is higher."""
        return max(self.over_uniform, self._idle)

    @property
    def seems_idle(self) -> bool:
        """Whether an idle device is the better of the two rivals."""
        return self._idle >= DECISIVE

    @property
    def is_won(self) -> bool:
        return min(self.over_idle, self.over_uniform) >= DECISIVE

    @cached_property
    def is_lost(self) -> bool:
        """Enough noise makes all spectra alike, so a draw is judged at a fair device's noise."""
        if self.is_won:
            return False
        if not self.seems_idle:
            return self._is_refuted(self._fair_score())
        if self.ones.mean() <= FAIR_FLIPS:
            return self._is_refuted(self.over_idle)
        if not self._is_refuted(self._fair_score() - self._idle):
            return False
        # Faintly biased bits lie between the two rivals. The spectrum must resemble one of them.
        idle, uniform = (self._control(rate, len(self.rows)) for rate in (FAIR_FLIPS, 0.5))
        return self._is_refuted(idle.over_idle) and self._is_refuted(uniform._fair_score())

    @property
    def needs_more_samples(self) -> bool:
        """Whether the spectrum would lose, if a rival made these samples up to a fair number."""
        if self.is_won or len(self.rows) >= _FAIR_SAMPLES:
            return False
        rate = float(self.ones.mean()) if self.ones.mean() <= FAIR_FLIPS else 0.5
        return self._control(rate, _FAIR_SAMPLES - len(self.rows), self.rows).is_lost

    @property
    def misses_strings(self) -> bool:
        """Whether the samples explain each other far better than a whole spectrum explains them."""
        if self.ideal.tail > 1 - NEARLY_WHOLE:
            return False
        explained = self.best_score / len(self.rows)
        unseen, score = self_comparison(self.rows, self.ideal.n)
        return score > (explained / _LEAST_EXPLAINED + _UNEXPLAINED) * len(unseen) + DECISIVE

    def _fair_score(self) -> float:
        return self._honest.best(most_flips=FAIR_FLIPS, most_background=_FAIR_BACKGROUND)

    def _is_refuted(self, margin: float) -> bool:
        return margin < -DECISIVE - _MISFIT * len(self.rows)

    def _control(self, rate: float, count: int, *kept: Rows) -> "Contest":
        coins = np.random.default_rng(0).random((count, self.ideal.n)) < rate
        return Contest(np.concatenate([*kept, bits.pack(coins)]), self.ideal)


def self_comparison(rows: Rows, n: int) -> tuple[Rows, float]:
    """Return half of the rows, and their score as noisy copies of the other half."""
    known, unseen = np.array_split(rows[:_MOST_SELF_COMPARED], 2)
    own = Ideal(n, known, np.full(len(known), 1 / len(known)), np.zeros(n))
    return unseen, Likelihood(unseen, own).best() if len(unseen) else 0.0
