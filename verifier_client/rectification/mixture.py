"""Noisy samples as a mixture: a few centres whose bits flip, and a uniform background.

A bit meets two independent flips, each with one rate for 0→1 and another for 1→0. The first is
its qubit's own. The second belongs to the shot's noise level and is the same for every qubit,
which makes errors come together. Arrays are unpacked here: column i is bit i.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from shared import bits
from shared.bits import Bits, Floats, Ints
from verifier_client.data import Counts
from verifier_client.rectification.estimate import FEW_SHOTS, TINY, merge

# A qubit whose χ² from the mean rate is this many times the usual one is a bad qubit: five
# standard deviations.
_OUTLYING = 25


def thin(
    samples: Counts, max_rows: int, rng: np.random.Generator, *, max_shots: int = sys.maxsize
) -> Counts:
    """Draw, without replacement, few enough samples to keep both limits."""
    num_shots = max_shots if len(samples.rows) <= max_rows else min(max_rows, max_shots)
    if samples.total <= num_shots:
        return samples
    chosen = np.sort(rng.choice(samples.total, num_shots, replace=False))
    positions = np.searchsorted(samples.counts.cumsum(), chosen, side="right")
    return Counts.from_rows(samples.rows[positions], samples.num_bits)


@dataclass(frozen=True, eq=False)
class SufficientStatistics:
    """What a mixture makes of the samples: the E step of EM."""

    total: int
    shots: Floats
    """The samples owed to each level and centre; shape (levels, centres)."""
    ones: Floats
    """Of those, how many read 1 at each bit; shape (levels, centres, n)."""
    log_chances: Floats
    """The log-probability of each distinct sample."""
    log_likelihood: float
    merits: Floats
    """The log-likelihood that would be lost without each centre."""


@dataclass(frozen=True, eq=False)
class Mixture:
    centres: Bits
    """Shape (centres, n)."""
    weights: Floats
    """Each centre's share of the samples. The rest is background."""
    flips: Floats
    """`flips[b, i]` is qubit i's own flip rate where the centre has b."""
    level_flips: Floats = field(default_factory=lambda: np.zeros((1, 2)))
    """`level_flips[l, b]` is the further flip rate at noise level l."""
    level_shares: Floats = field(default_factory=lambda: np.ones(1))
    complexity: float = 0.0
    """The log-likelihood that rates this free would gain by chance."""

    @classmethod
    def around(cls, centres: Bits, *, flip_rate: float) -> Self:
        """Start with equal weights, one noise level and a tenth of background."""
        weights = np.full(len(centres), 0.9 / max(1, len(centres)))
        return cls(centres, weights, np.full((2, centres.shape[1]), flip_rate))

    @property
    def background(self) -> float:
        return max(0.0, 1 - float(self.weights.sum()))

    @property
    def rates(self) -> Floats:
        """The chance of misreading a bit, by level, true value and qubit."""
        return self.flips + self.level_flips[:, :, None] * (1 - 2 * self.flips)

    @property
    def mean_rates(self) -> Floats:
        """Each qubit's chance of being misread, over all levels and centres."""
        sides = self.weights @ np.stack([1 - self.centres, self.centres])
        wrong = (np.tensordot(self.level_shares, self.rates, 1) * sides).sum(axis=0)
        rates: Floats = wrong / (self.weights.sum() + TINY)
        return rates

    def select(self, kept: Ints) -> Self:
        """Keep some centres, and share the weight of the rest among them and the background."""
        scale = self.weights[kept].sum() + self.background + TINY
        return replace(self, centres=self.centres[kept], weights=self.weights[kept] / scale)

    def merged(self) -> Self:
        """Join equal centres, and put the heaviest first."""
        rows, weights = merge(bits.pack(self.centres), self.weights)
        order = np.argsort(-weights, kind="stable")
        centres = bits.unpack(rows[order], self.centres.shape[1])
        return replace(self, centres=centres, weights=weights[order])

    def apportion(self, samples: Counts) -> Iterator[tuple[Floats, Floats, Floats, Floats]]:
        """Share each sample among the centres that may have given it, a block at a time.

        Yield the bits read, the shots owed to each level and centre, log Pr[x], and the
        log-likelihood that would be lost without each centre.
        """
        n = samples.num_bits
        slopes, offsets = self._log_linear_form()
        shape = len(self.level_shares), len(self.weights)
        # Half a shot of background is always left, so that a stray sample needs no centre.
        floor = np.log(self.background + 0.5 / samples.total) - n * np.log(2)
        for block in bits.blocks(len(samples.rows), max(len(slopes), n)):
            read, counts = bits.unpack(samples.rows[block], n).astype(float), samples.counts[block]
            logs = (slopes @ read.T + offsets[:, None]).reshape(*shape, len(read))
            owed, log_chances, losses = _posterior(logs, floor)
            owed *= counts
            yield read, owed, log_chances, losses @ counts

    def tally(self, samples: Counts) -> SufficientStatistics:
        shots = np.zeros((len(self.level_shares), len(self.weights)))
        ones, blocks = np.zeros((*shots.shape, samples.num_bits)), []
        merits = samples.total * np.log1p(TINY - self.weights.clip(max=1))
        for read, owed, log_chances, losses in self.apportion(samples):
            shots += owed.sum(axis=2)
            ones += (owed.reshape(-1, len(read)) @ read).reshape(ones.shape)
            merits += losses
            blocks.append(log_chances)
        log_chances = np.concatenate(blocks)
        log_likelihood = float(samples.counts @ log_chances)
        return SufficientStatistics(samples.total, shots, ones, log_chances, log_likelihood, merits)

    def _log_linear_form(self) -> tuple[Floats, Floats]:
        """log Pr[level, centre, x] = slope·x + offset, a row for each level and centre."""
        rates, is_one = self.rates[:, None], self.centres.astype(bool)
        right = np.log1p(-rates)
        odds = np.log(rates) - right
        slopes = np.where(is_one, -odds[:, :, 1], odds[:, :, 0])
        offsets = np.where(is_one, (odds + right)[:, :, 1], right[:, :, 0]).sum(axis=2)
        offsets += np.log(np.outer(self.level_shares, self.weights) + TINY**2)
        return slopes.reshape(-1, is_one.shape[1]), offsets.ravel()

    def moved(self, tally: SufficientStatistics) -> Self:
        """Move each centre to its samples' majority, in which quieter levels count for more.

        If 1→0 is the commoner flip, a close vote goes to 1. That holds only for a centre with few
        samples: with many, a close vote means a bad qubit, whose direction may be either.
        """
        by_side = self.rates.mean(axis=2, keepdims=True)
        mean = by_side.mean(axis=1, keepdims=True)
        rates = mean + (by_side - mean) * FEW_SHOTS / (FEW_SHOTS + tally.shots.sum(axis=0))
        for_one = np.log((1 - rates[:, 1]) / rates[:, 0])[:, :, None]
        for_zero = np.log((1 - rates[:, 0]) / rates[:, 1])[:, :, None]
        votes = for_one * tally.ones - for_zero * (tally.shots[:, :, None] - tally.ones)
        return replace(self, centres=(votes.sum(axis=0) > 0).astype(np.uint8))

    def errors(self, tally: SufficientStatistics) -> tuple[Floats, Floats]:
        """Count the bits that were misread, and all bits, by level, true value and qubit."""
        sides = np.stack([1.0 - self.centres, self.centres])
        trials = (tally.shots @ sides).transpose(1, 0, 2)
        wrong = np.einsum("lki,bki->lbi", tally.ones, sides)
        wrong[:, 1] = (trials[:, 1] - wrong[:, 1]).clip(0)
        return wrong, trials

    def refit(self, tally: SufficientStatistics, *, max_rate: float = 1 - 1e-9) -> Self:
        """The M step for weights and rates; `moved` is the one for centres."""
        wrong, trials = self.errors(tally)
        # Split each error between the qubit's flips and the level's. A bit that is read correctly
        # was flipped by both or by neither.
        own, level, rates = self.flips, self.level_flips[:, :, None], self.rates
        both = (trials - wrong).clip(0) * own * level / (1 - rates)
        by_qubit = wrong * own * (1 - level) / rates + both
        by_level = wrong * (1 - own) * level / rates + both
        flips, complexity = _pool(by_qubit.sum(axis=0), trials.sum(axis=0))
        by_shots = tally.shots.sum(axis=1) + TINY
        return replace(
            self,
            weights=tally.shots.sum(axis=0) / tally.total,
            flips=np.minimum(flips, max_rate),
            level_flips=(by_level.sum(axis=2) / (trials.sum(axis=2) + TINY)).clip(0, 0.5),
            level_shares=by_shots / by_shots.sum(),
            complexity=complexity + (len(by_shots) - 1) * 1.5 * np.log(tally.total),
        )


