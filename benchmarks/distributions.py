"""Families of ideal distributions for `benchmarks.rectify`.

A family takes a generator and `small`, and returns a circuit, or a width with the ideal weights.
With `small` it must fit a fake device's density matrix.
"""

import itertools
import math

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import (
    QFTGate,
    XXPlusYYGate,
    efficient_su2,
    real_amplitudes,
    zz_feature_map,
)
from qiskit.quantum_info import SparsePauliOp, random_unitary

from shared import bits
from shared.targets.expressions import parse_expression
from shared.targets.families import FAMILIES as FUNCTIONS
from shared.targets.target import Target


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


def qaoa(rng, small, widths=(6, 8, 10, 12)):
    n, layers = width(rng, small, *widths), int(rng.integers(1, 4))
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


def hardware_efficient(rng, small, widths=(4, 6, 8, 10, 12)):
    ansatz = [efficient_su2, real_amplitudes][rng.integers(2)]
    circuit = ansatz(width(rng, small, *widths), reps=int(rng.integers(1, 4)))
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


def ising_quench(rng, small, widths=(6, 8, 10, 12)):
    n, field = width(rng, small, *widths), rng.uniform(0.3, 0.8)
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


def _leakage(n, phase):
    """What phase estimation on n bits gives for one eigenphase."""
    return np.abs(np.fft.fft(np.exp(2j * math.pi * phase * np.arange(1 << n)))) ** 2


def eigenphases(rng, small):
    n = 5 if small else int(rng.choice([5, 7, 9, 11]))
    shares = rng.dirichlet(np.ones(rng.integers(2, 5)))
    return n, dict(enumerate(sum(share * _leakage(n, rng.random()) for share in shares)))


def random_circuit(rng, small):
    n = width(rng, small, 6, 8, 10, 12)
    circuit = QuantumCircuit(n)
    for layer in range(rng.integers(1, 5)):
        for qubit in range(layer % 2, n - 1, 2):
            circuit.unitary(random_unitary(4, rng), [qubit, qubit + 1])
    return circuit


def _spins(n):
    return 1 - 2.0 * bits.unpack(bits.from_ints(range(1 << n), n), n)


def spin_glass(rng, small):
    """Boltzmann weights, which annealers and deep QAOA give."""
    n = 5 if small else int(rng.choice([6, 8, 10, 12, 14]))
    spins, couplings = _spins(n), np.triu(rng.normal(size=(n, n)), 1) / math.sqrt(n)
    energies = ((spins @ couplings) * spins).sum(axis=1) + spins @ rng.normal(0, 0.3, n)
    return n, dict(enumerate(np.exp(-rng.choice([1, 2, 4]) * energies)))


def product_state(rng, small):
    n = width(rng, small, 4, 6, 8, 12)
    circuit = QuantumCircuit(n)
    for qubit in range(n):
        circuit.ry(rng.uniform(0, math.pi), qubit)
    return circuit


def arithmetic(rng, small):
    """A register in superposition, beside an affine function of it."""
    half = 2 if small else int(rng.choice([3, 4, 6, 8]))
    slope, offset = rng.integers(1, 1 << half, 2).tolist()
    inputs = range(1 << rng.integers(1, half + 1))
    return 2 * half, {x | (slope * x + offset) % (1 << half) << half: 1 for x in inputs}


