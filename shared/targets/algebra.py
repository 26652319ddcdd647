"""Boolean algebra on symbols, which finds the few forms that a wide formula depends on."""

from typing import NamedTuple

import numpy as np

from shared import bits, gf2
from shared.limits import MAX_FORMS
from shared.targets.table import Target, include_form


class Term(NamedTuple):
    """A XOR of variables, plus a truth table over the forms met so far (bit z is its value)."""

    linear: int = 0
    table: int = 0

    def __xor__(self, other: "Term") -> "Term":
        return Term(self.linear ^ other.linear, self.table ^ other.table)


def _projection(position: int) -> int:
    values = np.arange(1 << MAX_FORMS) >> position & 1
    return bits.to_ints(bits.pack(values[None]))[0]


ZERO = Term()
ONE = Term(table=(1 << (1 << MAX_FORMS)) - 1)


def variable(index: int) -> Term:
    return Term(linear=1 << index)


class Algebra:
    """Multiplies terms. Only an operand of a product becomes a form, so XORs cost nothing."""

    def __init__(self) -> None:
        self._basis = gf2.Basis()
        self._projections: list[int] = []

    def both(self, left: Term, right: Term) -> Term:
        for constant, other in ((left, right), (right, left)):
            if constant in (ZERO, ONE):
                return other if constant == ONE else ZERO
        return Term(table=self._tabulate(left) & self._tabulate(right))

    def either(self, left: Term, right: Term) -> Term:
        return left ^ right ^ self.both(left, right)

    def target(self, term: Term, n: int) -> Target:
        table = bits.from_ints([self._tabulate(term)], 1 << MAX_FORMS)
        return Target(n, tuple(self._basis.strings), bits.unpack(table, 1 << len(self._basis))[0])

    def _tabulate(self, term: Term) -> int:
        coordinates = include_form(self._basis, term.linear)
        if len(self._projections) < len(self._basis):
            self._projections.append(_projection(len(self._projections)))
        table = term.table
        for position in bits.set_bits(coordinates):
            table ^= self._projections[position]
        return table
