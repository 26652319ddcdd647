"""Bit-packed strings.

`Rows` has shape (rows, ⌈num_bits/64⌉) and dtype uint64. Bit i of row r is
`rows[r, i // 64] >> (i % 64) & 1`, and the bits past `num_bits` are zero. A single string is a
Python int. As text, bit 0 is rightmost, as in Qiskit.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.uint64]
Bits = NDArray[np.uint8]
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

_BLOCK_CELLS = 1 << 18  # At most 2 MB for each temporary array.


def num_words(num_bits: int) -> int:
    return -(-num_bits // 64)


def num_bytes(num_bits: int) -> int:
    return -(-num_bits // 8)


def blocks(num_rows: int, cells_per_row: int) -> Iterator[slice]:
    """Cut rows into slices whose temporaries stay in cache."""
    step = max(1, _BLOCK_CELLS // max(1, cells_per_row))
    return (slice(start, start + step) for start in range(0, num_rows, step))


def from_little_endian(octets: Bits) -> Rows:
    padded = np.zeros((len(octets), 8 * num_words(8 * octets.shape[1])), np.uint8)
    padded[:, : octets.shape[1]] = octets
    return padded.view(np.uint64)


def _octets(rows: Rows) -> Bits:
    return np.ascontiguousarray(rows).view(np.uint8)


def pack(bits: NDArray[Any]) -> Rows:
    """Pack a 0/1 matrix whose column i is bit i."""
    return from_little_endian(np.packbits(bits, axis=1, bitorder="little"))


def unpack(rows: Rows, num_bits: int) -> Bits:
    """Return the 0/1 matrix whose column i is bit i."""
    return np.unpackbits(_octets(rows), axis=1, count=num_bits, bitorder="little")


def from_big_endian(octets: Bits) -> Rows:
    """Read the layout of Qiskit's `BitArray`: ⌈num_bits/8⌉ big-endian bytes a row."""
    return from_little_endian(octets[:, ::-1])


def to_big_endian(rows: Rows, num_bits: int) -> Bits:
    """Write the layout of Qiskit's `BitArray`."""
    return np.ascontiguousarray(_octets(rows)[:, num_bytes(num_bits) - 1 :: -1])


def from_ints(strings: Iterable[int], num_bits: int) -> Rows:
    words = num_words(num_bits)
    data = bytearray().join(string.to_bytes(8 * words, "little") for string in strings)
    return np.frombuffer(data, np.uint64).reshape(-1, words)


def to_ints(rows: Rows) -> list[int]:
    return [int.from_bytes(row.tobytes(), "little") for row in rows]


def to_text(string: int, num_bits: int) -> str:
    return f"{string:0{num_bits}b}"


def to_delimited(matrix: Bits, separator: str) -> bytes:
    """Write a 0/1 matrix as ASCII, a line for each row."""
    characters = np.full((len(matrix), 2 * matrix.shape[1]), ord(separator), np.uint8)
    characters[:, ::2] = matrix + ord("0")
    characters[:, -1] = ord("\n")
    return characters.tobytes()


def set_bits(string: int) -> list[int]:
    """Return the indices of the ones, in rising order."""
    return [index for index, digit in enumerate(f"{string:b}"[::-1]) if digit == "1"]


def from_set_bits(indices: Iterable[int]) -> int:
    """Return the string with ones at these distinct indices."""
    return sum(1 << index for index in indices)


def column(rows: Rows, index: int) -> Bits:
    return (rows[:, index // 64] >> np.uint64(index % 64) & np.uint64(1)).astype(np.uint8)


def transpose(rows: Rows) -> Rows:
    """Return a row for each bit of the words, in which bit r comes from row r."""
    padded = np.zeros((64 * num_words(len(rows)), rows.shape[1]), np.uint64)
    padded[: len(rows)] = rows
    squares = np.ascontiguousarray(padded.reshape(-1, 64, rows.shape[1]).transpose(2, 1, 0))
    for half in (32, 16, 8, 4, 2, 1):  # Swap the off-diagonal halves of ever smaller squares.
        pairs = squares.reshape(rows.shape[1] * 32 // half, 2, -1)
        swapped = (pairs[:, 0] >> half ^ pairs[:, 1]) & (1 << 64) // ((1 << half) + 1)
        pairs[:, 0] ^= swapped << half
        pairs[:, 1] ^= swapped
    return squares.reshape(64 * rows.shape[1], -1)


def resize(rows: Rows, num_bits: int) -> Rows:
    """Copy rows into another width, dropping the high bits or padding with zeros."""
    resized = np.zeros((len(rows), num_words(num_bits)), np.uint64)
    kept = min(rows.shape[1], resized.shape[1])
    resized[:, :kept] = rows[:, :kept]
    resized &= from_ints([(1 << num_bits) - 1], num_bits)
    return resized


def random_rows(num_rows: int, num_bits: int, rng: np.random.Generator) -> Rows:
    words = rng.integers(0, 1 << 64, (num_rows, num_words(num_bits)), dtype=np.uint64)
    return resize(words, num_bits)


def parities(left: Rows, right: Rows) -> Bits:
    """Return the GF(2) inner products, shape (len(left), len(right))."""
    products, words = np.empty((len(left), len(right)), np.uint8), np.ascontiguousarray(right.T)
    for block in blocks(len(left), len(right)):
        folded = left[block, 0, None] & words[0]
        for word in range(1, left.shape[1]):
            folded ^= left[block, word, None] & words[word]
        np.bitwise_count(folded, out=products[block])
    products &= 1
    return products


def distances(left: Rows, right: Rows) -> NDArray[np.uint16]:
    """Return the Hamming distances, shape (len(left), len(right))."""
    total, words = np.zeros((len(left), len(right)), np.uint16), np.ascontiguousarray(right.T)
    for block in blocks(len(left), len(right)):
        for word in range(left.shape[1]):
            total[block] += np.bitwise_count(left[block, word, None] ^ words[word])
    return total


def sort_keys(rows: Rows) -> NDArray[Any]:
    """View each row as one value that NumPy can sort and compare."""
    if rows.shape[1] == 1:
        return rows[:, 0]
    return np.ascontiguousarray(rows).view(f"V{8 * rows.shape[1]}")[:, 0]
