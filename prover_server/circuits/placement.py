"""Which of a device's qubits to use."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from prover_server.circuits.tree import Tree

if TYPE_CHECKING:
    from qiskit.providers import BackendV2

# A gate with this error rate or more is out of service. IBM reports 1 for those.
_BROKEN = 0.5
# Stands in for a missing figure, and keeps a perfect gate from being free.
_LEAST_ERROR = 1e-4
# Added to each CNOT's error rate, for its single-qubit gates and the other qubits' idle time.
_OVERHEAD = 0.004
_GATES_PER_COUPLER = 3  # About how many CNOTs a network puts on each coupler that it uses.
_IDLE_SECONDS = 3e-6  # A qubit's usual wait for the rest of the network.
# The beam keeps this many paths for each last qubit. A single ranking would fill it with paths in
# one region, which may all reach the same dead end.
_PATHS_PER_END = 3


class Calibration:
    """The errors to expect from using each of a device's qubits and working couplers."""

    def __init__(self, device: BackendV2) -> None:
        target = device.target
        readouts = target.get("measure", {})
        self.qubits = {
            qubit: _error(readouts.get((qubit,))) + dephasing(target, qubit, _IDLE_SECONDS)
            for qubit in range(target.num_qubits)
            if (qubit,) in readouts or None in readouts
        }
        self.couplers: dict[int, dict[int, float]] = {qubit: {} for qubit in self.qubits}
        self.coupler_gates = sorted(
            name for name, places in target.items() if any(len(each or ()) == 2 for each in places)
        )
        for name in self.coupler_gates:
            for (one, other), properties in target[name].items():
                if (error := _error(properties)) < _BROKEN and {one, other} <= self.qubits.keys():
                    self.couplers[one][other] = self.couplers[other][one] = error + _OVERHEAD

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Calibration):
            return NotImplemented
        return (self.qubits, self.couplers) == (other.qubits, other.couplers)

    def __hash__(self) -> int:
        return hash(frozenset(self.qubits.items()))

    def best_first(self) -> list[int]:
        return sorted(self.qubits, key=self.qubits.__getitem__)

    def trees(self, size: int, rng: np.random.Generator) -> list[Tree]:
        """Grow a tree of this size from each qubit that allows it; the most promising is first.

        An error on the way to a qubit flips it too, so a tree is judged by its summed distances.
        """
        grown = [self._grow([root], size, rng) for root in self.qubits]
        ranked = sorted((each for each in grown if each), key=lambda each: each[0])
        return [tree for _, tree in ranked]

    def paths(self, length: int) -> list[tuple[int, ...]]:
        """Find paths through this many qubits by a beam search; the most promising is first."""
        beam: list[tuple[float, tuple[int, ...]]] = [(e, (q,)) for q, e in self.qubits.items()]
        for _ in range(length - 1):
            by_end = defaultdict(list)
            for errors, path in beam:
                for other in self.couplers[path[-1]].keys() - path:
                    by_end[other].append((errors + self._cost(path[-1], other), (*path, other)))
            beam = [each for rivals in by_end.values() for each in sorted(rivals)[:_PATHS_PER_END]]
        return [path for _, path in sorted(beam)]

    def tree_around(self, path: Sequence[int], size: int, rng: np.random.Generator) -> Tree | None:
        """Grow a tree of this size from a path, whose last qubit is the root."""
        grown = self._grow(path[::-1], size, rng)
        return grown[1] if grown else None

    def _cost(self, qubit: int, neighbour: int) -> float:
        return _GATES_PER_COUPLER * self.couplers[qubit][neighbour] + self.qubits[neighbour]

    def _grow(
        self, trunk: Sequence[int], size: int, rng: np.random.Generator
    ) -> tuple[float, Tree] | None:
        """Grow a shortest-path tree from the trunk, by Dijkstra's method with errors as lengths.

        The lengths are varied at random by 30%, so that the trees differ.
        """
        root = trunk[0]
        # All of the trunk is at distance 0. Each of its qubits is taken after the one before it.
        frontier = [(0.0, root, root)]
        next_in_trunk = dict(pairwise(trunk))
        parents: dict[int, int] = {}
        total = 0.0
        while frontier and len(parents) < size:
            distance, qubit, parent = heapq.heappop(frontier)
            if qubit in parents:
                continue
            parents[qubit] = parent
            total += distance
            for other in self.couplers[qubit]:
                errors = self._cost(qubit, other)
                step = 0 if other == next_in_trunk.get(qubit) else errors * rng.uniform(0.7, 1.3)
                heapq.heappush(frontier, (distance + step, other, qubit))
        if len(parents) < size:
            return None
        del parents[root]
        return total, Tree(root, parents)


def dephasing(target: Any, qubit: int, seconds: float) -> float:
    """Return the chance of a phase flip while the qubit waits."""
    t2 = getattr(target.qubit_properties[qubit], "t2", None) if target.qubit_properties else None
    return float(-np.expm1(-seconds / t2) / 2) if t2 else 0.0


def _error(properties: Any) -> float:
    return max(getattr(properties, "error", None) or 0.0, _LEAST_ERROR)
