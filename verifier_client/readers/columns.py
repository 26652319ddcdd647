"""Which column holds which variable, and which holds the label."""

from collections import Counter
from typing import NamedTuple

from shared.errors import InputError
from verifier_client.readers.cells import NOT_A_BIT, NUMBERED_NAME, note, parse_bit, show
from verifier_client.readers.tables import is_index_name

LABEL_NAMES = ("y", "label", "labels", "f(x)", "target", "class", "output")


class Columns(NamedTuple):
    inputs: list[int]  # Entry i is the column of x_i.
    label: int | None


def choose_columns(names: list[str] | None, sample: list[list[str]], n: int | None) -> Columns:
    """Find the variables and the label. If `n` is given, the label may be absent."""
    columns = [at for at in range(len(sample[0])) if not _is_index(at, names, sample)]
    if names is None:
        return by_position(columns, n)
    labels = [at for at in columns if names[at].lower() in LABEL_NAMES]
    if len(labels) > 1:
        raise InputError(f"the label could be any of {[names[at] for at in labels]}: keep one")
    others = [at for at in columns if at not in labels]
    numbers = _variable_numbers({at: names[at] for at in others})
    unnumbered = [at for at in others if at not in numbers and _holds_bits(at, sample)]
    if len(numbers) < max(1, len(unnumbered)):
        return Columns(others, labels[0]) if labels else by_position(columns, n)
    # A column of text is ignored, but an unexplained column of bits may be a misspelled variable.
    labels += unnumbered
    if len(labels) > 1:
        raise InputError(
            f"the column {show(names[labels[1]])} is neither a numbered variable nor the label "
            f"({show(names[labels[0]])}): rename or remove it"
        )
    inputs = _in_number_order(numbers, names)
    if not labels and all(names[at].isdigit() for at in inputs):
        return by_position(inputs, n)
    return Columns(inputs, labels[0] if labels else None)


def by_position(columns: list[int], n: int | None) -> Columns:
    if len(columns) == n or not columns:
        return Columns(columns, None)
    return Columns(columns[:-1], columns[-1])


def _holds_bits(column: int, sample: list[list[str]]) -> bool:
    return 2 * sum(parse_bit(cells[column]) != NOT_A_BIT for cells in sample) > len(sample)


def _is_index(column: int, names: list[str] | None, sample: list[list[str]]) -> bool:
    values = [cells[column] for cells in sample]
    distinct = len(set(values)) == len(values)
    if names is not None and is_index_name(names[column]):
        return distinct or not _holds_bits(column, sample)
    # Row numbers in any order, which neither bits nor bitstrings can be.
    numbers = all(map(str.isdigit, values)) and bool("".join(values).strip("01"))
    unnamed = names is None or not NUMBERED_NAME.fullmatch(names[column])
    return column == 0 and unnamed and numbers and distinct and len(values) > 2


def _variable_numbers(names: dict[int, str]) -> dict[int, int]:
    """Return the number in each name of the commonest pattern, such as x0, x1, … or q[0], …"""
    matches = {at: found for at, name in names.items() if (found := NUMBERED_NAME.fullmatch(name))}
    stems = Counter((found[1] + found[3]).lower() for found in matches.values())
    stem = max(stems, key=stems.__getitem__, default=None)
    return {
        at: int(found[2]) for at, found in matches.items() if (found[1] + found[3]).lower() == stem
    }


def _in_number_order(numbers: dict[int, int], names: list[str]) -> list[int]:
    order = sorted(numbers, key=numbers.__getitem__)
    first = min(numbers[order[0]], 1)
    for expected, at in enumerate(order, first):
        if numbers[at] < expected:
            raise InputError(f"two columns are named {show(names[at])}")
        if numbers[at] > expected:
            raise InputError(f"there is a column {show(names[at])}, but none numbered {expected}")
    if first == 1:
        first_name = show(names[order[0]])
        note(f"The columns are numbered from 1, so results call {first_name} x0, and so on.")
    return order
