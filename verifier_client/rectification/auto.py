"""The default method: read the counts as pure noise, as noiseless, or as noisy peaks."""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal

import numpy as np

from shared import bits
from shared.bits import Floats
from verifier_client.data import Counts
from verifier_client.rectification.fitting import noiseless_score, peakless_score
from verifier_client.rectification.mixture import Mixture, Tally, thin
from verifier_client.rectification.paper import MAX_LIST_SIZE
from verifier_client.rectification.peaks import find_peaks
from verifier_client.rectification.qubits import USUAL_CAUTION, Caution, doubts
from verifier_client.rectification.result import FittedNoise

_SEARCH_SHOTS = 1 << 15
_SEARCH_BITS = 1 << 19
_MIN_SEARCH_ROWS = 2048
_WEIGHING_CELLS = 1 << 24
_NOISE_COST = 10.0  # Nats. On two or three bits, peaks and flips explain the same counts.
_MIN_SHARE = 0.01
_MAX_DOUBTFUL_BITS = 5


@dataclass(frozen=True, eq=False)
class Explanation:
    """What the search made of the samples, before any doubt about single bits."""

    samples: Counts
    searched: Counts
    """The part of the samples that the search saw."""
    mixture: Mixture
    tally: Tally
    kind: Literal["peakless", "noiseless", "noisy"]


def explain(samples: Counts, rng: np.random.Generator) -> Explanation:
    """Find the peaks in a bounded part of the samples, and weigh them on a larger part."""
    n = samples.num_bits
    searched = thin(samples, max(_MIN_SEARCH_ROWS, _SEARCH_BITS // n), rng, max_shots=_SEARCH_SHOTS)
    fit = find_peaks(searched, rng)
    cells = n + fit.tally.shots.size
    tally = fit.mixture.tally(thin(samples, _WEIGHING_CELLS // cells, rng))
    found = Explanation(samples, searched, fit.mixture.refit(tally, max_rate=0.5), tally, "noisy")
    peakless = peakless_score(searched)
    if noiseless_score(searched) > max(peakless + 1, fit.score - _NOISE_COST):
        return replace(found, kind="noiseless")
    if not len(fit.mixture.weights) or fit.score <= peakless:
        return replace(found, kind="peakless")
    return found


def rank(
    found: Explanation, count: int, caution: Caution = USUAL_CAUTION
) -> tuple[dict[int, float], FittedNoise | None]:
    """Return the weighted strings, best first, with guesses to make up `count`; and the noise."""
    samples, mixture, n = found.samples, found.mixture, found.samples.num_bits
    noiseless = found.kind == "noiseless"
    commonest = np.argsort(-samples.counts, kind="stable")[: MAX_LIST_SIZE if noiseless else count]
    seen = bits.to_ints(samples.rows[commonest])
    ranked: dict[int, float] = {}
    noise = None
    if noiseless:
        ranked = dict(zip(seen, (samples.counts[commonest] / samples.total).tolist(), strict=True))
        noise = FittedNoise(0.0, 0.0, [0.0] * n, [0.0] * n, [1.0], [0.0])
    elif len(mixture.weights):
        chances = doubts(mixture, found.searched, caution)
        ranked = _spread_weights(mixture, chances)
        if found.kind == "noisy":
            noise = _fitted_noise(mixture, found.tally, chances)
        else:
            ranked = dict.fromkeys(ranked, 0.0)
    neighbours = (string ^ 1 << index for string in list(ranked or seen) for index in range(n))
    for guess in chain(seen, neighbours, range(min(count, 1 << n))):
        if len(ranked) >= count:
            break
        ranked.setdefault(guess, 0.0)
    return ranked, noise


def _spread_weights(mixture: Mixture, chances: Floats) -> dict[int, float]:
    totals: dict[int, float] = defaultdict(float)
    centres = bits.to_ints(bits.pack(mixture.centres))
    for centre, weight, doubt in zip(centres, mixture.weights.tolist(), chances, strict=True):
        for string, share in _readings(centre, doubt).items():
            totals[string] += weight * share
    return dict(sorted(totals.items(), key=lambda item: -item[1]))


def _readings(centre: int, doubt: Floats) -> dict[int, float]:
    """Share a peak among the readings of its doubtful bits.

    The likeliest keeps half at least, so that one peak's second thoughts do not outrank another.
    """
    shares = {centre: 1.0}
    for index in np.argsort(-doubt)[:_MAX_DOUBTFUL_BITS].tolist():
        for string, share in list(shares.items()):
            if (moved := share * float(doubt[index])) > _MIN_SHARE:
                shares[string ^ 1 << index] = moved
                shares[string] -= moved
    likeliest = max(shares, key=shares.__getitem__)
    if shares[likeliest] >= 0.5:
        return shares
    scale = 0.5 / (1 - shares[likeliest])
    return {string: share * scale for string, share in shares.items()} | {likeliest: 0.5}


def _fitted_noise(mixture: Mixture, tally: Tally, chances: Floats) -> FittedNoise:
    """Measure the flips from the likeliest reading of each centre, over all levels and by level."""
    centres = mixture.centres ^ (chances > 0.5)
    shots = tally.shots[:, :, None]
    wrong = np.where(centres, shots - tally.ones, tally.ones).mean(axis=2).sum(axis=1)
    level_rates = wrong / (tally.shots.sum(axis=1) + 1e-9)
    order = np.argsort(level_rates)
    pooled = replace(tally, shots=tally.shots.sum(axis=0)[None], ones=tally.ones.sum(axis=0)[None])
    flips = Mixture(centres, mixture.weights, mixture.flips).refit(pooled).flips
    return FittedNoise(
        background=mixture.background,
        mean_flip_rate=float(level_rates @ mixture.level_shares),
        flips_0_to_1=flips[0].tolist(),
        flips_1_to_0=flips[1].tolist(),
        level_shares=mixture.level_shares[order].tolist(),
        level_flip_rates=level_rates[order].tolist(),
    )
