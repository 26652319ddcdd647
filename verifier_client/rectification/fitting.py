"""EM that drops the centres that do not pay for themselves, and the score that compares fits.

A score is a log-likelihood less the nats that it takes to write the model down.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from shared import bits
from shared.bits import Bits, Floats, Ints
from verifier_client.data import Counts
from verifier_client.rectification.mixture import Mixture, SufficientStatistics

MAX_PEAKS = 256
_SCEPTICISM = 4.0  # Nats asked of each peak beyond its description, against false ones.
_MAX_STEPS = 40
_GRACE_STEPS = 3  # A centre that starts on one noisy sample needs a few steps to find its cluster.
_SETTLED = 0.3
_MAX_BIAS = 0.1


@dataclass(frozen=True, eq=False)
class Fit:
    mixture: Mixture
    """Its centres are distinct, heaviest first."""
    tally: SufficientStatistics
    score: float


def best(*fits: Fit) -> Fit:
    return max(fits, key=lambda fit: fit.score)


def gaps(centres: Bits, *, earlier_only: bool) -> Ints:
    """Return each centre's distance to the nearest other one, or n + 1 if there is none."""
    rows, far = bits.pack(centres), centres.shape[1] + 1
    others = np.tri(len(rows), k=-1, dtype=bool) if earlier_only else ~np.eye(len(rows), dtype=bool)
    distances = np.where(others, bits.distances(rows, rows), far)
    return np.asarray(distances.min(axis=1, initial=far), np.int64)


def _peak_costs(distances: Ints, shots: Floats | Ints, n: int) -> Floats:
    """A peak is spelled out, or named by its differences from another; its weight costs too."""
    relative = distances * math.log(n + 1) + math.log(len(shots) + 1)
    costs: Floats = np.minimum(n * math.log(2), relative) + np.log1p(shots) / 2 + _SCEPTICISM
    return costs


def settle(start: Mixture, samples: Counts, *, rival: float = -math.inf) -> Fit:
    """Run EM with moving centres until nothing changes, or the `rival` score is out of reach."""
    mixture, previous = start.merged(), -math.inf
    tally = mixture.tally(samples)
    for step in range(_MAX_STEPS):
        weak = np.flatnonzero(tally.merits < _costs(mixture, tally, earlier_only=False))
        gain = abs(tally.log_likelihood - previous)
        hopeless = _score(mixture, tally) + gain * (_MAX_STEPS - step) < rival
        still = (gain < _SETTLED or hopeless) and not len(weak)
        if not len(mixture.weights) or (still and step > _GRACE_STEPS):
            break
        previous = tally.log_likelihood
        mixture = mixture.moved(tally).refit(tally, max_rate=0.5)
        if step >= _GRACE_STEPS:
            # Two centres in one cluster both look needless, so only the lighter half goes.
            mixture = mixture.select(
                np.delete(np.arange(len(tally.merits)), weak[len(weak) // 2 :])
            )
        mixture = mixture.merged()
        tally = mixture.tally(samples)
    return Fit(mixture, tally, _score(mixture, tally))


def _score(mixture: Mixture, tally: SufficientStatistics) -> float:
    cost = _costs(mixture, tally, earlier_only=True).sum() + mixture.complexity
    return tally.log_likelihood - float(cost)


def _costs(mixture: Mixture, tally: SufficientStatistics, *, earlier_only: bool) -> Floats:
    distances = gaps(mixture.centres, earlier_only=earlier_only)
    return _peak_costs(distances, mixture.weights * tally.total, mixture.centres.shape[1])


def peakless_score(samples: Counts) -> float:
    """Score the claim that the bits are independent coins, perhaps a little biased by readout."""
    zero = np.zeros((1, samples.num_bits), np.uint8)
    coins = replace(Mixture.around(zero, flip_rate=0.5), weights=np.ones(1))
    fair = coins.tally(samples)
    coins = coins.refit(fair)
    coins = replace(coins, flips=coins.flips.clip(0.5 - _MAX_BIAS, 0.5 + _MAX_BIAS))
    return max(fair.log_likelihood, coins.tally(samples).log_likelihood - coins.complexity)


def noiseless_score(samples: Counts) -> float:
    """Score the claim that no bit flips: each repeated string is a peak, the rest background."""
    n, total = samples.num_bits, samples.total
    repeated = np.argsort(-samples.counts)[: (samples.counts > 1).sum()]
    repeats = samples.counts[repeated]
    distances = np.full(len(repeats), n)
    distances[:MAX_PEAKS] = gaps(
        bits.unpack(samples.rows[repeated[:MAX_PEAKS]], n), earlier_only=True
    )
    strays = total - repeats.sum()
    score = repeats @ np.log(repeats / total)
    score += strays * (math.log(max(strays, 1) / total) - n * math.log(2))
    return float(score - _peak_costs(distances, repeats, n).sum())
