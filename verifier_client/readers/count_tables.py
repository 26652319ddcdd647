"""Counts in delimited text: a histogram, one shot a line, or one column for each bit."""

import re

from shared.errors import InputError
from verifier_client.data import Counts
from verifier_client.readers.bit_arrays import pack_shots
from verifier_client.readers.bit_cells import read_bit_cells
from verifier_client.readers.bit_order import Reading
from verifier_client.readers.bitstrings import check_width, tally
from verifier_client.readers.cells import NOT_A_BIT, NUMBERED_NAME, parse_bit, show
from verifier_client.readers.columns import choose_columns
from verifier_client.readers.tables import Table, is_index_name

_KEY_NAME = re.compile(r"bit|string|outcome|state|key|result|sample|memory|meas", re.IGNORECASE)
_COUNT_NAME = re.compile(r"count|freq|shots|occurr|hits|times|^n$|^num", re.IGNORECASE)
_PROBABILITY_NAME = re.compile(r"prob|quasi|percent|%", re.IGNORECASE)


def table_counts(table: Table, reading: Reading) -> Counts:
    if _has_a_column_a_bit(table):
        return reading.of_stated(_from_bit_columns(table), None)
    lines, cells = [], []
    for line, row in table:
        lines.append(line)
        cells += row
    width = len(table.span)
    columns = [cells[at::width] for at in range(width)]
    if table.separator == " " and not any(map(_COUNT_NAME.search, table.names or [])):
        keys, values = _split_spaced(columns)
    else:
        key, count = _choose(table, columns)
        keys, values = columns[key], None if count is None else columns[count]
    return reading.of_keys(tally(keys, values, reading.num_bits, lambda at: f"line {lines[at]}: "))


def _has_a_column_a_bit(table: Table) -> bool:
    """With two such rows or fewer, it may be the histogram of one bit."""
    cells = [cell for row in table.sample for cell in row[1:]]
    if not cells or any(parse_bit(cell) == NOT_A_BIT for cell in cells):
        return False
    first_is_bit = all(parse_bit(row[0]) != NOT_A_BIT for row in table.sample)
    return len(table.span) > 2 or (first_is_bit and len(table.sample) > 2)


def _from_bit_columns(table: Table) -> Counts:
    if table.names is None or not any(map(NUMBERED_NAME.fullmatch, table.names)):
        raise InputError(
            "each column holds one bit, but their order is not stated: "
            "add a header such as x0,x1,… or write each shot as one bitstring"
        )
    inputs, label = choose_columns(table.names, table.sample, len(table.span))
    columns = inputs + ([] if label is None else [label])
    return pack_shots(read_bit_cells(table, columns), check_width(len(columns)))


def _is_binary(column: list[str]) -> bool:
    return all(column) and len(set(map(len, column))) == 1 and not "".join(column).strip("01")


def _split_spaced(columns: list[list[str]]) -> tuple[list[str], list[str] | None]:
    """A space may part a shot's registers, or a key from its count."""
    if len(columns) == 1:
        return columns[0], None
    keys, last = list(map("".join, zip(*columns[:-1], strict=True))), columns[-1]
    if not _is_binary(last):
        return keys, last
    if len(set(keys)) == len(keys) and all(cell[0] == "1" for cell in last):
        raise InputError(
            f"in {show(f'{keys[0]} {last[0]}')}, the last part could be a count or more bits: "
            "put a comma before a count, or remove the spaces from a shot"
        )
    return list(map(str.__add__, keys, last)), None


def _choose(table: Table, columns: list[list[str]]) -> tuple[int, int | None]:
    """Return the column of the keys, and that of the counts if there is one."""
    names = table.names or [""] * len(columns)
    usable = [at for at, name in enumerate(names) if not _PROBABILITY_NAME.search(name)]
    if len(usable) < min(2, len(names)):
        raise InputError("it holds probabilities, which are not shots: give the raw counts")
    if _starts_with_index([names[at] for at in usable], [columns[at] for at in usable]):
        del usable[0]
    if len(usable) == 1:
        return usable[0], None
    counts = [at for at in usable if _COUNT_NAME.search(names[at])]
    keys = [at for at in usable if at not in counts and _KEY_NAME.search(names[at])]
    if len(keys) == len(counts) == 1:
        return keys[0], counts[0]
    if len(usable) != 2:
        raise InputError(
            f"of its {len(usable)} columns, name the one with the keys bitstring, "
            "and the one with the counts count"
        )
    first, second = usable
    if counts == [first] or keys == [second]:
        return second, first
    if counts or not _has_leading_zeros(columns[second]):
        return first, second
    if _has_leading_zeros(columns[first]):
        raise InputError("both its columns hold bitstrings: join each shot's parts into one")
    return second, first


def _has_leading_zeros(column: list[str]) -> bool:
    """Keys may, and counts do not."""
    return any(cell.startswith(("00", "01", "0x", "0b")) for cell in column)


def _starts_with_index(names: list[str], columns: list[list[str]]) -> bool:
    """Beside counts, 0, 1, 2, … are integer keys; beside bitstrings, they number the shots."""
    if len(columns) != 2:
        return len(columns) > 2 and is_index_name(names[0])
    first, second = columns
    if _COUNT_NAME.search(names[1]) or _is_binary(first):
        return False
    counting = first[:3] in (["0", "1", "2"], ["1", "2", "3"])
    return counting and (_is_binary(second) or bool(_KEY_NAME.search(names[1])))
