"""Which of a device's qubits to use."""

from __future__ import annotations

import heapq
from typing import TYPE_CHECKING, Any

import numpy as np

from prover_server.circuits.tree import Tree

if TYPE_CHECKING:
    from qiskit.providers import BackendV2

# A gate that errs this often is out of service; IBM reports 1 for those.
_BROKEN = 0.5
# Stands in for a missing figure, and keeps a perfect gate from being free.
_LEAST_ERROR = 1e-4
# A CNOT also needs single-qubit gates, and keeps other qubits waiting.
_OVERHEAD = 0.004
_GATES_PER_COUPLER = 3
_IDLE_SECONDS = 3e-6


class Calibration:
    """The errors to expect from using each of a device's qubits and working couplers."""

    def __init__(self, device: BackendV2) -> None:
        target = device.target
        readouts = target.get("measure", {})
        self.qubits = {
            qubit: _error(readouts.get((qubit,))) + _dephasing(target, qubit)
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

    def best_first(self) -> list[int]:
        return sorted(self.qubits, key=self.qubits.__getitem__)

    def trees(self, size: int, rng: np.random.Generator) -> list[Tree]:
        """Grow a tree of this size from each qubit that allows it; the most promising is first."""
        grown = [self._grow(root, size, rng) for root in self.qubits]
        ranked = sorted((each for each in grown if each), key=lambda each: each[0])
        return [tree for _, tree in ranked]

    def _grow(self, root: int, size: int, rng: np.random.Generator) -> tuple[float, Tree] | None:
        """Take the nearest qubits, counting errors as distance. Branches keep the network short."""
        frontier = [(0.0, self.qubits[root], root, root)]
        parents: dict[int, int] = {}
        total = 0.0
        while frontier and len(parents) < size:
            distance, errors, qubit, parent = heapq.heappop(frontier)
            if qubit in parents:
                continue
            parents[qubit] = parent
            total += errors
            for other, error in self.couplers[qubit].items():
                errors = _GATES_PER_COUPLER * error + self.qubits[other]
                step = errors * rng.uniform(0.7, 1.3)
                heapq.heappush(frontier, (distance + step, errors, other, qubit))
        if len(parents) < size:
            return None
        del parents[root]
        return total, Tree(root, parents)


def _dephasing(target: Any, qubit: int) -> float:
    """Return the chance of a phase flip while the qubit waits for the rest of the network."""
    t2 = getattr(target.qubit_properties[qubit], "t2", None) if target.qubit_properties else None
    return float(-np.expm1(-_IDLE_SECONDS / t2) / 2) if t2 else 0.0


def _error(properties: Any) -> float:
    return max(getattr(properties, "error", None) or 0.0, _LEAST_ERROR)
