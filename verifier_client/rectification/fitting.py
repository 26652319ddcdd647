"""EM that drops the centres that do not pay for themselves, and the score that compares fits.

The criterion is minimum description length: a score is a log-likelihood, less the nats that it
takes to write the model down.
"""

import math
from dataclasses import dataclass

import numpy as np

from shared import bits
from shared.bits import Floats
from verifier_client.data import Counts
from verifier_client.rectification import naming
from verifier_client.rectification.estimate import Z_95
from verifier_client.rectification.mixture import Mixture, SufficientStatistics

MAX_STEPS = 40  # Bounds the time of every iteration that might not settle.
# The peaks must be seen exactly at least this share as often as the fit predicts. On a real device
# errors cluster in some shots, so true peaks are seen more often than predicted.
_LEAST_SEEN = 0.8


@dataclass(frozen=True, eq=False)
class Fit:
    mixture: Mixture
    """Its centres are distinct, heaviest first."""
    tally: SufficientStatistics
    score: float
    hollow: bool
    """The centres are seen too seldom, as all zeros is in a W state: the peaks lie around them."""


def best(*fits: Fit) -> Fit:
    return max(fits, key=lambda fit: (not fit.hollow, fit.score))


def settle(start: Mixture, samples: Counts, *, rival: float = -math.inf) -> Fit:
    """Run EM until a step gains less than a nat, or the `rival` score is out of reach."""
    mixture, previous = start.merged(), -math.inf
    tally = mixture.tally(samples)
    for step in range(MAX_STEPS):
        names = naming.given_others(mixture.centres, np.ones(len(mixture.weights)))
        weak = np.flatnonzero(tally.merits < names + _weight_costs(mixture, tally))
        gain = abs(tally.log_likelihood - previous)
        hopeless = _score(mixture, tally) + gain * (MAX_STEPS - step) < rival
        settled = (gain < 1 or hopeless) and not len(weak)
        if not len(mixture.weights) or (settled and step > 1):
            break
        previous = tally.log_likelihood
        mixture = mixture.moved(tally).refit(tally, max_rate=0.5)
        if step:  # A centre that starts on one noisy sample needs a step to find its cluster.
            # Two centres in one cluster both look needless, so only the lighter half goes.
            mixture = mixture.select(np.delete(np.arange(len(names)), weak[len(weak) // 2 :]))
        mixture = mixture.merged()
        tally = mixture.tally(samples)
    return Fit(mixture, tally, _score(mixture, tally), _is_hollow(mixture, samples))


def _score(mixture: Mixture, tally: SufficientStatistics) -> float:
    peaks = naming.of_set(mixture.centres) + float(_weight_costs(mixture, tally).sum())
    return tally.log_likelihood - peaks - mixture.complexity


def _weight_costs(mixture: Mixture, tally: SufficientStatistics) -> Floats:
    """Write a weight as finely as its shots measure it; add a nat for the luck of the search."""
    costs: Floats = np.log1p(mixture.weights * tally.total) / 2 + 1
    return costs


def _is_hollow(mixture: Mixture, samples: Counts) -> bool:
    if not len(mixture.weights):
        return False
    centres = Counts.from_rows(bits.pack(mixture.centres), samples.num_bits)
    due = samples.total * np.exp(mixture.tally(centres).log_chances).sum()
    return bool(samples.counts_of(centres.rows).sum() < _LEAST_SEEN * due - Z_95 * np.sqrt(due))
