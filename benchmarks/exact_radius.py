"""Exact radii beside a semidefinite program, and on large sets of inputs.

Run as `python -m benchmarks.exact_radius`, after `pip install cvxpy`. Times are CPU seconds.
"""

import argparse
import time

import cvxpy
import numpy as np
from qiskit import QuantumCircuit, qasm3
from qiskit.circuit.library import efficient_su2

from shared.classifiers.amplitudes import States
from shared.classifiers.evolution import Evolution
from shared.classifiers.model import Classifier
from shared.classifiers.rotation import Rotation
from verifier_client.robustness.certification import certify_exact
from verifier_client.robustness.exact import exact_certificates
from verifier_client.robustness.operators import Operators, measurement_operators, smooth

ROTATION = Rotation.from_tangents(0, 2 * np.pi / 16)
LARGE_CASES = [(6, 10_000, 1), (10, 1000, 1), (12, 100, 1)]


def random_model(num_qubits: int, class_bits: int, rng: np.random.Generator) -> str:
    ansatz = efficient_su2(num_qubits, reps=num_qubits)
    circuit = QuantumCircuit(num_qubits, class_bits)
    circuit.compose(
        ansatz.assign_parameters(rng.uniform(-3, 3, ansatz.num_parameters)), inplace=True
    )
    circuit.measure(range(class_bits), range(class_bits))
    return qasm3.dumps(circuit)


def confident_state(gap: States, rng: np.random.Generator) -> States:
    """A random state of many qubits is nearly a tie, so lean it towards class 0."""
    state = rng.normal(size=(len(gap), 2)) @ [1, 1j]
    state += rng.uniform(0.3, 0.9) * gap @ state
    return state / np.linalg.norm(state)


def solve_sdp(gap: States, state: States, metric: str) -> float:
    """Return the distance to the nearest density matrix at which the rival ties or wins."""
    rho = cvxpy.Variable(gap.shape, hermitian=True)
    sigma = np.outer(state, state.conj())
    constraints = [rho >> 0, cvxpy.real(cvxpy.trace(rho)) == 1, inner(gap, rho) <= 0]
    if metric == "fidelity":
        distance = 1 - inner(sigma, rho)
    else:
        excess = cvxpy.Variable(gap.shape, hermitian=True)
        constraints += [excess >> 0, excess + sigma - rho >> 0]
        distance = cvxpy.real(cvxpy.trace(excess))
    return cvxpy.Problem(cvxpy.Minimize(distance), constraints).solve(cvxpy.SCS, eps=1e-6)


def inner(operator: States, rho: cvxpy.Variable) -> cvxpy.Expression:
    return cvxpy.real(cvxpy.sum(cvxpy.multiply(operator.conj(), rho)))


def timed(function, *arguments, repeats=1, **keywords):
    started = time.process_time()
    results = [function(*arguments, **keywords) for _ in range(repeats)]
    return results[0], (time.process_time() - started) / repeats


def certify_one(operators: States, state: States):
    return exact_certificates(Operators(operators), state[None, None])


def compare(num_qubits: int, trials: int, rng: np.random.Generator) -> str:
    errors, ours, theirs = [], 0.0, 0.0
    for _ in range(trials):
        classifier = Classifier.parse(random_model(num_qubits, 1, rng))
        evolution = Evolution(classifier, num_input_qubits=num_qubits)
        operators = smooth(measurement_operators(evolution, 1 << num_qubits), ROTATION)
        state = confident_state(operators[0] - operators[1], rng)
        [found], seconds = timed(certify_one, operators, state, repeats=20)
        ours += seconds
        gap = operators[found.label] - operators[1 - found.label]
        for metric, radius in (("trace", found.trace_radius), ("fidelity", found.fidelity_radius)):
            value, seconds = timed(solve_sdp, gap, state, metric)
            errors.append(abs(value - radius))
            theirs += seconds
    return (
        f"| {num_qubits} | {trials} | {max(errors):.1e} | {1000 * ours / trials:.2f} ms "
        f"| {theirs / trials:.2f} s | {theirs / ours:,.0f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, help="by default, fresh models on every run")
    rng = np.random.default_rng(parser.parse_args().seed)
    print("| Qubits | Models | Largest difference | qverify | cvxpy with SCS | Ratio |")
    print("|--:|--:|--:|--:|--:|--:|")
    for num_qubits, trials in ((2, 10), (4, 5), (6, 3)):
        print(compare(num_qubits, trials, rng), flush=True)

    print("\n| Qubits | Gates | Classes | Inputs | Seconds |\n|--:|--:|--:|--:|--:|")
    for num_qubits, num_inputs, class_bits in LARGE_CASES:
        model = random_model(num_qubits, class_bits, rng)
        inputs = rng.normal(size=(num_inputs, 1 << num_qubits))
        _, seconds = timed(certify_exact, model, inputs, rotation=ROTATION)
        sizes = (num_qubits, len(Classifier.parse(model).gates), 1 << class_bits, num_inputs)
        print("| " + " | ".join(f"{size:,}" for size in sizes) + f" | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
