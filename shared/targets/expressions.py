"""Targets written as formulas. `~` binds tightest, then `&`, `^` and `|`, as in Python."""

import re

from shared.errors import InputError
from shared.limits import MAX_NESTING
from shared.targets.algebra import ONE, ZERO, Algebra, Term, variable
from shared.targets.target import Target

_TOKEN = re.compile(r"[xX][0-9]{1,9}|\S")
_PRECEDENCE = {"|": 1, "^": 2, "&": 3}


def parse_expression(text: str, n: int) -> Target:
    parser = _Parser(text, n)
    term = parser.formula(depth=0)
    parser.expect("", "an operator")
    return parser.algebra.target(term, n)


class _Parser:
    def __init__(self, text: str, n: int) -> None:
        self.algebra = algebra = Algebra()
        self._operations = {"|": algebra.either, "^": algebra.xor, "&": algebra.both}
        self._n = n
        self._matches = _TOKEN.finditer(text)
        self._advance()

    def formula(self, depth: int, weakest: int = 1) -> Term:
        term = self._operand(depth)
        while (precedence := _PRECEDENCE.get(self._token, 0)) >= weakest:
            operation = self._operations[self._token]
            self._advance()
            term = operation(term, self.formula(depth, precedence + 1))
        return term

    def expect(self, token: str, description: str) -> None:
        if self._token != token:
            raise self._unexpected(description)
        self._advance()

    def _operand(self, depth: int) -> Term:
        negation = ZERO
        while self._token == "~":
            negation = ~negation
            self._advance()
        if self._token != "(":
            return self.algebra.xor(negation, self._atom())
        if depth == MAX_NESTING:
            raise InputError(f"the expression nests more than {MAX_NESTING} deep, the limit")
        self._advance()
        term = self.formula(depth + 1)
        self.expect(")", "an operator or ')'")
        return self.algebra.xor(negation, term)

    def _atom(self) -> Term:
        if self._token in ("0", "1"):
            term = ONE if self._token == "1" else ZERO
        elif len(self._token) > 1 and int(self._token[1:]) < self._n:
            term = variable(int(self._token[1:]))
        else:
            raise self._unexpected(f"a variable from x0 to x{self._n - 1}, 0, 1, '~' or '('")
        self._advance()
        return term

    def _advance(self) -> None:
        self._match = next(self._matches, None)
        self._token = self._match[0] if self._match else ""

    def _unexpected(self, wanted: str) -> InputError:
        if self._match is None:
            return InputError(f"the expression ends where it needs {wanted}")
        place = self._match.start() + 1
        return InputError(f"the expression has {self._token!r} at character {place}: use {wanted}")
