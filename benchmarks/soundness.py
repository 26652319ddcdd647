"""The published soundness campaign: every strategy against every protocol.

Run as `python -m benchmarks.soundness`, which calls a twentieth of it. `--full` calls it all and
rewrites benchmarks/results/soundness.csv.
"""

import argparse
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path

from shared.strategies import strategy_names
from verifier_client.campaigns import records, summary
from verifier_client.campaigns.cells import HONEST, OWN_TARGET, Cell
from verifier_client.campaigns.progress import Progress
from verifier_client.campaigns.runner import run_campaign
from verifier_client.campaigns.tallies import Results, Tally

RESULTS = Path(__file__).parent / "results"
SEED = 2411
EDGE = ["near-tie", "close-race"]
TIGHT = ["parity", "not-parity", "maj3", "ip4", "addr", "nand3", "dnf", *EDGE]
QUICK = {"n": 24, "effort": 0.05}
WIDE = ["wide-tie", "wide-race", "tree5", "maj31"]
WIDER = {"n": 40, "effort": 0.2}
NOISY = {"label_noise": 0.1, "examples": 4000}


@dataclass(frozen=True)
class Batch:
    name: str
    targets: list[str]
    runs: int
    settings: dict = field(default_factory=dict)

    def cells(self) -> list[Cell]:
        return [
            Cell(target=target, strategy=strategy, **self.settings).complete()
            for target in self.targets
            for strategy in [HONEST, *strategy_names()]
        ]


BATCHES = [
    Batch("tight", TIGHT, 30, QUICK),
    Batch("tight, δ = 0.25", EDGE, 25, QUICK | {"delta": 0.25}),
    Batch("tight, δ = 0.25, two shots", ["close-race"], 40, QUICK | {"delta": 0.25, "shots": 2}),
    Batch("tight, 10% flipped labels", ["parity", *EDGE], 5, QUICK | NOISY),
    Batch("tight, falsely told τ = 1", ["nand3"], 10, QUICK | {"tau": 1.0, "examples": 1000}),
    Batch("tight, wide, δ = 0.25", WIDE, 6, WIDER | {"delta": 0.25}),
    Batch(
        "own target, wide, δ = 0.25", WIDE[:2], 3, WIDER | {"delta": 0.25, "protocol": OWN_TARGET}
    ),
    Batch("paper, τ = 1", ["parity", "not-parity"], 100, {"n": 24, "protocol": "paper"}),
    Batch("paper, τ = 1/2", ["maj3"], 100, {"n": 24, "protocol": "paper"}),
    Batch("paper, falsely told τ = 1", ["nand3"], 100, {"n": 24, "protocol": "paper", "tau": 1.0}),
]


def markdown(rows: list[list[str]]) -> str:
    header, *body = (f"| {' | '.join(row)} |" for row in rows)
    return "\n".join([header, "|---" * len(rows[0]) + "|", *body])


def parse_arguments(description: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--full", action="store_true", help="play every run, and publish")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--checkpoints", type=Path, metavar="FOLDER", help="resume from here")
    return parser.parse_args()


def play(name: str, cells: list[Cell], runs: int, args: argparse.Namespace) -> Results:
    path = args.checkpoints and args.checkpoints / f"{name.replace('/', ' over ')}.json"
    progress = Progress(cells, seed=SEED, path=path)
    return run_campaign(progress, runs=runs if args.full else -(-runs // 20), workers=args.workers)


def main() -> int:
    args = parse_arguments(__doc__)
    results: Results = {}
    rows = [["verifier", "dishonest runs", *summary.COUNTS[1:4], "worst cell", "honest, right"]]
    for batch in BATCHES:
        played = play(batch.name, batch.cells(), batch.runs, args)
        results |= played
        liars = [tally for cell, tally in played.items() if cell.strategy != HONEST]
        control = Tally.total(tally for cell, tally in played.items() if cell.strategy == HONEST)
        worst = max(played.values(), key=lambda tally: tally.wrong)
        rates = [summary.rate(worst.wrong, worst.runs), f"{control.right:,} of {control.runs:,}"]
        rows.append([batch.name, *summary.counts(Tally.total(liars))[:4], *rates])
    broken = summary.broken_guarantees(results)
    dishonest = sum(tally.runs for cell, tally in results.items() if cell.strategy != HONEST)
    print(f"{markdown(rows)}\n\n{dishonest:,} dishonest runs; unsound cells: {broken or 'none'}")
    if args.full:
        records.write(RESULTS / "soundness.csv", records.to_json(results, seed=SEED))
    return bool(broken)


if __name__ == "__main__":
    sys.exit(main())
