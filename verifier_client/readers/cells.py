"""What one cell of a table says, however a person or a spreadsheet spelled it."""

import re
from functools import lru_cache

NOT_A_BIT = 2
NUMBERED_NAME = re.compile(r"(\D*)(\d{1,9})(\D*)")
GROUPED_DIGITS = re.compile(r"[1-9]\d{0,2}([,.'’\s]\d{3})+")

# A spreadsheet writes truth values in its own language, and Q# writes One and Zero.
_TRUTH = {
    **dict.fromkeys(("true", "t", "yes", "wahr", "vrai", "verdadero", "vero", "waar", "one"), 1),
    **dict.fromkeys(("false", "f", "no", "falsch", "faux", "falso", "onwaar", "zero"), 0),
}
_STARTS_AS_NUMBER = re.compile(r"[(|]?[-+]?([.,]?\d|nan$|inf$)", re.IGNORECASE)


def bare(cell: str) -> str:
    """Strip the padding, and the marks that keep a spreadsheet from converting text."""
    cell = cell.strip().removeprefix("=")
    if len(cell) > 1 and cell[0] == cell[-1] == '"':
        cell = cell[1:-1]
    return cell.strip("'").strip().replace("\N{MINUS SIGN}", "-")


def is_value(cell: str) -> bool:
    """Whether a bare cell is meant as data, even if mistyped, and not as a heading."""
    return bool(_STARTS_AS_NUMBER.match(cell)) or cell.lower() in _TRUTH


def parse_number(cell: str) -> complex | None:
    """Read a real or complex number with a decimal point or comma; truth values are 1 and 0."""
    text = bare(cell).lower()
    if text in _TRUTH:
        return _TRUTH[text]
    text = re.sub(r"(?<=\d)i(?=\)?$)", "j", re.sub(r" (?=[-+])|(?<=[-+]) ", "", text))
    # Spreadsheets write −1 as (1), which Python would read as +1.
    if text.startswith("(") and "j" not in text:
        return None
    try:
        return complex(text.replace(",", "."))
    except ValueError:
        return None


@lru_cache(maxsize=256)
def parse_bit(cell: str) -> int:
    """Return 0, 1, −1 or NOT_A_BIT."""
    number = parse_number(cell)
    if number is None or number not in (0, 1, -1) or re.fullmatch(r"0[\d_]+", bare(cell)):
        return NOT_A_BIT
    return int(number.real)


def note(message: str) -> None:
    """Say how an input was read, on stderr unless the program has set up logging."""
    import logging  # Slow to import, and seldom needed.

    logging.getLogger("qverify").warning(message)


def show(value: object) -> str:
    """Quote a value from a file for a message."""
    text = repr(value)
    return "an empty cell" if text == "''" else text if len(text) <= 72 else text[:70] + "…"
