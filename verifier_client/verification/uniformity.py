"""Refuses examples whose inputs are visibly not independent and uniform.

No test can prove uniformity. These catch the ways in which real files go wrong.
"""

import hashlib
import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from shared import bits, gf2
from shared.bits import Floats, Rows
from shared.errors import InputError
from shared.text import parity_name
from verifier_client.data import Counts, Examples
from verifier_client.polynomial import Polynomial, correlations
from verifier_client.verification.biases import Bias, divergence, worst_biases

_FALSE_ALARM = 1e-7  # For each test. A refusal of good examples should never be seen.
_RANK_SURPLUS = 30  # With this many more rows than columns, a XOR is constant once in 2³⁰.
_WIDEST_COUNTED = 200  # Capping n keeps 2ⁿ a float, and only makes repeats look likelier.
# Chernoff's bound holds at any tilt (its free parameter), and one of these is close to the best.
_TILTS = np.geomspace(0.002, 0.99, 24)
_STEEPEST = 8  # A tilt of e^-8 is as good as zero.
# These cap the work on the parities that f depends on, at about a second.
_MOST_STRINGS, _MOST_PAIRED_STRINGS, _MOST_FORMS, _MOST_ROWS = 4096, 64, 10, 100_000


def shuffle(examples: Examples) -> tuple[Examples, np.random.Generator]:
    """Order the rows by their own hash, so that neither sorting nor a retry draws a new split.

    The generator, seeded by the same hash, makes the verdict's other random choices.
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
    # Repeats can cause a bias and a bias can cause repeats, so both are reported.
    faults = [_repeat_fault(shuffled), next(filter(None, _column_faults(shuffled)), None)]
    _refuse(" Also, ".join(filter(None, faults)))


def _column_faults(shuffled: Examples) -> Iterator[str | None]:
    """One fault often trips the later tests too, so the plainest come first."""
    biases = (
        _bias_fault(each, len(shuffled)) for each in worst_biases(shuffled.inputs, shuffled.n)
    )
    yield from islice(biases, 2)  # Single columns, and pairs.
    yield _weight_fault(shuffled)
    yield from biases
    yield _rank_fault(shuffled)


def require_unbiased_parities(shuffled: Examples, p: Polynomial, samples: Counts) -> None:
    """Test the parities that f depends on. Choosing rows by their label biases these."""
    heavy = p.heaviest(_MOST_STRINGS).strings
    paired = heavy[:_MOST_PAIRED_STRINGS]
    tested = np.concatenate([heavy, *(paired ^ string for string in paired)])
    tested = tested[np.unique(bits.sort_keys(tested), return_index=True)[1]]
    tested = tested[tested.any(axis=1)]
    inputs = shuffled.inputs[:_MOST_ROWS]
    if len(tested):
        means = correlations(tested, inputs, np.ones(len(inputs)))
        worst = abs(means).argmax()
        bias = Bias(bits.to_ints(tested)[worst], means[worst], len(tested))
        _refuse(_bias_fault(bias, len(inputs)))
    # Filtered rows can hide a form from the search, so test the samples' forms too.
    frequent = samples.rows[np.argsort(-samples.counts)[:_MOST_PAIRED_STRINGS]]
    forms = gf2.Basis(bits.to_ints(np.concatenate([paired, frequent]))).strings[:_MOST_FORMS]
    _refuse(_cell_fault(inputs, bits.from_ints(forms, shuffled.n)))


def _cell_fault(inputs: Rows, forms: Rows) -> str | None:
    """Apply Agrawal's tail bound on the likelihood ratio to the joint values of the first forms."""
    cells = gf2.cells(inputs, forms)
    for rank in range(2, len(forms) + 1):
        counts = np.bincount(cells % (1 << rank))
        counts, freedom = counts[counts > 0], (1 << rank) - 1
        excess = float(counts @ np.log(counts * (1 << rank) / len(inputs))) / freedom
        surprise = freedom * (excess - 1 - math.log(excess)) if excess > 1 else 0
        if surprise > math.log(len(forms) / _FALSE_ALARM):
            return (
                f"{rank} parities that the function depends on do not take their {1 << rank} "
                "joint values equally often. Were rows filtered, or balanced by class?"
            )
    return None


def _bias_fault(bias: Bias, num_rows: int) -> str | None:
    """Apply Hoeffding's bound, with a union bound over the family."""
    if abs(bias.mean) <= math.sqrt(2 * math.log(2 * bias.family_size / _FALSE_ALARM) / num_rows):
        return None
    columns, ones = bits.set_bits(bias.string), (1 - bias.mean) / 2
    if len(columns) == 2:
        fact = f"x{columns[0]} and x{columns[1]} agree in {1 - ones:.1%}"
    else:
        fact = f"{parity_name(columns)} is 1 in {ones:.1%}"
    return f"{fact} of {num_rows:,} rows, not half. {_likely_cause(columns)}"


