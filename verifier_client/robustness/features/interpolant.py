"""A polynomial that stands in for the margin on one box, with a proven error.

The bounds in `margin` assume the worst curvature that the circuit could have, which is often a
hundred times the real one. A polynomial's curvature can be read from its coefficients.

If every angle is affine in feature i, the margin along that axis has frequencies up to some L_i, so
its Nth derivative is at most a·L_i^N, where a bounds the margin. Interpolating at N Chebyshev nodes
over ±r then has an error of at most 2a(L_i·r/2)^N / N!.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.polynomial import chebyshev

from shared.bits import Floats, Ints
from shared.qasm.expressions import Angle, Expression
from verifier_client.robustness.features.margin import MIN_MARGIN, Bounds, Margin

_MAX_NODES = 64  # Along one axis. A box that needs more is too large to interpolate.


@dataclass(frozen=True)
class Grid:
    """A grid with `nodes[i]` nodes along feature i. Its error is at most `error` × a."""

    radius: float
    nodes: dict[int, int]
    error: float

    @property
    def size(self) -> int:
        return math.prod(self.nodes.values())


def is_multilinear(angles: list[Expression]) -> bool:
    return all(_affine_in(angle) is not None for angle in angles)


def _affine_in(angle: Angle) -> set[int] | None:
    """Return the features of a formula that is affine in each of them, and otherwise None."""
    if not isinstance(angle, Expression):
        return set()
    if angle.operator == "input":
        return {angle.index}
    parts = [_affine_in(each) for each in angle.operands]
    if angle.operator not in ("+", "*", "/") or parts[0] is None or parts[1] is None:
        return None
    refused = {"+": set(), "*": parts[0] & parts[1], "/": parts[1]}[angle.operator]
    return None if refused else parts[0] | parts[1]


def plan_grid(margin: Margin, radius: float, *, tolerance: float) -> Grid:
    """Choose the nodes on each axis. Its Lebesgue constant multiplies the later axes' errors."""
    reaches = margin.frequencies(radius) * radius
    share = tolerance / max(1, int(np.count_nonzero(reaches)))
    nodes: dict[int, int] = {}
    error, magnified = 0.0, 1.0
    for feature, reach in enumerate(reaches.tolist()):
        count, missed = 1, reach
        while magnified * missed > share and count < _MAX_NODES:
            count += 1
            missed *= reach / 2 / count
        nodes |= {feature: count} if count > 1 else {}
        error += magnified * missed
        magnified *= 1 + 2 / math.pi * math.log(count)
    return Grid(radius, nodes, error)


@dataclass(frozen=True, eq=False)
class Interpolant:
    """Each rival has Chebyshev coefficients, and a bound on each second derivative over the box."""

    margin: Margin
    grid: Grid
    coefficients: dict[int, Floats]
    curvatures: dict[int, Floats]

    @classmethod
    def fit(cls, margin: Margin, grid: Grid, rivals: Ints) -> Self:
        axes = [chebyshev.chebpts1(count) for count in grid.nodes.values()]
        steps = np.zeros((grid.size, len(margin.origin)))
        for feature, values in zip(grid.nodes, np.meshgrid(*axes, indexing="ij"), strict=True):
            steps[:, feature] = values.ravel()
        probabilities = margin.evolution.probabilities_at(margin.origin + grid.radius * steps)
        table = (probabilities[:, [margin.label]] - probabilities[:, rivals]).reshape(
            *grid.nodes.values(), -1
        )
        for nodes in axes:  # Each product moves its axis to the end.
            inverse = np.linalg.inv(chebyshev.chebvander(nodes, len(nodes) - 1))
            table = np.tensordot(table, inverse, (0, 1))
        coefficients = dict(zip(rivals.tolist(), table, strict=True))
        curvatures = {rival: _curvatures(c) / grid.radius**2 for rival, c in coefficients.items()}
        return cls(margin, grid, coefficients, curvatures)

    def bound(self, centres: Floats, halves: Floats, rivals: Ints, radius: float) -> Bounds:
        values, (gradients, quadratic) = np.empty(len(centres)), np.zeros((2, *centres.shape))
        for rival in np.unique(rivals).tolist():
            rows = rivals == rival
            cells = np.ix_(rows, list(self.grid.nodes))
            steps = (centres - self.margin.origin)[cells] / self.grid.radius
            values[rows], gradients[cells] = _with_gradient(self.coefficients[rival], steps)
            quadratic[cells] = halves[cells] @ self.curvatures[rival] * halves[cells] / 2
        gradients = gradients / self.grid.radius
        values -= self.grid.error * self.margin.amplitudes[rivals] + MIN_MARGIN
        drop = self.margin.linear_drop(gradients, centres, halves, radius)
        return Bounds(
            values,
            values - drop - quadratic.sum(axis=1),
            quadratic + MIN_MARGIN * np.abs(gradients) * halves,
        )


def _curvatures(coefficients: Floats) -> Floats:
    """Bound each second derivative by the sum of its coefficients' sizes, since |T_k| ≤ 1."""
    axes = range(coefficients.ndim)
    slopes = [chebyshev.chebder(coefficients, axis=axis) for axis in axes]
    return np.array(
        [[np.abs(chebyshev.chebder(s, axis=axis)).sum() for axis in axes] for s in slopes]
    )


def _with_gradient(coefficients: Floats, steps: Floats) -> tuple[Any, Any]:
    """Sum out one axis at a time. Row 0 is the value, and row i + 1 the slope along axis i."""
    partial = coefficients.reshape(1, 1, -1)
    for count, step in zip(coefficients.shape, steps.T, strict=True):
        basis = chebyshev.chebvander(step, count - 1)
        slopes = basis[:, : max(1, count - 1)] @ chebyshev.chebder(np.eye(count))
        terms = partial.reshape(*partial.shape[:2], count, -1)
        parts = basis[:, None, None] @ terms, slopes[:, None, None] @ terms[:, :1]
        partial = np.concatenate(parts, axis=1)[:, :, 0]
    return partial[:, 0, 0], partial[:, 1:, 0]
