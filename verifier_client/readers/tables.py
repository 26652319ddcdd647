"""Delimited text as people save it: any separator, title rows, empty rows, a header or none."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np
from numpy.typing import NDArray

from shared.bits import Ints
from shared.errors import InputError
from verifier_client.readers.cells import bare, is_value, parse_number, show
from verifier_client.readers.files import is_numpy_file, load_array, naming, open_text

# In this order, since a comma may be a decimal mark and a space may be padding.
_SEPARATORS = "\t;|, "
_BLOCK_CHARACTERS = 1 << 18
_SAMPLE_ROWS = 50
_COMMENT = re.compile(r"\s*#(?![A-Z]+[/!?]|#+$)")  # #N/A, #REF! and ### are damaged cells.
_INDEX_NAME = re.compile(r"|index|idx|id|row|unnamed: \d+(\.\d+)?", re.IGNORECASE)


class Block(NamedTuple):
    """Whole lines of a file."""

    first_line: int
    text: str


class Row(NamedTuple):
    first_line: int
    cells: list[str]


@dataclass(frozen=True)
class Table:
    """A table's layout and its data, which can be gone through once."""

    separator: str
    positions: list[int]  # Of the columns in a line; wholly empty ones are left out.
    names: list[str] | None
    sample: list[list[str]]  # The first rows, bare.
    blocks: Iterator[Block]

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        return chain.from_iterable(map(self.rows, self.blocks))

    def rows(self, block: Block) -> Iterator[tuple[int, list[str]]]:
        """Yield the number and the cells of each line that holds data."""
        usual = len(self.positions) if self.positions[-1] < len(self.positions) else None
        for line, cells in _split(block, self.separator, strict=True):
            if len(cells) == usual and cells[0].isdigit():
                yield line, cells
            elif any(map(bare, cells)) and not _COMMENT.match(cells[0]):
                chosen = self._choose(line, cells)
                if is_value(bare(chosen[-1])) or _as_names(chosen) != self.names:
                    yield line, chosen

    def _choose(self, line: int, cells: list[str]) -> list[str]:
        chosen = [cells[position] for position in self.positions if position < len(cells)]
        complete = len(chosen) == len(self.positions)
        if not complete or (len(cells) > len(chosen) and _filled(cells) > _filled(chosen)):
            raise InputError(
                f"line {line} has {_filled(cells)} values, but the table has "
                f"{len(self.positions)} columns: {show(self.separator.join(cells))}"
            )
        return chosen

    def column_name(self, column: int) -> str:
        named = self.names is not None and self.names[column]
        return f"column {show(named) if named else self.positions[column] + 1}"


def is_index_name(name: str) -> bool:
    return bool(_INDEX_NAME.fullmatch(name))


def read_blocks(file: TextIO) -> Iterator[Block]:
    line = 1
    while text := file.read(_BLOCK_CHARACTERS):
        text += file.readline()
        yield Block(line, text)
        line += text.count("\n")


def open_table(blocks: Iterator[Block]) -> Table:
    """Work out the layout from the first rows."""
    head = next(blocks, Block(1, ""))
    separator = _find_separator(head)
    rows = _first_rows(head, separator)
    widths = Counter(_filled(row.cells) for row in rows if _num_values(row.cells))
    width = max(widths, key=lambda each: (widths[each], each), default=0)
    start = next((at for at, row in enumerate(rows) if _is_data(row.cells, width)), None)
    if start is None:
        found = f"; line {rows[-1].first_line} has {show(rows[-1].cells)}" if rows else ""
        raise InputError(f"it holds no rows of numbers{found}")
    if start + 1 < len(rows) and _is_numbered_header(rows[start].cells):
        start += 1
    data = [row.cells for row in rows[start:] if _num_values(row.cells)] or [rows[start].cells]
    positions = _used_positions(data)
    sample = [[cells[at] if at < len(cells) else "" for at in positions] for cells in data]
    names = _find_names(rows[start - 1], positions, sample) if start else None
    first_line = rows[start].first_line
    rest = Block(first_line, head.text.split("\n", first_line - 1)[-1])
    return Table(separator, positions, names, sample, chain([rest], blocks))


