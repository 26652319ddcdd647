"""Espresso's PLA: each row is a product of inputs, and says which outputs it makes 1."""

from shared.errors import InputError
from shared.targets.files.design import (
    Design,
    Driver,
    Output,
    Signal,
    natural,
    require_size,
    require_width,
)

_KEYWORDS = (".i", ".o", ".p", ".ilb", ".ob", ".type")
_TYPES = ("f", "fd", "fr", "fdr", "esop")
_SYNONYMS = str.maketrans("423", "1-~", "|")


def read_design(content: bytes) -> Design:
    header, rows = _split(content.decode("utf-8-sig", "replace"))
    n, num_outputs = _count(header, ".i"), _count(header, ".o")
    require_width(n)
    kind = " ".join(header.get(".type", (0, ["fd"]))[1])
    if kind not in _TYPES:
        raise InputError(f"`.type {kind[:20]}` is not supported: use one of {', '.join(_TYPES)}")
    if ".p" in header and _count(header, ".p") != len(rows):
        raise InputError(f"`.p` counts {_count(header, '.p'):,} rows, but there are {len(rows):,}")
    require_size(len(rows) + 3 * num_outputs)
    names = header[".ob"][1] if ".ob" in header else [None] * num_outputs
    if len(names) != num_outputs:
        raise InputError(f"`.ob` names {len(names):,} outputs, but `.o` counts {num_outputs:,}")

    literals = [{"1": ("x", i), "0": ("not", i)} for i in range(n)]
    drivers: dict[Signal, Driver] = {
        each["0"]: Driver("xor", [each["1"]], True) for each in literals
    }
    for number, row in rows.items():
        if len(row) != n + num_outputs or row[:n].strip("01-") or row[n:].strip("01-~"):
            raise InputError(
                f"line {number} must have {n} inputs and then {num_outputs} outputs, each 0, 1 or -"
            )
        factors = [literals[i][mark] for i, mark in enumerate(row[:n]) if mark != "-"]
        drivers[number] = Driver("and", factors)
    outputs = []
    for index, name in enumerate(names):
        on, off, free = ([k for k, row in rows.items() if row[n + index] == m] for m in "10-")
        drivers["on", index] = Driver("xor" if kind == "esop" else "or", on)
        # With an r, the rows for 0 are listed too, and what no row covers is left open.
        drivers["uncovered", index] = (
            Driver("or", on + off, True) if "r" in kind else Driver("or", [])
        )
        drivers["open", index] = Driver(
            "or", [("uncovered", index), *(free if "d" in kind else [])]
        )
        outputs.append(Output(name, ("on", index), ("open", index)))
    return Design([each["1"] for each in literals], outputs, drivers)


def _split(text: str) -> tuple[dict[str, tuple[int, list[str]]], dict[int, str]]:
    """Return each keyword's line number and words, and each row by its line number."""
    header, rows = {}, {}
    for number, line in enumerate(text.splitlines(), start=1):
        match line.partition("#")[0].split():
            case [".e" | ".end"]:
                break
            case [keyword, *words] if keyword.startswith("."):
                if keyword not in _KEYWORDS or keyword in header:
                    raise InputError(
                        f"line {number} has {keyword[:20]!r}: use only {', '.join(_KEYWORDS)} "
                        "and .e, once each"
                    )
                header[keyword] = number, words
            case [_, *_] as words:
                rows[number] = "".join(words).translate(_SYNONYMS)
    return header, rows


def _count(header: dict[str, tuple[int, list[str]]], keyword: str) -> int:
    if keyword not in header:
        raise InputError(f"a PLA file needs a line `{keyword} NUMBER`")
    number, words = header[keyword]
    return natural(" ".join(words), number)
