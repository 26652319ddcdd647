"""The 0, 1 and −1 cells of a table, a block at a time.

The csv module defines what a block says. But a table of bits spells its millions of cells in
two or three ways, so a regular block is matched against those spellings all at once.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from shared.bits import Bits, Ints
from shared.errors import InputError
from verifier_client.readers.cells import NOT_A_BIT, parse_bit, show
from verifier_client.readers.tables import Block, Table

Cells = NDArray[np.int8]
Place = Callable[[int], str]  # Names a row for a message, such as "line 7".

_MAX_SPELLINGS = 8
_MAX_SPELLING_BYTES = 32
_NEWLINE = ord("\n")


def read_bit_cells(table: Table, columns: list[int]) -> Iterator[tuple[Cells, Place]]:
    for block in table.blocks:
        cells = _match_block(table, block.text, columns)
        if cells is None:
            cells = _parse_block(table, block, columns)
        yield cells, partial(_place, table, block)


def _place(table: Table, block: Block, row: int) -> str:
    line, _ = next(islice(table.rows(block), row, None))
    return f"line {line}"


def _parse_block(table: Table, block: Block, columns: list[int]) -> Cells:
    values: list[int] = []
    for line, cells in table.rows(block):
        row = [parse_bit(cells[column]) for column in columns]
        if NOT_A_BIT in row:
            column = columns[row.index(NOT_A_BIT)]
            raise InputError(
                f"line {line}, {table.column_name(column)}: {show(cells[column])} is not a bit "
                "(0 or 1, true or false, or ±1); each variable needs a column of its own"
            )
        values += row
    return np.array(values, np.int8).reshape(-1, len(columns))


def _match_block(table: Table, text: str, columns: list[int]) -> Cells | None:
    """Return what `_parse_block` would, or None if any line is out of the ordinary."""
    if "#" in text:
        return None
    octets = np.frombuffer(text.encode() + b"\n" * (not text.endswith("\n")), np.uint8)
    separator = ord(table.separator)
    wanted = [table.positions[column] for column in columns]
    digits = _match_digits(octets, separator, len(table.positions))
    if digits is not None and table.positions[-1] < len(table.positions):
        return digits.take(wanted, axis=1)
    bounds = _cell_bounds(octets, separator, table.positions)
    if bounds is None:
        return None
    starts, lengths = (each.take(wanted, axis=1) for each in bounds)
    return _match_spellings(octets, starts, lengths)


def _match_digits(octets: Bits, separator: int, width: int) -> Cells | None:
    """Match the plainest lines, where every other byte is a 0 or a 1."""
    if len(octets) % (2 * width):
        return None
    zeros = np.frombuffer(bytes([separator]).join([b"0"] * width) + b"\n", np.uint16)
    differences = octets.view(np.uint16).reshape(-1, width) ^ zeros
    return differences.astype(np.int8) if differences.max() <= 1 else None


def _cell_bounds(octets: Bits, separator: int, positions: list[int]) -> tuple[Ints, Ints] | None:
    """Return each cell's start and length, by line, if the lines all have the same cells."""
    ends = np.flatnonzero((octets == separator) | (octets == _NEWLINE))
    starts = np.concatenate([[0], ends[:-1] + 1])
    last = octets.take(ends) == _NEWLINE
    empty_lines = last & (starts == ends) & np.roll(last, 1)
    if empty_lines.any():
        starts, ends, last = starts[~empty_lines], ends[~empty_lines], last[~empty_lines]
    width = int(last.argmax()) + 1 if len(last) else 0
    if width <= positions[-1] or np.count_nonzero(last) * width != len(last):
        return None
    lengths = (ends - starts).reshape(-1, width)
    if not last[width - 1 :: width].all() or np.delete(lengths, positions, axis=1).any():
        return None
    return starts.reshape(-1, width), lengths


def _match_spellings(octets: Bits, starts: Ints, lengths: Ints) -> Cells | None:
    """Parse the first cell that is still unknown, find its equals, and go on."""
    padded = np.concatenate([octets, np.zeros(_MAX_SPELLING_BYTES, np.uint8)])
    word_at = np.ndarray((len(padded) - 7,), "<u8", padded, strides=(1,))
    longest = int(lengths.max())
    if longest > _MAX_SPELLING_BYTES:
        return None
    words = [word_at[offset:][starts] for offset in range(0, longest, 8)]
    cells = np.zeros(starts.shape, np.int8)
    unknown = np.ones(starts.shape, bool)
    for _ in range(_MAX_SPELLINGS):
        first = unknown.argmax()
        spelling = octets[starts.flat[first] :][: lengths.flat[first]].tobytes()
        value = parse_bit(spelling.decode())
        if value == NOT_A_BIT:
            return None
        same = lengths == len(spelling)
        for word, offset in zip(words, range(0, len(spelling), 8), strict=False):
            piece = spelling[offset : offset + 8]
            same &= word & ((1 << 8 * len(piece)) - 1) == int.from_bytes(piece, "little")
        cells += same * np.int8(value)
        unknown &= ~same
        if not unknown.any():
            return cells
    return None
