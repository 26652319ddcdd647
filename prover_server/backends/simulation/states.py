"""Outcome distributions, read from the final states that Aer computes.

Aer would measure a wide state once for every shot. Reading the distribution once and drawing from
it gives the same statistics, at a cost that hardly depends on the shots.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit_aer import AerSimulator
from qiskit_aer.library import SaveMatrixProductState, SaveProbabilities, SaveStatevector

from prover_server.backends.base import BackendError
from shared import bits, gf2
from shared.bits import Floats, Rows
from shared.matrix_product import Tensors

# Far above rounding error, and far below 2^-43, the rarest outcome of a table of 22 forms.
_NEGLIGIBLE = 1e-18
# Enough to spread the cost of a call to Aer, and bounds its memory.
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


def distributions(circuits: Sequence[QuantumCircuit]) -> Iterator[Distribution]:
    """Yield the distribution of each circuit. Its measurements must follow all of its gates."""
    for start in range(0, len(circuits), _STATES_PER_RUN):
        batch = [_Probe(each) for each in circuits[start : start + _STATES_PER_RUN]]
        states = _run([probe.circuit for probe in batch], "statevector")
        yield from (probe.read(state) for probe, state in zip(batch, states, strict=True))


def final_state(circuit: QuantumCircuit) -> Any:
    """Return the statevector after a circuit that has no measurements."""
    saving = circuit.copy()
    saving.append(SaveStatevector(circuit.num_qubits, "state"), circuit.qubits)
    [state] = _run([saving], "statevector")
    return np.asarray(state)


def final_tensors(measured: QuantumCircuit) -> Tensors:
    """Return the matrix product state that is about to be measured. It must be real."""
    circuit, _ = _unmeasured(measured)
    circuit.append(SaveMatrixProductState(circuit.num_qubits, "state"), circuit.qubits)
    [(sites, bonds)] = _run([circuit], "matrix_product_state")
    pairs = zip(sites, [*bonds, 1.0], strict=True)
    return [np.stack([zero.real, one.real], axis=1) * bond for (zero, one), bond in pairs]


@cache
def _simulator(method: str) -> AerSimulator:
    return AerSimulator(method=method, max_parallel_threads=1)


def _run(circuits: list[QuantumCircuit], method: str) -> list[Any]:
    result = _simulator(method).run(circuits, shots=1).result()
    if not result.success:
        raise BackendError("Aer could not simulate the circuit")
    return [each.data.state for each in result.results]


def _unmeasured(measured: QuantumCircuit) -> tuple[QuantumCircuit, dict[int, int]]:
    """Return the gates, and for each measured qubit the classical bits that it sets."""
    circuit = measured.copy_empty_like()
    clbits: dict[int, int] = {}
    for each in measured.data:
        if each.name == "measure":
            qubit = circuit.find_bit(each.qubits[0]).index
            clbits[qubit] = clbits.get(qubit, 0) | 1 << circuit.find_bit(each.clbits[0]).index
        else:
            circuit._append(each)  # Qiskit's fast path.
    return circuit, clbits


class _Probe:
    """A circuit that saves its outcomes' probabilities in place of measuring."""

    def __init__(self, measured: QuantumCircuit) -> None:
        self.circuit, clbits = _unmeasured(measured)
        self.circuit.append(SaveProbabilities(len(clbits), "state"), list(clbits))
        self._masks = bits.from_ints(clbits.values(), measured.num_clbits)

    def read(self, probabilities: Floats) -> Distribution:
        possible = np.flatnonzero(probabilities > _NEGLIGIBLE)
        return Distribution(gf2.combine(self._masks, possible), probabilities[possible])
