"""Linear algebra over GF(2), and the Walsh-Hadamard transform."""

from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from shared import bits
from shared.bits import Ints, Rows

_Number = TypeVar("_Number", bound=np.number[Any])

# The Hadamard block of `walsh`. A larger one costs more arithmetic than it saves in memory passes.
_RADIX = 16
_HADAMARD = (-1.0) ** np.bitwise_count(np.arange(_RADIX)[:, None] & np.arange(_RADIX))


class Basis:
    """Independent strings, kept in the order in which they came."""

    def __init__(self, strings: Iterable[int] = ()) -> None:
        self.strings: list[int] = []
        self._by_leading_bit: dict[int, tuple[int, int]] = {}
        for string in strings:
            self.include(string)

    def __len__(self) -> int:
        return len(self.strings)

    def __contains__(self, string: int) -> bool:
        return eliminate(self._by_leading_bit, string)[0] == 0

    def coordinates(self, string: int) -> int | None:
        """Return what `include` would, or None for a string outside the span."""
        remainder, coordinates = eliminate(self._by_leading_bit, string)
        return None if remainder else coordinates

    def include(self, string: int) -> int:
        """Extend the basis if need be; bit j of the result says whether `strings[j]` is a term."""
        remainder, coordinates = eliminate(self._by_leading_bit, string)
        if not remainder:
            return coordinates
        own = 1 << len(self.strings)
        self._by_leading_bit[remainder.bit_length()] = (remainder, coordinates | own)
        self.strings.append(string)
        return own


def eliminate(by_leading_bit: dict[int, tuple[int, int]], string: int) -> tuple[int, int]:
    """Return a remainder, 0 within the pivots' span, and the coordinates of what was removed."""
    coordinates = 0
    while pivot := by_leading_bit.get(string.bit_length()):
        string ^= pivot[0]
        coordinates ^= pivot[1]
    return string, coordinates


def reduced_basis(strings: Iterable[int]) -> dict[int, int]:
    """Return a basis of the strings' span, by pivot: bit i is set in `basis[i]` and in no other."""
    basis: dict[int, int] = {}
    for string in Basis(strings).strings:
        for pivot, row in basis.items():
            string ^= row * (string >> pivot & 1)
        lead = string.bit_length() - 1
        basis = {pivot: row ^ string * (row >> lead & 1) for pivot, row in basis.items()}
        basis[lead] = string
    return basis


def span(basis: Rows) -> Rows:
    """Return all XORs of the rows; row k is the XOR of those named by the bits of k."""
    members = np.zeros((1, basis.shape[1]), np.uint64)
    for row in basis:
        members = np.concatenate([members, members ^ row])
    return members


def combine(basis: Rows, indices: Ints) -> Rows:
    """Return `span(basis)[indices]`, from the spans of the basis's two halves."""
    half = len(basis) // 2
    low, high = span(basis[:half]), span(basis[half:])
    members = np.empty((len(indices), basis.shape[1]), np.uint64)
    for block in bits.blocks(*members.shape):
        members[block] = low[indices[block] & len(low) - 1] ^ high[indices[block] >> half]
    return members


def cells(inputs: Rows, forms: Rows) -> Ints:
    """Return Σ z_j·2^j for each input, where z_j is the value of form j on it."""
    indices = np.zeros(len(inputs), np.int64)
    for block in bits.blocks(len(inputs), len(forms)):
        for position, values in enumerate(bits.parities(forms, inputs[block])):
            indices[block] |= values.astype(np.int64) << position
    return indices


def walsh(values: NDArray[_Number]) -> NDArray[_Number]:
    """Return Σ_z values[z]·(−1)^(k·z) for every k, along the first axis. Integers stay exact."""
    if values.dtype.kind == "f":
        return _walsh_by_products(values)
    result = values.copy()
    half = 1
    while half < len(result):
        pairs = result.reshape(len(result) // (2 * half), 2, -1)
        difference = np.subtract(pairs[:, 0], pairs[:, 1])
        np.add(pairs[:, 0], pairs[:, 1], out=pairs[:, 0])
        pairs[:, 1] = difference
        half *= 2
    return result


def _walsh_by_products(values: NDArray[_Number]) -> NDArray[_Number]:
    """Take several butterfly stages in each matrix product, which BLAS does for floats alone."""
    result: NDArray[Any] = values.copy() if len(values) == 1 else values
    done = 1
    while done < len(values) and values.size:
        radix = min(_RADIX, len(values) // done)
        hadamard = _HADAMARD[:radix, :radix].astype(values.dtype)
        if done * radix == values.size:
            result = result.reshape(done, radix) @ hadamard
        else:
            result = hadamard @ result.reshape(done, radix, -1)
        done *= radix
    return result.reshape(values.shape)
