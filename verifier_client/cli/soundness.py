"""`qverify soundness`: strategies × targets × protocols."""

import argparse
import sys
from functools import partial

from shared.errors import InputError
from shared.strategies import strategy_names
from shared.text import printable
from verifier_client.campaigns import records, summary
from verifier_client.campaigns.cells import HONEST, REMOTE, Cell
from verifier_client.campaigns.progress import Progress
from verifier_client.campaigns.runner import Connect, run_campaign
from verifier_client.campaigns.targets import TARGET_USAGE
from verifier_client.cli import campaign_options, options, provers
from verifier_client.cli.campaign_options import positive, protocol
from verifier_client.cli.output import EXIT_DONE, EXIT_REJECTED, Output

_SHOT_BUDGET = 50_000  # A prover at a URL may be paid, so more than this needs --shot-budget.
_TARGETS = ["not-parity", "maj3", "ip4", "nand3", "near-tie", "close-race"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--strategies",
        nargs="+",
        metavar="NAME",
        help=f"any of {', '.join(strategy_names())} (default: all)",
    )
    add(
        "--targets",
        nargs="+",
        default=_TARGETS,
        metavar="NAME",
        help=f"each {TARGET_USAGE}",
    )
    add("--n", type=positive, default=32, help="the width of named targets (%(default)s)")
    add(
        "--shots",
        type=positive,
        default=0,
        metavar="K",
        help="shots for each run (default: as `plan` advises)",
    )
    add(
        "--max-examples",
        type=positive,
        default=100_000,
        metavar="M",
        help="skip the paper's protocol where a run needs more (%(default)s)",
    )
    campaign_options.add_arguments(parser, runs=10, effort=0.05)
    options.add_prover_arguments(parser, resumable=False)
    options.add_budget_arguments(
        parser,
        f"the most to ask a prover for in all ({_SHOT_BUDGET}); a paid --backend needs it",
    )


def run(args: argparse.Namespace) -> Output:
    cells, skipped = _affordable(_grid(args), args.max_examples)
    progress = campaign_options.open_progress(cells, args, args.prover and args.prover.name)
    connect = None if args.prover is None else _connector(args, progress)
    results = run_campaign(progress, runs=args.runs, workers=args.workers, connect=connect)
    is_sound = not summary.broken_guarantees(results)
    document = records.to_json(results, seed=progress.seed)
    document |= {"sound": is_sound, "skipped": skipped}
    if args.out:
        records.write(args.out, document)
    lines = [f"ε = {args.epsilon:g}, search effort {args.effort:g}, seed {progress.seed}."]
    if skipped:
        lines.append(f"Skipped: {_too_costly(skipped)}.")
    lines += ["", summary.describe(results)]
    return Output("\n".join(lines), document, EXIT_DONE if is_sound else EXIT_REJECTED)


def _grid(args: argparse.Namespace) -> list[Cell]:
    if args.prover is None:
        dishonest = args.strategies or strategy_names()
    elif args.strategies:
        raise InputError("a prover picks its own strategy, with `qprover serve --behaviour NAME`")
    else:
        dishonest = [REMOTE]
    if args.prover is None and {REMOTE, HONEST} & set(dishonest):
        raise InputError(f"--strategies takes any of {', '.join(strategy_names())}")
    tight_only = args.prover is not None or args.label_noise
    defaults = ["tight"] if tight_only else ["tight", "paper", "paper:1"]
    fields = campaign_options.shared_fields(args) | {"n": args.n, "shots": args.shots}
    return [
        Cell(**verifier, target=target, strategy=strategy, **fields).complete()
        for verifier in args.protocols or map(protocol, defaults)
        for target in args.targets
        for strategy in [HONEST, *dishonest]
    ]


def _affordable(cells: list[Cell], max_examples: int) -> tuple[list[Cell], list[str]]:
    """Return the cells to run, and the targets of the others."""
    costly = {
        cell: printable(cell.target)
        for cell in cells
        if cell.protocol == "paper" and (cell.examples > max_examples or cell.plan.past_limits)
    }
    kept, skipped = [cell for cell in cells if cell not in costly], sorted(set(costly.values()))
    if not kept:
        raise InputError(f"there is nothing to run: {_too_costly(skipped)}")
    return kept, skipped


def _too_costly(targets: list[str]) -> str:
    return f"the paper's protocol on {', '.join(targets)} is past --max-examples or a fixed limit"


def _connector(args: argparse.Namespace, progress: Progress) -> Connect:
    """Refuse a bad address, or a campaign that costs too much, before any shot is spent."""
    if args.seconds_budget is not None and not args.prover.is_private:
        raise InputError("--seconds-budget goes with --backend: a server has its own")
    [connect] = provers.connectors(args, [args.prover], spends=True)
    connect()
    shots = sum(
        cell.shots * max(0, args.runs - tally.runs)
        for cell, tally in progress.results.items()
        if cell.strategy == REMOTE
    )
    if shots > (_SHOT_BUDGET if args.shot_budget is None else args.shot_budget):
        raise InputError(
            f"this would spend {shots:,} of the prover's shots: "
            f"allow it with --shot-budget {shots}, or lower --runs"
        )
    print(f"Asking the prover for {shots:,} shots in all.", file=sys.stderr)
    return partial(provers.with_key, connect)
