"""`qverify examples`."""

import argparse
import sys
from contextlib import nullcontext

import numpy as np

from shared import bits
from shared.errors import InputError
from shared.target_files import load_target
from verifier_client.commands import options
from verifier_client.data import Examples
from verifier_client.output import Output
from verifier_client.planning import MAX_EXAMPLES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--target", required=True, metavar="FILE", help="the function, as .json or .qasm")
    add("--count", type=options.natural, default=4000, help="rows to draw (%(default)s)")
    add("--out", type=options.output_path, metavar="FILE.csv", help="(default: standard output)")
    add("--label-noise", type=options.number, default=0, metavar="RATE", help="flip labels")
    add("--seed", type=options.natural, help="for tests: a prover that guesses it can cheat")


def run(args: argparse.Namespace) -> Output:
    target = load_target(args.target)
    if not 1 <= args.count <= MAX_EXAMPLES:
        raise InputError(f"--count must be from 1 to {MAX_EXAMPLES:,}")
    if not 0 <= args.label_noise <= 1:
        raise InputError("--label-noise must be from 0 to 1")
    if args.json and not args.out:
        raise InputError("--json needs --out, since the examples would share standard output")
    options.require_distinct(args.out, args.target)
    rng = np.random.default_rng(args.seed)
    with args.out.open("wb") if args.out else nullcontext(sys.stdout.buffer) as file:
        file.write("".join(f"x{index}," for index in range(target.n)).encode() + b"y\n")
        for block in bits.blocks(args.count, target.n):
            drawn = Examples.draw(target, min(block.stop, args.count) - block.start, rng)
            file.write(_csv_rows(drawn.with_flipped_labels(args.label_noise, rng)))
    text = f"Wrote {args.count:,} examples to {args.out}." if args.out else ""
    return Output(text, {"path": str(args.out), "count": args.count, "n": target.n})


def _csv_rows(examples: Examples) -> bytes:
    cells = np.column_stack([bits.unpack(examples.inputs, examples.n), examples.labels])
    characters = np.full((len(cells), 2 * cells.shape[1]), ord(","), np.uint8)
    characters[:, ::2] = cells + ord("0")
    characters[:, -1] = ord("\n")
    return characters.tobytes()