def _split(block: Block, separator: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(block.text)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = block.first_line
    try:
        for cells in reader:
            yield line, cells
            line = block.first_line + reader.line_num
    except csv.Error as error:
        raise InputError(f"line {line} is not a row of a table ({error})") from None


def _first_rows(head: Block, separator: str) -> list[Row]:
    split = _split(head, separator, strict=False)
    rows = (Row(line, list(map(bare, cells))) for line, cells in split)
    return list(islice((row for row in rows if any(row.cells)), _SAMPLE_ROWS))


def _find_separator(head: Block) -> str:
    lines = (line for line in io.StringIO(head.text) if re.search(r"\w", line))
    unquoted = [re.sub(r'"[^"]*"', "q", line).strip(" |\n") for line in islice(lines, _SAMPLE_ROWS)]
    later = unquoted[len(unquoted) // 2 :]  # Past any title.
    return next((s for s in _SEPARATORS if 2 * sum(s in line for line in later) > len(later)), ",")


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _num_values(cells: list[str]) -> int:
    return 0 if _COMMENT.match(cells[0]) else sum(map(is_value, cells))


def _is_data(cells: list[str], width: int) -> bool:
    """A damaged first row must count as data, or it would be dropped as a heading."""
    values = _num_values(cells)
    return 2 * values > width or (values > 0 and 2 * values == width and is_value(cells[0]))


def _is_numbered_header(cells: list[str]) -> bool:
    """Whether these are the names 0, 1, 2, … that pandas gives by default."""
    numbers = [cell for cell in cells if is_value(cell)]
    counting = numbers == [str(number) for number in range(len(numbers))]
    return counting and (len(numbers) > 2 or not cells[0])


def _used_positions(data: list[list[str]]) -> list[int]:
    """Go by most rows, so that a ragged one is the one reported."""
    uses = Counter(at for cells in data for at, cell in enumerate(cells) if cell)
    return sorted(at for at, count in uses.items() if 2 * count >= len(data)) or sorted(uses)


def _as_names(cells: list[str]) -> list[str]:
    return [bare(cell).lstrip("#\ufeff ") for cell in cells]


def _find_names(row: Row, positions: list[int], sample: list[list[str]]) -> list[str] | None:
    """Read the row above the data as a header, unless it is a title."""
    names = _as_names(
        row.cells[1:] if row.cells[0] == "#" and positions[-1] + 1 < len(row.cells) else row.cells
    )
    if 2 * _filled(names) <= len(positions) and names[0]:
        return None
    if len(names) == positions[-1] and len({cells[0] for cells in sample}) == len(sample) > 2:
        names = ["", *names]  # R gives its row numbers no heading.
    if len(names) > positions[-1] and _filled(names) <= len(positions):
        return [names[at] for at in positions]
    raise InputError(
        f"line {row.first_line} names {_filled(names)} columns, but the rows have {len(positions)}"
    )


def read_numbers(path: str | Path) -> tuple[list[str] | None, NDArray[Any], Ints]:
    """Read a table of numbers from delimited text, or from a NumPy file.

    Returns the column names if there are any, a 2-D array of float64 (complex128 if any number is
    complex), and each row's line, or its number from 1 in an array. An index column is dropped,
    a 1-D array is one column, and NaN is let through.
    """
    path = Path(path)
    with naming(path):
        if is_numpy_file(path):
            numbers = _array_numbers(load_array(path))
            return None, numbers, np.arange(1, len(numbers) + 1)
        with open_text(path) as file:
            return _table_numbers(open_table(read_blocks(file)))


def _array_numbers(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind not in "biufc" or array.ndim not in (1, 2) or not array.size:
        raise InputError(f"expected rows of numbers, not {array.dtype} in the shape {array.shape}")
    return array.astype(complex if array.dtype.kind == "c" else float).reshape(len(array), -1)


def _table_numbers(table: Table) -> tuple[list[str] | None, NDArray[Any], Ints]:
    names = table.names
    first = int(names is not None and len(names) > 1 and is_index_name(names[0]))
    lines, rows = [], []
    for line, cells in table:
        numbers = list(map(parse_number, cells[first:]))
        if None in numbers:
            at = first + numbers.index(None)
            raise InputError(
                f"line {line}, {table.column_name(at)}: {show(cells[at])} is not a number"
            )
        lines.append(line)
        rows.append(np.array(numbers, complex))
    array = np.array(rows)
    return (
        names and names[first:],
        array if array.imag.any() else array.real.copy(),
        np.array(lines),
    )
