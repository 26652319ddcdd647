"""Looks for a XOR of columns that is not 1 in half of the rows, in time linear in the file."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from shared import bits, gf2
from shared.bits import Floats, Ints, Rows

# The work for each family of parities, in XORs of 64-bit words: for each cell of the file, about
# what parsing that cell costs, but from some milliseconds to about a second in all.
_WORK_PER_CELL = 32
_LEAST_WORK, _MOST_WORK = 1 << 21, 1 << 28
# For XORs of 1 to 4 columns, the most words (of 64 rows) that are screened. Those for 2, 3 and 4
# columns reveal biases of about 0.02, 0.15 and 0.4. Every single column is measured in full.
_SCREENED_WORDS = {1: 1, 2: 1024, 3: 16, 4: 3}
_WIDEST_TRANSFORMED = 20  # Up to here, one Walsh transform of 8 MB tests every parity.


@dataclass(frozen=True)
class Bias:
    """The mean of χ_s over the rows, for a string s that was picked from `family_size` strings."""

    string: int
    mean: float
    family_size: int


def worst_biases(inputs: Rows, n: int) -> Iterator[Bias]:
    """Yield the most biased parity found in each family, the simplest families first."""
    work = min(max(_WORK_PER_CELL * n * len(inputs), _LEAST_WORK), _MOST_WORK)
    columns = bits.transpose(inputs)[:n]  # One XOR of words now serves 64 rows.
    singles = [1 << index for index in range(n)]
    for size in list(_SCREENED_WORDS)[:n]:
        yield _scan(columns, singles, size, num_rows=len(inputs), work=work)
    if n <= _WIDEST_TRANSFORMED and n << n <= work:
        sums = gf2.walsh(np.bincount(inputs[:, 0].astype(np.int64), minlength=1 << n))
        worst = 1 + int(abs(sums[1:]).argmax())
        yield Bias(worst, sums[worst] / len(inputs), 1 << n)
    else:
        # A run of neighbouring columns, such as a check digit covers, is the XOR of two prefixes.
        prefixes = np.bitwise_xor.accumulate(np.pad(columns, ((1, 0), (0, 0))))
        strings = [(1 << end) - 1 for end in range(n + 1)]
        yield _scan(prefixes, strings, 2, num_rows=len(inputs), work=work)


def divergence(seen: Floats, expected: Floats) -> Floats:
    """Return the Kullback-Leibler divergence D of two rates.

    By Chernoff's bound, N trials stray as far as `seen` with probability at most exp(−N·D).
    """
    tiny = np.finfo(float).tiny
    sides = ((seen, expected), (1 - seen, 1 - expected))
    ones, zeros = (a * (np.log(a.clip(tiny)) - np.log(b.clip(tiny))) for a, b in sides)
    total: Floats = ones + zeros
    return total


def _scan(values: Rows, strings: list[int], size: int, *, num_rows: int, work: int) -> Bias:
    """Screen the XORs of `size` strings on the first rows, and measure the suspects on all rows.

    Where one word for each XOR is too much work, only the first strings are scanned. That still
    finds the defects of a generator, which recur all along a row.
    """
    width = max(each for each in range(len(strings) + 1) if math.comb(each, size) <= work)
    family_size = math.comb(width, size)
    screened = values[:width, : min(work // family_size, _SCREENED_WORDS[size])]
    suspects = _suspects(screened, size, min(num_rows, 64 * screened.shape[1]))
    means = _means(values, suspects, num_rows)
    worst, string = abs(means).argmax(), 0
    for member in suspects[worst]:
        string ^= strings[member]
    return Bias(string, float(means[worst]), family_size)


def _suspects(values: Rows, size: int, num_rows: int) -> Ints:
    """Return the most biased subset that ends at each member; shape (subsets, size)."""
    # Smaller subsets are kept in colexicographic order: those of the first j members come first.
    sums, subsets = np.zeros((values.shape[1], 1), np.uint64), np.zeros((1, 0), np.int16)
    for known in range(size - 1):
        ends = [(last, math.comb(last, known)) for last in range(known, len(values))]
        sums = np.hstack([sums[:, :count] ^ values[last, :, None] for last, count in ends])
        added = np.concatenate([np.full(count, last, np.int16) for last, count in ends])
        subsets = np.column_stack([np.vstack([subsets[:count] for _, count in ends]), added])
    suspects = []
    for last in range(size - 1, len(values)):
        others = sums[:, : math.comb(last, size - 1)]
        ones = np.empty(others.shape[1], np.min_scalar_type(num_rows))
        for block in bits.blocks(len(ones), others.itemsize * len(others)):
            counts = np.bitwise_count(others[:, block] ^ values[last, :, None])
            counts.sum(axis=0, dtype=ones.dtype, out=ones[block])
        extremes = sorted([ones.argmin(), ones.argmax()])
        worst = max(extremes, key=lambda index: abs(2 * int(ones[index]) - num_rows))
        suspects.append([*subsets[worst], last])
    return np.array(suspects, np.int64)


def _means(values: Rows, subsets: Ints, num_rows: int) -> Floats:
    ones = np.zeros(len(subsets))
    for block in bits.blocks(values.shape[1], subsets.size):
        sums = np.bitwise_xor.reduce(values[subsets, block], axis=1)
        ones += np.bitwise_count(sums).sum(axis=1)
    return 1 - 2 * ones / num_rows
