"""How often the check makes a false claim on the worst hypotheses.

Run as `python -m benchmarks.worst_cases`.
"""

import argparse

import numpy as np

from benchmarks.soundness import markdown
from tests.worst_cases import BOUNDS, cases, failures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--delta", type=float, default=0.25)
    parser.add_argument("--runs", type=int, default=2000)
    args = parser.parse_args()
    rng = np.random.default_rng(1)
    rows = [["h", *(f"{name}: {claim}" for name in BOUNDS for claim in ("any", "regret"))]]
    for name, case in cases().items():
        counts = (
            failures(case, bound, delta=args.delta, runs=args.runs, rng=rng)
            for bound in BOUNDS.values()
        )
        rows.append([name, *(f"{count / args.runs:.1%}" for pair in counts for count in pair)])
    print(f"False claims at δ = {args.delta}, {args.runs:,} runs each\n\n{markdown(rows)}")


if __name__ == "__main__":
    main()
