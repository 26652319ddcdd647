"""Which column of a table holds the strings, which the counts, and whether the rest matter."""

import re
import unicodedata
from collections.abc import Sequence

from shared.errors import InputError
from verifier_client.readers.bitstrings import NOT_SHOTS
from verifier_client.readers.cells import bare, is_value, show
from verifier_client.readers.tables import is_index_name

Columns = list[list[str]]

_KEY_NAME = re.compile(r"bit|string|outcome|state|key|result|sample|memory|meas", re.IGNORECASE)
_COUNT_NAME = re.compile(r"count|freq|shots|occurr|hits|times$|^n$|^num(?!.*bits)", re.IGNORECASE)
_PROBABILITY_NAME = re.compile(r"prob|quasi|percent|%", re.IGNORECASE)
# Names of columns that tell one circuit from another, or hold other numbers that are not counts.
_RUN_WORD = re.compile(
    r"(circuit|job|task|run|experiment|pub|batch|trial|backend|device|basis|setting|case|name|file"
    r"|theta|angle|param|parameter|depth|seed)s?",
    re.IGNORECASE,
)
_OTHER_NAME = re.compile(r"energy|cost|score|rank|time(stamp)?$|hamming|qubits", re.IGNORECASE)


def is_count_name(name: str) -> bool:
    return bool(_COUNT_NAME.search(name)) and not _PROBABILITY_NAME.search(name)


def is_binary(column: list[str]) -> bool:
    return all(column) and len(set(map(len, column))) == 1 and not "".join(column).strip("01")


def choose(names: list[str], columns: Columns) -> tuple[int, int | None]:
    """Return the column of the keys, and that of the counts if there is one."""
    shares = [at for at, name in enumerate(names) if _PROBABILITY_NAME.search(name)]
    usable = [at for at in range(len(names)) if at not in shares]
    if _starts_with_index([names[at] for at in usable], [columns[at] for at in usable]):
        del usable[0]
    if len(usable) < 2 and shares:
        raise InputError(f"it holds probabilities: {NOT_SHOTS}")
    key, count = _key_and_count(names, columns, usable)
    # Beside probabilities, "shots" may be the total, repeated on every row.
    is_even = count is None or len(set(columns[count])) == 1
    if is_even and any(len(set(columns[at])) > 1 for at in shares):
        raise InputError(f"it holds probabilities: {NOT_SHOTS}")
    for at in sorted(set(range(len(names))) - {key, count, *shares}):
        counts = [] if count is None else columns[count]
        _require_one_circuit(names[at], columns[at], columns[key], counts)
    return key, count


def _key_and_count(names: list[str], columns: Columns, usable: list[int]) -> tuple[int, int | None]:
    counts = _named(names, usable, "counts?", _COUNT_NAME)
    rest = [at for at in usable if at not in counts and "qubits" not in names[at].lower()]
    keys = _named(names, rest, "bitstrings?", _KEY_NAME)
    if len(usable) == 1:
        if names[usable[0]].lower() in ("count", "counts", "frequency"):
            raise InputError("it has a column of counts, but none of bitstrings")
        return usable[0], None
    if len(keys) == len(counts) == 1:
        return keys[0], counts[0]
    unknown = [at for at in usable if at not in keys and not _is_no_count(names[at])]
    if len(keys) == 1 and not unknown:
        return keys[0], None
    if len(usable) != 2:
        raise InputError(
            f"of its {len(usable)} columns, name the one with the keys bitstring, "
            "and the one with the counts count"
        )
    first, second = usable
    if counts == [first] or keys == [second]:
        key, count = second, first
    elif counts or not _has_leading_zeros(columns[second]):
        key, count = first, second
    elif _has_leading_zeros(columns[first]):
        raise InputError("both its columns hold bitstrings: join each shot's parts into one")
    else:
        key, count = second, first
    repeats = len(set(columns[key])) < len(columns[key])
    could_be_bits = _has_leading_zeros(columns[count]) or set(columns[count]) <= {"0", "1"}
    if not counts and names[count].strip("0") and (repeats or could_be_bits):
        raise InputError(
            f"the column {show(names[count])} may or may not hold counts: "
            "name it count, or remove it"
        )
    return key, count


def _is_no_count(name: str) -> bool:
    is_other = _names_runs(name) or _OTHER_NAME.search(name) or name.lower() == "shot"
    return bool(is_other) and not is_count_name(name)


def _named(names: list[str], among: list[int], exact: str, like: re.Pattern[str]) -> list[int]:
    exactly = [at for at in among if re.fullmatch(exact, names[at], re.IGNORECASE)]
    return exactly or [at for at in among if like.search(names[at])]


def _names_runs(name: str) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)
    return any(map(_RUN_WORD.fullmatch, words))


def _require_one_circuit(name: str, column: list[str], keys: list[str], counts: list[str]) -> None:
    """Refuse a further column that sorts the rows into groups, which adding up would pool."""
    values = {unicodedata.normalize("NFKC", bare(cell)) for cell in set(column)}
    if len(values) == 1:
        return
    if is_count_name(name):
        raise InputError(f"{show(name)} is a second column of counts: keep one")
    is_whole = all(map(str.isdigit, values))
    is_harmless = (
        len(values) == len(column)
        or (_is_one_to_one(column, keys) and not numbers_rows(name))
        or column == [str(key.count("1")) for key in keys]
        # Each count as a share of the shots.
        or (
            counts
            and all(map(is_value, values))
            and not is_whole
            and _is_one_to_one(column, counts)
        )
        # Shot numbers, which start again in files that were joined.
        or (not counts and is_whole and numbers_rows(name))
    )
    if _names_runs(name) or not is_harmless:
        which = f"the column {show(name)}" if name else "a column with no name"
        raise InputError(
            f"{which} varies ({show(sorted(values)[:3])}), so the rows may come from different "
            "circuits: keep one circuit's rows, or remove the column to add them up"
        )


def numbers_rows(name: str) -> bool:
    """Whether the column numbers the rows. One called "id" may number circuits instead."""
    return name.lower() == "shot" or (is_index_name(name) and name.lower() != "id")


def _is_one_to_one(left: Sequence[str], right: Sequence[str]) -> bool:
    return len(set(left)) == len(set(right)) == len(set(zip(left, right, strict=True)))


def _has_leading_zeros(column: list[str]) -> bool:
    """A column with leading zeros holds keys, since counts never have them."""
    return any(cell.startswith(("00", "01", "0x", "0b")) for cell in column)


def _starts_with_index(names: list[str], columns: Columns) -> bool:
    """Beside counts, 0, 1, 2, … are integer keys; beside bitstrings, they number the shots."""
    if len(columns) != 2:
        return len(columns) > 2 and is_index_name(names[0])
    first, second = columns
    if _COUNT_NAME.search(names[1]):
        return False
    if is_index_name(names[0]) and _KEY_NAME.search(names[1]) and all(map(str.isdigit, first)):
        return not _has_leading_zeros(first)
    counting = first[:3] in (["0", "1", "2"], ["1", "2", "3"])
    return counting and (is_binary(second) or bool(_KEY_NAME.search(names[1])))
