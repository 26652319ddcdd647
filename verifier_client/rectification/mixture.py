"""Noisy samples as a mixture: a few centres whose bits flip, and a uniform background.

Each qubit has its own 0→1 and 1→0 rates, shared by all centres. Everything here is unpacked:
column i of a matrix is bit i.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from shared import bits
from shared.bits import Bits, Floats
from verifier_client.data import Counts

_PRIOR_SHOTS = 4.0
_TINY = 1e-12


def thin(samples: Counts, max_rows: int, rng: np.random.Generator) -> Counts:
    """Return the samples, or `max_rows` random ones if more than that are distinct."""
    if len(samples.rows) <= max_rows:
        return samples
    chosen = np.sort(rng.choice(samples.total, max_rows, replace=False))
    positions = np.searchsorted(samples.counts.cumsum(), chosen, side="right")
    return Counts.from_rows(samples.rows[positions], samples.num_bits)


@dataclass(frozen=True, eq=False)
class Tally:
    """What a mixture makes of the samples: the E step of EM."""

    shots: Floats
    """The samples owed to each centre."""
    ones: Floats
    """Of those, how many read 1 at each bit; shape (centres, n)."""
    total: float
    log_likelihood: float


@dataclass(frozen=True, eq=False)
class Mixture:
    centres: Bits
    """Shape (centres, n)."""
    weights: Floats
    """Each centre's share of the samples. The rest is background."""
    flips: Floats
    """`flips[b, i]` is the chance that bit i is misread when it should be b."""

    @classmethod
    def around(cls, centres: Bits, *, flip_rate: float) -> Self:
        """Start with equal weights and a tenth of background."""
        weights = np.full(len(centres), 0.9 / len(centres))
        return cls(centres, weights, np.full((2, centres.shape[1]), flip_rate))

    @property
    def background(self) -> float:
        return max(0.0, 1 - float(self.weights.sum()))

    def tally(self, samples: Counts) -> Tally:
        n = samples.num_bits
        chances = np.where(self.centres, 1 - self.flips[1], self.flips[0])
        slopes = np.log(chances / (1 - chances))
        offsets = np.log1p(-chances).sum(axis=1) + np.log(self.weights + _TINY)
        floor = np.log(self.background + _TINY) - n * np.log(2)
        shots, ones, log_likelihood = np.zeros(len(slopes)), np.zeros(slopes.shape), 0.0
        for block in bits.blocks(len(samples.rows), max(slopes.shape)):
            read = bits.unpack(samples.rows[block], n).astype(float)
            logs = slopes @ read.T + offsets[:, None]
            top = np.maximum(logs.max(axis=0), floor)
            owed = np.exp(np.maximum(logs - top, -60))
            sums = owed.sum(axis=0) + np.exp(floor - top)
            owed *= samples.counts[block] / sums
            shots += owed.sum(axis=1)
            ones += owed @ read
            log_likelihood += float(samples.counts[block] @ (top + np.log(sums)))
        return Tally(shots, ones, samples.total, log_likelihood)

    def refit(self, tally: Tally, *, move: bool = False) -> Self:
        """The M step. Each rate leans on the mean rate, so that few samples cannot overfit it."""
        centres = (2 * tally.ones > tally.shots[:, None]).astype(np.uint8) if move else self.centres
        sides = np.stack([1 - centres, centres])
        wrong = (sides * np.stack([tally.ones, tally.shots[:, None] - tally.ones])).sum(axis=1)
        trials = tally.shots @ sides
        mean = (wrong.sum() + 0.1) / (trials.sum() + 1)
        flips = (wrong + _PRIOR_SHOTS * mean) / (trials + _PRIOR_SHOTS)
        return replace(self, centres=centres, weights=tally.shots / tally.total, flips=flips)

    def fit(self, samples: Counts, *, steps: int, move: bool = False) -> Self:
        """Run EM, with the centres fixed or moving."""
        mixture = self
        for _ in range(steps):
            mixture = mixture.refit(mixture.tally(samples), move=move)
        return mixture
