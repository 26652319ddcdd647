"""Are the shots that `plan` calls likely to be enough? Run `python -m benchmarks.device_shots`."""

import argparse

import numpy as np

from benchmarks.device_width import passes
from prover_server import LocalProver
from shared.targets.families import dense_target
from verifier_client.verification import planning
from verifier_client.verification.device_shots import likely_shots
from verifier_client.verification.requirements import Requirements

# The rule's constants were chosen on other cases than these.
CASES = [
    ("fake_nairobi", "maj3", 6),
    ("fake_marrakesh", "addr", 20),
    ("fake_torino", "and3", 48),
    ("fake_kyiv", "ip4", 80),
    ("fake_sherbrooke", "maj5", 40),
    ("fake_fez", "tree3", 12),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="on each case's one target")
    args = parser.parse_args()
    rng, needs = np.random.default_rng(), Requirements()
    print("| Device | Target | n | Clean share | Usual shots | Likely shots | Passed |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for name, family, n in CASES:
        prover, target = LocalProver(name), dense_target(family, n, rng)
        job = planning.plan(n, Requirements(tau=planning.sizing_tau(target, needs)))
        share = prover.estimate(target, shots=1).clean_share
        shots = likely_shots(share, needs, target)
        rows = rng.permutation(prover.sample(target, shots=args.runs * shots).rows())
        parts = np.split(rows, args.runs)
        passed = sum(passes(target, part, n + 1, job.examples, rng) for part in parts)
        print(
            f"| {name} | {family} | {n} | {share:.2g} | {job.shots:,} | {shots:,} "
            f"| {passed} of {args.runs} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
