"""Numbers and parities in plain words, rounded so that a claim never grows."""

from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal


def parity_name(variables: Sequence[int]) -> str:
    return " ⊕ ".join(f"x{index}" for index in variables) or "the empty parity (always 0)"


def at_most(bound: float) -> str:
    return f"{Context(prec=2, rounding=ROUND_CEILING).create_decimal(str(bound)):f}"


def at_least(bound: float) -> str:
    return f"{Context(prec=3, rounding=ROUND_FLOOR).create_decimal(str(bound)):f}"


def confidence(risk: float) -> str:
    exact = Context(prec=12, rounding=ROUND_FLOOR).subtract(1, Decimal(str(risk)))
    return f"{(exact * 100).normalize():f}%"
