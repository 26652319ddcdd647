"""CZ gates on FakeFez for fresh targets, beside compute-and-uncompute.

Run as `python -m benchmarks.circuits`.
"""

import argparse
import time

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit_ibm_runtime.fake_provider import FakeFez

from prover_server.circuits.compiling import sampling_circuit
from prover_server.circuits.fidelity import clean_share
from prover_server.circuits.standard import standard_circuit
from shared import bits
from shared.targets.families import dense_target
from shared.targets.target import Target

CASES = [
    *[("maj3", 32), ("ip4", 10), ("ip4", 32), ("ip6", 32)],
    *[("sparse-carry16", 32), ("sparse-carry32", 64), ("sparse-dnf8x4", 32)],
    *[("maj9", 12), ("carry16", 32)],
]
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


def czs(circuit: QuantumCircuit) -> int:
    return circuit.count_ops()["cz"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--targets", type=int, default=5, help="targets for each small function")
    parser.add_argument("--functions", nargs="+", help="only these rows")
    parser.add_argument("--seed", type=int, help="by default, fresh targets on every run")
    args = parser.parse_args()
    rng, device = np.random.default_rng(args.seed), FakeFez()
    print("| Target | n | CZ | Depth | Seconds | Clean | Qiskit's CZ | Phase oracle's CZ |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for family, n in CASES:
        if args.functions and family not in args.functions:
            continue
        is_small = family in TOFFOLIS
        targets = [dense_target(family, n, rng) for _ in range(args.targets if is_small else 1)]
        start = time.process_time()
        ours = [sampling_circuit(target, device) for target in targets]
        seconds = (time.process_time() - start) / len(targets)
        phases = [sampling_circuit(target, device, phase_oracle=True) for target in targets]
        textbook = [
            compute_and_uncompute(t, family) if is_small else standard_circuit(t) for t in targets
        ]
        theirs = [transpile(circuit, device, optimization_level=3) for circuit in textbook]
        clean = np.mean([clean_share(circuit, device.target) for circuit in ours])
        print(
            f"| {family} | {n} | {np.mean([*map(czs, ours)]):,.0f} "
            f"| {np.mean([circuit.depth() for circuit in ours]):,.0f} | {seconds:.1f} "
            f"| {clean:.0%} | {np.mean([*map(czs, theirs)]):,.0f} "
            f"| {np.mean([*map(czs, phases)]):,.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
