"""Named functions h, and the targets f(x) = h(Ax) that campaigns, benchmarks and demos use."""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import combinations

import numpy as np

from shared import bits, gf2
from shared.errors import InputError
from shared.limits import MAX_WIDTH
from shared.targets.algebra import ONE, ZERO, Algebra, Term, variable
from shared.targets.expressions import parse_expression
from shared.targets.target import SMALL_TABLE_FORMS, Target

PLAIN_PREFIX = "sparse-"


def _quorums(size: int) -> str:
    quorums = combinations(range(size), size // 2 + 1)
    return " | ".join(" & ".join(f"x{index}" for index in quorum) for quorum in quorums)


FAMILIES = {
    "parity": "x0",
    "and3": "x0 & x1 & x2",
    "maj3": _quorums(3),
    "maj5": _quorums(5),
    "maj9": _quorums(9),
    "ip4": "1 ^ x0 & x1 ^ x2 & x3",
    "ip6": "1 ^ x0 & x1 ^ x2 & x3 ^ x4 & x5",
    "addr": "~x0 & ~x1 & x2 | x0 & ~x1 & x3 | ~x0 & x1 & x4 | x0 & x1 & x5",
    "dnf": "x0 & x1 | x2 & ~x3 & x4 | x5 & x6 & ~x7",
}


def _majority(algebra: Algebra, z: list[Term]) -> Term:
    """`at_least[k]` says whether at least k of the votes read so far are 1."""
    quorum = len(z) // 2 + 1
    at_least = [ONE] + [ZERO] * quorum
    for remaining, vote in reversed(list(enumerate(z))):
        for k in range(quorum, max(0, quorum - remaining - 1), -1):
            at_least[k] = algebra.either(at_least[k], algebra.both(vote, at_least[k - 1]))
    return at_least[quorum]


def _tree(algebra: Algebra, z: list[Term]) -> Term:
    """The first variable chooses between two trees, on the halves of the rest."""
    if len(z) == 1:
        return z[0]
    middle = len(z) // 2 + 1
    return algebra.choose(z[0], _tree(algebra, z[1:middle]), _tree(algebra, z[middle:]))


def _address(algebra: Algebra, z: list[Term], size: int) -> Term:
    data = z[size:]
    for bit in z[:size]:
        data = [algebra.choose(bit, *pair) for pair in zip(data[::2], data[1::2], strict=True)]
    return data[0]


def _carry(algebra: Algebra, z: list[Term]) -> Term:
    """The two numbers' bits alternate, from the lowest."""
    carry = ZERO
    for a, b in zip(z[::2], z[1::2], strict=True):
        carry = algebra.majority(a, b, carry)
    return carry


def _groups(z: list[Term], size: int) -> list[list[Term]]:
    return [z[start : start + size] for start in range(0, len(z), size)]


# The families with sizes in their names, with # for each size. From the sizes, the first function
# gives the number of forms (0 if there is no such function), and the second builds h.
_SIZED: dict[str, tuple[Callable[..., int], Callable[..., Term]]] = {
    "and#": (lambda r: r, lambda algebra, z, _: algebra.all(z)),
    "maj#": (lambda r: r * (r % 2), lambda algebra, z, _: _majority(algebra, z)),
    "ip#": (
        lambda r: r * (1 - r % 2),
        lambda algebra, z, _: ~algebra.parity(map(algebra.all, _groups(z, 2))),
    ),
    "tree#": (lambda depth: 2**depth - 1, lambda algebra, z, _: _tree(algebra, z)),
    "addr#": (lambda size: size + 2**size, _address),
    "dnf#x#": (
        lambda terms, size: terms * size,
        lambda algebra, z, _, size: algebra.any(map(algebra.all, _groups(z, size))),
    ),
    "carry#": (lambda size: 2 * size, lambda algebra, z, _: _carry(algebra, z)),
    "greater#": (
        lambda size: 2 * size,
        lambda algebra, z, _: _carry(algebra, [~b if i % 2 else b for i, b in enumerate(z)]),
    ),
}
_NUMBER = re.compile(r"[1-9][0-9]{0,3}")

FAMILY_USAGE = (
    "parity, addr, dnf, andN, majN (N odd), ipN (N even), treeDEPTH, addrBITS, dnfTERMSxSIZE, "
    f"carryBITS or greaterBITS; with {PLAIN_PREFIX} in front, it is on plain variables"
)


def is_family(name: str) -> bool:
    name = name.removeprefix(PLAIN_PREFIX)
    return name in FAMILIES or ("#" not in name and _NUMBER.sub("#", name) in _SIZED)


@lru_cache(maxsize=32)
def family_function(family: str) -> Target:
    """Return h itself, on as many variables as it has forms. It is a name or an expression."""
    if family in FAMILIES or not is_family(family):
        if family not in FAMILIES and re.match("[a-wyz]", family):
            raise InputError(f"unknown function {family[:40]!r}: use {FAMILY_USAGE}")
        inner = parse_expression(FAMILIES.get(family, family), MAX_WIDTH)
    else:
        count, build = _SIZED[_NUMBER.sub("#", family)]
        numbers = [int(each) for each in _NUMBER.findall(family)]
        if not 0 < (rank := count(*numbers)) <= MAX_WIDTH:
            raise InputError(
                f"there is no function {family}: one has at most {MAX_WIDTH:,} forms, a majority "
                "an odd number and an inner product an even number"
            )
        algebra = Algebra()
        inner = algebra.target(build(algebra, [variable(j) for j in range(rank)], *numbers), rank)
    rank = len(inner.forms)
    h = inner.table if rank <= SMALL_TABLE_FORMS else inner.h
    return Target(max(rank, 1), tuple(1 << j for j in range(rank)), h)


def dense_target(family: str, n: int, rng: np.random.Generator) -> Target:
    """Draw A uniformly from the full-rank matrices. `family` is a name or an expression for h.

    With the prefix `sparse-`, the forms are distinct single variables.
    """
    return on_random_forms(family_function(family.removeprefix(PLAIN_PREFIX)), family, n, rng)


def on_random_forms(inner: Target, name: str, n: int, rng: np.random.Generator) -> Target:
    """Give a function new forms: single variables if its name begins with `sparse-`."""
    if not inner.n <= n <= MAX_WIDTH:
        raise InputError(f"{name} needs a width from {inner.n} to {MAX_WIDTH}, not {n}")
    if name.startswith(PLAIN_PREFIX):
        variables = rng.choice(n, len(inner.forms), replace=False).tolist()
        return Target(n, tuple(1 << index for index in variables), inner.h)
    basis = gf2.Basis()
    while len(basis) < len(inner.forms):
        basis.include(bits.to_ints(bits.random_rows(1, n, rng))[0])
    return Target(n, tuple(basis.strings), inner.h)
