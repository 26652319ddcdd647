"""Bryant's algorithm for the decision diagram of a netlist, with its work counted.

Every intermediate result is remembered, so a cap on their number caps both time and memory, and the
same target is refused on every machine. The OxiDD library has no such cap, since its cache forgets
results: it needed seconds for an adder's carry that takes 4,000 steps here.

As in a netlist, 2k is node k and 2k + 1 its negation, and node 0 is false.
"""

import sys

import numpy as np

from shared.limits import MAX_WIDTH
from shared.targets.diagram import Diagram
from shared.targets.netlist import Netlist

_RECURSION_LIMIT = 1000 + MAX_WIDTH  # Python's default, plus one call for each level.


class _OutOfStepsError(Exception):
    pass


class Attempt:
    """The diagram of a netlist in one order of its inputs, built as far as its steps allow."""

    def __init__(self, netlist: Netlist, order: tuple[int, ...]) -> None:
        self._netlist = netlist
        self._order = order
        self._nodes = [(len(order), 0, 0)]  # The level, and the children for 0 and for 1.
        self._unique: dict[tuple[int, int, int], int] = {}
        self._results: dict[int, int] = {}
        self._max_steps = 0
        self._values = [0, *(self._node(level, 0, 1) for level in np.argsort(order).tolist())]

    @property
    def gates_done(self) -> int:
        return len(self._values) - 1 - len(self._order)

    def advance(self, max_steps: int) -> bool:
        """Go on until this many steps have been taken in all, and say whether it is finished."""
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
        self._max_steps = max_steps
        try:
            for kind, left, right in self._netlist.gates[self.gates_done :]:
                self._values.append(
                    self._apply(kind == "xor", self._value(left), self._value(right))
                )
        except _OutOfStepsError:
            return False
        return True

    def diagram(self, max_size: int) -> Diagram | None:
        """Lay the finished diagram out in layers, unless they would have more nodes than this."""
        nodes, layers, size = [self._value(self._netlist.output)], [], 0
        for level in range(len(self._order)):
            size += len(nodes)
            if size > max_size:
                return None
            below = {0: 0, 1: 1} if level == len(self._order) - 1 else {}
            pairs = (self._children(node, level) for node in nodes)
            layers.append(
                np.array([[below.setdefault(c, len(below)) for c in pair] for pair in pairs])
            )
            nodes = list(below)
        return Diagram(self._order, tuple(layers))

    def _value(self, literal: int) -> int:
        return self._values[literal >> 1] ^ literal & 1

    def _apply(self, is_xor: bool, a: int, b: int) -> int:
        if a > b:
            a, b = b, a
        if a < 2:
            return a ^ b if is_xor else a * b
        if a ^ b < 2:
            return a ^ b if is_xor else a * (a == b)
        key = (a << 32 | b) << 1 | is_xor
        result = self._results.get(key)
        if result is None:
            if len(self._results) >= self._max_steps:
                raise _OutOfStepsError
            level = min(self._nodes[a >> 1][0], self._nodes[b >> 1][0])
            (a0, a1), (b0, b1) = self._children(a, level), self._children(b, level)
            low, high = self._apply(is_xor, a0, b0), self._apply(is_xor, a1, b1)
            result = self._results[key] = self._node(level, low, high)
        return result

    def _children(self, literal: int, level: int) -> tuple[int, int]:
        own_level, low, high = self._nodes[literal >> 1]
        return (low ^ literal & 1, high ^ literal & 1) if own_level == level else (literal, literal)

    def _node(self, level: int, low: int, high: int) -> int:
        """A stored node's first child is never negated, so each function has one literal."""
        if low == high:
            return low
        negated = low & 1
        node = (level, low ^ negated, high ^ negated)
        literal = self._unique.setdefault(node, 2 * len(self._nodes))
        if literal == 2 * len(self._nodes):
            self._nodes.append(node)
        return literal ^ negated
