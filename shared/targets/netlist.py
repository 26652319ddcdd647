"""Boolean functions as netlists of AND and XOR gates.

Node 0 is the constant 0, the inputs come next, and then the gates in order. As in AIGER, the
*literal* 2k is node k and 2k + 1 is its negation.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from shared import bits
from shared.bits import Bits, Rows
from shared.errors import InputError
from shared.limits import MAX_TARGET_GATES

FALSE, TRUE = 0, 1

# Rows evaluated at once: enough to hide Python's cost for each gate, and few enough for the cache.
_BLOCK_ROWS = 1 << 17
_MAX_LIVE_BITS = 1 << 29  # 64 MB of values that later gates still need.


class LogicGate(NamedTuple):
    kind: Literal["and", "xor"]
    left: int
    right: int


@dataclass(frozen=True, repr=False)
class Netlist:
    """A function of `num_inputs` bits, whose value is the literal `output`."""

    num_inputs: int
    gates: tuple[LogicGate, ...]
    output: int

    def __repr__(self) -> str:
        return f"Netlist({self.num_inputs} inputs, {len(self.gates):,} gates)"

    def _evaluate(self, inputs: Sequence[Rows], false: Rows) -> Any:
        """Run the gates on words that each hold one bit of 64 rows."""
        values: list[Any] = [false, *inputs]
        for (kind, left, right), spent in zip(self.gates, self._last_uses, strict=True):
            a = ~values[left >> 1] if left & 1 else values[left >> 1]
            b = ~values[right >> 1] if right & 1 else values[right >> 1]
            values.append(a & b if kind == "and" else a ^ b)
            for node in spent:
                values[node] = None
        return ~values[self.output >> 1] if self.output & 1 else values[self.output >> 1]

    def on_rows(self, rows: Rows, variables: Sequence[Sequence[int]]) -> Bits:
        """Return the value on each row, where input j is the XOR of the bits `variables[j]`."""
        results = np.empty(len(rows), np.uint8)
        step = min(_BLOCK_ROWS, _MAX_LIVE_BITS // self._most_live)
        for start in range(0, len(rows), step):
            block = rows[start : start + step]
            columns = bits.transpose(block)
            inputs = [np.bitwise_xor.reduce(columns[list(each)]) for each in variables]
            value = self._evaluate(inputs, np.zeros_like(columns[0]))
            results[start : start + step] = bits.unpack(value[None], len(block))[0]
        return results

    def tabulate(self) -> Bits:
        points = np.arange(1 << self.num_inputs, dtype=np.uint64)[:, None]
        return self.on_rows(points, [[index] for index in range(self.num_inputs)])

    @cached_property
    def _last_uses(self) -> list[list[int]]:
        """For each gate, the nodes that nothing reads after it."""
        last = {each >> 1: index for index, gate in enumerate(self.gates) for each in gate[1:]}
        last.pop(self.output >> 1, None)
        spent: list[list[int]] = [[] for _ in self.gates]
        for node, index in last.items():
            spent[index].append(node)
        return spent

    @cached_property
    def _most_live(self) -> int:
        changes = [1 + self.num_inputs, *(1 - len(spent) for spent in self._last_uses)]
        return int(np.cumsum(changes).max())


class Builder:
    """Makes a netlist from literals, with no gate twice and with XORs that cancel.

    Each input and AND has a random 128-bit label, and a XOR has the XOR of its terms' labels. So
    equal sums share one node however they were written, and an uncomputed ancilla comes out as 0.
    """

    def __init__(self) -> None:
        self._nodes: list[LogicGate | None] = [None]
        self._labels = [0]
        self._sums = {0: FALSE}
        self._products: dict[tuple[int, int], int] = {}
        self._random = random.Random()
        self._num_gates = 0

    def new_input(self) -> int:
        return self._add(None, self._random.getrandbits(128))

    def both(self, left: int, right: int) -> int:
        left, right = min(left, right), max(left, right)
        if left in (FALSE, right ^ 1):
            return FALSE
        if left in (TRUE, right):
            return right
        if (left, right) not in self._products:
            gate = LogicGate("and", left, right)
            self._products[left, right] = self._add(gate, self._random.getrandbits(128))
        return self._products[left, right]

    def either(self, left: int, right: int) -> int:
        return self.both(left ^ 1, right ^ 1) ^ 1

    def xor(self, left: int, right: int) -> int:
        label = self._labels[left >> 1] ^ self._labels[right >> 1]
        if label not in self._sums:
            self._add(LogicGate("xor", left & ~1, right & ~1), label)
        return self._sums[label] ^ (left ^ right) & 1

    def choose(self, selector: int, if_false: int, if_true: int) -> int:
        return self.xor(if_false, self.both(selector, self.xor(if_false, if_true)))

    def include(self, netlist: Netlist, inputs: Sequence[int]) -> int:
        """Copy a netlist's gates onto these literals, and return its output."""
        nodes = [FALSE, *inputs]
        for kind, left, right in netlist.gates:
            operation = self.both if kind == "and" else self.xor
            nodes.append(operation(nodes[left >> 1] ^ left & 1, nodes[right >> 1] ^ right & 1))
        return nodes[netlist.output >> 1] ^ netlist.output & 1

    def cone(self, output: int) -> set[int]:
        """Return the literals, without negation, that this one is computed from."""
        needed, pending = set(), [output & ~1]
        while pending:
            if (literal := pending.pop()) not in needed:
                needed.add(literal)
                if gate := self._nodes[literal >> 1]:
                    pending += [gate.left & ~1, gate.right & ~1]
        return needed

    def netlist(self, output: int, inputs: Sequence[int]) -> Netlist:
        """Keep only the gates that `output` needs. `inputs` must hold every input in its cone."""
        renamed = {literal: 2 * node for node, literal in enumerate([FALSE, *inputs])}
        gates = []
        for literal in sorted(self.cone(output)):
            if gate := self._nodes[literal >> 1]:
                left, right = (renamed[each & ~1] | each & 1 for each in (gate.left, gate.right))
                gates.append(LogicGate(gate.kind, left, right))
                renamed[literal] = 2 * len(renamed)
        return Netlist(len(inputs), tuple(gates), renamed[output & ~1] | output & 1)

    def _add(self, gate: LogicGate | None, label: int) -> int:
        self._num_gates += gate is not None
        require_few_gates(self._num_gates)
        self._sums[label] = 2 * len(self._nodes)
        self._nodes.append(gate)
        self._labels.append(label)
        return self._sums[label]


def require_few_gates(num_gates: int) -> None:
    if num_gates > MAX_TARGET_GATES:
        raise InputError(f"the target has more than {MAX_TARGET_GATES:,} gates, the limit")
