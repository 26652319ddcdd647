"""Targets from truth tables and Python functions. Entry x is f(x), where bit i of x is x_i."""

import inspect
from collections.abc import Callable, Iterable
from itertools import product
from typing import Any

import numpy as np

from shared import bits, gf2
from shared.bits import Bits
from shared.errors import InputError
from shared.limits import MAX_TABLE_FORMS
from shared.progress import with_progress
from shared.targets.target import Target

MAX_FUNCTION_BITS = 22  # Four million calls take some seconds.


def from_truth_table(values: Any) -> Target:
    table = np.asarray(values)
    n = table.size.bit_length() - 1
    if table.ndim != 1 or not 1 <= n <= MAX_TABLE_FORMS or table.size != 1 << n:
        raise InputError(
            f"a truth table has one axis of 2^n entries, for n from 1 to {MAX_TABLE_FORMS}, "
            f"not the shape {table.shape}"
        )
    if table.dtype.kind not in "biuf" or not ((table == 0) | (table == 1)).all():
        raise InputError("f must be 0 or 1, or a bool, on every input; for signs g, give g < 0")
    return _on_fewest_forms(table.astype(np.uint8), n)


def from_function(function: Callable[..., Any], n: int | None) -> Target:
    """Call a function of n bits on every input. A lone argument is an int, or a tuple of bits."""
    parameters = inspect.signature(function).parameters.values()
    arity = sum(p.default is p.empty and p.kind < p.VAR_POSITIONAL for p in parameters)
    n = arity if n is None and arity > 1 else n
    if n is None:
        raise InputError("a function's width is unknown: give it as `as_target(function, n=...)`")
    if not 1 <= n <= MAX_FUNCTION_BITS or arity not in (0, 1, n):
        raise InputError(
            f"n is {n}, but a function takes 1 to {MAX_FUNCTION_BITS} bits, as one argument or "
            "one for each; write a wider one as an expression or a netlist"
        )
    rows = (row[::-1] for row in product((0, 1), repeat=n))
    values: Iterable[Any]
    if arity != 1:
        values = (function(*row) for row in rows)
    else:
        values = map(function, range(1 << n) if _takes_an_int(function) else rows)
    return from_truth_table(list(with_progress(values, total=1 << n)))


def _takes_an_int(function: Callable[..., Any]) -> bool:
    try:
        function(0)
    except (TypeError, AttributeError):  # It indexes or iterates over its argument.
        return False
    return True


def _on_fewest_forms(table: Bits, n: int) -> Target:
    """Rewrite a table over a basis of its spectrum's strings, which may need far fewer than n."""
    strings = np.flatnonzero(gf2.walsh(1 - 2 * table.astype(np.int32)))
    spanning = []
    while len(strings := strings[strings != 0]):
        spanning.append(int(strings[0]))
        strings = np.minimum(strings, strings ^ strings[0])  # This clears its leading bit.
    forms = dict(sorted(gf2.reduced_basis(spanning).items()))
    entries = gf2.span(bits.from_ints((1 << pivot for pivot in forms), n))[:, 0]
    return Target(n, tuple(forms.values()), table[entries])
