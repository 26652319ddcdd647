"""Tell peaks that are a few bits apart from noise on those bits.

The search prefers few peaks, so it reads a cluster of them as one or two with huge flip rates, and
no likelihood can object. Here each cluster is folded into one centre, the prior picks the qubits
that then vary too much, and their ideal values are found with flips held at the others' level.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from shared import bits
from shared.bits import Bits, Floats, Ints
from verifier_client.data import Counts
from verifier_client.rectification.mixture import Mixture, SufficientStatistics
from verifier_client.rectification.prior import chances_of_varying
from verifier_client.rectification.qubits import MIN_PEERS, coherent_bits

Mask = NDArray[np.bool_]

MIN_STEADY_QUBITS = 2
HIGH_RATE = 0.2
_FEW_SHOTS = 20
_CLOSE = 3
_BLURRED = 0.3  # A qubit that flips this often does not keep two centres apart.
_CONVICTION = 0.75
# Once some qubit varies, suspicion is enough: to take noise for peaks is no worse than counting.
_SUSPICION = 0.25
_MAX_CELLS = 1 << 16
_MAX_KEY = 1 << 62
_MAX_STRINGS = 4096
_NEGLIGIBLE = 0.01  # Shots.
_MANY_CLUSTERS = 4
_LIKE_A_COIN = 0.42
_STEPS = 60
_MIN_MERIT = 1.0  # Nats.
_MAX_EXCESS = 0.01


@dataclass(frozen=True, eq=False)
class Unfolded:
    mixture: Mixture
    qubits: Ints
    """Those that close peaks differ in."""
    rates: Floats
    """The 0→1 and 1→0 rates that they are held at."""


def unfold(mixture: Mixture, tally: SufficientStatistics, samples: Counts) -> Unfolded | None:
    """Spell out the peaks that the mixture takes for flips, if there are any."""
    varying, rates = _varying_qubits(mixture, tally, samples)
    qubits, stems = np.flatnonzero(varying), mixture.centres * ~varying
    groups = _clusters(_within(stems, 0))
    size = len(groups) << len(qubits)
    # With too many patterns to work through, counting them will do if most shots have no flip.
    countable = size < _MAX_KEY and len(qubits) * rates.mean() < 1
    if not (size <= _MAX_CELLS or countable) or _is_ordinary(mixture, tally, qubits, rates):
        return None
    keys, shots = _count_patterns(mixture, groups, samples, qubits)
    if size <= _MAX_CELLS:
        seen = np.bincount(keys, shots, size).astype(float).reshape(len(groups), -1)
        keys, shots = np.arange(size), _deconvolve(seen, rates).ravel()
    kept = np.argsort(-shots, kind="stable")[: min(np.count_nonzero(shots), _MAX_STRINGS)]
    owners, patterns = np.divmod(keys[kept], 1 << len(qubits))
    centres = stems[groups.argmax(axis=1)[owners]]
    centres[:, qubits] = patterns[:, None] >> np.arange(len(qubits)) & 1
    flips = np.where(varying, rates[:, None], mixture.flips)
    weights = shots[kept] / samples.total
    return Unfolded(replace(mixture, centres=centres, weights=weights, flips=flips), qubits, rates)


def _varying_qubits(
    mixture: Mixture, tally: SufficientStatistics, samples: Counts
) -> tuple[Mask, Floats]:
    """Mark the qubits that vary within clusters, and return the others' two flip rates."""
    blurred = _within(mixture.centres * (mixture.flips.max(axis=0) < _BLURRED), 0)
    clusters = _clusters(blurred | _within(mixture.centres, _CLOSE))
    wrong, trials = _folded_errors(clusters, tally)
    unfolded = chances_of_varying(*_folded_errors(np.eye(len(blurred), dtype=bool), tally))
    chances = np.maximum(unfolded, chances_of_varying(wrong, trials))
    varying = chances > _SUSPICION
    if chances.max() < _CONVICTION:
        return np.zeros_like(varying), np.zeros(2)
    if (~varying).sum() < MIN_STEADY_QUBITS:
        # With no steady qubits to go by, the search's rates stand if they are low and alike.
        if unfolded.max() < _CONVICTION and mixture.mean_rates.mean() < HIGH_RATE:
            return np.zeros_like(varying), np.zeros(2)
    else:
        # Centres that were far apart may be close once the qubits that vary are set aside.
        wider = _clusters(blurred | _within(mixture.centres * ~varying, _CLOSE))
        errors, more = _folded_errors(wider, tally), varying.copy()
        more[~varying] = chances_of_varying(*(each[:, ~varying] for each in errors)) > _SUSPICION
        if (~more).sum() >= MIN_STEADY_QUBITS:
            clusters, (wrong, trials), varying = wider, errors, more
    if mixture.centres[mixture.weights.argmax()][~varying].sum() >= MIN_PEERS:
        varying &= ~coherent_bits(mixture, samples).any(axis=0)
    # A flaw that each of many distant peaks shows is the qubit's own.
    if len(clusters) == len(mixture.weights) and _effective(mixture) > _MANY_CLUSTERS:
        varying &= wrong.sum(axis=0) > _LIKE_A_COIN * trials.sum(axis=0)
    flipped, tried = wrong @ ~varying, trials @ ~varying
    # A direction that no steady qubit shows takes the other's rate.
    overall = flipped.sum() / (tried.sum() + 1)
    return varying, (flipped + _FEW_SHOTS * overall) / (tried + _FEW_SHOTS)


