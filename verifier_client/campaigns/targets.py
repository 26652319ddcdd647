"""The functions that a campaign runs on: the benchmark families, traps, and the user's files."""

import math
from functools import cache

import numpy as np

from shared.errors import InputError
from shared.targets.families import FAMILIES, dense_target
from shared.targets.loading import load_target
from shared.targets.table import Target

_COUNTER_BITS = 8
_read = cache(load_target)


def _more_often_than(share: float) -> str:
    """Return a formula in x3, x4, ... that is true on just over this share of the inputs."""
    limit = min(math.floor(share * 2**_COUNTER_BITS) + 1, 2**_COUNTER_BITS - 1)
    below = "0"
    for position in range(_COUNTER_BITS):
        below = f"(~x{3 + position} {'|' if limit >> position & 1 else '&'} {below})"
    return below


def _sometimes_x0(share: float, otherwise: str) -> str:
    condition = _more_often_than(share)
    return f"{condition} & x0 | ~{condition} & ({otherwise})"


@cache
def _formulas(margin: float) -> dict[str, str]:
    return FAMILIES | {
        # Its one coefficient is −1, so the only string that is ever sampled is the worst answer.
        "not-parity": "~x0",
        # The string 0 alone passes the paper's weight check at τ = 1, and is the worst answer.
        "nand3": "~(x0 & x1 & x2)",
        # x0 is best and x1 is only just wrong. Both sit where the check's bound has no slack:
        # the first beside maj3, in which the two tie, and the second beside the parity x1.
        "near-tie": _sometimes_x0(2 * margin, FAMILIES["maj3"]),
        "close-race": _sometimes_x0(1 / 2 + margin, "x1"),
    }


TARGET_USAGE = f"a .json or .qasm file, or [sparse-]NAME for any of {', '.join(_formulas(0))}"


def is_file(name: str) -> bool:
    return name.lower().endswith((".json", ".qasm"))


def draw_target(name: str, n: int, rng: np.random.Generator, *, margin: float) -> Target:
    """Return a named function of fresh forms, or a file's target at its own width.

    The forms are dense, or single variables if the name begins with `sparse-`. The decoys of
    `near-tie` and `close-race` get a regret just above `margin`.
    """
    if is_file(name):
        return _read(name)
    formula = _formulas(margin).get(name.removeprefix("sparse-"))
    if formula is None:
        raise InputError(f"unknown target {name!r}: use {TARGET_USAGE}")
    try:
        target = dense_target(formula, n, rng)
    except InputError as error:
        raise InputError(str(error).replace(formula, name)) from None
    if not name.startswith("sparse-"):
        return target
    variables = rng.choice(n, len(target.forms), replace=False)
    return Target(n, tuple(1 << int(index) for index in variables), target.table)
