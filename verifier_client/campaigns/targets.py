"""The functions that a campaign runs on: the named families, the user's files, and *traps*.

A trap is a function that is built to make a wrong answer as easy as possible to accept.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from shared.errors import InputError
from shared.targets.families import (
    FAMILY_USAGE,
    PLAIN_PREFIX,
    family_function,
    is_family,
    on_random_forms,
)
from shared.targets.loading import is_target, load_target
from shared.targets.netlist import FALSE, Builder
from shared.targets.target import SMALL_TABLE_FORMS, Target

_COUNTER_BITS = 8  # A trap's margin is then set to within 1/256.
_read = cache(load_target)


def _sometimes_x0(share: float, otherwise: str, *, first: int = 0) -> Target:
    """Return x0 on just over this share of the inputs, and elsewhere the named function.

    That function reads the variables from x_first on. The last `_COUNTER_BITS` variables, read as
    a number, choose between the two.
    """
    rest = family_function(otherwise)
    end = first + rest.n
    builder = Builder()
    inputs = [builder.new_input() for _ in range(end + _COUNTER_BITS)]
    limit = min(math.floor(share * 2**_COUNTER_BITS) + 1, 2**_COUNTER_BITS - 1)
    below = FALSE
    for position, bit in enumerate(inputs[end:]):
        below = (builder.either if limit >> position & 1 else builder.both)(bit ^ 1, below)
    output = builder.choose(below, builder.include(rest.netlist, inputs[first:end]), inputs[0])
    forms = tuple(1 << index for index in range(len(inputs)))
    target = Target(len(inputs), forms, builder.netlist(output, inputs))
    return Target(target.n, forms, target.table) if target.n <= SMALL_TABLE_FORMS else target


# Each takes the regret beyond which an answer is wrong.
_TRAPS: dict[str, Callable[[float], Target]] = {
    # Its one coefficient is −1, so the only string that is ever sampled is the worst answer.
    "not-parity": lambda _: family_function("~x0"),
    # The string 0 alone passes the paper's weight check at τ = 1, and is the worst answer.
    "nand3": lambda _: family_function("~(x0 & x1 & x2)"),
    # In the others, the parity x0 is best, and x1 is wrong by only just more than the margin. Each
    # is close to a function for which x1 is right, so any slack in the check lets x1 through.
    "near-tie": lambda margin: _sometimes_x0(2 * margin, "maj3"),
    "close-race": lambda margin: _sometimes_x0(1 / 2 + margin, "parity", first=1),
    "wide-tie": lambda margin: _sometimes_x0(2 * margin, "maj21"),
    # The carry's top two bits have the coefficient 1/2, and share·1 − (1 − share)/2 = 2·margin.
    "wide-race": lambda margin: _sometimes_x0((1 + 4 * margin) / 3, "carry11", first=1),
}

TARGET_USAGE = f"a target file, a trap ({', '.join(_TRAPS)}), or {FAMILY_USAGE}"


def draw_target(name: str, n: int, rng: np.random.Generator, *, margin: float) -> Target:
    """Return a named function of fresh forms, or a file's target at its own width.

    The forms are dense, or single variables if the name begins with `sparse-`. A trap's best
    wrong answer has a regret just above `margin`.
    """
    if is_target(name):
        return _read(name)
    return on_random_forms(_function(name.removeprefix(PLAIN_PREFIX), margin), name, n, rng)


@cache
def _function(name: str, margin: float) -> Target:
    if name in _TRAPS:
        return _TRAPS[name](margin)
    if not is_family(name):
        raise InputError(f"unknown target {name!r}: use {TARGET_USAGE}")
    return family_function(name)
