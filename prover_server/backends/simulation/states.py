"""Outcome distributions, read from the final states that Aer computes.

Aer would measure a wide state once for every shot. Reading the distribution once and drawing from
it gives the same statistics, at a cost that hardly depends on the shots.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit_aer import AerSimulator
from qiskit_aer.library import SaveMatrixProductState, SaveProbabilities

from prover_server.backends.base import BackendError
from prover_server.backends.limits import Method
from shared import bits
from shared.bits import Floats, Rows

# Far above rounding error, and far below 2^-31, the rarest outcome of a target with 16 forms.
_NEGLIGIBLE = 1e-13
_STATES_PER_RUN = 64


@dataclass(frozen=True)
class Distribution:
    """Bit i of an outcome is classical bit i."""

    outcomes: Rows
    probabilities: Floats

    def __post_init__(self) -> None:
        if not abs(self.probabilities.sum() - 1) < 1e-6:
            raise BackendError("Aer's final state has lost accuracy")

    def draw(self, shots: int, rng: np.random.Generator) -> Rows:
        weights = self.probabilities / self.probabilities.sum()
        return self.outcomes[rng.choice(len(weights), shots, p=weights)]


def distributions(circuits: Sequence[QuantumCircuit], method: Method) -> Iterator[Distribution]:
    """Yield the distribution of each circuit. Its measurements must follow all of its gates."""
    for start in range(0, len(circuits), _STATES_PER_RUN):
        batch = [_Probe(each, method) for each in circuits[start : start + _STATES_PER_RUN]]
        states = _run([probe.circuit for probe in batch], method, None)
        yield from (probe.read(state) for probe, state in zip(batch, states, strict=True))


def bound_distributions(circuit: QuantumCircuit, values: Floats) -> Iterator[Distribution]:
    """Yield a distribution for each row of values for the circuit's parameters."""
    method: Method = "statevector"
    probe = _Probe(circuit, method)
    for start in range(0, len(values), _STATES_PER_RUN):
        columns = values[start : start + _STATES_PER_RUN].T.tolist()
        bindings = dict(zip(circuit.parameters, columns, strict=True))
        yield from map(probe.read, _run([probe.circuit], method, [bindings] if bindings else None))


def _run(circuits: list[QuantumCircuit], method: Method, bindings: Any) -> list[Any]:
    simulator = AerSimulator(method=method, max_parallel_threads=1)
    result = simulator.run(circuits, shots=1, parameter_binds=bindings).result()
    if not result.success:
        raise BackendError("Aer could not simulate the circuit")
    return [each.data.state for each in result.results]


class _Probe:
    """A circuit that saves its final state in place of measuring it."""

    def __init__(self, measured: QuantumCircuit, method: Method) -> None:
        self.circuit = circuit = measured.copy_empty_like()
        self._method = method
        self._clbits: dict[int, int] = {}
        for each in measured.data:
            if each.name == "measure":
                qubit = circuit.find_bit(each.qubits[0]).index
                flag = 1 << circuit.find_bit(each.clbits[0]).index
                self._clbits[qubit] = self._clbits.get(qubit, 0) | flag
            else:
                circuit._append(each)  # Qiskit's fast path.
        if method == "statevector":
            circuit.append(SaveProbabilities(len(self._clbits), "state"), list(self._clbits))
        else:
            circuit.append(SaveMatrixProductState(circuit.num_qubits, "state"), circuit.qubits)

    def read(self, state: Any) -> Distribution:
        if self._method == "statevector":
            return self._from_probabilities(state)
        return self._from_matrix_product(*state)

    def _from_probabilities(self, probabilities: Floats) -> Distribution:
        possible = np.flatnonzero(probabilities > _NEGLIGIBLE)
        flags = bits.from_ints(self._clbits.values(), self.circuit.num_clbits)
        ones = bits.unpack(possible.astype(np.uint64)[:, None], len(flags))
        return Distribution(ones @ flags, probabilities[possible])

    def _from_matrix_product(self, tensors: list[Any], bonds: list[Floats]) -> Distribution:
        """Measure the qubits in turn and follow every branch, so the outcomes have to be few."""
        width = self.circuit.num_clbits
        flags = bits.from_ints((self._clbits.get(q, 0) for q in range(len(tensors))), width)
        outcomes = bits.from_ints([0], width)
        branches = np.ones((1, 1), complex)
        for (zero, one), bond, flag in zip(tensors, [*bonds, 1.0], flags, strict=True):
            branches = np.concatenate([branches @ zero, branches @ one]) * bond
            outcomes = np.concatenate([outcomes, outcomes | flag])
            # Aer keeps the state in canonical form, so a branch's squared norm is its probability.
            probabilities = np.linalg.norm(branches, axis=1) ** 2
            possible = probabilities > _NEGLIGIBLE
            branches, outcomes = branches[possible], outcomes[possible]
        return Distribution(outcomes, probabilities[possible])
