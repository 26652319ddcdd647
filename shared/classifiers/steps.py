"""Linear maps on a batch of states, and the fusion that makes few large ones of many small ones.

A batch is *columns*, of shape (2^wires, states); wire 0 is the lowest bit of a row's index.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from shared.classifiers.amplitudes import States
from shared.qasm.conditions import Condition
from shared.qasm.matrices import Matrix

# Up to this width, a block costs little more than the pass over memory that any block needs.
_FUSED_WIRES = 6
_MAX_DENSE_WIRES = 9  # Up to here, one 4 MB matrix for the whole circuit may be quickest.


@dataclass(frozen=True, eq=False)
class Block:
    """A matrix on `targets`, the first being its lowest bit, wherever `controls` hold."""

    targets: tuple[int, ...]
    matrix: Matrix
    controls: Condition = ()

    @property
    def wires(self) -> tuple[int, ...]:
        return self.targets + tuple(wire for wire, _ in self.controls)

    @property
    def cost(self) -> int:
        """The multiplications for each amplitude, plus an allowance for the pass over memory."""
        return len(self.matrix) + (1 << _FUSED_WIRES) // 2

    def adjoint(self) -> Self:
        return replace(self, matrix=self.matrix.conj().T)

    def apply(self, columns: States) -> States:
        lowest, size = self.targets[0], len(self.matrix)
        if not self.controls and self.targets == tuple(range(lowest, lowest + len(self.targets))):
            stacked = columns.reshape(-1, size, columns.shape[1] << lowest)
            return (self.matrix @ stacked).reshape(columns.shape)
        width = len(columns).bit_length() - 1
        axes = [width - 1 - wire for wire in reversed(self.wires)]
        moved = np.moveaxis(columns.reshape(*[2] * width, -1), axes, range(len(axes))).copy()
        flat = moved.reshape(1 << len(self.controls), size, -1)
        chosen = sum(value << place for place, (_, value) in enumerate(self.controls))
        flat[chosen] = self.matrix @ flat[chosen]
        return np.moveaxis(moved, range(len(axes)), axes).reshape(columns.shape)

    def moved(self, places: dict[int, int]) -> Self:
        controls = tuple((places[wire], value) for wire, value in self.controls)
        return replace(
            self, targets=tuple(map(places.__getitem__, self.targets)), controls=controls
        )


@dataclass(frozen=True, eq=False)
class KrausSum:
    """A channel too wide for one matrix: a sum of terms, each a block on either side of ρ."""

    terms: Sequence[tuple[Block, Block]]

    @property
    def wires(self) -> tuple[int, ...]:
        return self.terms[0][0].wires + self.terms[0][1].wires

    @property
    def cost(self) -> int:
        return sum(left.cost + right.cost for left, right in self.terms)

    def adjoint(self) -> Self:
        return replace(self, terms=[(a.adjoint(), b.adjoint()) for a, b in self.terms])

    def apply(self, columns: States) -> States:
        total = np.zeros_like(columns)
        for left, right in self.terms:
            total += left.apply(right.apply(columns))
        return total

    def moved(self, places: dict[int, int]) -> Self:
        return replace(self, terms=[(a.moved(places), b.moved(places)) for a, b in self.terms])


Fixed = Block | KrausSum


def fuse(steps: Iterable[Fixed], num_wires: int) -> list[Fixed]:
    """Return steps with the same effect, each merged into the earliest group that has room."""
    groups: list[tuple[set[int], list[Fixed]]] = []
    latest = [0] * num_wires
    for step in steps:
        at = max(latest[wire] for wire in step.wires)
        while at < len(groups) and len(groups[at][0].union(step.wires)) > _FUSED_WIRES:
            at = max(at + 1, len(groups) - 1)  # Trying each one between would be quadratic.
        if at == len(groups):
            groups.append((set(), []))
        groups[at][0].update(step.wires)
        groups[at][1].append(step)
        for wire in step.wires:
            latest[wire] = at
    fused = [_product(members, wires) for wires, members in groups]
    if num_wires <= _MAX_DENSE_WIRES and sum(each.cost for each in fused) > 1 << num_wires:
        return [_product(fused, range(num_wires))]
    return fused


def _product(steps: list[Fixed], wires: Iterable[int]) -> Fixed:
    if len(steps) == 1:
        return steps[0]
    places = {wire: place for place, wire in enumerate(sorted(wires))}
    matrix = np.eye(1 << len(places), dtype=np.complex128)
    for step in steps:
        matrix = step.moved(places).apply(matrix)
    return Block(tuple(places), matrix)
