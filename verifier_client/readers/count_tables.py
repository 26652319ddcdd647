"""Counts in a table: a histogram, one shot a line, or one column for each bit."""

import re

from shared.errors import InputError
from verifier_client.data import Counts
from verifier_client.readers import count_columns
from verifier_client.readers.bit_arrays import pack_shots
from verifier_client.readers.bit_cells import read_bit_cells
from verifier_client.readers.bit_order import Q0_FIRST, rearrange
from verifier_client.readers.bitstrings import Where, check_width, tally
from verifier_client.readers.cells import NOT_A_BIT, NUMBERED_NAME, parse_bit, show
from verifier_client.readers.columns import LABEL_NAMES, choose_columns
from verifier_client.readers.count_columns import Columns, is_binary, is_count_name, numbers_rows
from verifier_client.readers.results import Result, from_keys
from verifier_client.readers.tables import Table, is_index_name


def table_result(table: Table, num_bits: int | None) -> Result:
    names = table.names or [""] * len(table.span)
    if _has_a_column_a_bit(table, names):
        counts = _from_bit_columns(table, names)
        # The names 0, 1, 2, … that pandas gives an array's columns say no more than the array.
        is_named = any(map(_names_a_bit, names))
        return Result(counts, None if is_named else Q0_FIRST, is_stated=is_named)
    columns, where = _read_columns(table)
    if table.separator == " " and not any(map(is_count_name, names)):
        _require_parts_alone(names, columns)
        return from_keys(*_split_spaced(columns), num_bits, where)
    key, count = count_columns.choose(names, columns)
    result = from_keys(columns[key], None if count is None else columns[count], num_bits, where)
    return _by_heading(result, names[key])


def _read_columns(table: Table) -> tuple[Columns, Where]:
    lines, cells = [], []
    for line, row in table:
        lines.append(line)
        cells += row
    width = len(table.span)
    return [cells[at::width] for at in range(width)], lambda at: f"line {lines[at]}: "


def _by_heading(result: Result, heading: str) -> Result:
    """Follow a heading that names each bit, such as q0q1q2."""
    qubits = list(map(int, re.findall(r"[a-zA-Z][_\[]?(\d{1,4})", heading)))
    counts = result.counts(Q0_FIRST) if len(qubits) > 1 else None
    if counts is None or sorted(qubits) != list(range(counts.num_bits)):
        return result
    return Result(rearrange(counts, list(map(qubits.index, sorted(qubits)))), None, is_stated=True)


def _has_a_column_a_bit(table: Table, names: list[str]) -> bool:
    holds_bits = [
        all(parse_bit(row[at]) != NOT_A_BIT for row in table.sample) and not is_count_name(name)
        for at, name in enumerate(names)
    ]
    numbered = [at for at, name in enumerate(names) if _names_a_bit(name)]
    cells = [parse_bit(row[at]) != NOT_A_BIT for row in table.sample for at in numbered]
    has_keys = any(name.lower().startswith("bitstring") for name in names)
    if len(numbered) > 1 and 2 * sum(cells) > len(cells) and not has_keys:
        return True  # Most cells decide, so that one damaged cell gets an error of its own.
    if len(names) == 1 or not all(holds_bits[1:]):
        return False
    if len(names) > 2:
        return not has_keys
    return holds_bits[0]


def _names_a_bit(name: str) -> bool:
    return bool(NUMBERED_NAME.fullmatch(name)) and not name.isdigit() and not is_index_name(name)


def _from_bit_columns(table: Table, names: list[str]) -> Counts:
    if not any(map(NUMBERED_NAME.fullmatch, names)):
        raise InputError(
            "each column holds one bit, but their order is not stated: "
            "add a header such as x0,x1,… or write each shot as one bitstring"
        )
    unnumbered = [at for at, name in enumerate(names) if not NUMBERED_NAME.fullmatch(name)]
    others = [at for at in unnumbered if names[at].lower() not in LABEL_NAMES]
    kept = [at for at in range(len(names)) if at not in others]
    sample = [[row[at] for at in kept] for row in table.sample]
    inputs, label = choose_columns([names[at] for at in kept], sample, len(kept))
    places = [kept[at] for at in inputs + ([] if label is None else [label])]
    others += [at for at in kept if at not in places]
    if label is not None and names[places[-1]].lower() not in LABEL_NAMES:
        raise _unplaced(names[places[-1]])
    width = check_width(len(places))
    index = [at for at in others if numbers_rows(names[at]) and table.sample[0][at].isdigit()]
    if others == index:
        return Counts.from_rows(pack_shots(read_bit_cells(table, places), width), width)
    return _with_other_columns(table, names, places, [at for at in others if at not in index])


def _with_other_columns(
    table: Table, names: list[str], places: list[int], others: list[int]
) -> Counts:
    columns, where = _read_columns(table)
    for at in others:
        is_bits = all(parse_bit(cell) != NOT_A_BIT for cell in columns[at])
        if is_bits and not is_count_name(names[at]):
            raise _unplaced(names[at])
    digits = [_digits(columns[at], names[at], where) for at in reversed(places)]
    keys = list(map("".join, zip(*digits, strict=True)))
    parts = [keys, *(columns[at] for at in others)]
    _, count = count_columns.choose(["bitstring", *(names[at] for at in others)], parts)
    return tally(keys, None if count is None else parts[count], None, where)


def _digits(column: list[str], name: str, where: Where) -> list[str]:
    values = list(map(parse_bit, column))
    for at, value in enumerate(values):
        if value not in (0, 1):
            raise InputError(f"{where(at)}{show(column[at])}, under {show(name)}, is not 0 or 1")
    return list(map(str, values))


def _unplaced(name: str) -> InputError:
    return InputError(
        f"the column {show(name)} holds bits, but has no place among the numbered ones: "
        "number it, name it y, or remove it"
    )


def _require_parts_alone(names: list[str], columns: Columns) -> None:
    """Refuse spaced columns whose headings show that they are not all parts of one shot."""
    if len(columns) > 1 and all(names) and not is_binary(columns[0]):
        count_columns.choose(names, columns)


def _split_spaced(columns: Columns) -> tuple[list[str], list[str] | None]:
    """Return the keys and any counts. A space may separate registers, or a key and its count."""
    if len(columns) == 1:
        return columns[0], None
    keys, last = list(map("".join, zip(*columns[:-1], strict=True))), columns[-1]
    if not is_binary(last):
        return [key.removesuffix(":") for key in keys], last
    if len(set(keys)) == len(keys) and all(cell[0] == "1" for cell in last):
        raise InputError(
            f"in {show(f'{keys[0]} {last[0]}')}, the last part could be a count or more bits: "
            "put a comma before a count, or remove the spaces from a shot"
        )
    return list(map(str.__add__, keys, last)), None
