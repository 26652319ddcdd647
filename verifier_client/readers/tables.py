"""Delimited text as people save it: any separator, title rows, empty rows, a header or none."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from shared.errors import InputError
from verifier_client.readers import layout
from verifier_client.readers.cells import GROUPED_DIGITS, bare, is_value, parse_number, show
from verifier_client.readers.files import is_numpy_file, load_array, naming, open_text
from verifier_client.readers.layout import Block, num_filled

_BLOCK_CHARACTERS = 1 << 18  # Small enough to stay in the cache.
_INDEX_NAME = re.compile(r"|index|idx|id|row|unnamed: \d+(\.\d+)?", re.IGNORECASE)
_SUMMARY = re.compile(r"(grand )?totals?:?|sum|mean|average", re.IGNORECASE)

Chooser = Callable[[list[str]], list[int] | None]
Numbers = tuple[list[str] | None, NDArray[Any]]


@dataclass(frozen=True)
class Table:
    """A table's `Layout`, and its data, which can be gone through once."""

    separator: str
    span: range
    names: list[str] | None
    sample: list[list[str]]
    blocks: Iterator[Block]

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        return chain.from_iterable(map(self.rows, self.blocks))

    def rows(self, block: Block) -> Iterator[tuple[int, list[str]]]:
        """Yield the number and the cells of each line that holds data."""
        plain_length = None if self.span.start else len(self.span)
        for line, cells in layout.split(block, self.separator, strict=True):
            if len(cells) == plain_length and cells[0].isdigit():
                yield line, cells
            elif any(map(bare, cells)) and not layout.is_comment(cells):
                inside = self._inside_margins(line, cells)
                # Files that were joined repeat their header.
                if is_value(bare(inside[0])) or layout.as_names(inside) != self.names:
                    yield line, inside

    def _inside_margins(self, line: int, cells: list[str]) -> list[str]:
        start, stop = self.span.start, self.span.stop
        if len(cells) < stop or num_filled(cells[:start] + cells[stop:]):
            raise InputError(
                f"line {line} does not fit the table's {len(self.span)} columns: "
                f"it has {num_filled(cells)} filled, {show(self.separator.join(cells))}"
            )
        return cells[start:stop]

    def place(self, line: int, column: int) -> str:
        name = self.names[column] if self.names else ""
        return f"line {line}, column {show(name) if name else self.span[column] + 1}"


def is_index_name(name: str) -> bool:
    return bool(_INDEX_NAME.fullmatch(name))


def _read_blocks(file: TextIO) -> Iterator[Block]:
    line = 1
    while text := file.read(_BLOCK_CHARACTERS) + file.readline():
        yield Block(line, text)
        # Several times as fast as str.count.
        line += int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord("\n")))


def open_table(file: TextIO) -> Table:
    blocks = _read_blocks(file)
    head = next(blocks, Block(1, ""))
    separator, first_line, span, names, sample = layout.find_layout(head)
    rest = Block(first_line, head.text.split("\n", first_line - 1)[-1])
    return Table(separator, span, names, sample, chain([rest], blocks))


def read_numbers(path: str | Path, columns: Chooser | None = None) -> Numbers:
    """Read a table of numbers from delimited text, or from a NumPy file.

    Returns the column names if there are any, and a 2-D array of float64 (complex128 if any number
    is complex). An index column is dropped, a 1-D array is one column, and NaN is let through.
    `columns` may pick some by their names, and the others then need not be numbers.
    """
    path = Path(path)
    with naming(path):
        if is_numpy_file(path):
            return _array_numbers(load_array(path))
        with open_text(path) as file:
            return _table_numbers(open_table(file), columns)


def _array_numbers(array: NDArray[Any]) -> Numbers:
    if array.dtype.kind not in "biufc" or array.ndim not in (1, 2) or not array.size:
        raise InputError(f"expected rows of numbers, not {array.dtype} in the shape {array.shape}")
    numbers = array.astype(complex if array.dtype.kind == "c" else float).reshape(len(array), -1)
    return None, numbers


def _table_numbers(table: Table, columns: Chooser | None) -> Numbers:
    names = table.names
    first = int(names is not None and len(names) > 1 and is_index_name(names[0]))
    _refuse_unclear_header(table, indexed=bool(first))
    _refuse_unclear_numbering(table)
    chosen = columns(names[first:]) if columns and names else None
    places = [first + at for at in chosen] if chosen else range(first, len(table.span))
    rows = []
    marks: dict[str, str] = {}  # Where a point and a comma first appear.
    for line, cells in table:
        if chosen and any(_SUMMARY.fullmatch(bare(cell)) for cell in cells):
            raise InputError(f"line {line} sums up the other rows, and is not data: remove it")
        cells = [cells[at] for at in places] if chosen else cells[first:]
        rows.append(_row_numbers(table, line, cells, places))
        for mark in {".", ","} - marks.keys():
            if marked := [cell for cell in cells if mark in cell]:
                marks[mark] = f"line {line} has {show(marked[0])}"
    if len(marks) == 2:
        raise InputError(f"{marks['.']} and {marks[',']}: use a decimal point, and no commas")
    commas = [row[at].lstrip("+-") for row in table.sample for at in places if "," in row[at]]
    if commas and table.separator != ";" and all(map(GROUPED_DIGITS.fullmatch, commas)):
        raise InputError(f"the comma in {show(commas[0])} could mark thousands: use no commas")
    return names and [names[at] for at in places], np.array(rows)


def _row_numbers(table: Table, line: int, cells: list[str], places: Sequence[int]) -> NDArray[Any]:
    try:
        return np.array(cells, float)
    except ValueError:
        numbers = list(map(parse_number, cells))
    if None in numbers:
        at = numbers.index(None)
        raise InputError(f"{table.place(line, places[at])}: {show(cells[at])} is not a number")
    row = np.array(numbers, complex)
    return row if row.imag.any() else row.real


def _refuse_unclear_header(table: Table, *, indexed: bool) -> None:
    """A row of data taken for a header, or the reverse, would shift every row after it."""
    top = [name for name in table.names or table.sample[0] if name]
    if table.names is None:
        basis_states = [f"{at:0{len(top).bit_length() - 1}b}" for at in range(len(top))]
        unclear = len(top) > 2 and top == basis_states
    elif indexed and not any("." in cells[0] for cells in table.sample):
        unclear = False
    else:
        numbers = [name for name in top if not name.isalpha() and parse_number(name) is not None]
        unclear = bool(numbers) or len(set(top)) < len(top)
    if unclear:
        raise InputError(
            f"its first row, {show(', '.join(top))}, could be a header or data: "
            "give the columns distinct names, such as a0, a1, …"
        )


def _refuse_unclear_numbering(table: Table) -> None:
    """Refuse a first column of 0, 1, 2, … with no header: it could be an index or data."""
    side = [cells[0] for cells in table.sample]
    counting = any(side == [str(at + first) for at in range(len(side))] for first in (0, 1))
    if table.names is None and len(table.span) > 1 and len(side) > 4 and counting:
        raise InputError(
            "its first column could be row numbers or data: remove it, or add a header"
        )
