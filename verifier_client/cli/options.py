"""Flags that several verbs share, and the objects that they name."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from shared.errors import InputError
from shared.outputs import writable
from shared.targets.loading import FILE_USAGE, load_target
from shared.targets.target import Target
from verifier_client.cli import provers
from verifier_client.data import Examples
from verifier_client.readers import read_counts, read_examples
from verifier_client.readers.bit_order import BIT_ORDERS
from verifier_client.readers.files import split_part
from verifier_client.verification.requirements import DEFAULT_DELTA, DEFAULT_EPSILON

if TYPE_CHECKING:
    from verifier_client.remote.client import Prover


def number(text: str) -> float:
    """Read 0.125, 1e-3 or 1/8."""
    try:
        return float(Fraction(text) if "/" in text else text)
    except (ValueError, ArithmeticError):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number such as 0.25 or 1/4") from None


def natural(text: str) -> int:
    if not text.isdecimal() or int(text) >= 1 << 63:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to 2^63")
    return int(text)


def output_path(text: str) -> Path:
    try:
        return writable(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def require_distinct(output: Path | None, *others: str | Path | None) -> None:
    """Keep an output from overwriting one of the run's other files."""
    if output and any(
        other and split_part(other)[0].resolve() == output.resolve() for other in others
    ):
        raise InputError(f"writing {output} would overwrite another of this run's files")


def add_bit_order_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--bit-order",
        choices=BIT_ORDERS,
        help="where a file does not say: qubit 0 is rightmost (qiskit, the default for strings) "
        "or leftmost (q0-first: Braket, Cirq, IQM, PennyLane)",
    )


def add_accuracy_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--epsilon",
        type=number,
        default=DEFAULT_EPSILON,
        help="error allowed above the best parity's (%(default)s)",
    )
    add("--delta", type=number, default=DEFAULT_DELTA, help="risk of being wrong (%(default)s)")


def add_prover_arguments(
    parser: argparse.ArgumentParser, *, resumable: bool = True, several: bool = False
) -> None:
    """`--prover` or `--backend` leaves a `provers.Choice` in `args.prover`, or a list of them."""
    group = parser.add_argument_group("prover (a server's token comes from QVERIFY_TOKEN)")
    add = group.add_argument
    if several:
        provers.add_choice_arguments(add, action="append")
    else:
        provers.add_choice_arguments(group.add_mutually_exclusive_group().add_argument)
    add("--timeout", type=number, default=600, metavar="SECONDS", help="for a job (%(default)s)")
    add("--allow-http", action="store_true", help="send the token unencrypted beyond loopback")
    add("--ca-file", metavar="FILE", help="trust these PEM certificates")
    if resumable:
        add("--resume", metavar="KEY", help="collect a job that was started on another machine")
        add(
            "--fresh",
            action="store_true",
            help="start anew, even if a run left this job unfinished",
        )
        add_budget_arguments(group, "the most that a paid --backend may spend")


def add_budget_arguments(parser: argparse._ActionsContainer, meaning: str) -> None:
    parser.add_argument("--shot-budget", type=natural, metavar="K", help=meaning)
    parser.add_argument("--seconds-budget", type=natural, metavar="S", help="likewise, in seconds")


def open_prover(args: argparse.Namespace) -> Prover:
    if args.prover is None:
        raise InputError("name the prover with --prover URL or --backend NAME")
    if provers.budgets(args) and not args.prover.is_private:
        raise InputError("a budget goes with --backend: a server's operator sets its own")
    # Only the commands that can spend have the budget flags.
    [connect] = provers.connectors(args, [args.prover], spends="shot_budget" in args)
    return connect(
        resume=getattr(args, "resume", None),
        fresh=getattr(args, "fresh", False),
        progress=True,
    )


def add_function_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--oracle", metavar="NAME", help="a function that the prover holds")
    add("--target", metavar="FILE[#OUTPUT]", help=f"a function of your own, as {FILE_USAGE}")


def add_circuit_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--phase-oracle",
        action="store_true",
        help="sample a phase oracle, not a quantum example: every shot is a sample",
    )


def add_source_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags that `open_sources` reads."""
    add_function_arguments(parser)
    add = parser.add_argument
    add("--samples", metavar="FILE", help="shots that you already have, instead of a prover")
    add("--bits", type=natural, metavar="WIDTH", help="their width, if their keys are hex")
    add_bit_order_argument(parser)
    add("--examples", metavar="FILE", help="random examples; without it, drawn from --target")
    add("--minus-one-is", type=int, choices=(0, 1), help="the bit that −1 means in the examples")
    add("--shots", type=natural, metavar="K", help="shots to ask for (default: sized to the job)")
    add_circuit_argument(parser)
    add("--seed", type=natural, metavar="S", help="seeds drawn examples; it is never sent")
    add(
        "--prover-seed",
        type=natural,
        metavar="S",
        help="seeds a simulator; it is sent to the prover",
    )
    add("--save", type=output_path, metavar="FILE", help="keep the prover's reply, for --samples")
    add_prover_arguments(parser)


class Sources(NamedTuple):
    samples: Any
    """Counts from a file, or a request that is yet to be sent to a prover."""
    examples: Examples | Target
    target: Target | None


@contextmanager
def open_sources(args: argparse.Namespace) -> Iterator[Sources]:
    _require_consistent(args)
    target = load_target(args.target) if args.target else None
    examples = (
        read_examples(args.examples, minus_one_is=args.minus_one_is) if args.examples else target
    )
    if examples is None:
        raise InputError("give --examples FILE, or --target FILE to draw them from")
    if target and target.n != examples.n:
        raise InputError(f"the target has {target.n} variables, but the examples have {examples.n}")
    if args.samples:
        counts = read_counts(args.samples, num_bits=args.bits, bit_order=args.bit_order)
        yield Sources(counts, examples, target)
        return
    prover = open_prover(args)
    with prover.series():
        settings = {"seed": args.prover_seed, "save": args.save, "phase_oracle": args.phase_oracle}
        yield Sources(prover.oracle(target or args.oracle, **settings), examples, target)


def _require_consistent(args: argparse.Namespace) -> None:
    if (args.prover is None) == (args.samples is None):
        raise InputError("give exactly one of --prover URL, --backend NAME and --samples FILE")
    provers.require_function(args)
    if args.prover and not (args.oracle or args.target):
        raise InputError("--prover needs --oracle NAME or --target FILE")
    for flag in ("oracle", "shots", "save", "resume", "shot_budget", "seconds_budget"):
        if args.samples and getattr(args, flag) is not None:
            raise InputError(f"--{flag.replace('_', '-')} goes with a prover, not with --samples")
    if args.samples and args.phase_oracle:
        raise InputError("--phase-oracle goes with a prover: --samples of n bits need no flag")
    if args.seed is not None and args.seed == args.prover_seed:
        raise InputError("--prover-seed must differ from --seed, or the prover knows the examples")
    require_distinct(args.save, args.examples, args.target)
