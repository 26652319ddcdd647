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
from verifier_client.readers.layout import Block
from verifier_client.readers.tables import Table

Cells = NDArray[np.int8]
Place = Callable[[int], str]  # Names a row for a message, such as "line 7".

_MAX_SPELLINGS = 8
_LEAD = 32  # Bytes before a cell's end that are looked at; longer cells are left to csv.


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
            hint = "; give each variable a column" * cells[column].startswith(
                ("00", "01", "10", "11")
            )
            raise InputError(
                f"{table.place(line, column)}: {show(cells[column])} is not a bit "
                f"(0 or 1, true or false, or ±1){hint}"
            )
        values += row
    return np.array(values, np.int8).reshape(-1, len(columns))


def _match_block(table: Table, text: str, columns: list[int]) -> Cells | None:
    """Return what `_parse_block` would, or None if any line is out of the ordinary."""
    text = text.strip("\n")
    if not text or "#" in text:
        return None
    octets = np.frombuffer(f"{text}\n".encode(), np.uint8)
    separator = table.separator.encode()
    wanted = [table.span[column] for column in columns]
    cells = None if table.span.start else _match_digits(octets, separator, len(table.span))
    if cells is None and (found := _find_cells(octets, separator, table.span)):
        cells = _match_spellings(*found, separator, wanted)
    if cells is None:
        return None
    in_order = wanted == list(range(wanted[0], wanted[-1] + 1))
    return cells[:, wanted[0] : wanted[-1] + 1] if in_order else cells.take(wanted, axis=1)


def _match_digits(octets: Bits, separator: bytes, width: int) -> Cells | None:
    """Match the plainest lines, where every other byte is a 0 or a 1."""
    if len(octets) % (2 * width):
        return None
    zeros = np.frombuffer(separator.join([b"0"] * width) + b"\n", "<u2")
    differences = octets.view("<u2").reshape(-1, width) ^ zeros
    return differences.astype(np.int8) if differences.max() <= 1 else None


def _find_cells(octets: Bits, separator: bytes, span: range) -> tuple[Bits, Ints] | None:
    """If all lines have the same cells, return the bytes and, by line, where each cell ends.

    Line breaks become separators, and `_LEAD` more come first, which the ends do not count.
    """
    breaks = np.flatnonzero(octets == ord("\n"))
    if len(empty_lines := breaks[1:][np.diff(breaks) == 1]):
        return _find_cells(np.delete(octets, empty_lines), separator, span)
    flat = np.concatenate([np.frombuffer(separator * _LEAD, np.uint8), octets])
    flat[_LEAD + breaks] = ord(separator)
    ends: Ints = np.flatnonzero(flat[_LEAD:] == ord(separator))
    width, left_over = divmod(len(ends), len(breaks))
    if left_over or width < span.stop or (ends[width - 1 :: width] != breaks).any():
        return None
    ends = ends.reshape(-1, width)
    margins = np.hstack([ends[:, : span.start], ends[:, span.stop :]])
    return (flat, ends) if (flat[_LEAD - 1 + margins] == ord(separator)).all() else None


def _match_spellings(flat: Bits, ends: Ints, separator: bytes, wanted: list[int]) -> Cells | None:
    """Parse the first wanted cell that is still unknown, find its equals, and go on."""
    cells = np.zeros(ends.shape, np.int8)
    unknown = np.zeros(ends.shape, bool)
    unknown[0, wanted] = True
    unknown[1:] = unknown[0]
    for _ in range(_MAX_SPELLINGS):
        _, mark, spelling = (
            flat[ends.flat[unknown.argmax()] :][:_LEAD].tobytes().rpartition(separator)
        )
        value = parse_bit(spelling.decode()) if mark else NOT_A_BIT
        if value == NOT_A_BIT:
            return None
        ends_here = np.ones(len(flat) - _LEAD, bool)
        for back, octet in enumerate(reversed(mark + spelling), 1):
            ends_here &= flat[_LEAD - back : -back] == octet
        same = ends_here.take(ends, mode="clip") & unknown
        cells += same.view(np.int8) * value
        unknown ^= same
        if not unknown.any():
            return cells
    return None
