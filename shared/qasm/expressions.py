"""Angles that depend on a circuit's `input`s. Arithmetic on an `Expression` builds a larger one."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, NoReturn, TypeAlias

import numpy as np

from shared.bits import Floats
from shared.errors import InputError

Angle: TypeAlias = "float | Expression"

# Nested gate definitions can double an expression at each level, and evaluating it recurses.
_MAX_SIZE, _MAX_DEPTH = 2_000, 150
FUNCTIONS = ("sin", "cos", "tan", "exp", "log", "sqrt", "arcsin", "arccos", "arctan", "abs")
NUMERIC: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "*": np.multiply,
    "/": np.divide,
    "**": np.float_power,
    **{name: getattr(np, name) for name in FUNCTIONS},
}


@dataclass(frozen=True, eq=False)
class Expression:
    """One of `NUMERIC` applied to operands; or with the operator "input", the input at `index`."""

    operator: str
    operands: tuple[Angle, ...] = ()
    index: int = 0
    size: int = 1
    depth: int = 0

    def evaluate(self, inputs: Any, operators: Mapping[str, Callable[..., Any]] = NUMERIC) -> Any:
        """`inputs[i]` is input i: a number, an array, or whatever `operators` work on."""
        if self.operator == "input":
            return inputs[self.index]
        values = [
            each.evaluate(inputs, operators) if isinstance(each, Expression) else each
            for each in self.operands
        ]
        return operators[self.operator](*values)

    @cached_property
    def _key(self) -> tuple[Any, ...]:
        keys = (each._key if isinstance(each, Expression) else each for each in self.operands)
        return (self.operator, self.index, *keys)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        # A model that branches on a feature would be traced down one branch only, so refuse.
        if isinstance(other, Real):
            self._has_no_value()
        return isinstance(other, Expression) and self._key == other._key

    def __add__(self, other: Any) -> Any:
        return combine("+", self, other)

    def __mul__(self, other: Any) -> Any:
        return combine("*", self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Any:
        return self * -1

    def __pos__(self) -> "Expression":
        return self

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __truediv__(self, other: Any) -> Any:
        return combine("/", self, other)

    def __rtruediv__(self, other: Any) -> Any:
        return combine("/", other, self)

    def __pow__(self, other: Any) -> Any:
        return combine("**", self, other)

    def __rpow__(self, other: Any) -> Any:
        return combine("**", other, self)

    def __abs__(self) -> Any:
        return combine("abs", self)

    def __getattr__(self, name: str) -> Callable[[], Any]:
        """NumPy applies `np.sin` to an object by calling its method `sin`."""
        if name not in FUNCTIONS:
            raise AttributeError(name)
        return lambda: combine(name, self)

    def _has_no_value(self, *_: Any) -> NoReturn:
        raise InputError(
            "the model compares or rounds a feature, or passes it to code that needs a plain "
            f"number: an angle may use only arithmetic and NumPy's {', '.join(FUNCTIONS)}"
        )

    __bool__ = __float__ = __int__ = __lt__ = __le__ = __gt__ = __ge__ = __mod__ = _has_no_value


def evaluate_all(expressions: Iterable[Expression], points: Floats) -> Floats:
    """Return each expression (a row) at each row of inputs (a column); NaN where undefined."""
    with np.errstate(all="ignore"):
        values = np.array([each.evaluate(points.T) for each in expressions])
    return np.where(np.isfinite(values), values, np.nan).reshape(-1, len(points))


def variable(index: int) -> Expression:
    return Expression("input", index=index)


def combine(operator: str, *operands: Any) -> Any:
    """Apply an operator. Beside an array it defers to NumPy, which applies it to each entry."""
    if not all(isinstance(each, Expression | Real) for each in operands):
        return NotImplemented
    inner = [each for each in operands if isinstance(each, Expression)]
    size, depth = 1 + sum(each.size for each in inner), 1 + max(each.depth for each in inner)
    if size > _MAX_SIZE or depth > _MAX_DEPTH:
        raise InputError(
            f"an angle is past the limit of {_MAX_SIZE:,} operations, nested {_MAX_DEPTH} deep"
        )
    parts = tuple(each if isinstance(each, Expression) else float(each) for each in operands)
    if not all(isinstance(each, Expression) or np.isfinite(each) for each in parts):
        raise InputError("an angle is not a finite number")
    return Expression(operator, parts, size=size, depth=depth)
