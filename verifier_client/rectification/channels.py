"""Independent flips as a linear map, from the shots that began as some strings to those expected.

Sources are indices into `rows`, heaviest first. Narrow counts are mapped exactly; wide ones by a
list of the pairs of strings that matter.
"""

from abc import ABC, abstractmethod
from functools import reduce

import numpy as np

from shared import bits
from shared.bits import Floats, Ints, Rows
from verifier_client.rectification.estimate import MAX_PEAKS, NEGLIGIBLE, TINY

_FACTOR_BITS = 5  # Matrices of 32 by 32 keep BLAS busy at little waste.
_MAX_COMPARISONS = 1 << 26  # Pairs of strings; it bounds a channel's time and memory.


class Channel(ABC):
    def __init__(self, rows: Rows, flips: Floats) -> None:
        self.rows, self.num_bits = rows, flips.shape[1]
        self._flips = flips.clip(TINY)
        right = np.log1p(-flips)
        gains = np.einsum("rq,q->r", bits.unpack(rows, self.num_bits), right[1] - right[0])
        self._log_staying = right[0].sum() + gains

    @abstractmethod
    def aim(self, sources: Ints, shots: Floats) -> None:
        """Choose the strings that shots may begin as."""

    @abstractmethod
    def forward(self, shots: Floats) -> Floats:
        """Return the count that each row should have, up to a factor of its own. None is zero."""

    @abstractmethod
    def backward(self, values: Floats, *, squared: bool = False) -> Floats:
        """For each source, sum over the rows the value times the chance of that row."""

    @abstractmethod
    def merits(self, shots: Floats, counts: Floats) -> Floats:
        """Return the log-likelihood that would be lost without each source."""


def make_channel(rows: Rows, flips: Floats) -> Channel:
    """Choose the cheaper: a small matrix's row for each of 2ⁿ strings, or all pairs of rows."""
    comparisons = min(max(len(rows) ** 2, 1 << 3 * _FACTOR_BITS), _MAX_COMPARISONS)
    is_dense = 1 << flips.shape[1] + _FACTOR_BITS < comparisons
    return (DenseChannel if is_dense else SparseChannel)(rows, flips)


class DenseChannel(Channel):
    """The map on all 2ⁿ strings, as a Kronecker product of a few small matrices."""

    def __init__(self, rows: Rows, flips: Floats) -> None:
        super().__init__(rows, flips)
        qubits = np.array([[1 - flips[0], flips[0]], [flips[1], 1 - flips[1]]]).transpose(2, 0, 1)
        starts = range(0, self.num_bits, _FACTOR_BITS)
        self._factors = [reduce(_kron, qubits[low : low + _FACTOR_BITS]) for low in starts]
        self._strings = rows[:, 0].astype(np.int64)

    def aim(self, sources: Ints, shots: Floats) -> None:
        self._sources, self._starts = sources, self._strings[sources]

    def forward(self, shots: Floats) -> Floats:
        factors = [each.T for each in self._factors]
        return self._apply(factors, self._starts, shots)[self._strings] + TINY

    def backward(self, values: Floats, *, squared: bool = False) -> Floats:
        factors = [each**2 for each in self._factors] if squared else self._factors
        return self._apply(factors, self._strings, values)[self._starts]

    def merits(self, shots: Floats, counts: Floats) -> Floats:
        # On few bits, a string's own count holds nearly all the evidence for it.
        stayed = shots * np.exp(self._log_staying[self._sources])
        parts = stayed / self.forward(shots)[self._sources]
        merits: Floats = -counts[self._sources] * np.log((1 - parts).clip(TINY)) - stayed
        return merits

    def _apply(self, factors: list[Floats], strings: Ints, values: Floats) -> Floats:
        vector = np.zeros(1 << self.num_bits)
        vector[strings] = values
        for factor in factors:  # Each takes the lowest bits and leaves them highest.
            vector = (factor @ vector.reshape(-1, len(factor)).T).ravel()
        return vector


def _kron(low: Floats, high: Floats) -> Floats:
    """`np.kron(high, low)` without its overhead, which small counts would notice."""
    return (high[:, None, :, None] * low[:, None]).reshape(2 * len(low), -1)


class SparseChannel(Channel):
    """Each source reaches its own row. The heaviest also reach the rows that they best explain."""

    def aim(self, sources: Ints, shots: Floats) -> None:
        n, self._num_sources = self.num_bits, len(sources)
        heavy = sources[: max(MAX_PEAKS, _MAX_COMPARISONS // len(self.rows))]
        ideal, log_shots = bits.unpack(self.rows[heavy], n), np.log(shots)
        odds = np.log(self._flips) - np.log1p(-self._flips)
        slopes = np.where(ideal, -odds[1], odds[0]).astype(np.float32)
        offsets = self._log_staying[heavy] + ideal @ odds[1] + log_shots[: len(heavy)]
        column = np.full(len(self.rows), -1)
        column[heavy] = np.arange(len(heavy))
        pairs = [(sources, np.arange(len(sources)), self._log_staying[sources])]
        for block in bits.blocks(len(self.rows), max(len(heavy), n)):
            logs = bits.unpack(self.rows[block], n).astype(np.float32) @ slopes.T
            logs += offsets.astype(np.float32)
            own = np.flatnonzero(column[block] >= 0)
            logs[own, column[block][own]] = -np.inf
            kept = np.flatnonzero(logs > logs.max(axis=1, keepdims=True) + np.log(NEGLIGIBLE))
            row, source = np.divmod(kept, len(heavy))
            pairs.append((row + block.start, source, logs.ravel()[kept] - log_shots[source]))
        self._to, self._from, logs = map(np.concatenate, zip(*pairs, strict=True))
        # Only ratios within a row matter, and on many bits the chances themselves would underflow.
        tops = np.full(len(self.rows), -np.inf)
        np.maximum.at(tops, self._to, logs)
        self._chances = np.exp(logs - tops[self._to])

    def forward(self, shots: Floats) -> Floats:
        due = np.bincount(self._to, self._chances * shots[self._from], len(self.rows))
        return np.asarray(due + TINY, float)

    def backward(self, values: Floats, *, squared: bool = False) -> Floats:
        chances = self._chances**2 if squared else self._chances
        return np.bincount(self._from, chances * values[self._to], self._num_sources).astype(float)

    def merits(self, shots: Floats, counts: Floats) -> Floats:
        parts = self._chances * shots[self._from] / self.forward(shots)[self._to]
        losses = -counts[self._to] * np.log((1 - parts).clip(TINY))
        merits: Floats = np.bincount(self._from, losses, self._num_sources) - shots
        return merits
