"""How often an honest, noisy prover is accepted, with the default shots and few examples."""

import argparse

import numpy as np

from shared import bits
from shared.noise import Noise
from shared.sampling import exact_shots
from shared.targets.families import dense_target
from verifier_client.data import Counts, Examples
from verifier_client.verification.api import verify

WIDTH = 64
NOISE = Noise.parse("depolarizing:0.05")
# Target, τ if it is given, examples, flipped labels, and whether their rate is promised.
CASES = [
    ("parity", None, 246, 0),
    ("ip4", None, 300, 0),
    ("ip4", None, 1000, 0),
    ("addr", None, 1000, 0),
    ("ip6", None, 600, 0),
    ("maj9", None, 2000, 0),
    ("dnf", None, 2000, 0),
    ("tree5", None, 4000, 0),
    ("maj63", None, 6000, 0),
    ("parity", None, 1000, 0.1),
    ("parity", None, 15000, 0.25),
    ("parity", None, 5000, 0.4, True),
    ("ip4", None, 15000, 0.1),
    ("ip4", 1 / 4, 5000, 0.1),
]


def run_once(family, tau, num_examples, label_noise, is_promised=False, *, rng):
    """Return whether the run was accepted, and whether wrongly."""
    target = dense_target(family, WIDTH, rng)
    examples = Examples.draw(target, num_examples, rng).with_flipped_labels(label_noise, rng)

    def prover(n, shots):
        rows = NOISE.apply(exact_shots(target, shots, rng), n, rng, with_y=True)
        return Counts.from_rows(rows, n + 1)

    verdict = verify(prover, examples, tau=tau, min_label_noise=label_noise * is_promised)
    if not verdict:
        return False, False
    regret = (1 - 2 * label_noise) * target.regret(bits.from_set_bits(verdict.parity))
    return True, regret > verdict.requirements.epsilon


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=30)
    runs = parser.parse_args().runs
    rng = np.random.default_rng()
    print(
        "| Target | `--tau` | Examples | Flipped labels | Accepted | Wrong |\n" + "|---" * 6 + "|"
    )
    for case in CASES:
        accepted, wrong = np.sum([run_once(*case, rng=rng) for _ in range(runs)], axis=0)
        family, tau, num_examples, label_noise, *promise = case
        shown_tau = f"1/{1 / tau:g}" if tau else "none"
        flipped = f"{label_noise:.0%}{', promised' * len(promise)}"
        cells = [family, shown_tau, f"{num_examples:,}", flipped, f"{accepted}/{runs}"]
        print(f"| {' | '.join(cells)} | {wrong} |", flush=True)


if __name__ == "__main__":
    main()
