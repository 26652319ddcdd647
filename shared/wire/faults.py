"""Turns pydantic's validation errors into one-line messages."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

_MOST_FAULTS = 5  # These two keep the message short, whatever the input.
_LONGEST_NAME = 40


class _Refusal(Protocol):
    def errors(self) -> Sequence[Mapping[str, Any]]: ...


def describe_faults(error: _Refusal, name: Callable[[str], str] = str) -> str:
    """Name each field and what is wrong with it. Its value may be secret, and is not quoted."""

    def describe(fault: Mapping[str, Any]) -> str:
        place = ".".join(str(part)[:_LONGEST_NAME] for part in fault["loc"])
        message: str = fault["msg"].removeprefix("Value error, ")
        return f"{name(place)}: {message}" if place else message

    return "; ".join(map(describe, error.errors()[:_MOST_FAULTS]))