def _posterior(logs: Floats, floor: float) -> tuple[Floats, Floats, Floats]:
    """Normalise log Pr[level, centre, x], in place, beside the background's `floor`.

    Also return log Pr[x], and how far it falls without each centre.
    """
    top = logs.max(axis=(0, 1), initial=floor)
    logs -= top
    best = logs.max(axis=0)
    # Subtracting a lone leader from the sum leaves nothing but rounding, so keep the runner-up.
    runner_up = np.where(best < 0, best, floor - top).max(axis=0, initial=-np.inf)
    # Lower chances add nothing, and denormal numbers are slow.
    chances = np.exp(logs.clip(np.log(TINY**2), out=logs), out=logs)
    by_centre = chances.sum(axis=0)
    sums = by_centre.sum(axis=0) + np.exp(floor - top)
    without = np.maximum(np.log((sums - by_centre).clip(1e-300)), runner_up)
    chances /= sums
    return chances, top + np.log(sums), np.log(sums) - without


def _pool(flips: Floats, trials: Floats) -> tuple[Floats, float]:
    """Shrink the qubits' rates to their mean, as far as chance explains their spread.

    This is empirical Bayes. A bad qubit is left out, or the good ones would hardly be shrunk. The
    second result is the nats that it takes to write the rates down.
    """
    _, scatter = _scatter(flips, trials)
    middle = np.sort(scatter)[:, [scatter.shape[1] // 2]]
    alone = (scatter > _OUTLYING * (1 + middle)) & (flips > FEW_SHOTS)
    pooled = np.where(alone, 0, trials)
    mean, scatter = _scatter(np.where(alone, 0, flips), pooled)
    excess = (scatter - pooled / (pooled + 1)).sum(axis=1, keepdims=True)
    totals = pooled.sum(axis=1, keepdims=True) + 1
    prior_shots = np.where(alone, 1, totals / np.maximum(excess, 1) + 1)
    complexity = float(np.log1p(trials / prior_shots).sum() / 2)
    return (flips + prior_shots * mean) / (trials + prior_shots), complexity


def _scatter(flips: Floats, trials: Floats) -> tuple[Floats, Floats]:
    """Return the mean rate in each direction, and each qubit's χ² from it."""
    overall = (flips.sum() + 0.1) / (trials.sum() + 1)
    mean = (flips.sum(axis=1, keepdims=True) + overall) / (trials.sum(axis=1, keepdims=True) + 1)
    return mean, (flips - mean * trials) ** 2 / (mean * (1 - mean) * (trials + 1))
