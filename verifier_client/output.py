"""What a command hands back, and how text reaches a terminal."""

from dataclasses import dataclass
from typing import Any

EXIT_DONE, EXIT_REJECTED, EXIT_BAD_INPUT, EXIT_NO_VERDICT = range(4)

_PROVENANCE = {
    "job_id": "job {}",
    "backend": "backend {}",
    "simulated": "simulated",
    "noise": "noise {}",
    "remote_job_id": "device job {}",
    "usage_seconds": "{} s of device time",
}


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


def describe_provenance(provenance: dict[str, Any]) -> str:
    facts = (
        _PROVENANCE[key].format(printable(str(provenance[key]), 100))
        for key in _PROVENANCE
        if provenance.get(key)
    )
    return f"The prover reports: {'; '.join(facts) or 'nothing'}."


def table(rows: list[list[str]]) -> str:
    """Align cells in columns; the first row is the header."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
