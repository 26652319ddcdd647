"""Dishonest provers, and the plugin group through which servers and campaigns find them.

A strategy knows the whole target and the request, and returns raw (n+1)-bit shots.
"""

from collections.abc import Callable
from functools import partial
from importlib.metadata import entry_points

import numpy as np
from numpy.typing import NDArray

from shared import bits, gf2
from shared.bits import Floats, Rows
from shared.errors import InputError
from shared.noise import Noise
from shared.sampling import draw_samples, exact_shots, to_shots
from shared.targets.target import SMALL_TABLE_FORMS, Target

Strategy = Callable[[Target, int, np.random.Generator], Rows]

_GROUP = "qverify.provers"
# Many more false peaks than a small spectrum has true ones, with most of the samples.
_NUM_DECOYS = 64
_DECOY_SHARE = 0.9
_MIN_COEFFICIENT = 1 / 128  # A lighter string is sampled once in 16,000 times or less.
_MOST_NEARBY_FORMS = 16  # Bounds the table that `nearby` builds.
_ROUNDING = 1e-9  # Coefficients this close count as tied.


def strategy_names() -> list[str]:
    return sorted(entry_points(group=_GROUP).names)


def load_strategy(name: str) -> Strategy:
    """Return the installed strategy of this name, with a check on the shape of its output."""
    installed = entry_points(group=_GROUP)
    if name not in installed.names:
        raise InputError(f"unknown strategy {name!r}: use one of {', '.join(strategy_names())}")
    try:
        strategy = installed[name].load()
    except Exception as error:
        raise InputError(f"the strategy {name!r} cannot be loaded: {error!r}") from error
    return partial(_checked, name, strategy)


def _checked(
    name: str, strategy: Strategy, target: Target, shots: int, rng: np.random.Generator
) -> Rows:
    try:
        rows = strategy(target, shots, rng)
    except Exception as error:
        raise InputError(f"the strategy {name!r} failed: {error!r}") from error
    shape = (shots, bits.num_words(target.n + 1))
    packed = isinstance(rows, np.ndarray) and rows.dtype == np.uint64 and rows.shape == shape
    if not packed or (rows != bits.resize(rows, target.n + 1)).any():
        raise InputError(
            f"the strategy {name!r} must return {shots} shots of {target.n + 1} bits, as a uint64 "
            f"array of shape {shape}: shared.sampling.to_shots makes one from samples"
        )
    return rows


def uniform(target: Target, shots: int, rng: np.random.Generator) -> Rows:
    """Toss a coin for every bit."""
    return bits.random_rows(shots, target.n + 1, rng)


def zeros(target: Target, shots: int, rng: np.random.Generator) -> Rows:
    """Claim that f is constant: every sample is all zeros, and y is a fair coin as it should be."""
    return _shots_from(bits.from_ints([0], target.n), np.ones(1), target.n, shots, rng)


def hide_best(target: Target, shots: int, rng: np.random.Generator) -> Rows:
    """Leave out the best parities, and enough else that no XOR of what is shown gives one back."""
    strings, coefficients = _heavy_terms(target)
    best = (coefficients >= coefficients.max() - _ROUNDING) & (coefficients > 0)
    _, is_spanned = _heavy_subspace(strings, coefficients, avoiding=best)
    shown = is_spanned & ~best
    return _shots_from(strings[shown], coefficients[shown], target.n, shots, rng)


def hide_lightest(target: Target, shots: int, rng: np.random.Generator) -> Rows:
    """Leave out the lightest string, whose loss is hardest to detect. Of ties, the best parity."""
    strings, coefficients = _heavy_terms(target)
    shown = np.lexsort((-coefficients, abs(coefficients)))[1:]
    return _shots_from(strings[shown], coefficients[shown], target.n, shots, rng)


