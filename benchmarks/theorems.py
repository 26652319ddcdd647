"""The paper's claims put to the test, and where each protocol really stops working.

Run as `python -m benchmarks.theorems`, which plays a twentieth of it. `--full` plays it all and
rewrites benchmarks/results/theorems.csv and docs/sweep.svg.
"""

import argparse
from pathlib import Path

from benchmarks.soundness import RESULTS, SEED, markdown, parse_arguments, play
from verifier_client.campaigns import records, summary, sweeps
from verifier_client.campaigns.cells import Cell
from verifier_client.campaigns.plot import save_plot
from verifier_client.campaigns.tallies import Results

PLOT = Path(__file__).parents[1] / "docs" / "sweep.svg"
TIGHT, PAPER = (Cell(target="maj3", n=64, protocol=name) for name in ("tight", "paper"))
OWN_SHOTS = 0
WIDTHS = [16, 64, 256, 1024]
# With 400 runs, a perfect score shows a rate above 1 − δ = 99%.
AT_THE_BOUND = [("maj3", 400), ("sparse-maj3", 400), ("sparse-ip4", 4)]


def along(axis: str, bases: list[Cell], kind: str = "readout", **values: list) -> sweeps.Panel:
    return sweeps.panel(axis, bases, kind, {"shots": [OWN_SHOTS], "n": [64]} | values)


def play_panels(
    name: str, panels: list[sweeps.Panel], runs: int, args: argparse.Namespace
) -> Results:
    return play(name, [point.cell for panel in panels for point in panel.points], runs, args)


def noise_bounds(args: argparse.Namespace) -> Results:
    """Theorems 1 and S2: at its bound, the paper's protocol accepts in 1 − δ of runs."""
    results: Results = {}
    rows = [["target", *sweeps.NOISE_KINDS]]
    for target, runs in AT_THE_BOUND:
        base = Cell(target=target, n=64, protocol="paper")
        panels = [
            along(
                "n", [base], kind, flip_rate=[sweeps.proven_flip_rate(kind, base.sample_target.tau)]
            )
            for kind in sweeps.NOISE_KINDS
        ]
        played = play_panels(f"bounds {target}", panels, runs, args)
        rows.append([target, *(f"{tally.right} of {tally.runs}" for tally in played.values())])
        results |= played
    print(f"Accepted at the theorem's noise bound and shots:\n\n{markdown(rows)}\n")
    return results


def growth(args: argparse.Namespace) -> Results:
    """Samples grow with log n: walk down a ladder of shots until acceptance falls below 90%."""
    results: Results = {}
    rows = [["protocol", "flip rate", *(f"n = {n:,}" for n in WIDTHS)]]
    for base, flip_rate, top in [(PAPER, 0.025, 256), (PAPER, 0.2, 2048), (TIGHT, 0.2, 512)]:
        fewest = dict.fromkeys(WIDTHS, f"over {top:,}")
        widths, step = WIDTHS, 0
        while widths:
            shots = round(top / 2 ** (step / 2))
            panel = along("n", [base], flip_rate=[flip_rate], shots=[shots], n=widths)
            played = play_panels(f"growth {base.protocol} {flip_rate} {shots}", [panel], 40, args)
            widths = [cell.n for cell, tally in played.items() if tally.right >= 0.9 * tally.runs]
            fewest |= dict.fromkeys(widths, f"{shots:,}")
            results |= played
            step += 1
        rows.append([base.protocol, f"{flip_rate:.1%}", *fewest.values()])
    asked = (along("n", [PAPER], flip_rate=[0], n=[n]).points[0].cell.shots for n in WIDTHS)
    rows.append(["the theorem asks for", "2.5%", *(f"{shots:,}" for shots in asked)])
    print(f"Fewest shots for 90% acceptance, maj3:\n\n{markdown(rows)}\n")
    return results


def limits(args: argparse.Namespace) -> Results:
    """Where each protocol stops working, at the tight protocol's shots and at the paper's."""
    rates = [0.025, 0.1, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45]
    both, few, many = [TIGHT, PAPER], TIGHT.complete().shots, PAPER.complete().shots
    panels = [
        along("flip_rate", both, flip_rate=rates, shots=[few, many]),
        along(
            "shots", both, flip_rate=[0.025], shots=[4, 8, 16, 32, 64, 128, 1024, many, 2 * many]
        ),
        along("n", both, flip_rate=[0.25], shots=[few], n=[16, 32, 64, 128, 256, 512, 1024]),
    ]
    results = play_panels("limits", panels, 20, args)
    curves = panels[0].curves
    rows = [["", *(f"{rate:.1%}" for rate in rates)]]
    for label, points in curves.items():
        tallies = (results[point.cell] for point in points)
        rows.append([label, *(f"{tally.accepted}/{tally.runs}" for tally in tallies)])
    print(f"Accepted against the flip rate, maj3:\n\n{markdown(rows)}\n")
    if args.full:
        save_plot(PLOT, panels, results, title="Honest prover, maj3, readout noise")
    return results


def main() -> None:
    args = parse_arguments(__doc__)
    results = noise_bounds(args) | growth(args) | limits(args)
    print(f"Cells significantly above δ: {summary.broken_guarantees(results) or 'none'}")
    if args.full:
        records.write(RESULTS / "theorems.csv", records.to_json(results, seed=SEED))


if __name__ == "__main__":
    main()
