"""Counts in delimited text: a histogram, one shot a line, or one column for each bit."""

import re

from shared.errors import InputError
from verifier_client.data import Counts
from verifier_client.readers.bit_arrays import pack_shots
from verifier_client.readers.bit_cells import read_bit_cells
from verifier_client.readers.bitstrings import check_width, tally
from verifier_client.readers.cells import NOT_A_BIT, parse_bit, show
from verifier_client.readers.columns import choose_columns
from verifier_client.readers.tables import Table, is_index_name

_KEY_NAME = re.compile(r"bit|string|outcome|state|key|result|sample|memory|meas", re.IGNORECASE)
_COUNT_NAME = re.compile(r"count|freq|shots|occurr|hits|times|^n$|^num", re.IGNORECASE)
_PROBABILITY_NAME = re.compile(r"prob|quasi|percent|%", re.IGNORECASE)


def table_counts(table: Table, num_bits: int | None) -> Counts:
    if _has_a_column_a_bit(table):
        return _from_bit_columns(table)
    lines, cells = [], []
    for line, row in table:
        lines.append(line)
        cells += row
    width = len(table.positions)
    columns = [cells[at::width] for at in range(width)]
    if table.separator == " " and table.names is None:
        keys, values = _split_spaced(columns)
    else:
        key, count = _choose(table, columns)
        keys, values = columns[key], None if count is None else columns[count]
    return tally(keys, values, num_bits, lambda at: f"line {lines[at]}: ")


def _has_a_column_a_bit(table: Table) -> bool:
    """With two such rows or fewer, it may be the histogram of one bit."""
    cells = [cell for row in table.sample for cell in row[1:]]
    if not cells or any(parse_bit(cell) == NOT_A_BIT for cell in cells):
        return False
    first_is_bit = all(parse_bit(row[0]) != NOT_A_BIT for row in table.sample)
    return len(table.positions) > 2 or (first_is_bit and len(table.sample) > 2)


def _from_bit_columns(table: Table) -> Counts:
    if table.names is None or not any(name[-1:].isdigit() or "[" in name for name in table.names):
        raise InputError(
            "each column holds one bit, but their order is not stated: "
            "add a header such as x0,x1,… or write each shot as one bitstring"
        )
    inputs, label = choose_columns(table.names, table.sample, len(table.positions))
    columns = inputs + ([] if label is None else [label])
    return pack_shots(read_bit_cells(table, columns), check_width(len(columns)))


def _is_binary(column: list[str]) -> bool:
    return len(set(map(len, column))) == 1 and not "".join(column).strip("01")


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
    unused = [at for at, name in enumerate(names) if not _PROBABILITY_NAME.search(name)]
    if len(unused) < min(2, len(names)):
        raise InputError("it holds probabilities, which are not shots: give the raw counts")
    if _starts_with_index([names[at] for at in unused], [columns[at] for at in unused]):
        del unused[0]
    if len(unused) == 1:
        return unused[0], None
    counts = [at for at in unused if _COUNT_NAME.search(names[at])]
    keys = [at for at in unused if at not in counts and _KEY_NAME.search(names[at])]
    if len(keys) == len(counts) == 1:
        return keys[0], counts[0]
    if len(unused) != 2:
        raise InputError(
            f"of its {len(unused)} columns, name the one with the keys bitstring, "
            "and the one with the counts count"
        )
    first, second = unused
    swapped = counts == [first] or keys == [second]
    swapped |= not counts and _is_binary(columns[second]) and columns[second][0][:1] == "0"
    return (second, first) if swapped else (first, second)


def _starts_with_index(names: list[str], columns: list[list[str]]) -> bool:
    """Beside counts, 0, 1, 2, … are integer keys; beside bitstrings, they number the shots."""
    if len(columns) != 2:
        return len(columns) > 2 and is_index_name(names[0])
    first, second = columns
    if _COUNT_NAME.search(names[1]) or _is_binary(first):
        return False
    counting = first[:3] in (["0", "1", "2"], ["1", "2", "3"])
    return counting and (_is_binary(second) or bool(_KEY_NAME.search(names[1])))
