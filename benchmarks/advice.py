"""How often the number of examples that a rejection advises is enough."""

import argparse
import re

import numpy as np

from shared.noise import Noise
from shared.sampling import exact_shots
from shared.targets.families import dense_target
from verifier_client import verify
from verifier_client.data import Counts, Examples

NOISE = Noise.parse("depolarizing:0.05")
# Target, n, examples that are too few, flipped labels.
CASES = [
    ("parity", 64, 600, 0.22),
    ("maj3", 64, 600, 0.1),
    ("maj3", 10, 1500, 0.3),
    ("ip4", 64, 300, 0.01),
    ("ip4", 64, 1500, 0.1),
    ("addr", 32, 800, 0.05),
    ("maj9", 64, 450, 0),
    ("tree4", 64, 600, 0),
]


def run_once(family, n, num_examples, label_noise, rng):
    """Return the advised number, or 0 if there was none, and whether it was enough."""
    target = dense_target(family, n, rng)
    rows = NOISE.apply(exact_shots(target, 1024, rng), n, rng, with_y=True)

    def attempt(count):
        examples = Examples.draw(target, count, rng).with_flipped_labels(label_noise, rng)
        return verify(Counts.from_rows(rows, n + 1), examples)

    advice = re.search(r"About ([\d,]+) examples", attempt(num_examples).reason)
    count = int(advice[1].replace(",", "")) if advice else 0
    return count, bool(count and attempt(count))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    runs, rng = parser.parse_args().runs, np.random.default_rng()
    print("| Target | n | Examples | Flipped | Median advice | Settled |\n" + "|---" * 6 + "|")
    for case in CASES:
        counts, settled = np.transpose([run_once(*case, rng) for _ in range(runs)])
        advised = counts[counts > 0]
        median = f"{np.median(advised):,.0f}" if len(advised) else "none"
        cells = [*map(str, case), median, f"{settled.sum()}/{len(advised)}"]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
