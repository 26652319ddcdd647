"""`qverify bench`: devices × functions × widths."""

import argparse
import sys
from functools import partial
from pathlib import Path

from tqdm import tqdm

from shared.errors import InputError
from shared.limits import MAX_SHOTS, MAX_WIDTH
from shared.outputs import writable
from shared.sampling import derive_seed
from shared.state import state_folder
from shared.targets.families import FAMILY_USAGE, PLAIN_PREFIX, family_function, is_family
from shared.text import printable
from verifier_client.campaigns import records
from verifier_client.campaigns.bench.progress import Trials
from verifier_client.campaigns.bench.results import Benchmark
from verifier_client.campaigns.bench.schedule import Schedule
from verifier_client.campaigns.bench.scores import Score
from verifier_client.campaigns.bench.trials import Terms
from verifier_client.campaigns.runner import require_workers, run_stages
from verifier_client.cli import campaign_options, options, provers
from verifier_client.cli.campaign_options import positive
from verifier_client.cli.output import EXIT_DONE, EXIT_NO_VERDICT, Output
from verifier_client.verification.requirements import Requirements

_FUNCTIONS = ["parity", "maj3", "ip4"]
_WIDTHS = [4, 8, 16, 32, 64, 96, 128]
_MAX_RUNS = 100_000  # Each has a line in the checkpoint.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_list = partial(add, nargs="+")
    add_list(
        "--functions",
        metavar="NAME",
        default=_FUNCTIONS,
        help=f"{FAMILY_USAGE} ({' '.join(_FUNCTIONS)})",
    )
    add_list(
        "--widths",
        metavar="N",
        type=positive,
        default=_WIDTHS,
        help=f"numbers of variables ({' '.join(map(str, _WIDTHS))})",
    )
    add(
        "--shots", type=positive, default=1024, metavar="K", help="shots for each run (%(default)s)"
    )
    add(
        "--patience",
        type=positive,
        default=1,
        metavar="K",
        help="stop widening a function after this many failures in a row (%(default)s)",
    )
    add("--dry-run", action="store_true", help="only print the most that it can cost")
    add("--report", type=options.output_path, metavar="FILE.html", help="write a report")
    options.add_circuit_argument(parser)
    options.add_accuracy_arguments(parser)
    campaign_options.add_run_arguments(parser, runs=3)
    options.add_prover_arguments(parser, resumable=False, several=True)
    options.add_budget_arguments(parser, "for all devices together; a paid --backend needs one")


def run(args: argparse.Namespace) -> Output:
    _require_consistent(args)
    terms = Terms(
        shots=args.shots, epsilon=args.epsilon, delta=args.delta, phase_oracle=args.phase_oracle
    )
    checkpoint = args.checkpoint or _own_checkpoint(args, terms)
    trials = Trials(terms, seed=args.seed, path=checkpoint)
    connectors = provers.connectors(args, args.prover, spends=not args.dry_run)
    schedule = Schedule(
        devices={
            choice.name: partial(provers.with_key, connect)
            for choice, connect in zip(args.prover, connectors, strict=True)
        },
        functions=list(dict.fromkeys(args.functions)),
        widths=sorted(set(args.widths)),
        runs=args.runs,
        patience=args.patience,
        shot_budget=args.shot_budget,
        seconds_budget=args.seconds_budget,
        trials=trials,
    )
    schedule.estimate_costs()
    forecast = _forecast(schedule)
    if args.dry_run:
        return forecast
    print(forecast.text, file=sys.stderr)
    schedule.require_affordable()
    run_stages(trials, schedule.stages(_announce), workers=args.workers)

    benchmark = Benchmark(list(map(schedule.score, schedule.cells)), terms, args.runs, trials.seed)
    document = benchmark.to_json()
    if args.out:
        records.write(args.out, document)
    if args.report:
        from verifier_client.campaigns.bench.report import write_bench_report

        write_bench_report(args.report, benchmark)
    if checkpoint and not args.checkpoint:
        checkpoint.unlink(missing_ok=True)
    has_results = any(score.num_judged for score in benchmark.scores)
    return Output(str(benchmark), document, EXIT_DONE if has_results else EXIT_NO_VERDICT)


def _require_consistent(args: argparse.Namespace) -> None:
    names = [choice.name for choice in args.prover or []]
    if not names:
        raise InputError("name each device with --backend NAME or --prover URL")
    if len(set(names)) < len(names):
        raise InputError(f"{max(names, key=names.count)} is named twice")
    for function in args.functions:
        if not is_family(function):
            raise InputError(f"--functions: {function!r} is not one of {FAMILY_USAGE}")
        family_function(function.removeprefix(PLAIN_PREFIX)).require_tractable()
    num_runs = len(names) * len(args.functions) * len(args.widths) * args.runs
    for subject, value, limit in (
        ("--widths", max(args.widths), MAX_WIDTH),
        ("--shots", args.shots, MAX_SHOTS),
        ("the runs of all cells", num_runs, _MAX_RUNS),
    ):
        if value > limit:
            raise InputError(f"{subject} must be at most {limit:,}, not {value:,}")
    Requirements(epsilon=args.epsilon, delta=args.delta)
    require_workers(args.workers)
    options.require_distinct(args.out, args.checkpoint, args.report)
    options.require_distinct(args.report, args.checkpoint)


def _own_checkpoint(args: argparse.Namespace, terms: Terms) -> Path | None:
    """Name a checkpoint after the command, so that repeating it resumes."""
    names = [choice.name for choice in args.prover]
    command = (Path.cwd(), names, args.functions, args.widths, args.runs, args.seed, terms)
    try:
        return writable(state_folder("bench") / f"{derive_seed(repr(command)):016x}.json")
    except (OSError, RuntimeError, InputError):
        print(
            "No state folder is writable: to be able to resume, give --checkpoint FILE.",
            file=sys.stderr,
        )
        return None


def _forecast(schedule: Schedule) -> Output:
    costs = {name: schedule.most(name) for name in schedule.devices}
    lines = [f"Resuming: {schedule.trials.so_far()}."] if schedule.trials.by_run else []
    for name, (shots, seconds) in costs.items():
        time = "no estimate" if seconds is None else f"about {seconds:,.0f} s"
        lines.append(f"{printable(name)}: at most {shots:,} shots, and {time} of device time.")
    total = sum(shots for shots, _ in costs.values())
    limits = {"shots": schedule.shot_budget, "s": schedule.seconds_budget}
    budget = " and ".join(f"{most:,} {unit}" for unit, most in limits.items() if most is not None)
    lines.append(
        f"At most {total:,} shots in all" + (f"; the budget is {budget}." if budget else ".")
    )
    most = [{"backend": name, "shots": k, "device_seconds": s} for name, (k, s) in costs.items()]
    return Output("\n".join(lines), {"most": most})


def _announce(score: Score) -> None:
    cell, passes = score.cell, f"{score.count('passed')} of {score.runs}"
    place = f"{printable(cell.backend)}, {cell.function}, n = {cell.n}"
    tqdm.write(f"{place}: {score.status} ({passes})", file=sys.stderr)
