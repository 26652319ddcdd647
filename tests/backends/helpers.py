"""Answers found by brute force, and comparisons with them."""

import numpy as np
from qiskit_aer.noise import depolarizing_error
from scipy.linalg import hadamard
from scipy.stats import chisquare

from prover_server.backends.registry import make_backend
from prover_server.circuits.hardware import phases_on_device
from prover_server.circuits.phases import shortest_phase
from prover_server.tasks.sampling import SamplingTask
from shared import bits
from shared.noise import Noise

# Class bit 1 is never measured, and the others are not in the order of their qubits.
MODEL = """OPENQASM 2.0; include "qelib1.inc"; qreg q[3]; creg c[3];
x q[2]; cx q[0], q[1]; measure q[2] -> c[0]; measure q[1] -> c[2];"""


def backend(name, noise="none", **options):
    return make_backend(name, noise=Noise.parse(noise), **options)


def sample(name, target, shots, *, noise="none", seed=0):
    chosen, task = backend(name, noise), SamplingTask(target, shots, seed)
    chosen.admit(task)
    return chosen.run(task).outcomes[0]


def device_circuit(target, device):
    return phases_on_device(shortest_phase(target), device)


def phase_state(target):
    """Σ(−1)^f(x)|x⟩, straight from the definition."""
    signs = 1.0 - 2 * target(np.arange(1 << target.n, dtype=np.uint64)[:, None])
    return signs / np.linalg.norm(signs)


def example_state(target):
    """Σ|x, f(x)⟩, straight from the definition."""
    inputs = np.arange(1 << target.n, dtype=np.uint64)
    state = np.zeros(2 << target.n)
    state[inputs | target(inputs[:, None]).astype(np.uint64) << np.uint64(target.n)] = 1
    return state / np.linalg.norm(state)


def possible_shots(target):
    return {0} | {string | 1 << target.n for string in bits.to_ints(target.spectrum[0])}


def shot_probabilities(target):
    state = example_state(target)
    return (hadamard(len(state)) @ state) ** 2 / len(state)


def histogram(rows, num_bits):
    return np.bincount(rows[:, 0].astype(np.int64), minlength=1 << num_bits)


def fit(rows, probabilities):
    """Return the p-value of the rows under these probabilities."""
    counts = histogram(rows, len(probabilities).bit_length() - 1)
    possible = probabilities > 1e-12
    if counts[~possible].any():
        return 0.0
    expected = probabilities[possible] / probabilities[possible].sum() * len(rows)
    return chisquare(counts[possible], expected).pvalue


def with_channels(ideal, strength):
    """The whole circuit, with Aer's own channel on each qubit before and after its last H."""
    noisy, channel = ideal.copy_empty_like(), depolarizing_error(strength, 1).to_instruction()
    for each in ideal.data:
        for qubit in each.qubits if each.name in ("barrier", "measure") else ():
            noisy.append(channel, [qubit])
        noisy.append(each)
    return noisy
