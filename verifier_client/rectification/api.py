"""`rectify`: what a noiseless device would have given, with a calibration or without."""

from collections.abc import Iterable, Iterator
from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np

from shared import bits
from shared.bits import Rows
from shared.errors import InputError
from shared.progress import working
from verifier_client.data import Counts
from verifier_client.readers import as_counts
from verifier_client.readers.calibration import as_flip_rates
from verifier_client.rectification import auto, calibrated
from verifier_client.rectification.algorithm_s1 import MAX_LIST_SIZE, algorithm_s1, list_size
from verifier_client.rectification.observables import Observable
from verifier_client.rectification.result import Finding, HeavyString, Rectification, to_texts

METHODS = ("auto", "paper")
MAX_TOP = MAX_LIST_SIZE // 2
_USUAL_THETA = 1 / 16


@working("rectifying")
def rectify(
    counts: Any,
    *,
    calibration: Any = None,
    qubits: Any = None,
    observables: Iterable[Any] = (),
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
        calibration: readout error rates: a dict or file with `flips_0_to_1` and `flips_1_to_0` by
            qubit, mthree's `M3Mitigation` or its file, or a backend.
        qubits: the calibration's qubit for each bit, from bit 0 up; or the transpiled circuit.
        observables: Z strings to evaluate, as `Rectification.expectation` takes them.
        top: list this many strings, making up the number with guesses of weight 0.
        theta: list every string of weight θ or more, among at most ⌊2/θ⌋. With neither this nor
            `top`, `auto` lists every string that has a weight, and `paper` takes θ = 1/16.
        method: `auto` corrects the noise; `paper` is Algorithm S1.
        num_bits: the width of keys that carry none, such as hex.
        bit_order: "q0-first" if qubit 0 is leftmost in the keys. The result is in Qiskit's order.
        seed: for starting points and ties. The same seed gives the same result.
    """
    _check_request(top, theta, method)
    if qubits is not None and calibration is None:
        raise InputError("`qubits` needs a `calibration` to choose from")
    samples = as_counts(counts, num_bits=num_bits, bit_order=bit_order)
    if not samples.total:
        raise InputError("there are no shots to rectify")
    n, rng = samples.num_bits, np.random.default_rng(seed)
    is_one = isinstance(observables, str | dict) or not isinstance(observables, Iterable)
    is_one |= hasattr(observables, "to_list")
    wanted = [Observable.parse(each, n) for each in ([observables] if is_one else observables)]
    if method == "paper":
        if wanted or calibration is not None:
            raise InputError("the paper's method takes no `calibration` and no `observables`")
        return Rectification(method, n, samples.total, _paper_strings(samples, top, theta, rng))
    flips = None if calibration is None else as_flip_rates(calibration, n, qubits)
    found = auto.explain(samples, rng) if flips is None else calibrated.correct(samples, flips, rng)
    basis = found.estimate, samples, flips
    values = tuple(each.expect(*basis) for each in wanted)
    strings = _listed(found, samples, top, theta)
    return Rectification(
        method, n, samples.total, strings, found.reading, found.noise, found.caveat, values, basis
    )


def _check_request(top: int | None, theta: float | None, method: str) -> None:
    if method not in METHODS:
        raise InputError(f"`method` must be {' or '.join(METHODS)}, not {method!r}")
    if top is not None and theta is not None:
        raise InputError("give top or theta, not both")
    if top is not None and not (isinstance(top, Integral) and 1 <= top <= MAX_TOP):
        raise InputError(f"`top` must be a whole number from 1 to {MAX_TOP:,}, not {top}")
    if theta is not None:
        list_size(theta)


def _paper_strings(
    samples: Counts, top: int | None, theta: float | None, rng: np.random.Generator
) -> tuple[HeavyString, ...]:
    theta = theta or min(_USUAL_THETA, 1 / (top or 1))
    rows, frequencies = algorithm_s1(samples, theta=theta, rng=rng)
    texts, seen = to_texts(rows[:top], samples.num_bits), samples.counts_of(rows)
    return tuple(map(HeavyString, texts, frequencies.tolist(), seen.tolist()))


def _listed(
    found: Finding, samples: Counts, top: int | None, theta: float | None
) -> tuple[HeavyString, ...]:
    estimate, count = found.estimate, top
    if theta:
        # Half of θ, as in Theorem 1, so that a string of weight θ is not lost to chance.
        count = min(list_size(theta), (estimate.shots > theta / 2 * estimate.shots.sum()).sum())
    rows = estimate.rows[:count]
    if top and len(rows) < top:
        rows = _with_guesses(np.vstack([rows, found.guesses]), samples, top)
    shots = np.append(estimate.shots, np.zeros(len(rows)))[: len(rows)]
    seen = samples.counts_of(rows)
    lows, highs = estimate.intervals(rows, seen, samples.total).tolist()
    texts, weights = to_texts(rows, samples.num_bits), (shots / samples.total).tolist()
    return tuple(map(HeavyString, texts, weights, seen.tolist(), zip(lows, highs, strict=True)))


def _with_guesses(rows: Rows, samples: Counts, count: int) -> Rows:
    n, listed = samples.num_bits, bits.to_ints(rows)
    seen = bits.to_ints(samples.rows[np.argsort(-samples.counts, kind="stable")[:count]])
    neighbours: Iterator[int] = (each ^ 1 << index for each in listed or seen for index in range(n))
    chosen: dict[int, None] = {}
    for guess in chain(listed, seen, neighbours, range(min(count, 1 << n))):
        chosen[guess] = None
        if len(chosen) == count:
            break
    return bits.from_ints(chosen, n)
