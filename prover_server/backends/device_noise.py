"""A device's calibration as Pauli errors, in a simulator that reaches the device's whole width.

A Pauli error passes through a Clifford gate as another Pauli error, and through an RZ by
reversing its angle if it flips the qubit. So a noisy shot is a shot of the ideal circuit with some
angles reversed, whose bits are then flipped. Aer runs once for each pattern of reversals, and
those are few, because most of a Fourier-sampling circuit is Clifford.
"""

from collections.abc import Iterator
from concurrent.futures import Future
from functools import lru_cache
from typing import Any

import numpy as np
import rustworkx
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.providers import BackendV2
from qiskit.result import Result
from qiskit.transpiler import Target
from qiskit_aer import AerSimulator

from prover_server.backends.limits import Method
from prover_server.backends.states import bound_distributions
from prover_server.circuits.phases import Gate
from shared import bits
from shared.bits import Bits, Rows

_BASIS = ["rz", "sx", "x", "cx", "cz"]
_WIDEST_STATEVECTOR = 12


class NoisyDevice(AerSimulator):  # type: ignore[misc]
    """What the Sampler runs in its local mode. Every run draws fresh randomness from `rng`."""

    def __init__(self, device: BackendV2, rng: np.random.Generator) -> None:
        super().__init__(target=device.target)
        self._rng = rng

    def run(self, circuits: list[QuantumCircuit], *, shots: int, **_: Any) -> Future[Result]:
        results = []
        for circuit in circuits:
            rows = run_on_device(circuit, self.target, shots, self._rng)
            data = {"memory": list(map(hex, bits.to_ints(rows)))}
            results.append({"shots": shots, "success": True, "status": "DONE", "data": data})
        job: Future[Result] = Future()
        job.set_result(Result.from_dict({"results": results, "metadata": {}}))
        return job


def run_on_device(
    circuit: QuantumCircuit, errors: Target | None, shots: int, rng: np.random.Generator
) -> Rows:
    """Run an ISA circuit whose measurements come last, with a device's errors or with none."""
    line = _line_up(circuit)
    frames = _Frames(len(line), circuit.num_clbits, shots, rng)
    started = set()
    for each in circuit.data:
        qubits = tuple(circuit.find_bit(qubit).index for qubit in each.qubits)
        if each.name == "barrier" or qubits[0] not in line:
            continue
        wires = [line[qubit] for qubit in qubits]
        if each.name == "delay":
            if errors and qubits[0] in started:  # |0⟩ does not decay.
                frames.add_errors(wires, _idle_errors(errors, qubits[0], each.params[0]))
            continue
        started.update(qubits)
        rate = getattr(errors[each.name][qubits], "error", None) if errors else None
        if each.name == "measure":
            frames.measure(wires[0], circuit.find_bit(each.clbits[0]).index, rate or 0.0)
            continue
        for name, positions, angles in _in_basis(each.name, tuple(each.params)):
            frames.apply(name, [wires[position] for position in positions], *angles)
        if rate:
            frames.add_errors(wires, _gate_errors(rate, len(wires)))
    return frames.outcomes()


