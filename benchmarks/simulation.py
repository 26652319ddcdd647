"""Shots a second of the backend `aer`, beside stock Aer MPS with the same circuit and noise.

Run as `python -m benchmarks.simulation`.
"""

import argparse
import time
from collections.abc import Callable
from statistics import median

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import DiagonalGate
from qiskit_aer import AerSimulator

from prover_server.backends.aer import AerBackend
from prover_server.backends.simulation import core
from prover_server.circuits.fourier import measure_in_fourier_basis, place
from prover_server.circuits.network import build_network, columns_of
from prover_server.circuits.tree import Tree
from prover_server.tasks.sampling import SamplingTask
from shared import bits, gf2
from shared.noise import Noise
from shared.targets.families import dense_target
from shared.targets.target import Target
from tests.backends.helpers import with_channels

STRENGTH = 0.02
SHOTS = [512, 1_024, 4_096, 100_000, 1_000_000]
STOCK_SHOTS = 64
WIDE = [("ip4", 128), ("ip4", 1_024), ("ip6", 128), ("maj9", 64), ("tree4", 30)]
WIDE += [("tree6", 64), ("maj63", 64), ("carry128", 256), ("carry512", 1_024)]


def along_a_line(target: Target) -> QuantumCircuit:
    """The whole circuit with neighbours' CNOTs only, which suits stock Aer's method best."""
    columns = columns_of([*target.forms, 1 << target.n])
    line = Tree.line(len(columns))
    network = build_network(
        columns, line, pinned={line.root: target.n}, rng=np.random.default_rng(0)
    )
    qubits = sorted(network.core)
    cells = gf2.span(bits.from_ints([network.core[qubit] for qubit in qubits], 64))[:, 0]
    signs = np.concatenate([np.ones(len(target.table)), 1.0 - 2 * target.table])

    circuit = QuantumCircuit(target.n + 1)
    circuit.h(circuit.qubits)
    circuit.append(DiagonalGate(signs[cells].tolist()), qubits)
    for control, controlled in network.cnots:
        circuit.cx(control, controlled)
    circuit.h(line.root)
    measure_in_fourier_basis(circuit, place(network, target.n + 1, range(target.n + 1)))
    return circuit


def run_stock(target: Target, shots: int) -> None:
    simulator = AerSimulator(method="matrix_product_state", max_parallel_threads=1)
    simulator.run(with_channels(along_a_line(target), STRENGTH), shots=shots).result().get_counts()


def run_ours(target: Target, shots: int) -> None:
    backend = AerBackend(Noise.parse(f"depolarizing:{STRENGTH}"))
    task = SamplingTask(target, shots, seed=shots)
    backend.admit(task)
    task.reply(backend.run(task).outcomes)


def run_afresh(target: Target, shots: int) -> None:
    """The backend remembers recent cores, and every dense ip4 has the same one."""
    core.recent_distribution.cache_clear()
    run_ours(target, shots)


def seconds(run: Callable[[Target, int], None], targets: list[Target], shots: int) -> float:
    times = []
    for target in targets:
        start = time.process_time()
        run(target, shots)
        times.append(time.process_time() - start)
    return median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, help="by default, fresh targets on every run")
    rng = np.random.default_rng(parser.parse_args().seed)

    def fresh() -> list[Target]:
        return [dense_target("ip4", 64, rng) for _ in range(5)]

    AerBackend(Noise()).warm_up()
    # Stock Aer simulates each noisy shot afresh, so its rate does not depend on their number.
    stock = STOCK_SHOTS / seconds(run_stock, fresh(), STOCK_SHOTS)
    print(f"Stock Aer MPS, dense ip4 at n = 64: {stock:.0f} shots a second\n")
    print("| Target | n | Shots | Seconds | Shots a second | Times stock Aer |")
    print("|---|--:|--:|--:|--:|--:|")
    rows = [("ip4", run_afresh, shots) for shots in SHOTS]
    for label, run, shots in [*rows, ("ip4, its core seen before", run_ours, SHOTS[0])]:
        taken = seconds(run, fresh(), shots)
        rate = shots / taken
        print(f"| {label} | 64 | {shots:,} | {taken:.4f} | {rate:,.0f} | {rate / stock:,.0f} |")
    for family, n in WIDE:
        taken = seconds(run_afresh, [dense_target(family, n, rng)], 4_096)
        print(f"| {family} | {n:,} | 4,096 | {taken:.3f} | {4_096 / taken:,.0f} | |", flush=True)


if __name__ == "__main__":
    main()
