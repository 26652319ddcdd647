"""The CNOT network that spreads a function of a few qubits over all of its variables.

A variable's *column* says which forms contain it. The network is found backwards: a CNOT adds its
target's column to its control's, and columns are cancelled from the leaves of a tree inwards until
only independent ones, the *core*, are left. Nothing needs uncomputing, because a CNOT network
leaves |+⟩ⁿ as it is.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from prover_server.circuits.tree import Tree
from prover_server.circuits.walk import Operation
from shared import bits, gf2

_DEPENDENCIES_COMBINED = 4  # All XORs of this many are tried, which is 15 candidates.


@dataclass(frozen=True)
class Network:
    """CNOTs along the edges of a tree.

    Attributes:
        qubits: Where each variable with a nonzero column ends up.
        core: The columns of the qubits that hold the forms before the network runs.
        cnots: (control, target) pairs, in the order in which they run.
    """

    qubits: dict[int, int]
    core: dict[int, int]
    cnots: list[tuple[int, int]]

    @property
    def gates(self) -> list[Operation]:
        return [("cx", pair, ()) for pair in self.cnots]

    def holders(self, parity: int) -> int:
        """Return the qubits of the core whose XOR is the XOR of the forms that `parity` names."""
        return sum(((column & parity).bit_count() & 1) << q for q, column in self.core.items())


def columns_of(forms: Sequence[int]) -> dict[int, int]:
    """Return each variable's column, if it is not zero. Bit j stands for form j."""
    columns: dict[int, int] = defaultdict(int)
    for position, form in enumerate(forms):
        for variable in bits.set_bits(form):
            columns[variable] |= 1 << position
    return dict(columns)


def build_network(
    columns: dict[int, int], tree: Tree, *, pinned: dict[int, int], rng: np.random.Generator
) -> Network:
    """Place the variables on the tree so that their columns cancel soon.

    `pinned` fixes the variable of some qubits, which then stay in the core.
    """
    unplaced = defaultdict(list)
    for variable in rng.permutation(list(columns)).tolist():
        if variable not in pinned.values():
            unplaced[columns[variable]].append(variable)
    qubits, cnots = {}, []
    cores: dict[int, dict[int, int]] = {}
    for qubit in tree.bottom_up():
        core = {q: c for child in tree.children[qubit] for q, c in cores.pop(child).items()}
        variable = pinned[qubit] if qubit in pinned else _take_variable(unplaced, qubit, core, tree)
        qubits[variable] = qubit
        core[qubit] = columns[variable]
        cnots += cancel_columns(core, qubit, tree, kept=pinned)
        cores[qubit] = core
    return Network(qubits, cores[tree.root], cnots[::-1])


def network_from_path(
    forms: Sequence[int], path: Sequence[int], tree: Tree, rng: np.random.Generator
) -> Network:
    """Return a network whose core has form j itself on `path[j]`. The path ends at the root."""
    columns = columns_of(forms)
    # Each form's qubit gets a variable that is in few others, so plain variables need no CNOT.
    free, pinned = sorted(columns, key=lambda variable: columns[variable].bit_count()), {}
    for qubit, form in zip(path, forms, strict=True):
        pinned[qubit] = next((variable for variable in free if form >> variable & 1), free[0])
        free.remove(pinned[qubit])
    spread = build_network(columns, tree, pinned=pinned, rng=rng)

    # Gauss-Jordan elimination, from the path's far end. A finished qubit is not touched again.
    core, cnots = dict(spread.core), []
    for position, qubit in enumerate(path):
        holders = sum((column >> position & 1) << each for each, column in core.items())
        cnots += _apply(core, tree.collapse(holders, qubit))
        cnots += _add_up(core, _Span(core).reduce(1 << position)[1], qubit, tree)
        del core[qubit]
    units = {qubit: 1 << position for position, qubit in enumerate(path)}
    return Network(spread.qubits, units, cnots[::-1] + spread.cnots)


def _take_variable(
    unplaced: dict[int, list[int]], qubit: int, below: dict[int, int], tree: Tree
) -> int:
    """Choose the variable whose column cancels most cheaply here.

    A column outside the span of those below is a last resort, since it enlarges the core all the
    way to the root.
    """
    span = _Span(below)
    leaves = _leaves(below | {qubit: 0}, qubit, tree)

    def cost(column: int) -> tuple[float, int]:
        rest, addends = span.reduce(column)
        steps = (
            np.inf
            if rest
            else min([tree.collapse_cost(addends | 1 << qubit, leaf) for leaf in leaves])
        )
        return steps, -len(unplaced[column])

    column = min(unplaced, key=cost)
    variable = unplaced[column].pop()
    if not unplaced[column]:
        del unplaced[column]
    return variable


def cancel_columns(
    core: dict[int, int], top: int, tree: Tree, kept: Collection[int]
) -> list[tuple[int, int]]:
    """Remove leaves from the core until its columns are independent; return the CNOTs used."""
    cnots = []
    while dependencies := _Span(core).dependencies():
        leaves = [leaf for leaf in _leaves(core, top, tree) if leaf not in kept]
        if not (choices := [(each, leaf) for each in dependencies for leaf in leaves]):
            break
        dependency, leaf = min(choices, key=lambda choice: tree.collapse_cost(*choice))
        cnots += _add_up(core, dependency, leaf, tree)
        del core[leaf]
    return cnots


def _add_up(core: dict[int, int], addends: int, onto: int, tree: Tree) -> list[tuple[int, int]]:
    """Make one qubit's column the sum of these qubits' columns; return the CNOTs used."""
    return _apply(core, [step[::-1] for step in tree.collapse(addends, onto)])


def _apply(core: dict[int, int], cnots: list[tuple[int, int]]) -> list[tuple[int, int]]:
    for control, target in cnots:
        core[control] ^= core[target]
    return cnots


def _leaves(core: dict[int, int], top: int, tree: Tree) -> list[int]:
    return [q for q in core if q != top and core.keys().isdisjoint(tree.children[q])]


class _Span:
    """The XORs of some qubits' columns.

    It is `gf2.Basis` with sets of qubits for coordinates. A compilation makes tens of thousands.
    """

    def __init__(self, columns: dict[int, int]) -> None:
        self._by_leading_bit: dict[int, tuple[int, int]] = {}
        # Gives a column's remainder, and the qubits whose columns make up the rest.
        self.reduce = partial(gf2.eliminate, self._by_leading_bit)
        self._redundant: list[int] = []
        for qubit, column in columns.items():
            rest, qubits = self.reduce(column)
            if rest:
                self._by_leading_bit[rest.bit_length()] = rest, qubits | 1 << qubit
            else:
                self._redundant.append(qubits | 1 << qubit)

    def dependencies(self) -> list[int]:
        """Return some sets of qubits whose columns add up to zero, if there are any."""
        sums = [0]
        for dependency in self._redundant[:_DEPENDENCIES_COMBINED]:
            sums += [each ^ dependency for each in sums]
        return sums[1:]
