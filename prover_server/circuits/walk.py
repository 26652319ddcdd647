"""Orders a phase polynomial's rotations, so that few CNOTs are needed between them.

A *walk* is a sequence of CNOTs that brings each parity onto a single qubit in turn, where an RZ is
applied. It is found backwards. It need not return to where it began, because CNOTs at the start of
the circuit would act on |+⟩ states and change nothing.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from prover_server.circuits.tree import Tree, members

# A circuit method's name, its qubits and its angles.
Operation = tuple[str, tuple[int, ...], tuple[float, ...]]

# The CNOTs still to come are estimated as this share of what the remaining parities would cost one
# by one, since neighbouring parities share most of theirs.
_SHARE_AHEAD = 0.25
# A walk's work is about (rotations × beam)².
WALK_EFFORT = 300_000
_MAX_BEAM = 8  # The widest beam, which only a walk with few rotations can afford.


class _Walk(NamedTuple):
    num_cnots: int
    gates: tuple[Operation, ...]
    unvisited: dict[int, float]

    def rotate(self) -> "_Walk":
        """Rotate about the parities that are now single qubits."""
        unvisited, gates = dict(self.unvisited), self.gates
        for single in [qubits for qubits in unvisited if qubits.bit_count() == 1]:
            gates += (("rz", (single.bit_length() - 1,), (unvisited.pop(single),)),)
        return _Walk(self.num_cnots, gates, unvisited)

    def cnot(self, control: int, target: int) -> "_Walk":
        moved = {q ^ (q >> target & 1) << control: angle for q, angle in self.unvisited.items()}
        return _Walk(self.num_cnots + 1, (*self.gates, ("cx", (control, target), ())), moved)


def beam_for(num_rotations: int) -> int:
    return min(_MAX_BEAM, max(1, math.isqrt(WALK_EFFORT // (1 + num_rotations**2))))


def visit_parities(rotations: dict[int, float], tree: Tree, *, beam: int) -> list[Operation]:
    """Return gates that rotate about each set of qubits, as those qubits stand after the gates.

    This is a beam search: among walks with equally many parities left, the best `beam` go on.
    """
    distance = cache(lambda qubits: tree.collapse_cost(qubits, qubits.bit_length() - 1))

    def estimated_cnots(walk: _Walk) -> float:
        return walk.num_cnots + _SHARE_AHEAD * sum(map(distance, walk.unvisited))

    walks: dict[int, dict[frozenset[int], _Walk]] = defaultdict(dict)

    def offer(walk: _Walk) -> None:
        rivals, key = walks[len(walk.unvisited)], frozenset(walk.unvisited)
        if key not in rivals or walk.num_cnots < rivals[key].num_cnots:
            rivals[key] = walk

    offer(_Walk(0, (), rotations).rotate())
    for num_left in range(len(rotations), 0, -1):
        for walk in heapq.nsmallest(beam, walks.pop(num_left, {}).values(), key=estimated_cnots):
            for longer in islice(_extensions(walk, tree, distance), beam):
                offer(longer)
    return list(walks[0][frozenset()].gates[::-1])


def _extensions(walk: _Walk, tree: Tree, distance: Callable[[int], int]) -> Iterator[_Walk]:
    """Yield the ways to visit one more parity, nearest first."""
    for qubits in sorted(walk.unvisited, key=distance):
        for onto in members(qubits):
            longer = walk
            for control, target in tree.collapse(qubits, onto):
                longer = longer.cnot(control, target).rotate()
            yield longer
