"""A shorter CNOT network, by simulated annealing over which variable sits on which qubit."""

from collections.abc import Collection
from functools import cache
from typing import NamedTuple

import numpy as np

from prover_server.circuits.network import Network, cancel_columns
from prover_server.circuits.tree import Tree

# In CNOTs. At first, a swap that costs one more is taken about one time in twelve.
_START_TEMPERATURE = 0.4

_Core = tuple[tuple[int, int], ...]


class _Stage(NamedTuple):
    """The state of one subtree: its uncancelled columns, and the CNOTs added at its top qubit."""

    core: _Core
    cnots: list[tuple[int, int]]


def anneal(
    network: Network,
    columns: dict[int, int],
    tree: Tree,
    *,
    pinned: Collection[int],
    num_swaps: int,
    rng: np.random.Generator,
) -> list[Network]:
    """Try swaps of two variables, which change only the stages between them and the root.

    Return the shortest network for each core that was reached, since the phase rotations need
    more CNOTs on some cores than on others.
    """
    order = tree.bottom_up()
    variables = {qubit: variable for variable, qubit in network.qubits.items()}

    @cache
    def cancel(qubit: int, before: _Core) -> _Stage:
        core = dict(before)
        cnots = cancel_columns(core, qubit, tree, kept=pinned)
        return _Stage(tuple(core.items()), cnots)

    def restage(qubits: list[int], known: dict[int, _Stage]) -> dict[int, _Stage]:
        new: dict[int, _Stage] = {}
        for qubit in qubits:
            core: _Core = ()
            for child in tree.children[qubit]:
                core += (new.get(child) or known[child]).core
            new[qubit] = cancel(qubit, (*core, (qubit, columns[variables[qubit]])))
        return new

    found: dict[_Core, Network] = {}
    stages = restage(order, {})
    length = sum(len(stage.cnots) for stage in stages.values())
    pairs = rng.choice([qubit for qubit in order if qubit not in pinned], (num_swaps, 2))
    thresholds = np.linspace(_START_TEMPERATURE, 0, num_swaps) * rng.exponential(size=num_swaps)
    for (one, other), threshold in zip(pairs.tolist(), thresholds.tolist(), strict=True):
        if columns[variables[one]] == columns[variables[other]]:
            continue
        variables[one], variables[other] = variables[other], variables[one]
        above = tree.up_to_root(one) | tree.up_to_root(other)
        new = restage([qubit for qubit in order if above >> qubit & 1], stages)
        growth = sum(len(stage.cnots) - len(stages[qubit].cnots) for qubit, stage in new.items())
        if growth > threshold:
            variables[one], variables[other] = variables[other], variables[one]
            continue
        stages |= new
        length += growth
        core = stages[tree.root].core
        if length < (len(found[core].cnots) if core in found else len(network.cnots) + 1):
            cnots = [pair for qubit in order for pair in stages[qubit].cnots]
            places = {variable: qubit for qubit, variable in variables.items()}
            found[core] = Network(places, dict(core), cnots[::-1])
    return list(found.values())
