"""Families of ideal distributions for `benchmarks.rectify`, and simulated counts of them.

A family takes a generator and `small`, and returns a circuit, or a width with the ideal weights.
With `small` it must fit a fake device's density matrix.
"""

import itertools
import math
import warnings
import zlib

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import (
    QFTGate,
    StatePreparation,
    XXPlusYYGate,
    efficient_su2,
    real_amplitudes,
)
from qiskit.quantum_info import Statevector

from shared import bits
from shared.targets.expressions import parse_expression
from shared.targets.families import FAMILIES as FUNCTIONS
from shared.targets.target import Target

NOISES = ("none", "even flips", "uneven flips", "device")
DEVICES = ("FakeGuadalupeV2", "FakeKolkataV2", "FakeMumbaiV2", "FakeHanoiV2")


def width(rng, small, *choices):
    return int(rng.integers(4, 8) if small else rng.choice(choices))


def ghz(rng, small):
    n = width(rng, small, 5, 8, 12, 20, 32, 50)
    if not small:
        return n, {0: 1, (1 << n) - 1: 1}
    circuit = QuantumCircuit(n)
    circuit.h(0)
    circuit.cx(range(n - 1), range(1, n))
    return circuit


def few_peaks(rng, small):
    n = width(rng, small, 8, 12, 16, 24, 40, 64)
    if not small:
        strings = bits.to_ints(bits.random_rows(int(rng.choice([1, 2, 4, 8, 16])), n, rng))
        return n, dict(zip(strings, rng.uniform(0.3, 1, len(strings)), strict=True))
    circuit = QuantumCircuit(n)  # Bernstein-Vazirani, with the ancilla measured too.
    circuit.x(0)
    circuit.h(range(n))
    circuit.cx(rng.choice(range(1, n), n // 2, replace=False).tolist(), 0)
    circuit.h(range(n))
    return circuit


def w_state(rng, small):
    n = width(rng, small, 4, 8, 12, 20, 32)
    if not small:
        return n, {1 << qubit: 1 for qubit in range(n)}
    circuit = QuantumCircuit(n)
    circuit.x(0)
    for qubit in range(n - 1):
        circuit.cry(2 * math.acos((n - qubit) ** -0.5), qubit, qubit + 1)
        circuit.cx(qubit + 1, qubit)
    return circuit


def dicke(rng, small):
    n = 4 + int(rng.integers(2)) if small else int(rng.choice([6, 8, 10, 14, 20]))
    ones = itertools.combinations(range(n), int(rng.integers(2, min(4, n // 2) + 1)))
    return n, dict.fromkeys(map(bits.from_set_bits, ones), 1)


def qaoa(rng, small):
    n, layers = width(rng, small, 6, 8, 10, 12), int(rng.integers(1, 4))
    edges = {(qubit, (qubit + 1) % n) for qubit in range(n)}
    if rng.random() < 0.6:
        edges |= {tuple(pair) for pair in rng.permutation(n)[: n // 2 * 2].reshape(-1, 2).tolist()}
    circuit = QuantumCircuit(n)
    circuit.h(range(n))
    for ramp in (np.arange(layers) + 0.5) / layers:  # An annealing schedule.
        for edge in sorted(edges):
            circuit.rzz(rng.uniform(1, 1.2) * ramp, *edge)
        circuit.rx(-1.4 * (1 - ramp), range(n))
    return circuit


def hardware_efficient(rng, small):
    ansatz = [efficient_su2, real_amplitudes][rng.integers(2)]
    circuit = ansatz(width(rng, small, 4, 6, 8, 10, 12), reps=int(rng.integers(1, 4)))
    spread = rng.choice([0.5, 1, math.pi])
    return circuit.assign_parameters(rng.uniform(-spread, spread, circuit.num_parameters))


def loaded(rng, small):
    n = 4 + int(rng.integers(2)) if small else int(rng.choice([4, 6, 8, 10]))
    x, mean, spread = (np.arange(1 << n) + 0.5) / (1 << n), *rng.uniform([0.2, 0.03], [0.8, 0.2])
    shapes = [
        np.exp(-(((x - mean) / spread) ** 2) / 2),
        np.exp(-((np.log(x / mean) / (3 * spread)) ** 2) / 2) / x,
        np.exp(-x / spread),
        np.exp(-(((x - mean) / spread) ** 2) * 2) + np.exp(-(((x - mean / 3) / spread) ** 2) * 4),
    ]
    return n, dict(enumerate(shapes[rng.integers(len(shapes))]))


def qft_leakage(rng, small):
    n, phase = width(rng, small, 4, 6, 8, 10, 12), rng.random()
    circuit = QuantumCircuit(n)
    circuit.h(range(n))
    for qubit in range(n):
        circuit.p(2 * math.pi * phase * 2**qubit, qubit)
    circuit.append(QFTGate(n).inverse(), range(n))
    return circuit


def chemistry(rng, small):
    """A Hartree-Fock string, and excitations with a heavy tail that keep each spin's number."""
    orbitals = 2 + int(rng.integers(2)) if small else int(rng.choice([4, 6, 8, 12, 16]))
    filled = int(rng.integers(max(1, orbitals // 4), orbitals // 2 + 1))
    reference = (1 << filled) - 1
    excited = {}
    for _ in range(int(rng.choice([30, 200, 1500]))):
        halves, order = [reference, reference], rng.choice([1, 2, 3, 4], p=[0.1, 0.6, 0.1, 0.2])
        for spin in rng.integers(2, size=order):
            ones = bits.set_bits(halves[spin])
            zeros = sorted(set(range(orbitals)) - set(ones))
            halves[spin] ^= 1 << int(rng.choice(ones)) | 1 << int(rng.choice(zeros))
        excited[halves[0] | halves[1] << orbitals] = rng.lognormal(0, 1.5) / (1 + 4 * (order != 2))
    share = rng.uniform(0.3, 0.92)
    ground = sum(excited.values()) * share / (1 - share)
    return 2 * orbitals, excited | {reference | reference << orbitals: ground}


def junta(rng, small):
    """Fourier samples of a function of a few variables, whose strings are a few bits apart."""
    if small or rng.random() < 0.5:
        table = rng.integers(0, 2, 1 << rng.integers(2, 4 if small else 7), dtype=np.uint8)
    else:
        table = parse_expression(FUNCTIONS[rng.choice(list(FUNCTIONS))], 16).table
    rank = len(table).bit_length() - 1
    n = max(rank, width(rng, small, 6, 8, 12, 20, 64, 128))
    forms = [1 << place for place in rng.permutation(n).tolist()[:rank]]
    strings, amplitudes = Target.from_forms(n, forms, table).spectrum
    weights = dict(zip(bits.to_ints(strings), amplitudes**2, strict=True))
    if small or rng.random() < 0.5:
        return n, weights
    return n + 1, {0: 1} | {string | 1 << n: weight for string, weight in weights.items()}


def ising_quench(rng, small):
    n, field = width(rng, small, 6, 8, 10, 12), rng.uniform(0.3, 0.8)
    circuit = QuantumCircuit(n)
    for _ in range(rng.integers(2, 7)):
        circuit.rx(field, range(n))
        circuit.rzz(0.6, range(n - 1), range(1, n))
    return circuit


def hopping(rng, small):
    """Particles that spread along a chain: one of them, or one on every other site."""
    n, angle = width(rng, small, 6, 8, 10, 12), rng.uniform(0.3, 1.2)
    circuit = QuantumCircuit(n)
    circuit.x(range(0, n, 2) if rng.random() < 0.6 else n // 2)
    for layer in range(rng.integers(2, 8)):
        for qubit in range(layer % 2, n - 1, 2):
            circuit.append(XXPlusYYGate(angle), [qubit, qubit + 1])
    return circuit


def grover(rng, small):
    n = 4 if small else int(rng.choice([4, 6, 8, 10]))
    marked = rng.choice(1 << n, rng.integers(1, 4), replace=False)
    angle = math.asin(math.sqrt(len(marked) / (1 << n)))
    found = math.sin((2 * rng.integers(1, int(math.pi / 4 / angle) + 1) + 1) * angle) ** 2
    weights = np.full(1 << n, (1 - found) / ((1 << n) - len(marked)))
    weights[marked] = found / len(marked)
    return n, dict(enumerate(weights))


def period_finding(rng, small):
    n, period = 5 if small else int(rng.choice([6, 8, 10, 12])), int(rng.integers(3, 13))
    combs = np.arange(1 << n) % period == np.arange(period)[:, None]
    return n, dict(enumerate((np.abs(np.fft.fft(combs)) ** 2).sum(axis=0)))


def iqp(rng, small):
    n = width(rng, small, 5, 8, 10, 12)
    circuit = QuantumCircuit(n)
    circuit.h(range(n))
    for _ in range(rng.integers(n, 3 * n)):
        circuit.cp(math.pi / 2 * rng.integers(1, 4), *rng.choice(n, 2, replace=False).tolist())
    circuit.t(rng.choice(n, n // 2, replace=False).tolist())
    circuit.h(range(n))
    return circuit


def code_words(rng, small):
    """A stabilizer state: even weights on a random linear code."""
    n = 5 if small else int(rng.choice([7, 10, 15, 24]))
    words = {0}
    for generator in bits.to_ints(bits.random_rows(int(rng.integers(2, min(n, 10))), n, rng)):
        words |= {word ^ generator for word in words}
    return n, dict.fromkeys(sorted(words), 1)


FAMILIES = (
    *(ghz, few_peaks, w_state, dicke, qaoa, hardware_efficient, loaded, qft_leakage, chemistry),
    *(junta, ising_quench, hopping, grover, period_finding, iqp, code_words),
)


def draw_case(family, noise, seed):
    """Return the ideal weights, the counts and the true readout rates, as JSON can hold them."""
    rng = np.random.default_rng([zlib.crc32(f"{family.__name__} {noise}".encode()), seed])
    made = family(rng, noise == "device")
    circuit = made if isinstance(made, QuantumCircuit) else None
    n, weights = (
        made
        if circuit is None
        else (circuit.num_qubits, dict(enumerate(Statevector(circuit).probabilities())))
    )
    total = sum(weights.values())
    ideal = {string: weight / total for string, weight in weights.items() if weight > 1e-12 * total}
    shots = int(rng.choice([300, 1000, 4000, 20_000], p=[0.15, 0.3, 0.4, 0.15]))
    if noise == "device":
        counts, rates = _on_device(circuit or _preparation(n, ideal), shots, rng)
    else:
        rates = np.full((2, n), 0.0 if noise == "none" else rng.choice([0.005, 0.02, 0.05, 0.08]))
        if noise == "uneven flips":
            rates *= np.array([[0.5], [1.2]]) * rng.lognormal(0, 0.4, n)
        counts = _flipped(ideal, rates, shots, rng)
    return {
        "family": family.__name__,
        "noise": noise,
        "seed": seed,
        "ideal": {bits.to_text(string, n): weight for string, weight in ideal.items()},
        "counts": counts,
        "calibration": {"flips_0_to_1": rates[0].tolist(), "flips_1_to_0": rates[1].tolist()},
    }


def _flipped(ideal, rates, shots, rng):
    n = rates.shape[1]
    drawn = rng.choice(len(ideal), shots, p=np.array(list(ideal.values())) / sum(ideal.values()))
    read = bits.unpack(bits.from_ints(ideal, n), n)[drawn]
    read ^= rng.random(read.shape) < np.where(read, rates[1], rates[0])
    rows, counts = np.unique(bits.pack(read), axis=0, return_counts=True)
    return {bits.to_text(s, n): int(c) for s, c in zip(bits.to_ints(rows), counts, strict=True)}


def _preparation(n, ideal):
    amplitudes = np.zeros(1 << n)
    amplitudes[list(ideal)] = np.sqrt(list(ideal.values()))
    circuit = QuantumCircuit(n)
    circuit.append(StatePreparation(amplitudes, normalize=True), range(n))
    return circuit


_simulators = {}


def _on_device(circuit, shots, rng):
    from qiskit_aer import AerSimulator
    from qiskit_aer.noise import NoiseModel
    from qiskit_ibm_runtime import fake_provider

    name, seed = rng.choice(DEVICES), int(rng.integers(1 << 31))
    if name not in _simulators:
        with warnings.catch_warnings(action="ignore"):
            device = getattr(fake_provider, name)()
            model = NoiseModel.from_backend(device)
        _simulators[name] = device, AerSimulator(noise_model=model, method="density_matrix")
    device, simulator = _simulators[name]
    compiled = transpile(circuit.measure_all(inplace=False), device, seed_transpiler=seed)
    counts = simulator.run(compiled, shots=shots, seed_simulator=seed).result().get_counts()
    # These simulators misread both ways at the target's one rate.
    errors = [device.target["measure"][(q,)].error for q in compiled.layout.final_index_layout()]
    return dict(counts), np.array([errors, errors])
