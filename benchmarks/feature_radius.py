"""Proven feature radii beside the nearest change of label, and radii under Gaussian noise.

Run as `python -m benchmarks.feature_radius [--wide]`. Times are CPU seconds.
"""

import argparse
import time

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import efficient_su2, real_amplitudes, zz_feature_map

from prover_server import LocalProver
from verifier_client import certify, certify_exact

SIGMAS = (0.1, 0.25, 0.5, 1.0)
RADII = (0, 0.1, 0.2, 0.4, 0.6, 0.8)


def with_random_weights(ansatz: QuantumCircuit, rng: np.random.Generator) -> QuantumCircuit:
    return ansatz.assign_parameters(rng.uniform(-3, 3, ansatz.num_parameters))


def uploading(qubits: int, features: int, layers: int, rng, formula=lambda x: x) -> QuantumCircuit:
    x, circuit = ParameterVector("x", features), QuantumCircuit(qubits, 1)
    for _ in range(layers):
        for qubit in range(qubits):
            circuit.ry(formula(x[qubit % features]), qubit)
        circuit.compose(with_random_weights(efficient_su2(qubits, reps=1), rng), inplace=True)
    circuit.measure(0, 0)
    return circuit


def zz(features: int, rng: np.random.Generator) -> QuantumCircuit:
    circuit = zz_feature_map(features).compose(with_random_weights(real_amplitudes(features), rng))
    circuit.measure_all()
    return circuit


MODELS = {
    "angles": lambda rng: uploading(4, 4, 1, rng),
    "ZZ feature map, 2 layers": lambda rng: zz(4, rng),
    "angles, uploaded 6 times": lambda rng: uploading(4, 4, 6, rng),
    "arctan x, uploaded 3 times": lambda rng: uploading(4, 4, 3, rng, lambda x: 2 * x.arctan()),
    "angles, uploaded twice": lambda rng: uploading(8, 4, 2, rng),
    "angles, uploaded twice ": lambda rng: uploading(10, 4, 2, rng),
    "angles ": lambda rng: uploading(8, 8, 1, rng),
}


def proven(inputs: int, rng: np.random.Generator) -> None:
    print("| Encoding | Qubits | Features | L∞ | Seconds | L2 | Seconds |\n|---|" + "--:|" * 6)
    for name, build in MODELS.items():
        model = build(rng)
        points = rng.uniform(0, 1, (inputs, model.num_parameters))
        cells = [name.strip(), model.num_qubits, model.num_parameters]
        for norm in ("inf", 2):
            started = time.process_time()
            results = certify_exact(model, points, classes="parity", norm=norm).results
            found = [each for each in results if each.feature_witness]
            share = np.median([e.feature_radius / e.feature_witness.distance for e in found])
            cells += [f"{share:.0%}", f"{(time.process_time() - started) / inputs:.2f}"]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


def voting_model(features: int) -> QuantumCircuit:
    """A tally qubit is swapped along the line, and each feature's qubit turns it by a step."""
    x, circuit, step = (
        ParameterVector("x", features),
        QuantumCircuit(features + 1, 1),
        2 * np.pi / features,
    )
    circuit.ry(np.pi / 2 - step * features / 2, 0)
    for at, feature in enumerate(x):
        circuit.ry(np.pi / 2 + feature, at + 1)
        circuit.cry(step, at + 1, at)
        circuit.swap(at, at + 1)
    circuit.measure(features, 0)
    return circuit


def smoothed(features: int, args: argparse.Namespace, rng: np.random.Generator) -> None:
    """Two Gaussian clouds, at ±0.4 on every axis. Past 15 features, only Aer runs the model."""
    labels, model = np.arange(args.inputs) % 2, voting_model(features)
    points = rng.normal(0.8 * labels[:, None] - 0.4, 0.3, (args.inputs, features))
    is_wide = features > 15
    source = {"prover": LocalProver("aer"), "trust_prover": True} if is_wide else {}
    for sigma in SIGMAS if is_wide else (None, *SIGMAS):
        started, seed = time.process_time(), int(rng.integers(1 << 32))
        settings = {"sigma": sigma, "shots": args.shots, "labels": labels, "norm": 2, "seed": seed}
        radii = np.array(certify(model, points, **source, **settings).credited_radii())
        cells = [features + 1, sigma or "none", *(f"{np.mean(radii > r):.0%}" for r in RADII)]
        cells += [f"{np.median(radii):.2f}", f"{(time.process_time() - started) / args.inputs:.1f}"]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wide", action="store_true", help="up to 21 qubits, under noise")
    parser.add_argument("--inputs", type=int, default=10)
    parser.add_argument("--shots", type=int, default=1000)
    parser.add_argument("--seed", type=int, help="by default, fresh models on every run")
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    if args.wide:
        print("| Qubits | σ |", *(f"{radius} |" for radius in RADII), "Median radius | Seconds |")
        print("|" + "--:|" * (len(RADII) + 4))
        for features in (8, 20):
            smoothed(features, args, rng)
    else:
        proven(args.inputs, rng)


if __name__ == "__main__":
    main()
