"""Simulated counts of the families in `benchmarks.distributions`."""

import warnings
import zlib

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import StatePreparation
from qiskit.quantum_info import Statevector

from shared import bits

NOISES = ("none", "even flips", "uneven flips", "device")
DEVICES = ("FakeGuadalupeV2", "FakeKolkataV2", "FakeMumbaiV2", "FakeHanoiV2")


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
