"""Parities, and text from files or provers, in a form that people can read."""

import textwrap
from collections.abc import Sequence
from itertools import groupby

MOST_SPELLED_VARIABLES = 12  # They fit one line, with a few words about them.
_SHORTEST_RUN = 4  # A shorter run reads better as a list than as a range.
_LINE = 80


def parity_name(variables: Sequence[int], *, negated: bool = False) -> str:
    """A long parity is named by its ends and its size. `variable_list` gives the whole of it."""
    if not variables:
        return "the constant 1" if negated else "the empty parity (always 0)"
    names = [f"x{index}" for index in variables]
    if len(names) > MOST_SPELLED_VARIABLES:
        names = [*names[:3], "…", f"{names[-1]} ({len(names):,} variables)"]
    return "1 ⊕ " * negated + " ⊕ ".join(names)


def variable_list(variables: Sequence[int]) -> str:
    """List sorted variables, with runs as ranges: x0–x9, x12, x13."""
    names = []
    for _, pairs in groupby(enumerate(variables), lambda pair: pair[1] - pair[0]):
        run = [f"x{index}" for _, index in pairs]
        names += run if len(run) < _SHORTEST_RUN else [f"{run[0]}–{run[-1]}"]
    return ", ".join(names)


def variable_lines(variables: Sequence[int]) -> list[str]:
    """Return the paragraph that completes `parity_name`, if that leaves variables out."""
    if len(variables) <= MOST_SPELLED_VARIABLES:
        return []
    listing = f"The parity's {len(variables):,} variables: {variable_list(variables)}."
    return [textwrap.fill(listing, _LINE, subsequent_indent="  ")]


def printable(text: str, limit: int | None = None) -> str:
    """Make one harmless line of untrusted text, by spelling out its control characters."""
    shown = text if limit is None or len(text) <= limit else text[:limit] + "…"
    if shown.isprintable():
        return shown
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in shown)
