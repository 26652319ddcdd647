"""CZ gates on FakeFez for fresh dense targets, beside compute-and-uncompute.

Run as `python -m benchmarks.circuits`.
"""

import argparse
import time

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit_ibm_runtime.fake_provider import FakeFez

from prover_server.backends.fake import FakeBackend
from prover_server.circuits.compiling import sampling_circuit
from prover_server.tasks.sampling import SamplingTask
from shared import bits
from shared.noise import Noise
from shared.targets.families import dense_target
from shared.targets.target import Target

CASES = [("maj3", 10), ("maj3", 32), ("ip4", 10), ("ip4", 32), ("ip6", 32), ("ip4", 128)]
TOFFOLIS = {
    "maj3": [(0, 1), (0, 2), (1, 2)],
    "ip4": [(0, 1), (2, 3)],
    "ip6": [(0, 1), (2, 3), (4, 5)],
}


def compute_and_uncompute(target: Target, family: str) -> QuantumCircuit:
    """The textbook oracle: gather each form on a qubit of its own, apply Toffolis, undo."""
    n = target.n
    compute, forms, pivots = QuantumCircuit(n + 1), list(target.forms), []
    for index in range(len(forms)):
        pivot = next(qubit for qubit in bits.set_bits(forms[index]) if qubit not in pivots)
        pivots.append(pivot)
        rest = forms[index] ^ 1 << pivot
        for qubit in bits.set_bits(rest):
            compute.cx(qubit, pivot)
        forms = [form ^ rest if form >> pivot & 1 else form for form in forms]
    circuit = QuantumCircuit(n + 1, n + 1)
    circuit.h(range(n))
    circuit.compose(compute, inplace=True)
    if target.table[0]:
        circuit.x(n)
    for one, other in TOFFOLIS[family]:
        circuit.ccx(pivots[one], pivots[other], n)
    circuit.compose(compute.inverse(), inplace=True)
    circuit.barrier()
    circuit.h(range(n + 1))
    circuit.measure(circuit.qubits, circuit.clbits)
    return circuit


def possible_shots(target: Target) -> set[int]:
    return {0} | {string | 1 << target.n for string in bits.to_ints(target.spectrum[0])}


def clean_share(target: Target) -> float:
    """Return the share of `fake_fez`'s shots that a noiseless device could have given."""
    [rows] = FakeBackend("fake_fez", Noise()).run(SamplingTask(target, 2_048, seed=0)).outcomes
    possible = possible_shots(target)
    return float(np.mean([shot in possible for shot in bits.to_ints(rows)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--targets", type=int, default=10, help="targets for each row")
    parser.add_argument("--seed", type=int, help="by default, fresh targets on every run")
    args = parser.parse_args()
    rng, device = np.random.default_rng(args.seed), FakeFez()
    print("| Target | n | CZ, mean | CZ, worst | Depth | Seconds | Textbook CZ | Ratio | Clean |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
    for family, n in CASES:
        targets = [dense_target(family, n, rng) for _ in range(args.targets)]
        start = time.process_time()
        ours = [sampling_circuit(target, device) for target in targets]
        seconds = (time.process_time() - start) / len(targets)
        textbook = [
            transpile(compute_and_uncompute(t, family), device, optimization_level=3)
            for t in targets
        ]
        gates = [circuit.count_ops()["cz"] for circuit in ours]
        clean = [clean_share(target) for target in targets[:3]]
        baseline = np.mean([circuit.count_ops()["cz"] for circuit in textbook])
        print(
            f"| {family} | {n} | {np.mean(gates):.1f} | {max(gates)} "
            f"| {np.mean([circuit.depth() for circuit in ours]):.0f} | {seconds:.2f} "
            f"| {baseline:.0f} | {np.mean(gates) / baseline:.2f} | {np.mean(clean):.0%} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
