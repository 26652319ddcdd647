"""The search for a narrow decision diagram of a netlist. The order of the inputs decides it."""

from collections import Counter
from functools import lru_cache

from shared import bits
from shared.targets.bdd import Attempt
from shared.targets.diagram import Diagram
from shared.targets.netlist import Netlist
from shared.targets.sifting import sift

# Successive halving: the orders that got furthest in few steps are given more. A step takes about
# 3 µs and 250 bytes, so they end within about 3 s and 150 MB.
_STEP_BUDGETS = (1 << 13, 1 << 15, 1 << 17, 1 << 19)
# Twice what any diagram within the limits has, since sifting may still shrink it.
_MAX_NODES = 200_000
# A gate that depends on at most this many inputs is local, as a clause or a product term is.
_LOCAL_INPUTS = 12


@lru_cache(maxsize=4)
def narrow_diagram(netlist: Netlist) -> Diagram | None:
    """Return the smallest diagram among a few orders, or None if none is within the limits."""
    attempts = [Attempt(netlist, order) for order in _orders(netlist)]
    best = None
    for budget in _STEP_BUDGETS:
        unfinished = []
        for attempt in attempts:
            if attempt.advance(budget):
                best = attempt.diagram(best.size - 1 if best else _MAX_NODES) or best
            else:
                unfinished.append(attempt)
        if best and best.is_narrow:
            return best
        unfinished.sort(key=lambda attempt: -attempt.gates_done)
        attempts = unfinished[: -(-len(attempts) // 2)]
    return best if best and (best := sift(best)).is_narrow else None


def _orders(netlist: Netlist) -> list[tuple[int, ...]]:
    """Return orders to try. In a good one, a gate's inputs are close, and selectors come first."""
    given = list(range(netlist.num_inputs))
    shallow, deep = _depth_first(netlist, deep_first=False), _depth_first(netlist, deep_first=True)
    fan_out = Counter((literal >> 1) - 1 for gate in netlist.gates for literal in gate[1:])
    by_fan_out = sorted(shallow, key=lambda index: -fan_out[index])
    orders = [
        given,
        shallow,
        by_fan_out,
        deep,
        _banded(netlist),
        given[::-1],
        shallow[::-1],
        deep[::-1],
    ]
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


def _banded(netlist: Netlist) -> list[int]:
    """Cuthill and McKee's order, on the graph that joins inputs which meet in a local gate."""
    supports = [0, *(1 << index for index in range(netlist.num_inputs))]
    for _, left, right in netlist.gates:
        supports.append(supports[left >> 1] | supports[right >> 1])
    # Skip the inner gates of a long AND or XOR: which inputs they pair is an accident of its order.
    kinds = dict(enumerate((gate.kind for gate in netlist.gates), start=1 + netlist.num_inputs))
    whole = {
        supports[literal >> 1]
        for gate in netlist.gates
        for literal in (gate.left, gate.right)
        if literal & 1 or kinds.get(literal >> 1) != gate.kind
    }
    neighbours: list[set[int]] = [set() for _ in range(netlist.num_inputs)]
    for support in whole:
        members = bits.set_bits(support) if support.bit_count() <= _LOCAL_INPUTS else []
        for index in members:
            neighbours[index].update(members)

    def breadth_first(start: int) -> list[int]:
        reached, seen = [start], {start}
        for index in reached:
            reached += sorted(
                neighbours[index] - seen, key=lambda each: (len(neighbours[each]), each)
            )
            seen |= neighbours[index]
        return reached

    order: dict[int, None] = {}
    for index in range(netlist.num_inputs):
        if index not in order:  # A first walk finds a far end of its component to start from.
            order |= dict.fromkeys(breadth_first(breadth_first(index)[-1]))
    return list(order)
