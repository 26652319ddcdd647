"""A device's calibration as Pauli errors, in a simulator that reaches the device's whole width.

A Pauli error passes through a Clifford gate as another Pauli error, and through an RZ by
reversing its angle if it flips the qubit. So a noisy shot is a shot of the ideal circuit with some
angles reversed, whose bits are then flipped. Each pattern of reversals is simulated once.
"""

from concurrent.futures import Future
from functools import lru_cache
from typing import Any

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.providers import BackendV2
from qiskit.result import Result
from qiskit.transpiler import Target
from qiskit_aer import AerSimulator

from prover_server.backends.simulation.clifford_tail import noiseless_outcomes
from prover_server.backends.simulation.rotations import ROTATION
from prover_server.circuits.walk import Operation
from shared import bits
from shared.bits import Bits, Rows

_BASIS = {"rz": (0,), "sx": (0,), "x": (0,), "cx": (0, 1), "cz": (0, 1)}
_QUARTER_TURNS = ["id", "s", "z", "sdg"]
_PAULIS = {"id", "x", "z"}
_SHOTS_PER_PASS = 100_000  # Bounds memory: each shot takes two bytes a qubit, and one a rotation.


class NoisyDevice(AerSimulator):  # type: ignore[misc]
    """The backend for the Sampler's local mode. Every run draws fresh randomness from `rng`."""

    def __init__(self, device: BackendV2, rng: np.random.Generator) -> None:
        super().__init__(target=device.target)
        self._rng = rng

    def run(self, circuits: list[QuantumCircuit], *, shots: int, **_: Any) -> Future[Result]:
        results = []
        for circuit in circuits:
            sizes = np.diff([*range(0, shots, _SHOTS_PER_PASS), shots]).tolist()
            rows = np.concatenate(
                [run_on_device(circuit, self.target, size, self._rng) for size in sizes]
            )
            data = {"memory": list(map(hex, bits.to_ints(rows)))}
            results.append({"shots": shots, "success": True, "status": "DONE", "data": data})
        job: Future[Result] = Future()
        job.set_result(Result.from_dict({"results": results, "metadata": {}}))
        return job


def run_on_device(
    circuit: QuantumCircuit, errors: Target | None, shots: int, rng: np.random.Generator
) -> Rows:
    """Run an ISA circuit whose measurements come last, with a device's errors or with none."""
    frames = _Frames(circuit.num_qubits, shots, rng)
    started: set[int] = set()
    for each in circuit.data:
        qubits = _qubits(circuit, each)
        if each.name == "delay" and errors and qubits[0] in started:  # |0⟩ does not decay.
            frames.add_errors(qubits, _decay(errors, qubits[0], each.params[0] * errors.dt))
        if each.name in ("delay", "barrier"):
            continue
        started.update(qubits)
        properties = errors[each.name][qubits] if errors else None
        rate = getattr(properties, "error", None) or 0.0
        if each.name == "measure":
            frames.measure(qubits[0], circuit.find_bit(each.clbits[0]).index, rate)
            continue
        for name, positions, angles in _in_basis(each.name, tuple(each.params)):
            frames.apply(name, tuple(qubits[position] for position in positions), *angles)
        if properties and rate:
            decays = [_decay(errors, qubit, properties.duration or 0.0) for qubit in qubits]
            for qubit, decay in zip(qubits, decays, strict=True):
                frames.add_errors((qubit,), decay)
            frames.add_errors(qubits, _depolarizing(rate, decays))
    return frames.outcomes(circuit.num_clbits)


