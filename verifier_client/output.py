"""What a command hands back, and how text reaches a terminal."""

from dataclasses import dataclass
from typing import Any

EXIT_DONE, EXIT_REJECTED, EXIT_BAD_INPUT, EXIT_NO_VERDICT = range(4)


@dataclass(frozen=True)
class Output:
    """One result, as `text` for people and as `data` for `--json`."""

    text: str
    data: dict[str, Any]
    status: int = EXIT_DONE


def printable(text: str, limit: int | None = None) -> str:
    """Make one harmless line of foreign text, by spelling out its control characters."""
    shown = text if limit is None or len(text) <= limit else text[:limit] + "…"
    if shown.isprintable():
        return shown
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in shown)


def table(rows: list[list[str]]) -> str:
    """Align cells in columns; the first row is the header."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
