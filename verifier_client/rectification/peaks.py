"""Search for the mixture with the best score: start several ways, then grow and join."""

import math
from dataclasses import replace

import numpy as np

from shared import bits
from shared.bits import Bits, Floats, Ints, Rows
from verifier_client.data import Counts
from verifier_client.rectification.estimate import FEW_SHOTS, MAX_PEAKS
from verifier_client.rectification.fitting import MAX_STEPS, Fit, best, settle
from verifier_client.rectification.mixture import Mixture, thin

START_ROWS = 2048  # The starts compare every pair of this many samples.
_NEW_PEAKS = 24  # Tried in each round of growth.
_BANDWIDTH = 0.1  # Of the mean shift's kernel, as a share of the bits.
_START_RATES = 0.02, 0.4  # EM cannot leave a rate of 0 or of one half.
# Where EM starts the noise levels: quiet, noisy, decayed and nearly lost shots.
_LEVEL_FLIPS = np.array([[0, 0], [0.1, 0.1], [0.02, 0.35], [0.3, 0.3]])


def find_peaks(samples: Counts, rng: np.random.Generator) -> Fit:
    """Fit at most a few thousand distinct samples; the fit may have no centre at all."""
    few = thin(samples, START_ROWS, rng)
    fit = best(*(settle(start, few) for start in _starts(few, rng)))
    fit = _develop(fit.mixture, samples, rng)
    for radius in (1, 2):
        # A light neighbour may stand in for higher rates; only a fit without it can tell.
        rows = bits.pack(fit.mixture.centres)
        close = np.tril(bits.distances(rows, rows) <= radius, -1).any(axis=1)
        if close.any():
            fit = best(fit, _develop(fit.mixture.select(np.flatnonzero(~close)), samples, rng))
    if len(fit.mixture.weights) == 1 and fit.tally.shots.sum() < FEW_SHOTS:
        # So few samples leave close votes, which the faint signal in the others can decide.
        rows, _ = _mean_shift(bits.pack(fit.mixture.centres), few)
        fit = replace(fit, mixture=replace(fit.mixture, centres=bits.unpack(rows, few.num_bits)))
    return fit


def rough_peaks(samples: Counts, flips: Floats, rng: np.random.Generator) -> Mixture:
    """Settle one start, at rates that are about right."""
    few = thin(samples, START_ROWS, rng)
    rows = rng.permutation(few.rows)[: MAX_PEAKS // 2]
    rate = float(np.clip(flips.mean(), *_START_RATES))
    return settle(Mixture.around(bits.unpack(rows, few.num_bits), flip_rate=rate), few).mixture


def _starts(samples: Counts, rng: np.random.Generator) -> list[Mixture]:
    """Suit many peaks, peaks on a floor, and one peak that is noisy or in a large background."""
    n = samples.num_bits
    read = bits.unpack(samples.rows, n)
    nearest = _nearest(samples.rows, samples.counts, n)
    densest = np.lexsort((rng.random(len(read)), nearest, -samples.counts))
    many = np.union1d(densest[: MAX_PEAKS // 4], rng.permutation(len(read))[: MAX_PEAKS * 3 // 4])
    # Two copies of a peak differ in about twice the rate.
    rates = np.clip(nearest / (2 * n), *_START_RATES)
    lone_rate = np.clip(2 * rates[densest[0]], *_START_RATES)
    return [
        Mixture.around(read[many], flip_rate=np.average(rates, weights=samples.counts)),
        Mixture.around(_commonest(samples), flip_rate=_START_RATES[0]),
        Mixture.around(read[densest[:1]], flip_rate=lone_rate),
    ]


def densest_string(samples: Counts, rng: np.random.Generator) -> Rows:
    """The best guess where the samples are too few to prove a peak."""
    samples = thin(samples, MAX_PEAKS, rng)
    rows, densities = _mean_shift(samples.rows, samples)
    return rows[[densities.argmax()]]


def _mean_shift(rows: Rows, samples: Counts) -> tuple[Rows, Floats]:
    """Keep moving each row to the samples' majority, in which the nearer count for more."""
    n = samples.num_bits
    signs = 2.0 * bits.unpack(samples.rows, n) - 1
    for _ in range(MAX_STEPS):
        kernel = np.exp(bits.distances(rows, samples.rows) / (-_BANDWIDTH * n)) * samples.counts
        before, rows = rows, bits.pack(kernel @ signs > 0)
        if np.array_equal(before, rows):
            break
    return rows, kernel.sum(axis=1)


def _commonest(samples: Counts) -> Bits:
    count = np.clip((samples.counts > samples.counts.mean()).sum(), 1, MAX_PEAKS)
    order = np.argsort(-samples.counts, kind="stable")
    return bits.unpack(samples.rows[order[:count]], samples.num_bits)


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
            flips=fit.mixture.flips / 2,
            level_flips=_LEVEL_FLIPS,
            level_shares=np.full(len(_LEVEL_FLIPS), 1 / len(_LEVEL_FLIPS)),
        )
        fit = best(fit, settle(levelled, samples, rival=fit.score))
    for _ in range(MAX_STEPS):
        if not 0 < len(fit.mixture.weights) <= MAX_PEAKS:
            break
        before, fit = fit, best(fit, settle(_grown(fit, samples, rng), samples, rival=fit.score))
        if len(fit.mixture.weights) <= len(before.mixture.weights):
            break
    return fit


def _grown(fit: Fit, samples: Counts, rng: np.random.Generator) -> Mixture:
    """Add the samples that the fit explains worst, each with the weight of a light peak."""
    mixture, seen = fit.mixture, samples.counts
    excess = (np.log(seen) - fit.tally.log_chances - math.log(samples.total)).clip(0)
    surprise = seen * (excess + np.expm1(-excess))  # Half of Poisson's deviance.
    worst = np.lexsort((rng.random(len(seen)), -surprise))[:_NEW_PEAKS]
    weights = np.append(mixture.weights, np.full(len(worst), 0.1 / len(worst)))
    return replace(
        mixture,
        centres=np.vstack([mixture.centres, bits.unpack(samples.rows[worst], samples.num_bits)]),
        weights=weights / (weights.sum() + mixture.background + 1 / samples.total),
    )