def _repeat_fault(examples: Examples) -> str | None:
    """Refuse more repeated inputs than independent draws give, or fewer."""
    keys = np.sort(bits.sort_keys(examples.inputs))
    distinct = 1 + int((keys[1:] != keys[:-1]).sum())
    repeats = len(examples) - distinct
    space = 2.0 ** min(examples.n, _WIDEST_COUNTED)
    # Copies of a whole table are as even as can be. Uneven copies show as biased parities.
    if distinct == space or (not repeats and distinct**2 < space):
        return None
    # Once j inputs have been seen, the number of repeats before a new one is geometric with ratio
    # j/2ⁿ. The file's repeats lie between the sums of those up to j = distinct − 1 and distinct.
    ratios = np.arange(1, distinct + 1) / space
    if _log_tail(ratios, repeats, ratios[-1] ** -_TILTS) < math.log(_FALSE_ALARM):
        return (
            f"{repeats:,} of {len(examples):,} rows repeat an input, more than chance allows. "
            "Were files joined, or rows resampled?"
        )
    if _log_tail(ratios[:-1], repeats, np.exp(-_TILTS * _STEEPEST)) < math.log(_FALSE_ALARM):
        return (
            f"{repeats:,} of {len(examples):,} rows repeat an input, fewer than chance allows, yet "
            f"they cover only {distinct:,} of the {space:,.0f} inputs. Is this part of a truth "
            "table, or were repeats removed? Give the whole table, or the rows as they were drawn."
        )
    return None


def _log_tail(ratios: Floats, total: int, tilts: Floats) -> float:
    """Return the log of Chernoff's bound on a sum of geometric variables reaching `total`.

    Tilts above 1 bound the upper tail, and tilts below 1 the lower one.
    """
    moments = np.array([np.log1p(-ratios * tilt).sum() for tilt in tilts])
    return float(np.log1p(-ratios).sum() - (moments + total * np.log(tilts)).max())


def _rank_fault(shuffled: Examples) -> str | None:
    """Find a XOR of columns that is constant, by Gaussian elimination on the first rows."""
    n, first = shuffled.n, shuffled.inputs[: shuffled.n + _RANK_SURPLUS]
    if len(first) < n + _RANK_SURPLUS:
        return None
    basis = gf2.Basis()
    for index, column in enumerate(bits.to_ints(bits.pack(bits.unpack(first ^ first[0], n).T))):
        if column in basis:
            columns = [*bits.set_bits(basis.include(column)), index]
            return (
                f"x{index} is constant, a copy or a XOR of others: {parity_name(columns)} is "
                f"the same in all {len(first)} rows tried. {_likely_cause(columns)}"
            )
        basis.include(column)
    return None


def _weight_fault(examples: Examples) -> str | None:
    """Apply Chernoff's bound to the rows whose number of ones lies in each range."""
    n, num_rows = examples.n, len(examples)
    weights = np.bitwise_count(examples.inputs).sum(axis=1, dtype=np.int64)
    values, counts = np.unique(weights, return_counts=True)
    masses = np.array([math.comb(n, weight) / 2**n for weight in range(n + 1)])
    below, rows_below = np.append(0, masses.cumsum()), np.append(0, counts.cumsum())
    low, high = np.triu_indices(len(values))
    expected = np.maximum(below[values[high] + 1] - below[values[low]], masses[values[high]])
    seen = (rows_below[high + 1] - rows_below[low]) / num_rows
    surprises = num_rows * divergence(seen, expected)
    worst = surprises.argmax()
    if surprises[worst] > math.log((n + 1) * (n + 2) / _FALSE_ALARM):
        least, most = values[low[worst]], values[high[worst]]
        ones = f"exactly {least}" if least == most else f"{least} to {most}"
        return (
            f"{seen[worst]:.1%} of {num_rows:,} rows have {ones} ones, where chance gives "
            f"{expected[worst]:.1%}. Were rows drawn or filtered by their Hamming weight?"
        )
    return None


def _likely_cause(columns: list[int]) -> str:
    causes = "Were rows filtered, balanced by class, or drawn by a weak generator?"
    if columns[0]:
        return causes
    return f"{causes} If the first column is the label, put it last, or name it y in a header."


def _refuse(fault: str | None) -> None:
    if fault:
        raise InputError(
            f"the examples' inputs are not independent and uniform, as the guarantee needs: {fault}"
        )
