"""The paper's Algorithm S1: grow a list of heavy prefixes, one bit at a time, from bit 0 up.

A sample's nearest extension is always its nearest prefix followed by its own next bit, so only
distances to the prefixes are kept, and only for distinct samples.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shared import bits
from shared.bits import Bits, Floats, Ints, Rows
from shared.errors import InputError
from verifier_client.data import Counts

MAX_LIST_SIZE = 1 << 16
_MAX_DISTANCES = 1 << 31
_MAX_UPDATES = 1 << 39


def list_size(theta: float) -> int:
    """Return ⌊2/θ⌋ for the θ that was meant: 0.1² is a little above 0.01 as a float."""
    if not 2 / MAX_LIST_SIZE <= theta <= 1:
        raise InputError(f"theta must be from 2/{MAX_LIST_SIZE:,} to 1, not {theta}")
    return math.floor(2 / theta * (1 + 1e-12))


def algorithm_s1(samples: Counts, *, theta: float, rng: np.random.Generator) -> tuple[Rows, Floats]:
    """Return at most ⌊2/θ⌋ distinct strings, heaviest first, and their matched frequencies."""
    n = samples.num_bits
    size = min(list_size(theta), 1 << n)
    _check_cost(samples, size)
    parts = [
        _Part(samples.rows[block], samples.counts[block], n)
        for block in bits.blocks(len(samples.rows), min(size // 4, 64))
    ]
    strings = np.zeros((1, bits.num_words(n)), np.uint64)
    for index in range(n):
        matched = np.sum([part.match(index, rng) for part in parts], axis=0)
        kept = np.argsort(-matched, kind="stable")[:size]
        prefixes, new_bits = np.divmod(kept, 2)
        strings = strings[prefixes]
        strings[:, index // 64] |= new_bits.astype(np.uint64) << np.uint64(index % 64)
        for part in parts:
            part.extend(index, prefixes, new_bits)
    return strings, matched[kept] / samples.total


def _check_cost(samples: Counts, size: int) -> None:
    if not len(samples.rows):
        raise InputError("there are no samples to rectify")
    largest = min(_MAX_DISTANCES, _MAX_UPDATES // samples.num_bits) // len(samples.rows)
    if size > largest:
        raise InputError(
            f"theta is too small for {len(samples.rows):,} distinct strings of "
            f"{samples.num_bits} bits: use at least 2/{largest:,}, or fewer samples"
        )


class _Part:
    """As many distinct samples as stay in cache, with their distances to the listed prefixes."""

    def __init__(self, rows: Rows, counts: Ints, n: int) -> None:
        self.rows, self.counts = rows, counts
        self.distances = np.zeros((1, len(rows)), np.min_scalar_type(n))

    def match(self, index: int, rng: np.random.Generator) -> Floats:
        """Count the samples nearest to each extension; prefix j and bit b make entry 2j + b."""
        size = len(self.distances)
        small = np.min_scalar_type(2 * size)
        column = bits.column(self.rows, index)
        nearest = (self.distances == self.distances.min(axis=0)).view(np.uint8)
        tied = np.flatnonzero(nearest.sum(axis=0, dtype=small) > 1)
        choices = (nearest * np.arange(0, 2 * size, 2, dtype=small)[:, None]).max(axis=0) + column
        choices[tied] = 2 * size
        matched: Floats = np.bincount(choices, self.counts, 2 * size + 1)[:-1].astype(float)
        if len(tied):
            matched += _break_ties(nearest.T[tied], column[tied], self.counts[tied], rng)
        return matched

    def extend(self, index: int, prefixes: Ints, new_bits: Ints) -> None:
        column = bits.column(self.rows, index)
        self.distances = self.distances[prefixes]
        self.distances += np.stack([column, column ^ 1])[new_bits]


def _break_ties(
    nearest: Bits, column: Bits, counts: Ints, rng: np.random.Generator
) -> NDArray[Any]:
    """Let each sample choose by itself: one multinomial draw for all that have the same choices."""
    size = nearest.shape[1]
    kinds = Counts.from_rows(bits.pack(np.column_stack([nearest, column])), size + 1, counts)
    table = bits.unpack(kinds.rows, size + 1)
    choices, ones = table[:, :size], table[:, size] == 1
    drawn = rng.multinomial(kinds.counts, choices / choices.sum(axis=1, keepdims=True))
    return np.column_stack([drawn[~ones].sum(axis=0), drawn[ones].sum(axis=0)]).ravel()
