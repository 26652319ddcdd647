"""The 0, 1 and −1 cells of a table, a block at a time.

The csv module defines what a block says. A block that holds only bits, spelled as in the first
rows, gives the same result faster in NumPy.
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

# One byte for 0 and one for 1. UTF-8 has neither, so no other text can turn into them.
_MARKS = b"\xfe", b"\xff"
_MOST_SPELLINGS = 4  # Two for the inputs and two for the label. Each costs a pass over the text.


def read_bit_cells(table: Table, columns: list[int]) -> Iterator[tuple[Cells, Place]]:
    spellings = _usual_spellings(table, columns)
    for block in table.blocks:
        cells = _match_block(table, block.text, columns, spellings)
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


def _usual_spellings(table: Table, columns: list[int]) -> list[str]:
    """Return how the first rows write 0 and 1, longest first; or none, if as plain digits."""
    cells = {row[at] for row in table.sample for at in columns}
    found = {cell for cell in cells if parse_bit(cell) in (0, 1) and table.separator not in cell}
    return [] if found <= {"0", "1"} else sorted(found, key=len, reverse=True)[:_MOST_SPELLINGS]


def _match_block(table: Table, text: str, columns: list[int], spellings: list[str]) -> Cells | None:
    """Return what `_parse_block` would, or None unless every cell is a bit in a usual spelling."""
    text, width, num_rows = text.strip("\n"), len(table.span), None
    if 0 not in columns:  # Row numbers, which pandas writes by default.
        text, num_rows = re.subn(rf"\n\d+{re.escape(table.separator)}", "\n", f"\n{text}")
        text, width, columns = text[1:], width - 1, [column - 1 for column in columns]
    octets, zero = f"{text}\n".encode(), _MARKS[0] if spellings else b"0"
    for spelling in spellings:
        octets = octets.replace(spelling.encode(), _MARKS[parse_bit(spelling)])
    found_rows, rest = divmod(len(octets), 2 * width)
    if table.span.start or rest or num_rows not in (None, found_rows):
        return None
    zeros = np.frombuffer(table.separator.encode().join([zero] * width) + b"\n", "<u2")
    cells: NDArray[np.uint16] = np.frombuffer(octets, "<u2").reshape(-1, width) ^ zeros
    if cells.max() > 1:
        return None
    in_order = columns == list(range(columns[0], columns[-1] + 1))
    wanted = cells[:, columns[0] : columns[-1] + 1] if in_order else cells.take(columns, axis=1)
    return wanted.astype(np.int8)