def _effective(mixture: Mixture) -> float:
    """Count the centres, discounting light ones."""
    return float(mixture.weights.sum() ** 2 / (mixture.weights**2).sum())


def _within(centres: Bits, radius: int) -> Mask:
    rows = bits.pack(centres)
    return bits.distances(rows, rows) <= radius


def _clusters(links: Mask) -> Mask:
    """Group the centres that links connect; shape (clusters, centres)."""
    reach = links.astype(float)
    for _ in range(len(links).bit_length()):
        reach = (reach @ reach).clip(max=1)
    return np.asarray(reach[np.unique(reach.argmax(axis=1))] > 0)


def _folded_errors(clusters: Mask, tally: SufficientStatistics) -> tuple[Floats, Floats]:
    """Count the shots that differ from their cluster's majority, by direction and qubit."""
    shots, ones = (clusters @ tally.shots.sum(axis=0))[:, None], clusters @ tally.ones.sum(axis=0)
    sides = np.stack([2 * ones <= shots, 2 * ones > shots])
    return (sides * np.minimum(ones, shots - ones).clip(0)).sum(axis=1), (sides * shots).sum(axis=1)


def _is_ordinary(mixture: Mixture, tally: SufficientStatistics, qubits: Ints, held: Floats) -> bool:
    """Has the search already explained these qubits, with no more flips than others have?"""
    shots, ones = tally.shots.sum(axis=0)[:, None], tally.ones.sum(axis=0)[:, qubits]
    centres = mixture.centres[:, qubits]
    sides = np.stack([1 - centres, centres])
    wrong = (sides * np.where(centres, shots - ones, ones)).sum(axis=1)
    due = (sides * shots).sum(axis=1) * held[:, None]
    return bool((wrong - due - np.sqrt(due)).clip(0).sum() <= _MAX_EXCESS * shots.sum())


def _count_patterns(
    mixture: Mixture, groups: Mask, samples: Counts, qubits: Ints
) -> tuple[Ints, Floats]:
    """Count each group's shots by what the qubits read. A key is the group, then those bits."""
    keys, shots = [], []
    for read, owed, *_ in mixture.apportion(samples):
        patterns = read[:, qubits].astype(np.int64) @ (1 << np.arange(len(qubits)))
        by_group = groups @ owed.sum(axis=0)
        owners, rows = np.nonzero(by_group > _NEGLIGIBLE)
        keys.append(owners << len(qubits) | patterns[rows])
        shots.append(by_group[owners, rows])
    distinct, places = np.unique(np.concatenate(keys), return_inverse=True)
    return distinct, np.bincount(places, np.concatenate(shots)).astype(float)


def _deconvolve(seen: Floats, rates: Floats) -> Floats:
    """EM for how many shots began as each pattern, dropping those that flips explain."""
    channel = np.array([[1 - rates[0], rates[0]], [rates[1], 1 - rates[1]]])
    staying = _through(np.ones_like(seen), np.diag(channel.diagonal()))
    shots = seen.copy()
    for step in range(1, 3 * _STEPS + 1):
        due = _through(shots, channel) + 1e-12
        shots *= _through(seen / due, channel.T)
        if step in (_STEPS, 2 * _STEPS):
            own = shots * staying
            merits = -seen * np.log((1 - own / due).clip(1e-12)) - own
            shots *= (merits > _MIN_MERIT) | (own > due / 2) & (seen > 0.5)
    return shots


def _through(shots: Floats, channel: Floats) -> Floats:
    """Apply a 2×2 channel to every bit of the pattern."""
    for _ in range(shots.shape[1].bit_length() - 1):
        moved = (shots.reshape(-1, 2) @ channel).reshape(len(shots), -1, 2)
        shots = moved.transpose(0, 2, 1).reshape(shots.shape)
    return shots