def orbital_rotations(rng, small):
    """Givens rotations and phases on a Hartree-Fock state, as in the LUCJ ansatz."""
    orbitals = 2 + int(rng.integers(2)) if small else int(rng.choice([4, 5, 6]))
    circuit, spread = QuantumCircuit(2 * orbitals), rng.choice([0.4, 0.8, 1.6])
    circuit.x([spin + place for spin in (0, orbitals) for place in range(orbitals // 2)])
    for layer in range(2 * orbitals):
        for low in range(layer % 2, orbitals - 1, 2):
            gate = XXPlusYYGate(rng.normal(0, spread))
            circuit.append(gate, [[low, orbitals + low], [low + 1, orbitals + low + 1]])
        circuit.cp(rng.normal(0, spread), range(orbitals), range(orbitals, 2 * orbitals))
    return circuit


def wide_circuit(rng, small):
    return (qaoa, hardware_efficient, ising_quench)[rng.integers(3)](rng, small, (14, 16))


def amplitude_estimation(rng, small):
    n, phase = 5 if small else int(rng.choice([4, 6, 8, 10])), rng.random() / 2
    return n, dict(enumerate(_leakage(n, phase) + _leakage(n, -phase)))


def blockade(rng, small):
    """Independent sets of a random graph, the larger the likelier, as on Rydberg atoms."""
    n = 5 if small else int(rng.choice([8, 10, 12, 14]))
    chosen, edges = _spins(n) < 0, np.triu(rng.random((n, n)) < 3 / n, 1)
    is_free = ~((chosen @ edges) & chosen).any(axis=1)
    return n, dict(enumerate(is_free * rng.choice([2.0, 6.0, 20.0]) ** chosen.sum(axis=1)))


def bars_and_stripes(rng, small):
    rows, columns = (2, 2) if small else rng.integers(2, 7, 2).tolist()
    bars = [np.repeat(each < 0, columns) for each in _spins(rows)]
    stripes = [np.tile(each < 0, rows) for each in _spins(columns)]
    return rows * columns, dict.fromkeys(bits.to_ints(bits.pack(np.array(bars + stripes))), 1)


def zipf(rng, small):
    n = 5 if small else int(rng.choice([8, 12, 20, 40]))
    strings = bits.to_ints(bits.random_rows(int(rng.choice([10, 100, 2000])), n, rng))
    power = rng.uniform(0.7, 2)
    return n, {string: rank**-power for rank, string in enumerate(strings, 1)}


def ground_state(rng, small):
    """Of an XXZ chain, or of an Ising chain in a transverse field."""
    n, strength = 4 if small else int(rng.choice([6, 8, 10])), rng.uniform(0.3, 1.5)
    bonds = [[qubit, qubit + 1] for qubit in range(n - 1)]
    terms = [("ZZ", bond, 1) for bond in bonds]
    if rng.random() < 0.5:
        terms += [(pair, bond, strength) for bond in bonds for pair in ("XX", "YY")]
    else:
        terms += [("X", [qubit], strength) for qubit in range(n)]
    _, states = np.linalg.eigh(SparsePauliOp.from_sparse_list(terms, n).to_matrix().real)
    return n, dict(enumerate(states[:, 0] ** 2))


def quantum_walk(rng, small):
    """A Hadamard walk on a ring: the position in binary, and the coin."""
    n = 5 if small else int(rng.choice([5, 7, 9]))
    state = np.zeros((2, 1 << n - 1), complex)
    state[:, 0] = 1, 1j
    for _ in range(rng.integers(3, 1 << n - 2)):
        state = np.array([np.roll(state[0] + state[1], 1), np.roll(state[0] - state[1], -1)])
    return n, dict(enumerate(np.abs(state.ravel()) ** 2))


def clifford(rng, small):
    """A shallow Clifford circuit, so that some qubits are fixed and others tied or free."""
    n = width(rng, small, 6, 10, 14)
    circuit = QuantumCircuit(n)
    circuit.x(rng.choice(n, n // 2, replace=False).tolist())
    circuit.h(rng.choice(n, rng.integers(1, n // 2 + 1), replace=False).tolist())
    for _ in range(rng.integers(1, 2 * n)):
        circuit.cx(*rng.choice(n, 2, replace=False).tolist())
    return circuit


def uneven_w(rng, small):
    n = 5 if small else int(rng.choice([6, 10, 16, 30]))
    return n, {1 << qubit: weight for qubit, weight in enumerate(rng.lognormal(0, 1, n))}


def graph_state(rng, small):
    """Measured in a random Pauli basis on each qubit."""
    n = width(rng, small, 6, 8, 12)
    circuit = QuantumCircuit(n)
    circuit.h(range(n))
    circuit.cz(range(n - 1), range(1, n))
    for qubit in range(n):
        if (basis := rng.choice(list("XYZ"))) != "Z":
            circuit.u(math.pi / 2, 0, math.pi if basis == "X" else math.pi / 2, qubit)
    return circuit


def xy_qaoa(rng, small):
    """QAOA with a mixer that keeps the number of ones."""
    n = width(rng, small, 6, 8, 10, 12)
    circuit = QuantumCircuit(n)
    circuit.x(rng.choice(n, rng.integers(1, n // 2 + 1), replace=False).tolist())
    for _ in range(rng.integers(1, 4)):
        mixer = XXPlusYYGate(rng.uniform(0.5, 2))
        for qubit in range(n):
            circuit.append(mixer, [qubit, (qubit + 1) % n])
            circuit.rzz(rng.normal(), *rng.choice(n, 2, replace=False).tolist())
    return circuit


def unary_loader(rng, small):
    """A bell curve of prices in a thermometer code, whose neighbours are one bit apart."""
    n = 5 if small else int(rng.choice([8, 12, 20, 32]))
    mean, spread = rng.uniform([0.3, 0.05], [0.7, 0.25]) * n
    return n, {(1 << k) - 1: math.exp(-(((k - mean) / spread) ** 2) / 2) for k in range(n + 1)}


def feature_map(rng, small):
    """The overlap of two points under a ZZ feature map, as a quantum kernel measures it."""
    n = width(rng, small, 4, 6, 8, 10)
    encoder, point = zz_feature_map(n, reps=2, entanglement="linear"), rng.uniform(0, math.pi, n)
    other = point + rng.normal(0, rng.choice([0.03, 0.1, 0.5]), n)
    return encoder.assign_parameters(point).compose(encoder.assign_parameters(other).inverse())


def permutations(rng, small):
    """Tours of a few cities in a one-hot code, the shorter the likelier."""
    size = 2 if small else int(rng.integers(3, 7))
    tours = itertools.permutations(range(size))
    strings = [bits.from_set_bits(size * row + k for row, k in enumerate(each)) for each in tours]
    weights = rng.lognormal(0, rng.uniform(0.3, 2), len(strings))
    return size**2, dict(zip(strings, weights, strict=True))


def simon(rng, small):
    """Both registers of Simon's algorithm, or the first alone."""
    half = 2 if small else int(rng.choice([3, 4, 6]))
    period = int(rng.integers(1, 1 << half))
    inputs = [x for x in range(1 << half) if (x & period).bit_count() % 2 == 0]
    if not small and rng.random() < 0.5:
        return half, dict.fromkeys(inputs, 1)
    values = {min(x, x ^ period) for x in range(1 << half)}
    return 2 * half, {x | value << half: 1 for x in inputs for value in sorted(values)}


# The method was designed with these in view.
DESIGN = (
    *(ghz, few_peaks, w_state, dicke, qaoa, hardware_efficient, loaded, qft_leakage, chemistry),
    *(junta, ising_quench, hopping, grover, period_finding, iqp, code_words, eigenphases),
    *(random_circuit, spin_glass, product_state, arithmetic, orbital_rotations, wide_circuit),
    *(amplitude_estimation, blockade, bars_and_stripes, zipf, ground_state, quantum_walk),
    *(clifford, uneven_w),
)
HELD_OUT = (graph_state, xy_qaoa, unary_loader, feature_map, permutations, simon)
