"""Interval arithmetic on a model's angles: their values and derivatives over boxes of features.

Each bound is an array with an entry for each box, and NaN where nothing is known.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from shared.bits import Floats
from shared.qasm.expressions import Expression


@dataclass(frozen=True)
class Range:
    low: Any
    high: Any

    def __add__(self, other: "Range") -> "Range":
        return Range(self.low + other.low, self.high + other.high)

    def __mul__(self, other: "Range") -> "Range":
        if self.low is self.high:
            return _hull(self.low * other.low, self.low * other.high)
        if other.low is other.high:
            return other * self
        below, above = _exactly(self.low) * other, _exactly(self.high) * other
        return Range(np.minimum(below.low, above.low), np.maximum(below.high, above.high))

    @property
    def size(self) -> Any:
        return np.maximum(np.abs(self.low), np.abs(self.high))

    def monotone(self, function: Callable[[Any], Any]) -> "Range":
        return _hull(function(self.low), function(self.high))

    def unless(self, undefined: Any) -> "Range":
        return Range(np.where(undefined, np.nan, self.low), np.where(undefined, np.nan, self.high))

    def meets(self, point: float, period: float) -> Any:
        return np.ceil((self.low - point) / period) <= np.floor((self.high - point) / period)


@dataclass(frozen=True)
class Enclosure:
    """A formula's values, and its derivative by each feature that it uses."""

    value: Range
    slopes: dict[int, Range]


def enclose(angles: list[Expression], centres: Floats, halves: Floats) -> list[Enclosure]:
    """Box j reaches `halves[j, i]` to either side of `centres[j, i]`."""
    inputs = [
        Enclosure(Range(low, high), {feature: _ONE})
        for feature, (low, high) in enumerate(
            zip((centres - halves).T.copy(), (centres + halves).T.copy(), strict=True)
        )
    ]
    with np.errstate(all="ignore"):
        return [angle.evaluate(inputs, _OPERATORS) for angle in angles]


def _exactly(value: Any) -> Range:
    return Range(value, value)


def _hull(first: Any, second: Any) -> Range:
    if np.isscalar(first) and first == second:
        return _exactly(first)
    return Range(np.minimum(first, second), np.maximum(first, second))


_ONE, _MINUS_ONE = _exactly(1.0), _exactly(-1.0)


def _abs(x: Range) -> Range:
    return Range(np.maximum(np.maximum(x.low, -x.high), 0), x.size)


def _power(x: Range, exponent: float) -> Range:
    if exponent < 0:
        positive = _power(x, -exponent)
        return positive.monotone(np.reciprocal).unless((positive.low <= 0) & (positive.high >= 0))
    base = _abs(x) if exponent % 2 == 0 else x
    return base.monotone(lambda each: np.float_power(each, exponent))


def _cos(x: Range) -> Range:
    ends = x.monotone(np.cos)
    return Range(
        np.where(x.meets(np.pi, 2 * np.pi), -1, ends.low),
        np.where(x.meets(0, 2 * np.pi), 1, ends.high),
    )


def _sin(x: Range) -> Range:
    return _cos(x + _exactly(-np.pi / 2))


def _tan(x: Range) -> Range:
    return x.monotone(np.tan).unless(x.meets(np.pi / 2, np.pi))


def _arcsin_slope(x: Range) -> Range:
    return _power(_ONE + _MINUS_ONE * _power(x, 2), -0.5)


def _chain(value: Callable[[Range], Range], slope: Callable[[Range], Range]) -> Callable[..., Any]:
    def apply(inner: Enclosure) -> Enclosure:
        found, factor = value(inner.value), slope(inner.value)
        defined = found.unless(~np.isfinite(found.size))
        return Enclosure(defined, {at: factor * each for at, each in inner.slopes.items()})

    return apply


def _monotone(function: Callable[[Any], Any], slope: Callable[[Range], Range]) -> Any:
    return _chain(lambda x: x.monotone(function), slope)


def _lifted(operand: Enclosure | float) -> Enclosure:
    return operand if isinstance(operand, Enclosure) else Enclosure(_exactly(operand), {})


def _summed(left: dict[int, Range], right: dict[int, Range]) -> dict[int, Range]:
    return left | right | {at: left[at] + right[at] for at in left.keys() & right.keys()}


def _add(*operands: Enclosure | float) -> Enclosure:
    left, right = map(_lifted, operands)
    return Enclosure(left.value + right.value, _summed(left.slopes, right.slopes))


def _multiply(*operands: Enclosure | float) -> Enclosure:
    left, right = map(_lifted, operands)
    by_left = {at: each * right.value for at, each in left.slopes.items()}
    by_right = {at: each * left.value for at, each in right.slopes.items()}
    return Enclosure(left.value * right.value, _summed(by_left, by_right))


def _raise(base: Enclosure | float, exponent: Enclosure | float) -> Any:
    if isinstance(exponent, Enclosure):
        return _OPERATORS["exp"](_multiply(exponent, _OPERATORS["log"](_lifted(base))))
    return _chain(
        lambda x: _power(x, exponent), lambda x: _exactly(exponent) * _power(x, exponent - 1)
    )(_lifted(base))


_OPERATORS: dict[str, Callable[..., Any]] = {
    "+": _add,
    "*": _multiply,
    "/": lambda left, right: _multiply(
        left, _raise(right, -1) if isinstance(right, Enclosure) else np.reciprocal(right)
    ),
    "**": _raise,
    "sqrt": lambda inner: _raise(inner, 0.5),
    "sin": _chain(_sin, _cos),
    "cos": _chain(_cos, lambda x: _MINUS_ONE * _sin(x)),
    "tan": _chain(_tan, lambda x: _ONE + _power(_tan(x), 2)),
    "abs": _chain(_abs, lambda x: x.monotone(np.sign)),
    "exp": _monotone(np.exp, lambda x: x.monotone(np.exp)),
    "log": _monotone(np.log, lambda x: _power(x, -1)),
    "arcsin": _monotone(np.arcsin, _arcsin_slope),
    "arccos": _monotone(np.arccos, lambda x: _MINUS_ONE * _arcsin_slope(x)),
    "arctan": _monotone(np.arctan, lambda x: _power(_ONE + _power(x, 2), -1)),
}
