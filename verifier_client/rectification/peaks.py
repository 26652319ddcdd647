"""Search for the mixture with the best score: start several ways, then grow and join."""

import math
from dataclasses import replace

import numpy as np

from shared import bits
from shared.bits import Bits, Floats, Ints, Rows
from verifier_client.data import Counts
from verifier_client.rectification.fitting import MAX_PEAKS, Fit, best, gaps, settle
from verifier_client.rectification.mixture import Mixture, thin

_START_ROWS = 2048
_MAX_ROUNDS = 8
_WORTHWHILE_GAIN = 3.0
_JOIN_RADII = (1, 2, 4)
# Where EM starts the noise levels: quiet, noisy, decayed and nearly lost shots.
_LEVEL_FLIPS = np.array([[0, 0], [0.1, 0.1], [0.02, 0.35], [0.3, 0.3]])
_LEVEL_SHARES = np.array([0.6, 0.2, 0.1, 0.1])


def find_peaks(samples: Counts, rng: np.random.Generator) -> Fit:
    """Fit at most a few thousand distinct samples; the fit may have no centre at all."""
    few = thin(samples, _START_ROWS, rng)
    fit = best(*(settle(start, few) for start in _starts(few, rng)))
    fit = _develop(fit.mixture, samples, rng)
    for radius in _JOIN_RADII:
        apart = gaps(fit.mixture.centres, earlier_only=True) > min(radius, samples.num_bits)
        if not apart.all():
            fit = best(fit, _develop(fit.mixture.select(np.flatnonzero(apart)), samples, rng))
    return fit


def _starts(samples: Counts, rng: np.random.Generator) -> list[Mixture]:
    """Suit many peaks, peaks on a floor, a small peak in a large background, one noisy peak."""
    n = samples.num_bits
    read = bits.unpack(samples.rows, n)
    nearest = _nearest(samples.rows, samples.counts, n)
    densest = np.lexsort((rng.random(len(read)), nearest, -samples.counts))
    many = np.union1d(densest[: MAX_PEAKS // 4], rng.permutation(len(read))[: MAX_PEAKS * 3 // 4])
    usual_rate = 0.7 * np.average(nearest, weights=samples.counts) / n
    majority = (2 * (samples.counts @ read) > samples.total).astype(np.uint8)
    common = densest[: np.clip((samples.counts > samples.counts.mean()).sum(), 1, MAX_PEAKS)]
    return [
        Mixture.around(read[many], flip_rate=np.clip(usual_rate, 0.02, 0.3)),
        Mixture.around(read[common], flip_rate=0.02),
        Mixture.around(read[densest[:1]], flip_rate=np.clip(nearest[densest[0]] / n, 0.02, 0.4)),
        Mixture.around(majority[None], flip_rate=0.4),
    ]


def _nearest(rows: Rows, counts: Ints, n: int) -> Ints:
    """Return each row's distance to the nearest other sample."""
    distances = bits.distances(rows, rows)
    np.fill_diagonal(distances, n)
    return np.where(counts > 1, 0, distances.min(axis=1).astype(np.int64))


def _develop(start: Mixture, samples: Counts, rng: np.random.Generator) -> Fit:
    """Settle, try noise levels, and add centres for as long as that pays."""
    fit = settle(start, samples)
    if len(fit.mixture.weights) and len(fit.mixture.level_shares) == 1:
        levelled = replace(
            fit.mixture,
            flips=0.7 * fit.mixture.flips,
            level_flips=_LEVEL_FLIPS,
            level_shares=_LEVEL_SHARES,
        )
        fit = best(fit, settle(levelled, samples, rival=fit.score))
    for _ in range(_MAX_ROUNDS):
        if not 0 < len(fit.mixture.weights) <= MAX_PEAKS:
            break
        grown = settle(_grown(fit, samples, rng), samples, rival=fit.score)
        fit, before = best(fit, grown), fit
        if fit.score < before.score + _WORTHWHILE_GAIN:
            break
    return fit


def _grown(fit: Fit, samples: Counts, rng: np.random.Generator) -> Mixture:
    mixture = fit.mixture
    count = int(np.clip(len(mixture.weights), 18, 66))
    seeds = _seeds(samples, fit.tally.log_chances, count // 3, rng)
    neighbours, shares = _neighbours(fit, count)
    weights = np.concatenate([mixture.weights, shares, np.full(len(seeds), 0.1 / len(seeds))])
    return replace(
        mixture,
        centres=np.vstack([mixture.centres, neighbours, seeds]),
        weights=weights / (weights.sum() + mixture.background + 0.005),
    )


def _seeds(samples: Counts, log_chances: Floats, count: int, rng: np.random.Generator) -> Bits:
    """Of the worst-explained samples take the worst, the closest together, and some at random."""
    seen, log_due = samples.counts, log_chances + math.log(samples.total)
    excess = (np.log(seen) - log_due).clip(0)
    surprise = seen * (excess + np.expm1(-excess))  # Half of Poisson's deviance.
    order = np.lexsort((rng.random(len(seen)), -surprise))
    pool = order[: np.clip(len(order) // 3, 3 * count, _START_ROWS // 2)]
    closest = np.argsort(_nearest(samples.rows[pool], seen[pool], samples.num_bits), kind="stable")
    chosen = np.unique([pool[:count], pool[closest[:count]], rng.permutation(pool)[:count]])
    return bits.unpack(samples.rows[chosen], samples.num_bits)


def _neighbours(fit: Fit, count: int) -> tuple[Bits, Floats]:
    """Where one centre's samples misread a bit too often, propose the centre with it flipped."""
    centres, rates, tally = fit.mixture.centres, fit.mixture.rates[:, None], fit.tally
    shots = tally.shots[:, :, None]
    due = np.where(centres, rates[:, :, 1], rates[:, :, 0])
    excess = (np.where(centres, shots - tally.ones, tally.ones) - shots * due).sum(axis=0)
    sigmas = excess / np.sqrt((shots * due * (1 - due)).sum(axis=0) + 1)
    worst = np.argsort(-sigmas, axis=None)[: min(count, int((sigmas > 3).sum()))]
    owners, columns = np.unravel_index(worst, sigmas.shape)
    proposed = centres[owners]
    proposed[np.arange(len(owners)), columns] ^= 1
    return proposed, 1.5 * excess[owners, columns] / tally.total
