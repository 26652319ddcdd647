"""The flags that `soundness`, `sweep` and `bench` share."""

import argparse
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from verifier_client.campaigns.cells import Cell
from verifier_client.campaigns.progress import Progress
from verifier_client.cli import options


def positive(text: str) -> int:
    if not options.natural(text):
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def protocol(text: str) -> dict[str, Any]:
    """Read NAME or NAME:TAU into a cell's fields."""
    name, _, tau = text.partition(":")
    return {"protocol": name, "tau": options.number(tau) if tau else None}


def path_ending_in(suffixes: Sequence[str], text: str) -> Path:
    if Path(text).suffix.lower() not in suffixes:
        raise argparse.ArgumentTypeError(f"{text!r} must end in {' or '.join(suffixes)}")
    return options.output_path(text)


def add_arguments(parser: argparse.ArgumentParser, *, runs: int, effort: float) -> None:
    options.add_accuracy_arguments(parser)
    add = parser.add_argument
    add(
        "--protocols",
        nargs="+",
        type=protocol,
        metavar="NAME[:TAU]",
        help="tight, paper or own-target (tight, given the target in place of examples), each "
        "with a promised τ (for paper, the default is the true τ)",
    )
    add(
        "--examples",
        type=positive,
        default=0,
        metavar="M",
        help="examples for each run of the tight protocol (default: as `plan` advises)",
    )
    add(
        "--label-noise",
        type=options.number,
        default=0.0,
        metavar="RATE",
        help="the share of the examples whose label is flipped",
    )
    add(
        "--effort",
        type=options.number,
        default=effort,
        help="scales the work of the verifier's search (%(default)s)",
    )
    add_run_arguments(parser, runs=runs)


def add_run_arguments(parser: argparse.ArgumentParser, *, runs: int) -> None:
    add = parser.add_argument
    add(
        "--runs",
        type=positive,
        default=runs,
        help="runs for each combination of settings (%(default)s)",
    )
    add("--seed", type=options.natural, metavar="S", help="(default: random, and printed)")
    add(
        "--workers",
        type=positive,
        default=min(os.cpu_count() or 1, 16),
        help="processes (%(default)s)",
    )
    add(
        "--checkpoint",
        type=options.output_path,
        metavar="FILE",
        help="save progress here, and resume from it",
    )
    results_path = partial(path_ending_in, (".csv", ".json"))
    add("--out", type=results_path, metavar="FILE", help="write all results, as .csv or .json")


def shared_fields(args: argparse.Namespace) -> dict[str, Any]:
    names = ("epsilon", "delta", "examples", "label_noise", "effort")
    return {name: getattr(args, name) for name in names}


def open_progress(
    cells: Sequence[Cell], args: argparse.Namespace, prover: str | None = None
) -> Progress:
    options.require_distinct(args.out, args.checkpoint, *{cell.target for cell in cells})
    return Progress(cells, seed=args.seed, path=args.checkpoint, prover=prover)
