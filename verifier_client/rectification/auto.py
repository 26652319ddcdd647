"""The default method: read the counts as pure noise, as noiseless, or as noisy peaks."""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal

import numpy as np

from shared import bits
from shared.bits import Floats
from verifier_client.data import Counts
from verifier_client.rectification.algorithm_s1 import MAX_LIST_SIZE
from verifier_client.rectification.fitting import noiseless_score, peakless_score
from verifier_client.rectification.mixture import Mixture, SufficientStatistics, thin
from verifier_client.rectification.peaks import find_peaks
from verifier_client.rectification.qubits import USUAL_CAUTION, Caution, doubts
from verifier_client.rectification.result import FittedNoise
from verifier_client.rectification.unfolding import HIGH_RATE, MIN_STEADY_QUBITS, Unfolded, unfold

_SEARCH_SHOTS = 1 << 15
_SEARCH_BITS = 1 << 19
_MIN_SEARCH_ROWS = 2048
_WEIGHING_CELLS = 1 << 24
_NOISE_COST = 10.0  # Nats. On two or three bits, peaks and flips explain the same counts.
_MIN_SHARE = 0.01
_MAX_DOUBTFUL_BITS = 5
_MIN_SEPARATION = 3.0


@dataclass(frozen=True, eq=False)
class Explanation:
    """What the search made of the samples, before any doubt about single bits."""

    samples: Counts
    searched: Counts
    """The part of the samples that the search saw."""
    mixture: Mixture
    tally: SufficientStatistics
    kind: Literal["peakless", "noiseless", "noisy"]
    unfolded: Unfolded | None = None
    """The close peaks that the mixture takes for flips, if there are any."""


def explain(samples: Counts, rng: np.random.Generator) -> Explanation:
    """Find the peaks in a bounded part of the samples, and weigh them on a larger part."""
    n = samples.num_bits
    searched = thin(samples, max(_MIN_SEARCH_ROWS, _SEARCH_BITS // n), rng, max_shots=_SEARCH_SHOTS)
    fit = find_peaks(searched, rng)
    cells = n + fit.tally.shots.size
    weighed = thin(samples, _WEIGHING_CELLS // cells, rng)
    tally = fit.mixture.tally(weighed)
    found = Explanation(samples, searched, fit.mixture.refit(tally, max_rate=0.5), tally, "noisy")
    peakless = peakless_score(searched)
    if noiseless_score(searched) > max(peakless + 1, fit.score - _NOISE_COST):
        return replace(found, kind="noiseless")
    if not len(fit.mixture.weights) or fit.score <= peakless:
        return replace(found, kind="peakless")
    return replace(found, unfolded=unfold(found.mixture, tally, weighed))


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
    elif found.unfolded:
        chances = doubts(found.unfolded.mixture, found.searched, caution)
        chances[:, found.unfolded.qubits] = 0
        ranked = _spread_weights(found.unfolded.mixture, chances)
        tally = _with_held_rates(found.tally, mixture, found.unfolded)
        noise = _fitted_noise(mixture, tally, np.zeros(mixture.centres.shape))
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


def _with_held_rates(
    tally: SufficientStatistics, mixture: Mixture, unfolded: Unfolded
) -> SufficientStatistics:
    """Keep, of the unfolded qubits' errors, only as many as are flips."""
    ones, (up, down) = tally.ones.copy(), unfolded.rates
    read_one = np.where(mixture.centres[:, unfolded.qubits], 1 - down, up)
    ones[:, :, unfolded.qubits] = tally.shots[:, :, None] * read_one
    return replace(tally, ones=ones)


def caveat(found: Explanation, noise: FittedNoise | None) -> str | None:
    """Say why the weights should not be trusted, if the fit is not a plausible device."""
    n = found.samples.num_bits
    if found.unfolded and n - len(found.unfolded.qubits) < MIN_STEADY_QUBITS:
        return (
            "Too few qubits are steady to tell flips from peaks, so the weights are little more "
            "than frequencies, and the flip rates are a guess."
        )
    if not noise:
        return None
    # Background could be many light strings only if the shots are enough to cover every string.
    lost = noise.background if found.samples.total >> n else 0
    rate = (1 - lost) * noise.mean_flip_rate + lost / 2
    # The second test is of the squared distance, in standard deviations, from a peak to noise.
    if rate > HIGH_RATE and n * (1 - 2 * rate) ** 2 < _MIN_SEPARATION:
        return (
            f"This fit puts {rate:.0%} of the bits down to noise. On {n} bits, many close strings "
            "with less noise would look the same, so compare the weights with the counts."
        )
    return None


def _fitted_noise(mixture: Mixture, tally: SufficientStatistics, chances: Floats) -> FittedNoise:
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
