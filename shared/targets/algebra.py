"""Boolean algebra on symbols, which turns a formula or a circuit into forms and a netlist."""

from collections.abc import Iterable
from functools import reduce
from itertools import permutations
from typing import NamedTuple

from shared.targets.netlist import FALSE, TRUE, Builder
from shared.targets.target import Target


class Term(NamedTuple):
    """A XOR of variables (bit i stands for x_i) and of one literal of the netlist."""

    linear: int = 0
    literal: int = FALSE

    def __invert__(self) -> "Term":
        return Term(self.linear, self.literal ^ 1)


ZERO = Term()
ONE = Term(literal=TRUE)


def variable(index: int) -> Term:
    return Term(linear=1 << index)


class Algebra:
    """Combines terms. A XOR of variables needs no gate: it becomes a form when an AND uses it."""

    def __init__(self) -> None:
        self._builder = Builder()
        self._inputs: dict[int, int] = {}

    def xor(self, left: Term, right: Term) -> Term:
        return Term(left.linear ^ right.linear, self._builder.xor(left.literal, right.literal))

    def both(self, left: Term, right: Term) -> Term:
        for constant, other in ((left, right), (right, left)):
            if constant in (ZERO, ONE):
                return other if constant == ONE else ZERO
        return Term(literal=self._builder.both(self._literal(left), self._literal(right)))

    def either(self, left: Term, right: Term) -> Term:
        return ~self.both(~left, ~right)

    def all(self, terms: Iterable[Term]) -> Term:
        return reduce(self.both, terms, ONE)

    def any(self, terms: Iterable[Term]) -> Term:
        return reduce(self.either, terms, ZERO)

    def parity(self, terms: Iterable[Term]) -> Term:
        return reduce(self.xor, terms, ZERO)

    def choose(self, selector: Term, if_false: Term, if_true: Term) -> Term:
        return self.xor(self.both(~selector, if_false), self.both(selector, if_true))

    def majority(self, first: Term, second: Term, third: Term) -> Term:
        """Use one AND. The XORs are done in the netlist, so that they do not become new forms."""
        for constant, *others in permutations((first, second, third)):
            if constant in (ZERO, ONE):
                return self.any(others) if constant == ONE else self.all(others)
        a, b, c = map(self._literal, (first, second, third))
        xor = self._builder.xor
        return Term(literal=xor(c, self._builder.both(xor(a, c), xor(b, c))))

    def is_zero(self, term: Term, n: int) -> bool:
        return term == ZERO or self.target(term, n).is_zero

    def target(self, term: Term, n: int) -> Target:
        output = self._literal(term)
        cone = self._builder.cone(output)
        forms = sorted(form for form, literal in self._inputs.items() if literal in cone)
        netlist = self._builder.netlist(output, [self._inputs[form] for form in forms])
        return Target.from_forms(n, forms, netlist)

    def _literal(self, term: Term) -> int:
        if term.linear and term.linear not in self._inputs:
            self._inputs[term.linear] = self._builder.new_input()
        return self._builder.xor(self._inputs.get(term.linear, FALSE), term.literal)
