"""Results in plain words. Bounds are rounded in the safe direction, so they stay true."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any

from shared.text import printable

_PROVENANCE = {
    "job_id": "job {}",
    "backend": "backend {}",
    "simulated": "simulated",
    "noise": "noise {}",
    "remote_job_id": "device job {}",
    "usage_seconds": "{} s of device time",
}


def at_most(bound: float) -> str:
    return f"{Context(prec=2, rounding=ROUND_CEILING).create_decimal(str(bound)):f}"


def at_least(bound: float) -> str:
    return f"{Context(prec=3, rounding=ROUND_FLOOR).create_decimal(str(bound)):f}"


def confidence(risk: float) -> str:
    exact = Context(prec=12, rounding=ROUND_FLOOR).subtract(1, Decimal(str(risk)))
    return f"{(exact * 100).normalize():f}%"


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
