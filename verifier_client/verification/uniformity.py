"""Refuses examples whose inputs are visibly not independent and uniform.

No test can prove uniformity. These catch the ways in which real files go wrong.
"""

import hashlib
import math

import numpy as np

from shared import bits, gf2
from shared.bits import Floats, Rows
from shared.errors import InputError
from verifier_client.data import Counts, Examples
from verifier_client.polynomial import Polynomial, correlations
from verifier_client.text import parity_name

_FALSE_ALARM = 1e-7
_RANK_SURPLUS = 30
_MOST_STRINGS, _MOST_PAIRED_STRINGS, _MOST_FORMS, _MOST_ROWS = 4096, 64, 10, 100_000


def shuffle(examples: Examples) -> tuple[Examples, np.random.Generator]:
    """Order the rows by their own hash, so that neither sorting nor a retry draws a new split.

    The generator, seeded by the same hash, serves whatever else the verdict leaves to chance.
    """
    by_label = np.argsort(examples.labels, kind="stable")
    order = by_label[np.argsort(bits.sort_keys(examples.inputs[by_label]), kind="stable")]
    digest = hashlib.sha256(examples.inputs[order].data)
    digest.update(examples.labels[order].data)
    rng = np.random.default_rng(int.from_bytes(digest.digest()))
    rng.shuffle(order)
    return examples[order], rng


def require_uniform_inputs(shuffled: Examples) -> None:
    """Test what can be tested before any shot is paid for."""
    _require_few_repeats(shuffled)
    ones = np.zeros(shuffled.n)
    for block in bits.blocks(len(shuffled), shuffled.n):
        ones += bits.unpack(shuffled.inputs[block], shuffled.n).sum(axis=0, dtype=np.uint32)
    columns = bits.from_ints((1 << index for index in range(shuffled.n)), shuffled.n)
    _require_unbiased(columns, 1 - 2 * ones / len(shuffled), len(shuffled))
    _require_full_rank(shuffled)


def require_unbiased_parities(shuffled: Examples, p: Polynomial, samples: Counts) -> None:
    """Test the parities that f depends on. Choosing rows by their label biases these."""
    heavy = p.heaviest(_MOST_STRINGS).strings
    paired = heavy[:_MOST_PAIRED_STRINGS]
    tested = np.concatenate([heavy, *(paired ^ string for string in paired)])
    tested = tested[np.unique(bits.sort_keys(tested), return_index=True)[1]]
    tested = tested[tested.any(axis=1)]
    inputs = shuffled.inputs[:_MOST_ROWS]
    if len(tested):
        _require_unbiased(tested, correlations(tested, inputs, np.ones(len(inputs))), len(inputs))
    # A filter can hide a form from the search, but not from the samples.
    frequent = samples.rows[np.argsort(-samples.counts)[:_MOST_PAIRED_STRINGS]]
    forms = gf2.Basis(bits.to_ints(np.concatenate([paired, frequent]))).strings[:_MOST_FORMS]
    _require_even_cells(inputs, bits.from_ints(forms, shuffled.n))


def _require_even_cells(inputs: Rows, forms: Rows) -> None:
    """Apply Agrawal's tail bound on the likelihood ratio to the joint values of the first forms."""
    cells = gf2.cells(inputs, forms)
    for rank in range(2, len(forms) + 1):
        counts = np.bincount(cells % (1 << rank))
        counts, freedom = counts[counts > 0], (1 << rank) - 1
        excess = float(counts @ np.log(counts * (1 << rank) / len(inputs))) / freedom
        surprise = freedom * (excess - 1 - math.log(excess)) if excess > 1 else 0
        if surprise > math.log(len(forms) / _FALSE_ALARM):
            raise _not_uniform(
                f"{rank} parities that the function depends on do not take their {1 << rank} "
                "joint values equally often. Were rows filtered, or balanced by class?"
            )


def _require_unbiased(strings: Rows, biases: Floats, num_rows: int) -> None:
    worst = int(abs(biases).argmax())
    if abs(biases[worst]) > math.sqrt(2 * math.log(2 * len(biases) / _FALSE_ALARM) / num_rows):
        name = parity_name(bits.set_bits(bits.to_ints(strings)[worst]))
        raise _not_uniform(
            f"{name} is 1 in {(1 - biases[worst]) / 2:.1%} of {num_rows:,} rows, not half. "
            "Were rows filtered, or balanced by class?"
        )


def _require_few_repeats(examples: Examples) -> None:
    keys = np.sort(bits.sort_keys(examples.inputs))
    distinct = 1 + int((keys[1:] != keys[:-1]).sum())
    repeats = len(examples) - distinct
    if not repeats or distinct == 1 << examples.n:
        return
    # With j inputs seen, the repeats before a new one are geometric with ratio j/2ⁿ. Apply
    # Chernoff's bound to their sum. Capping n only makes repeats look likelier.
    ratios = np.arange(1, distinct + 1) / 2.0 ** min(examples.n, 200)
    log_chance = min(
        float(np.log1p(-ratios).sum() - np.log1p(-ratios * tilt).sum()) - repeats * math.log(tilt)
        for tilt in ratios[-1] ** -np.geomspace(0.002, 0.99, 24)
    )
    if log_chance < math.log(_FALSE_ALARM):
        raise _not_uniform(
            f"{repeats:,} of {len(examples):,} rows repeat an input, more than chance allows. "
            "Were files joined, or rows resampled?"
        )


def _require_full_rank(shuffled: Examples) -> None:
    n = shuffled.n
    rows = bits.to_ints(shuffled.inputs[: n + _RANK_SURPLUS + 1])
    if len(rows) >= n + _RANK_SURPLUS and len(gf2.Basis(row | 1 << n for row in rows)) <= n:
        raise _not_uniform("some column is constant, a copy of another, or a XOR of others.")


def _not_uniform(cause: str) -> InputError:
    return InputError(
        f"the examples' inputs are not independent and uniform, as the guarantee needs: {cause}"
    )