class _Frames:
    """The ideal gates, and the X and Z errors that each shot has gathered on each qubit."""

    def __init__(self, num_qubits: int, shots: int, rng: np.random.Generator) -> None:
        self._x, self._z = np.zeros((2, num_qubits, shots), np.uint8)
        self._gates: list[Operation] = []
        self._reversed: list[Bits] = []
        self._measured: dict[int, int] = {}
        self._flips: dict[int, Bits] = {}
        self._shots = shots
        self._rng = rng

    def apply(self, name: str, qubits: tuple[int, ...], angle: float = 0.0) -> None:
        x, z, first, last = self._x, self._z, qubits[0], qubits[-1]
        if name == "rz":
            turns = angle / (np.pi / 2)
            is_clifford = abs(turns - round(turns)) < 1e-9
            name = _QUARTER_TURNS[round(turns) % 4] if is_clifford else ROTATION
        if (
            name in _PAULIS
        ):  # Treat a Pauli gate as an error in every shot, which saves simulating it.
            x[first] ^= name == "x"
            z[first] ^= name == "z"
            return
        if name == "sx":
            x[first] ^= z[first]
        elif name in ("s", "sdg"):
            z[first] ^= x[first]
        elif name == "cx":
            x[last] ^= x[first]
            z[first] ^= z[last]
        elif name == "cz":
            z[first] ^= x[last]
            z[last] ^= x[first]
        elif name == ROTATION:
            self._reversed.append(x[first].copy())
        self._gates.append((name, qubits, (angle,)))

    def add_errors(self, qubits: tuple[int, ...], rates: list[float]) -> None:
        """`rates[k - 1]` is for Pauli k, whose bits 2i and 2i + 1 are X and Z on `qubits[i]`."""
        counts = self._rng.multinomial(self._shots, [*rates, 0])[:-1]
        paulis = np.repeat(np.arange(1, len(rates) + 1, dtype=np.uint8), counts)
        if len(paulis):
            struck = self._rng.choice(self._shots, len(paulis), replace=False)
            for index, qubit in enumerate(qubits):
                self._x[qubit, struck] ^= paulis >> 2 * index & 1
                self._z[qubit, struck] ^= paulis >> 2 * index + 1 & 1

    def measure(self, qubit: int, clbit: int, error: float) -> None:
        self._measured[clbit] = qubit
        self._flips[clbit] = self._x[qubit] ^ (self._rng.random(self._shots) < error)

    def outcomes(self, num_clbits: int) -> Rows:
        # A column of zeros, so that a circuit with no rotations still has one pattern.
        reversals = np.column_stack([*self._reversed, np.zeros(self._shots, np.uint8)])
        # Sorted as bytes, so that patterns which begin alike are neighbours.
        octets = np.packbits(reversals, axis=1)
        _, firsts, patterns, counts = np.unique_all(octets.view(f"V{octets.shape[1]}")[:, 0])
        measured = list(self._measured.values())
        ideal = noiseless_outcomes(self._gates, measured, reversals[firsts, :-1], counts, self._rng)
        values = np.column_stack(list(self._flips.values()))
        values[np.argsort(patterns)] ^= ideal
        outcomes = np.zeros((self._shots, num_clbits), np.uint8)
        outcomes[:, list(self._measured)] = values
        return bits.pack(outcomes)


def _depolarizing(infidelity: float, decays: list[list[float]]) -> list[float]:
    """Return depolarizing rates for the infidelity that T1 and T2 do not explain, as Aer does."""
    paulis = 4 ** len(decays)
    rest = max(0.0, infidelity * (1 + 0.5 ** len(decays)) - sum(map(sum, decays)))
    return [min(rest / (paulis - 1), 1 / paulis)] * (paulis - 1)


def _decay(target: Target, qubit: int, seconds: float) -> list[float]:
    """Return the rates of X, Z and Y that twirling makes of T1 and T2 decay."""
    properties = target.qubit_properties[qubit]
    t1, t2 = properties.t1 or np.inf, properties.t2 or np.inf
    flip = -np.expm1(-seconds / t1) / 4
    return [flip, max(0.0, -np.expm1(-seconds / t2) / 2 - flip), flip]


@lru_cache(maxsize=1024)
def _in_basis(name: str, angles: tuple[float, ...]) -> list[Operation]:
    if name in _BASIS:
        return [(name, _BASIS[name], angles)]
    gate = get_standard_gate_name_mapping()[name].base_class(*angles)
    circuit = QuantumCircuit(gate.num_qubits)
    circuit.append(gate, circuit.qubits)
    circuit = transpile(circuit, basis_gates=list(_BASIS), optimization_level=0)
    return [(each.name, _qubits(circuit, each), tuple(each.params)) for each in circuit.data]


def _qubits(circuit: QuantumCircuit, instruction: Any) -> tuple[int, ...]:
    return tuple(circuit.find_bit(qubit).index for qubit in instruction.qubits)
