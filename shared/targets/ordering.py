"""The search for a narrow decision diagram of a netlist. The order of the inputs decides it."""

import os
import time
from collections import Counter
from functools import lru_cache
from typing import Any

import numpy as np

from shared.limits import MAX_DIAGRAM_AREA, MAX_DIAGRAM_WIDTH
from shared.targets.diagram import Diagram
from shared.targets.netlist import Netlist

# Every order is tried with few nodes before any gets more, so a bad one costs little.
_NODE_BUDGETS = (1 << 14, 1 << 17, 1 << 20)
# Nodes bound the memory, and nearly always the time. This stops work that makes no new nodes.
_MAX_CPU_SECONDS = 10
# OxiDD would reserve 1 GB of stack, which a worker's cap on memory counts. 1,024 levels need less.
_STACK_BYTES = 1 << 24


class _TooLargeError(Exception):
    pass


@lru_cache(maxsize=4)
def narrow_diagram(netlist: Netlist) -> Diagram | None:
    """Return the smallest diagram among a few orders, or None if none is within the limits."""
    deadline = time.process_time() + _MAX_CPU_SECONDS
    orders = _orders(netlist)
    for budget in _NODE_BUDGETS:
        best, unfinished = None, []
        for order in orders:
            try:
                root = _build(netlist, order, budget, deadline)
            except (_TooLargeError, MemoryError):
                unfinished.append(order)
                continue
            best = _layered(root, order, best.area - 1 if best else MAX_DIAGRAM_AREA) or best
        if best:
            return best
        orders = unfinished
    return None


def _orders(netlist: Netlist) -> list[tuple[int, ...]]:
    """Inputs that meet in a gate should be neighbours, and those that steer others come first."""
    given = list(range(netlist.num_inputs))
    shallow, deep = _depth_first(netlist, deep_first=False), _depth_first(netlist, deep_first=True)
    fan_out = Counter((literal >> 1) - 1 for gate in netlist.gates for literal in gate[1:])
    steering = sorted(shallow, key=lambda index: -fan_out[index])
    orders = [given, shallow, steering, deep, given[::-1], shallow[::-1], deep[::-1]]
    return list(dict.fromkeys(map(tuple, orders)))


def _depth_first(netlist: Netlist, *, deep_first: bool) -> list[int]:
    """Return the inputs in the order in which a walk from the output meets them."""
    first_gate = 1 + netlist.num_inputs
    depths = [0] * first_gate
    for _, left, right in netlist.gates:
        depths.append(1 + max(depths[left >> 1], depths[right >> 1]))
    seen: dict[int, None] = {}
    pending = [*range(1, first_gate), netlist.output >> 1]
    while pending:
        if (node := pending.pop()) not in seen:
            seen[node] = None
            if node >= first_gate:
                _, left, right = netlist.gates[node - first_gate]
                pending += sorted(
                    [right >> 1, left >> 1], key=depths.__getitem__, reverse=not deep_first
                )
    return [node - 1 for node in seen if 0 < node < first_gate]


def _build(netlist: Netlist, order: tuple[int, ...], budget: int, deadline: float) -> Any:
    os.environ.setdefault("OXIDD_STACK_SIZE", str(_STACK_BYTES))
    from oxidd.bcdd import BCDDManager

    # With twice the room, the collector does not start, so the count of nodes is reproducible.
    manager = BCDDManager(2 * budget, budget, 1)
    manager.add_vars(len(order))

    def require_small() -> None:
        if manager.approx_num_inner_nodes() > budget or time.process_time() > deadline:
            raise _TooLargeError

    inputs = [manager.var(level) for level in np.argsort(order).tolist()]
    return netlist.evaluate(inputs, manager.false(), require_small)


def _layered(root: Any, order: tuple[int, ...], max_area: int) -> Diagram | None:
    nodes, layers, area = [root], [], 0
    for level in range(len(order)):
        area += len(nodes) ** 2
        if len(nodes) > MAX_DIAGRAM_WIDTH or area > max_area:
            return None
        is_last = level == len(order) - 1
        below = {root.manager.false(): 0, root.manager.true(): 1} if is_last else {}
        children = (n.cofactors()[::-1] if n.node_level() == level else (n, n) for n in nodes)
        layers.append(
            np.array([[below.setdefault(c, len(below)) for c in two] for two in children])
        )
        nodes = list(below)
    return Diagram(order, tuple(layers))
