"""Trees of coupled qubits. A set of qubits is a mask, with bit q for qubit q."""

from collections.abc import Iterator
from functools import cache
from typing import Self


def members(mask: int) -> Iterator[int]:
    """Yield the qubits of a set, in time that does not grow with their indices."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


class Tree:
    """A rooted tree, built from each qubit's parent. Parents come before their children."""

    def __init__(self, root: int, parents: dict[int, int]) -> None:
        self.root = root
        self.children: dict[int, list[int]] = {root: []}
        self.neighbours = {root: 0}
        self._path_to_root = {root: 1 << root}
        for qubit, parent in parents.items():
            self.children[qubit] = []
            self.children[parent].append(qubit)
            self.neighbours[qubit] = 1 << parent
            self.neighbours[parent] |= 1 << qubit
            self._path_to_root[qubit] = self._path_to_root[parent] | 1 << qubit
        self._start_of_path = {path: qubit for qubit, path in self._path_to_root.items()}
        # A search asks about the same sets many times.
        self.collapse_cost = cache(self._collapse_cost)

    @classmethod
    def line(cls, length: int) -> Self:
        return cls(0, {qubit: qubit - 1 for qubit in range(1, length)})

    def bottom_up(self) -> list[int]:
        """List the qubits branch by branch, each after all of its descendants."""
        order, pending = [], [self.root]
        while pending:
            order.append(pending.pop())
            pending += self.children[order[-1]]
        return order[::-1]

    def up_to_root(self, qubit: int) -> int:
        return self._path_to_root[qubit]

    def _collapse_cost(self, ones: int, onto: int) -> int:
        """Return `len(collapse(ones, onto))`: a step for each edge, and for each 0 on the way."""
        return 2 * self._connect(ones | 1 << onto).bit_count() - 1 - ones.bit_count()

    def collapse(self, ones: int, onto: int) -> list[tuple[int, int]]:
        """Return steps (a, b), each `bit a ^= bit b` on an edge, that turn `ones` into `onto`."""
        unvisited = self._connect(ones | 1 << onto) ^ 1 << onto
        outward = [(onto, onto)]
        for near, _ in outward:
            outward += [(far, near) for far in members(self.neighbours[near] & unvisited)]
            unvisited &= ~self.neighbours[near]
        steps = []
        for far, near in outward[:0:-1]:
            if not ones >> near & 1:
                steps.append((near, far))
                ones |= 1 << near
            steps.append((far, near))
        return steps

    def _connect(self, qubits: int) -> int:
        """Return the smallest subtree that holds all of these qubits."""
        union, common = 0, -1
        for qubit in members(qubits):
            union |= self._path_to_root[qubit]
            common &= self._path_to_root[qubit]
        return union ^ common | 1 << self._start_of_path[common]
