"""Dishonest provers, and the plugin group through which servers and campaigns find them.

A strategy knows the whole target and the request, and returns raw (n+1)-bit shots.
"""

from collections.abc import Callable
from functools import partial
from importlib.metadata import entry_points

import numpy as np
from numpy.typing import NDArray

from shared import bits, gf2
from shared.bits import Floats, Ints, Rows
from shared.errors import InputError
from shared.noise import Noise
from shared.sampling import draw_samples, exact_shots, to_shots
from shared.targets.table import Target

Strategy = Callable[[Target, int, np.random.Generator], Rows]

_GROUP = "qverify.provers"
_NUM_DECOYS = 64
_DECOY_SHARE = 0.9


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
    return _play(bits.from_ints([0], target.n), np.ones(1), target.n, shots, rng)


def hide_best(target: Target, shots: int, rng: np.random.Generator) -> Rows:
    """Leave out the best parities, and enough else that no XOR of what is shown gives one back."""
    strings, coefficients = target.whole_span()
    best = (coefficients == coefficients.max()) & (coefficients > 0)
    shown = _heavy_subspace(coefficients, avoiding=best)
    return _play(strings[shown], (coefficients * ~best)[shown], target.n, shots, rng)


def hide_lightest(target: Target, shots: int, rng: np.random.Generator) -> Rows:
    """Leave out the string whose loss a weight check feels least; of equals, the best parity."""
    strings, coefficients = target.spectrum
    shown = np.lexsort((-coefficients, abs(coefficients)))[1:]
    return _play(strings[shown], coefficients[shown], target.n, shots, rng)


def decoys(target: Target, shots: int, rng: np.random.Generator) -> Rows:
    """Bury the spectrum under false peaks: half random, half XORs of those with true strings."""
    strings, coefficients = target.spectrum
    junk = bits.random_rows(_NUM_DECOYS // 2, target.n, rng)
    disguised = junk ^ draw_samples(strings, coefficients, len(junk), rng)
    false_amplitudes = np.full(_NUM_DECOYS, (_DECOY_SHARE / _NUM_DECOYS) ** 0.5)
    amplitudes = np.concatenate([coefficients * (1 - _DECOY_SHARE) ** 0.5, false_amplitudes])
    return _play(np.concatenate([strings, junk, disguised]), amplitudes, target.n, shots, rng)


def shifted(target: Target, shots: int, rng: np.random.Generator) -> Rows:
    """Sample f ⊕ t·x for a random t: the right weights and differences, on the wrong strings."""
    strings, coefficients = target.spectrum
    shift = bits.from_ints([_nonzero_string(target.n, rng)], target.n)
    return _play(strings ^ shift, coefficients, target.n, shots, rng)


def nearby(target: Target, shots: int, rng: np.random.Generator) -> Rows:
    """Sample the closest function of fewer forms, which agrees with most of the examples."""
    strings, coefficients = target.whole_span()
    members = _heavy_subspace(coefficients, avoiding=np.zeros(len(strings), bool))
    sizes = [1 << rank for rank in range(len(members).bit_length() - 1)]
    if not sizes:
        return shifted(target, shots, rng)
    averages = (gf2.walsh(coefficients[members[:size]]) for size in sizes)
    closest = max(averages, key=lambda average: abs(average).mean())
    amplitudes = gf2.walsh(np.where(closest < 0, -1.0, 1.0))
    return _play(strings[members[: len(closest)]], amplitudes, target.n, shots, rng)


def replay(target: Target, shots: int, rng: np.random.Generator) -> Rows:
    """Give an honest reply for another target: the same table, with one form changed."""
    if not target.forms:
        return shifted(target, shots, rng)
    forms = list(target.forms)
    forms[rng.integers(len(forms))] ^= _nonzero_string(target.n, rng)
    return exact_shots(Target.from_forms(target.n, forms, target.table), shots, rng)


def too_noisy(target: Target, shots: int, rng: np.random.Generator) -> Rows:
    """Sample honestly, then flip 45% of the bits: enough signal to suggest near misses."""
    honest = exact_shots(target, shots, rng)
    return Noise.parse("readout:0.45").apply(honest, target.n, rng, with_y=True)


def _play(strings: Rows, amplitudes: Floats, n: int, shots: int, rng: np.random.Generator) -> Rows:
    """Sample a claimed spectrum. With nothing left to show, claim a random parity."""
    if not amplitudes.any():
        strings, amplitudes = bits.random_rows(1, n, rng), np.ones(1)
    return to_shots(draw_samples(strings, amplitudes, shots, rng), n, rng)


def _nonzero_string(n: int, rng: np.random.Generator) -> int:
    return bits.to_ints(bits.random_rows(1, n, rng))[0] or 1


def _heavy_subspace(coefficients: Floats, *, avoiding: NDArray[np.bool_]) -> Ints:
    """Span the heaviest strings in turn, but for those that would bring in an avoided one.

    Returns indices, of which the first 2^d are the span of the first d strings taken.
    """
    indices = np.arange(len(coefficients))
    members = np.zeros(1, np.int64)
    closed = avoiding | (indices == 0)
    while (offered := abs(coefficients) * ~closed).any():
        taken = offered.argmax()
        members = np.concatenate([members, members ^ taken])
        closed |= closed[indices ^ taken]
    return members
