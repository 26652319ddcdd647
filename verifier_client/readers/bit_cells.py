"""The 0, 1 and −1 cells of a table, a block at a time.

The csv module defines what a block says. A block of plain 0s and 1s is read at once in NumPy.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from shared.errors import InputError
from verifier_client.readers.cells import NOT_A_BIT, parse_bit, show
from verifier_client.readers.layout import Block
from verifier_client.readers.tables import Table

Cells = NDArray[np.int8]
Place = Callable[[int], str]  # Names a row for a message, such as "line 7".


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
    lines, cells = [], []
    for line, row in table.rows(block):
        lines.append(line)
        cells += row
    values = np.fromiter(map(_Spellings().__getitem__, cells), np.int8, len(cells))
    wanted = values.reshape(-1, len(table.span))[:, columns]
    if (wanted == NOT_A_BIT).any():
        at, index = np.argwhere(wanted == NOT_A_BIT)[0]
        cell = cells[at * len(table.span) + columns[index]]
        hint = "; give each variable a column" * cell.startswith(("00", "01", "10", "11"))
        raise InputError(
            f"{table.place(lines[at], columns[index])}: {show(cell)} is not a bit "
            f"(0 or 1, true or false, or ±1){hint}"
        )
    return wanted


class _Spellings(dict[str, int]):
    """Each spelling is parsed once."""

    def __missing__(self, cell: str) -> int:
        return self.setdefault(cell, parse_bit(cell))


def _match_block(table: Table, text: str, columns: list[int]) -> Cells | None:
    """Return what `_parse_block` would, or None unless every other byte is a 0 or a 1."""
    text, width = text.strip("\n"), len(table.span)
    if 0 not in columns:  # Row numbers, which pandas writes by default.
        text, num_rows = re.subn(rf"\n\d+{re.escape(table.separator)}", "\n", f"\n{text}")
        text, width, columns = text[1:], width - 1, [column - 1 for column in columns]
        if len(text) + 1 != 2 * width * num_rows:
            return None
    octets = f"{text}\n".encode()
    if table.span.start or len(octets) % (2 * width):
        return None
    zeros = np.frombuffer(table.separator.join("0" * width).encode() + b"\n", "<u2")
    cells: NDArray[np.uint16] = np.frombuffer(octets, "<u2").reshape(-1, width) ^ zeros
    if cells.max() > 1:
        return None
    in_order = columns == list(range(columns[0], columns[-1] + 1))
    wanted = cells[:, columns[0] : columns[-1] + 1] if in_order else cells.take(columns, axis=1)
    return wanted.astype(np.int8)
