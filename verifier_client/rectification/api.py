"""`rectify`: the heavy strings of noisy counts, with no examples and no calibration."""

from numbers import Integral
from typing import Any

import numpy as np

from shared import bits
from shared.errors import InputError
from verifier_client.data import Counts
from verifier_client.readers import as_counts
from verifier_client.rectification.algorithm_s1 import MAX_LIST_SIZE, algorithm_s1, list_size
from verifier_client.rectification.result import HeavyString, Rectification

METHODS = ("auto", "paper")
MAX_TOP = MAX_LIST_SIZE // 2
_USUAL_THETA = 1 / 16


def rectify(
    counts: Any,
    *,
    top: int | None = None,
    theta: float | None = None,
    method: str = "auto",
    num_bits: int | None = None,
    bit_order: str | None = None,
    seed: int = 0,
) -> Rectification:
    """Estimate the strings that a noiseless device would have given.

    Args:
        counts: a dict, a `BitArray`, a path, or anything else that `as_counts` takes.
        top: list this many strings, making up the number with guesses of weight 0.
        theta: list every string of weight θ or more, among at most ⌊2/θ⌋. With neither this nor
            `top`, `auto` lists every string that has a weight, and `paper` takes θ = 1/16.
        method: `auto` fits the noise; `paper` is Algorithm S1.
        num_bits: the width of keys that carry none, such as hex.
        bit_order: "q0-first" if qubit 0 is leftmost in the keys. The result is in Qiskit's order.
        seed: for starting points and ties. The same seed gives the same result.
    """
    _check_request(top, theta, method)
    samples = as_counts(counts, num_bits=num_bits, bit_order=bit_order)
    if not samples.total:
        raise InputError("there are no shots to rectify")
    rng = np.random.default_rng(seed)
    if method == "paper":
        theta = theta or min(_USUAL_THETA, 1 / (top or 1))
        rows, frequencies = algorithm_s1(samples, theta=theta, rng=rng)
        listed = list(zip(bits.to_ints(rows), frequencies.tolist(), strict=True))
        has_peak = noise = caveat = None
    else:
        from verifier_client.rectification import auto  # The paper's method starts without it.

        found = auto.explain(samples, rng)
        ranked, noise = auto.rank(found, top or 0)
        has_peak, caveat = noise is not None, auto.caveat(found, noise)
        # Half of θ, as in Theorem 1, so that a string of weight θ is not lost to chance.
        least = (theta or 0) / 2 * (1 - noise.background if noise else 1)
        listed = [(string, weight) for string, weight in ranked.items() if top or weight > least]
    listed = listed[: top or (list_size(theta) if theta else None)]
    strings = _with_counts(listed, samples)
    return Rectification(method, samples.num_bits, samples.total, strings, has_peak, noise, caveat)


def _check_request(top: int | None, theta: float | None, method: str) -> None:
    if method not in METHODS:
        raise InputError(f"method must be {' or '.join(METHODS)}, not {method!r}")
    if top is not None and theta is not None:
        raise InputError("give top or theta, not both")
    if top is not None and not (isinstance(top, Integral) and 1 <= top <= MAX_TOP):
        raise InputError(f"top must be a whole number from 1 to {MAX_TOP:,}, not {top}")
    if theta is not None:
        list_size(theta)


def _with_counts(listed: list[tuple[int, float]], samples: Counts) -> tuple[HeavyString, ...]:
    n, keys = samples.num_bits, bits.sort_keys(samples.rows)
    wanted = bits.sort_keys(bits.from_ints((string for string, _ in listed), n))
    places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    counts = np.where(keys[places] == wanted, samples.counts[places], 0).tolist()
    return tuple(
        HeavyString(bits.to_text(string, n), weight, count)
        for (string, weight), count in zip(listed, counts, strict=True)
    )
