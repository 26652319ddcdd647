"""The arithmetic inside a gate's parentheses. It is parsed, and never evaluated as Python."""

import ast
import math
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from shared.errors import InputError
from shared.qasm.expressions import Angle, Expression, combine

_MAX_TOKENS = 200  # Keeps Python's parser and our evaluation from recursing too deeply.
_TOKEN = re.compile(
    r"((?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|\w+(?:\[[0-9]+\])?|\*\*|\S"
)
_CONSTANTS = {"pi": math.pi, "π": math.pi, "tau": math.tau, "τ": math.tau, "euler": math.e}
_FUNCTIONS: dict[str, Callable[[float], float]] = {
    **{name: getattr(math, name) for name in ("sin", "cos", "tan", "exp", "log", "sqrt")},
    **{
        arc + name: getattr(math, "a" + name)
        for arc in ("a", "arc")
        for name in ("sin", "cos", "tan")
    },
    "ln": math.log,
    "abs": math.fabs,
}
_ALIASES = {"ln": "log", "asin": "arcsin", "acos": "arccos", "atan": "arctan"}


def _divide(left: Angle, right: Angle) -> Angle:
    if isinstance(left, int) and isinstance(right, int):
        if left % right:
            raise InputError(f"OpenQASM 3 rounds {left}/{right} down: write {left}.0/{right}")
        return left // right
    return left / right


def _power(base: Angle, exponent: Angle) -> Angle:
    if isinstance(base, Expression) or isinstance(exponent, Expression):
        return combine("**", base, exponent)  # type: ignore[no-any-return]
    return math.pow(base, exponent)


_OPERATORS: dict[type, Callable[..., Angle]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: _divide,
    ast.Pow: _power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


@dataclass(frozen=True)
class Angles:
    """A list of expressions in the parameters of a gate definition, or in the inputs."""

    trees: Sequence[ast.expr] = ()
    num_tokens: int = 0

    def evaluate(self, arguments: Sequence[Angle]) -> tuple[Angle, ...]:
        try:
            found = [_evaluate(tree, arguments) for tree in self.trees]
            values = tuple([v if isinstance(v, Expression) else float(v) for v in found])
        except InputError:
            raise
        except (ArithmeticError, ValueError):
            values = (math.nan,)
        if not all(isinstance(each, Expression) or math.isfinite(each) for each in values):
            raise InputError("an angle is not a finite number")
        return values


def parse_angles(text: str, parameters: dict[str, int], *, version: int) -> Angles:
    """Parse comma-separated expressions; `parameters` gives each name's place in the arguments."""
    tokens = []
    for token in _TOKEN.finditer(text):
        tokens.append(_translate(token, parameters, version))
        if len(tokens) > _MAX_TOKENS:
            raise InputError(f"a gate's angles are limited to {_MAX_TOKENS} terms and symbols")
    if not tokens:
        return Angles()
    try:
        tree: Any = ast.parse(f"[{' '.join(tokens)}]", mode="eval").body
    except (SyntaxError, MemoryError):  # The parser's stack overflows as a MemoryError.
        raise InputError(f"cannot read the angles {text[:40]!r}") from None
    return Angles(tree.elts, len(tokens))


def _translate(token: re.Match[str], parameters: dict[str, int], version: int) -> str:
    """Spell a token as Python does, where `lambda`, a common parameter, is a keyword."""
    text = token[0]
    if token[1] and len(text) < 100:
        return (text.lstrip("0") or "0") if version == 3 and text.isdigit() else _as_float(text)
    if text in parameters:
        return f"p{parameters[text]}"
    if text in _CONSTANTS:
        return repr(_CONSTANTS[text])
    if text == "^" and version == 2:
        return "**"
    if text in _FUNCTIONS or text in ("+", "-", "*", "**", "/", "(", ")", ","):
        return text
    raise InputError(f"unknown {text[:40]!r} in an angle")


def _as_float(number: str) -> str:
    return number + "." if number.isdigit() else number


def _evaluate(tree: ast.expr, arguments: Sequence[Angle]) -> Angle:
    match tree:
        case ast.Constant(value=int(value) | float(value)):
            return value
        case ast.Name(id=name) if name not in _FUNCTIONS:
            return arguments[int(name[1:])]
        case ast.UnaryOp(op=op, operand=operand):
            return _OPERATORS[type(op)](_evaluate(operand, arguments))
        case ast.BinOp(left=left, op=op, right=right):
            return _OPERATORS[type(op)](_evaluate(left, arguments), _evaluate(right, arguments))
        case ast.Call(func=ast.Name(id=name), args=[operand], keywords=[]) if name in _FUNCTIONS:
            argument = _evaluate(operand, arguments)
            if isinstance(argument, Expression):
                return combine(_ALIASES.get(name, name), argument)  # type: ignore[no-any-return]
            return _FUNCTIONS[name](argument)
    raise InputError("an angle is not an arithmetic expression")
