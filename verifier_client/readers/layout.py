"""Where a table lies in its text: the separator, the header and the columns."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from shared.errors import InputError
from verifier_client.readers.cells import NUMBERED_NAME, bare, is_value, parse_number, show

# In this order, since a comma may be a decimal mark and a space may be padding.
_SEPARATORS = "\t;|, "
SAMPLE_ROWS = 50  # The layout is decided from these: enough to outvote titles and damaged rows.
_COMMENT = re.compile(r"\s*#(?![A-Z]+[/!?]|#+$)")  # #N/A, #REF! and ### are damaged cells.


class Block(NamedTuple):
    """Whole lines of a file."""

    first_line: int
    text: str


class Layout(NamedTuple):
    separator: str
    first_line: int  # The line on which the data begins.
    span: range  # The cells of a line that belong to the table; margins are empty.
    names: list[str] | None
    sample: list[list[str]]  # The cells of the first rows.


def find_layout(head: Block) -> Layout:
    separator = find_separator(head)
    lines, rows = _first_rows(head, separator)
    if not rows:
        raise InputError("it is empty")
    widths = Counter(num_filled(cells) for cells in rows if _num_values(cells))
    if not widths:
        raise InputError(f"it has no rows of numbers; line {lines[-1]} holds {show(rows[-1])}")
    header, start = _find_header(rows, max(widths, key=lambda each: (widths[each], each)))
    data = [cells for cells in rows[start:] if _num_values(cells)]
    span, names = _find_span(data), None
    if header is not None:
        span, names = _name_columns(rows[header], span, data, lines[header])
    sample = [[cells[at] if at < len(cells) else "" for at in span] for cells in data]
    return Layout(separator, lines[start], span, names, sample)


def split(block: Block, separator: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """Yield each line's number and cells."""
    lines = io.StringIO(block.text)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = block.first_line
    try:
        for cells in reader:
            yield line, cells
            line = block.first_line + reader.line_num
    except csv.Error as error:
        raise InputError(f"line {line} is not a row of a table ({error})") from None


def num_filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def is_comment(cells: list[str]) -> bool:
    return bool(_COMMENT.match(cells[0]))


def as_names(cells: list[str]) -> list[str]:
    return [bare(cell).lstrip("# \N{BYTE ORDER MARK}") for cell in cells]


def find_separator(head: Block) -> str:
    lines = (line for line in io.StringIO(head.text) if re.search(r"\w", line))
    data = islice((line for line in lines if not _COMMENT.match(line)), SAMPLE_ROWS)
    unquoted = [re.sub(r'"[^"]*"', "q", line).strip(" |\n") for line in data]
    later = unquoted[len(unquoted) // 2 :]  # Past any title.
    return next((s for s in _SEPARATORS if 2 * sum(s in line for line in later) > len(later)), ",")


def _first_rows(head: Block, separator: str) -> tuple[list[int], list[list[str]]]:
    lines, rows, remaining = [], [], SAMPLE_ROWS
    for line, raw in split(head, separator, strict=False):
        if any(cells := list(map(bare, raw))):
            lines.append(line)
            rows.append(_split_header(cells) if len(cells) <= 2 else cells)
            remaining -= not is_comment(cells)
        if not remaining:
            break
    return lines, rows


def _split_header(cells: list[str]) -> list[str]:
    """np.savetxt writes its header as given, even if the data have another separator."""
    words = re.split(r"[\t;|, ]+", " ".join(as_names(cells)).strip())
    return words if len(words) > 2 and _names_variables(words) else cells


def _num_values(cells: list[str]) -> int:
    return 0 if is_comment(cells) else sum(map(is_value, cells))


def _find_header(rows: list[list[str]], width: int) -> tuple[int | None, int]:
    """Return the header's row, if there is one, and the row where the data start.

    Rows above the header are titles. Every row below it is data, so that a damaged one is
    reported, and never taken for a heading.
    """
    values = list(map(_num_values, rows))
    start = next((at for at, found in enumerate(values) if 2 * found > width), None)
    start = values.index(max(values)) if start is None else start
    while start and 2 * values[start - 1] >= width:
        start -= 1
    titles = list(map(as_names, rows[:start]))
    is_named = any(_names_variables(names) and len(names) == len(rows[start]) for names in titles)
    if _is_numbered(rows[start]) and any(values[start + 1 :]) and not is_named:
        return start, start + 1
    merits = [(_names_variables(names), min(width, len(set(names) - {""}))) for names in titles]
    header = max(range(start), key=lambda at: (merits[at], at), default=None)
    if header is not None:
        beside_index = width == 2 and rows[header][0] == "" and len(rows[header]) == 2
        if beside_index or 2 * num_filled(rows[header]) > width:
            return header, header + 1
    # A short row of numbers is damaged data, and no title.
    return None, next((at for at in range(start) if _all_numbers(rows[at])), start)


def _all_numbers(cells: list[str]) -> bool:
    return all(parse_number(cell) is not None for cell in cells if cell)


def _names_variables(names: list[str]) -> bool:
    """Whether most are like x0, x1, …"""
    found = (NUMBERED_NAME.fullmatch(name) for name in names if not is_value(name))
    return 2 * max(Counter(each[1] for each in found if each).values(), default=0) > len(names) > 1


def _is_numbered(cells: list[str]) -> bool:
    """Whether these are the names 0, 1, 2, … that pandas gives by default."""
    numbers = [cell for cell in cells if is_value(cell)]
    counting = numbers == [str(number) for number in range(len(numbers))]
    after_index = len(cells) == len(numbers) + 1 and not is_value(cells[0])
    return counting and (len(numbers) > 2 or after_index)


def _find_span(data: list[list[str]]) -> range:
    """Return the columns that most rows fill, so that an error names the odd row out."""
    uses = Counter(at for cells in data for at, cell in enumerate(cells) if cell)
    used = [at for at, count in uses.items() if 2 * count > len(data)] or list(uses)
    return range(min(used), max(used) + 1)


def _name_columns(
    header: list[str], span: range, data: list[list[str]], line: int
) -> tuple[range, list[str] | None]:
    """Widen the span to every named column, even one that is mostly empty."""
    names = as_names(header)
    if header[0] == "#" and len(header) > span.stop:  # A comment's mark, not a column.
        del names[0]
    if is_comment(header) and len(names) != span.stop and not _names_variables(names):
        return span, None
    if len(names) == span.stop - 1 and len({cells[0] for cells in data}) == len(data) > 2:
        names.insert(0, "")  # R gives its row numbers no heading.
    named = [at for at, name in enumerate(names) if name]
    if len(names) < span.stop or max(named, default=0) >= max(map(len, data)):
        raise InputError(f"line {line} names {len(named)} columns, but the rows have {len(span)}")
    span = range(min([span.start, *named]), max([span.stop - 1, *named]) + 1)
    return span, names[span.start : span.stop]
