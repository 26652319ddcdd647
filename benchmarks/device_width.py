"""Dense ip4 at each fake device's whole usable width: `python -m benchmarks.device_width`.

That is the most qubits that working couplers join, less one for y. Each run has a fresh target,
and the verifier has only random examples.
"""

import argparse

import numpy as np
import rustworkx

from prover_server.backends.fake import FakeBackend
from prover_server.circuits.placement import Calibration
from prover_server.tasks.sampling import SamplingTask
from shared import bits
from shared.noise import Noise
from shared.targets.families import dense_target
from verifier_client import verify
from verifier_client.data import Counts, Examples

DEVICES = ["fake_fez", "fake_torino", "fake_sherbrooke", "fake_brisbane"]


def usable_width(device) -> int:
    graph = rustworkx.PyGraph()
    couplers = Calibration(device).couplers
    graph.extend_from_edge_list([(one, other) for one in couplers for other in couplers[one]])
    return max(map(len, rustworkx.connected_components(graph))) - 1


def passes(target, rows, num_bits, num_examples, rng) -> bool:
    verdict = verify(Counts.from_rows(rows, num_bits), Examples.draw(target, num_examples, rng))
    return bool(verdict) and target.regret(bits.from_set_bits(verdict.parity)) <= 0.05


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", nargs="+", default=DEVICES)
    parser.add_argument("--shots", nargs="+", type=int, default=[1024])
    parser.add_argument("--examples", type=int, default=2000)
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--phase-oracle", action="store_true")
    parser.add_argument("--seed", type=int, help="by default, fresh targets on every run")
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    print("| Device | n |", *(f"Passed from {shots:,} shots |" for shots in args.shots))
    print("|---|--:|" + "--:|" * len(args.shots))
    for name in args.devices:
        backend = FakeBackend(name, Noise())
        n, passed = usable_width(backend.device()), np.zeros(len(args.shots), int)
        for _ in range(args.runs):
            target, seed = dense_target("ip4", n, rng), int(rng.integers(1 << 62))
            task = SamplingTask(target, max(args.shots), seed, args.phase_oracle)
            rows = rng.permutation(backend.run(task).outcomes[0])
            passed += [
                passes(target, rows[:shots], task.num_qubits, args.examples, rng)
                for shots in args.shots
            ]
        print(f"| `{name}` | {n} |", *(f"{each} of {args.runs} |" for each in passed), flush=True)


if __name__ == "__main__":
    main()
