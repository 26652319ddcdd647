"""The paper's Algorithm S1: grow a list of heavy prefixes, one bit at a time, from bit 0 up.

A sample's nearest extension is always its nearest prefix followed by its own next bit, so only
distances to the prefixes are kept, and only once for samples that agree so far.
"""

import math

import numpy as np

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
    octets = np.ascontiguousarray(bits.to_big_endian(samples.rows, n).T[::-1])
    order = np.lexsort(octets[::-1])
    parts = [
        _Part(octets.take(order[block], axis=1), samples.counts[order[block]])
        for block in bits.blocks(len(order), min(size // 4, 64))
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
    """As many sorted samples as stay in cache, grouped by the bytes that have been read so far."""

    def __init__(self, octets: Bits, counts: Ints) -> None:
        """`octets[j, r]` is byte j of sample r."""
        self.octets, self.sample_counts = octets, counts
        self.starts_group = np.arange(len(counts)) == 0
        self.distances = np.zeros((1, 1), np.min_scalar_type(8 * len(octets)))

    def read_byte(self, index: int) -> None:
        octet, old_groups = self.octets[index], self.starts_group.cumsum() - 1
        self.starts_group[1:] |= octet[1:] != octet[:-1]
        starts = np.flatnonzero(self.starts_group)
        if len(starts) > self.distances.shape[1]:
            self.distances = self.distances.take(old_groups[starts], axis=1)
        self.counts = np.add.reduceat(self.sample_counts, starts)
        self.weights = self.counts.astype(float)
        self.columns = octet[starts] >> np.arange(8, dtype=np.uint8)[:, None] & 1

    def match(self, index: int, rng: np.random.Generator) -> Floats:
        """Count the samples nearest to each extension; prefix j and bit b make entry 2j + b."""
        if index % 8 == 0:
            self.read_byte(index // 8)
        size, column = len(self.distances), self.columns[index % 8]
        small = np.min_scalar_type(2 * size)
        nearest = (self.distances == self.distances.min(axis=0)).view(np.uint8)
        tied = np.flatnonzero(nearest.sum(axis=0, dtype=small) > 1)
        choices = np.einsum("j,jr->r", np.arange(0, 2 * size, 2, dtype=small), nearest) + column
        choices[tied] = 2 * size
        matched: Floats = np.bincount(choices, self.weights, 2 * size + 1)[:-1].astype(float)
        if len(tied):
            options = np.vstack([nearest.take(tied, axis=1), column[tied]])
            matched += _break_ties(options.T, self.counts[tied], rng)
        return matched

    def extend(self, index: int, prefixes: Ints, new_bits: Ints) -> None:
        column = self.columns[index % 8]
        self.distances = self.distances.take(prefixes, axis=0)
        self.distances += column ^ new_bits.astype(np.uint8)[:, None]


def _break_ties(options: Bits, counts: Ints, rng: np.random.Generator) -> Ints:
    """Let each sample choose by itself: one multinomial draw for all that have the same options.

    A row of `options` marks a sample's nearest prefixes, and ends with its next bit.
    """
    kinds = Counts.from_rows(bits.pack(np.ascontiguousarray(options)), options.shape[1], counts)
    table = bits.unpack(kinds.rows, kinds.num_bits)
    nearest, ones = table[:, :-1], table[:, -1] == 1
    drawn = rng.multinomial(kinds.counts, nearest / nearest.sum(axis=1, keepdims=True))
    return np.column_stack([drawn[~ones].sum(axis=0), drawn[ones].sum(axis=0)]).ravel()