class _Frames:
    """The ideal circuit, and the X and Z errors that each shot has gathered on each qubit."""

    def __init__(self, qubits: int, clbits: int, shots: int, rng: np.random.Generator) -> None:
        self._ideal = QuantumCircuit(qubits, clbits)
        self._x, self._z = np.zeros((2, qubits, shots), np.uint8)
        self._flips = np.zeros((clbits, shots), np.uint8)
        self._angles: list[float] = []
        self._reversed: list[Bits] = []
        self._shots = shots
        self._rng = rng

    def apply(self, name: str, wires: list[int], *angles: float) -> None:
        x, z, first, last = self._x, self._z, wires[0], wires[-1]
        if name == "sx":
            x[first] ^= z[first]
        elif name == "cx":
            x[last] ^= x[first]
            z[first] ^= z[last]
        elif name == "cz":
            z[first] ^= x[last]
            z[last] ^= x[first]
        elif name == "rz":
            quarter_turns = angles[0] / (np.pi / 2)
            if abs(quarter_turns - round(quarter_turns)) > 1e-9:
                self._angles.append(angles[0])
                self._reversed.append(x[first].copy())
                angles = (Parameter(f"{len(self._angles):08}"),)  # Qiskit sorts them by name.
            elif round(quarter_turns) % 2:
                z[first] ^= x[first]
        getattr(self._ideal, name)(*angles, *wires)

    def add_errors(self, wires: list[int], rates: list[float]) -> None:
        """`rates[k - 1]` is for Pauli k, whose bits 2i and 2i + 1 are X and Z on wire i."""
        counts = self._rng.multinomial(self._shots, [*rates, 0])[:-1]
        paulis = np.repeat(np.arange(1, len(rates) + 1, dtype=np.uint8), counts)
        if len(paulis):
            struck = self._rng.choice(self._shots, len(paulis), replace=False)
            for index, wire in enumerate(wires):
                self._x[wire, struck] ^= paulis >> 2 * index & 1
                self._z[wire, struck] ^= paulis >> 2 * index + 1 & 1

    def measure(self, wire: int, clbit: int, error: float) -> None:
        self._ideal.measure(wire, clbit)
        self._flips[clbit] = self._x[wire] ^ (self._rng.random(self._shots) < error)

    def outcomes(self) -> Rows:
        reversals = np.array([*self._reversed, np.zeros(self._shots, np.uint8)]).T
        _, first, pattern, counts = np.unique(
            bits.sort_keys(bits.pack(reversals)), True, True, True
        )
        angles = np.where(reversals[first, :-1], -1.0, 1.0) * self._angles
        narrow = self._ideal.num_qubits <= _WIDEST_STATEVECTOR
        method: Method = "statevector" if narrow else "matrix_product_state"
        states = zip(bound_distributions(self._ideal, angles, method), counts, strict=True)
        rows = bits.pack(self._flips.T)
        rows[np.argsort(pattern)] ^= np.concatenate([s.draw(k, self._rng) for s, k in states])
        return rows


def _gate_errors(infidelity: float, num_qubits: int) -> list[float]:
    """Depolarize as strongly as gives this average gate infidelity."""
    paulis = 4**num_qubits
    return [min(infidelity * (1 + 2**-num_qubits) / (paulis - 1), 1 / paulis)] * (paulis - 1)


def _idle_errors(target: Target, qubit: int, duration: int) -> list[float]:
    """Return the rates of X, Z and Y that twirling makes of T1 and T2 decay."""
    properties = target.qubit_properties[qubit]
    t1, t2 = properties.t1 or np.inf, properties.t2 or np.inf
    seconds = duration * target.dt
    flip = -np.expm1(-seconds / t1) / 4
    return [flip, max(0.0, -np.expm1(-seconds / t2) / 2 - flip), flip]


@lru_cache(maxsize=1024)
def _in_basis(name: str, angles: tuple[float, ...]) -> list[Gate]:
    gate = get_standard_gate_name_mapping()[name] if name not in _BASIS else None
    if gate is None:
        return [(name, (0, 1) if name.startswith("c") else (0,), angles)]
    circuit = QuantumCircuit(gate.num_qubits)
    circuit.append(gate.base_class(*angles), circuit.qubits)
    return list(_gates(transpile(circuit, basis_gates=_BASIS, optimization_level=0)))


def _gates(circuit: QuantumCircuit) -> Iterator[Gate]:
    for each in circuit.data:
        qubits = tuple(circuit.find_bit(qubit).index for qubit in each.qubits)
        yield each.name, qubits, tuple(each.params)


def _line_up(circuit: QuantumCircuit) -> dict[int, int]:
    """Number the qubits that matter, keeping coupled ones close for a matrix product state."""
    graph: rustworkx.PyGraph[None, None] = rustworkx.PyGraph(multigraph=False)
    graph.add_nodes_from([None] * circuit.num_qubits)
    measured = []
    for name, qubits, _ in _gates(circuit):
        if name == "measure":
            measured.append(qubits[0])
        elif name != "barrier" and len(qubits) == 2:
            graph.add_edge(qubits[0], qubits[1], None)
    order = [qubit for edge in rustworkx.graph_dfs_edges(graph) for qubit in edge]
    return {qubit: index for index, qubit in enumerate(dict.fromkeys(order + measured))}
