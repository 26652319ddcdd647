"""Named functions h, and the dense targets f(x) = h(Ax) that benchmarks and demos use."""

from itertools import combinations

import numpy as np

from shared import bits, gf2
from shared.errors import InputError
from shared.limits import MAX_FORMS, MAX_WIDTH
from shared.targets.expressions import parse_expression
from shared.targets.table import Target


def _majority(size: int) -> str:
    quorums = combinations(range(size), size // 2 + 1)
    return " | ".join(" & ".join(f"x{index}" for index in quorum) for quorum in quorums)


FAMILIES = {
    "parity": "x0",
    "and3": "x0 & x1 & x2",
    "maj3": _majority(3),
    "maj5": _majority(5),
    "maj9": _majority(9),
    "ip4": "1 ^ x0 & x1 ^ x2 & x3",
    "ip6": "1 ^ x0 & x1 ^ x2 & x3 ^ x4 & x5",
    "addr": "~x0 & ~x1 & x2 | x0 & ~x1 & x3 | ~x0 & x1 & x4 | x0 & x1 & x5",
    "dnf": "x0 & x1 | x2 & ~x3 & x4 | x5 & x6 & ~x7",
}


def dense_target(family: str, n: int, rng: np.random.Generator) -> Target:
    """Draw A uniformly from the full-rank matrices. `family` is a name or an expression for h."""
    inner = parse_expression(FAMILIES.get(family, family), MAX_FORMS)
    rank = len(inner.forms)
    if not max(rank, 1) <= n <= MAX_WIDTH:
        raise InputError(f"{family} needs a width from {max(rank, 1)} to {MAX_WIDTH}, not {n}")
    basis = gf2.Basis()
    while len(basis) < rank:
        basis.include(bits.to_ints(bits.random_rows(1, n, rng))[0])
    return Target(n, tuple(basis.strings), inner.table)
