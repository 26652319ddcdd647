"""Tell peaks that are a few bits apart from noise on those bits.

The search prefers few peaks, so it reads a cluster of them as one with huge flip rates, and no
likelihood can object. But a device's qubits are alike. One that seems to flip far more often than
the quiet ones is taken to vary between ideal strings, and only an ordinary rate is undone there.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from shared import bits
from shared.bits import Floats
from verifier_client.data import Counts
from verifier_client.rectification.estimate import Mask
from verifier_client.rectification.mixture import Mixture
from verifier_client.rectification.rotation import LIKE_A_COIN, rotated_qubits

_QUARTILE = 0.25  # The quietest and the noisiest qubits do not stand for the device.
# An ordinary rate is at most this times √n times the quiet rate: more qubits have a worse outlier.
_SPREAD = 1.2
_HIGH_RATE = 0.22  # The AND of three variables makes each of them 1 in 25% of the samples.
# Above _HIGH_RATE, an ordinary rate is also at most this many times the quiet rate.
_HIGH_SPREAD = 2.5


@dataclass(frozen=True, eq=False)
class Qubits:
    """What the fit says of each qubit, once those that vary are set apart."""

    varying: Mask
    flips: Floats
    """By true value and qubit."""
    mean_rates: Floats
    doubts: Floats
    """How far each rate may be from the truth."""

    @classmethod
    def judge(cls, mixture: Mixture, samples: Counts) -> Self:
        tally, n = mixture.tally(samples), samples.num_bits
        wrong, trials = (each.sum(axis=0) for each in mixture.errors(tally))
        rates, total = np.tensordot(mixture.level_shares, mixture.rates, 1), tally.shots.sum()
        shares = trials / total
        quiet = _by_direction(rates, shares, _QUARTILE, _quantile(rates, shares, _QUARTILE))
        limits = np.minimum(
            _SPREAD * math.sqrt(n) * quiet, np.maximum(_HIGH_RATE, _HIGH_SPREAD * quiet)
        )
        varying = (wrong - np.sqrt(wrong) - 1 > limits * trials).any(axis=0)
        mean_rates = wrong.sum(axis=0) / total
        if varying.sum() == 1:
            # A lone outlier is a bad qubit if many peaks share its flaw. It is taken for one too
            # if the other qubits flip more in all, since a mistake then costs less than they gain.
            is_shared = mixture.weights.max() < mixture.weights.sum() / 4
            bad = 0.5 - LIKE_A_COIN if is_shared else min(_HIGH_RATE, mean_rates @ ~varying)
            varying &= mean_rates > bad
        splits = _split_shares(mixture)
        varying |= splits > _HIGH_RATE / 2
        # Short of a high rate, a qubit that seems to vary may only be a bad one.
        own = np.where(mean_rates + splits < _HIGH_RATE, mean_rates + splits, 0)
        if varying.any():
            mean_rates[varying] = mean = mean_rates @ ~varying / max(1, n - varying.sum())
            usual = _by_direction(rates, shares * ~varying, 1 - _QUARTILE, mean)
            rates = np.where(varying | (trials < 1), usual, rates)
            # Favour 0 on a rotated qubit, but move less weight than the other qubits' flips did.
            spoiled = 1 - np.prod(1 - mean_rates)
            rates[:, rotated_qubits(mixture, varying, samples)] = [[spoiled / 3], [0]]
        # A borrowed rate may be wrong by all of itself, and an unusual one may hide light peaks.
        unusual = (mean_rates - np.quantile(mean_rates, 1 - _QUARTILE)).clip(0)
        doubts = np.where(varying, np.maximum(own, rates.max(axis=0)), unusual + splits)
        return cls(varying, rates, mean_rates, doubts)


def _split_shares(mixture: Mixture) -> Floats:
    """For each qubit, the weight of the peaks that only it tells from a heavier peak."""
    rows, centres = bits.pack(mixture.centres), mixture.centres
    lighter, heavier = np.nonzero(np.tril(bits.distances(rows, rows) == 1))
    shares: Floats = mixture.weights[lighter] @ (centres[lighter] ^ centres[heavier])
    return shares


def _by_direction(rates: Floats, shares: Floats, level: float, usual: float) -> Floats:
    """Two more qubits at the `usual` rate decide a direction that hardly any qubit shows."""
    pairs = zip(rates, shares, strict=True)
    return np.array([[_quantile(np.append(r, usual), np.append(s, 2), level)] for r, s in pairs])


def _quantile(rates: Floats, shares: Floats, level: float) -> float:
    return float(np.quantile(rates, level, weights=shares, method="inverted_cdf"))