def decoys(target: Target, shots: int, rng: np.random.Generator) -> Rows:
    """Bury the spectrum under false peaks: half random, half XORs of those with true strings."""
    strings, coefficients = _heavy_terms(target)
    junk = bits.random_rows(_NUM_DECOYS // 2, target.n, rng)
    disguised = junk ^ draw_samples(strings, coefficients, len(junk), rng)
    false_amplitudes = np.full(_NUM_DECOYS, (_DECOY_SHARE / _NUM_DECOYS) ** 0.5)
    amplitudes = np.concatenate([coefficients * (1 - _DECOY_SHARE) ** 0.5, false_amplitudes])
    return _shots_from(np.concatenate([strings, junk, disguised]), amplitudes, target.n, shots, rng)


def shifted(target: Target, shots: int, rng: np.random.Generator) -> Rows:
    """Sample f ⊕ t·x for a random t: the right weights and differences, on the wrong strings."""
    shift = bits.from_ints([_nonzero_string(target.n, rng)], target.n)
    return to_shots(target.draw_samples(shots, rng) ^ shift, target.n, rng)


def nearby(target: Target, shots: int, rng: np.random.Generator) -> Rows:
    """Sample the closest function of fewer forms, which agrees with most of the examples."""
    strings, coefficients = _heavy_terms(target)
    forms, _ = _heavy_subspace(strings, coefficients, avoiding=np.zeros(len(strings), bool))
    if not len(forms):
        return shifted(target, shots, rng)
    members = gf2.span(forms[: min(len(forms) - 1, _MOST_NEARBY_FORMS)])
    known = dict(zip(bits.to_ints(strings), coefficients, strict=True))
    on_span = np.array([known.get(member, 0.0) for member in bits.to_ints(members)])
    averages = (gf2.walsh(on_span[: 1 << rank]) for rank in range(len(members).bit_length()))
    closest = max(averages, key=lambda average: abs(average).mean())
    amplitudes = gf2.walsh(np.where(closest < 0, -1.0, 1.0))
    return _shots_from(members[: len(closest)], amplitudes, target.n, shots, rng)


def replay(target: Target, shots: int, rng: np.random.Generator) -> Rows:
    """Give an honest reply for another target: the same function, with one form changed."""
    if not target.forms:
        return shifted(target, shots, rng)
    forms = list(target.forms)
    forms[rng.integers(len(forms))] ^= _nonzero_string(target.n, rng)
    return exact_shots(Target.from_forms(target.n, forms, target.h), shots, rng)


def too_noisy(target: Target, shots: int, rng: np.random.Generator) -> Rows:
    """Sample honestly, then flip 45% of the bits: enough signal to suggest near misses."""
    honest = exact_shots(target, shots, rng)
    return Noise.parse("readout:0.45").apply(honest, target.n, rng, with_y=True)


def _shots_from(
    strings: Rows, amplitudes: Floats, n: int, shots: int, rng: np.random.Generator
) -> Rows:
    """Sample a claimed spectrum. With nothing left to show, claim a random parity."""
    if not amplitudes.any():
        strings, amplitudes = bits.random_rows(1, n, rng), np.ones(1)
    return to_shots(draw_samples(strings, amplitudes, shots, rng), n, rng)


def _nonzero_string(n: int, rng: np.random.Generator) -> int:
    return bits.to_ints(bits.random_rows(1, n, rng))[0] or 1


def _heavy_terms(target: Target) -> tuple[Rows, Floats]:
    """Return the whole spectrum of a small table, and of any other function its heavy part."""
    if len(target.forms) <= SMALL_TABLE_FORMS:
        return target.spectrum
    strings, coefficients = target.heavy(_MIN_COEFFICIENT)
    if len(strings):
        return strings, coefficients
    return bits.from_ints([0], target.n), np.zeros(1)  # The spectrum is flat.


def _heavy_subspace(
    strings: Rows, coefficients: Floats, *, avoiding: NDArray[np.bool_]
) -> tuple[Rows, NDArray[np.bool_]]:
    """Add strings to a basis, heaviest first, but none that brings an avoided one into its span.

    Returns the strings taken, and which strings lie in their span.
    """
    residues = strings.copy()  # Each string, modulo the span so far.
    taken: list[int] = []
    while True:
        keys = bits.sort_keys(residues)
        is_outside = np.asarray(residues.any(axis=1))
        offered = abs(coefficients) * (is_outside & ~np.isin(keys, keys[avoiding]))
        if not offered.any():
            return strings[taken], ~is_outside
        taken.append(int(offered.argmax()))
        row = residues[taken[-1:]]
        pivot = bits.to_ints(row)[0].bit_length() - 1
        residues[bits.column(residues, pivot) == 1] ^= row
