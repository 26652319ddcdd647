"""`qverify examples`."""

import argparse
import sys
from contextlib import nullcontext

import numpy as np

from shared import bits
from shared.errors import InputError
from shared.outputs import open_output
from shared.progress import working
from shared.targets.loading import FILE_USAGE, load_target
from verifier_client.cli import options
from verifier_client.cli.output import Output
from verifier_client.data import Examples
from verifier_client.verification.planning import MAX_EXAMPLES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--target", required=True, metavar="FILE[#OUTPUT]", help=f"the function, as {FILE_USAGE}")
    add("--count", type=options.natural, default=4000, help="rows to draw (%(default)s)")
    add("--out", type=options.output_path, metavar="FILE", help=".csv, .tsv or .npy (or stdout)")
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
    suffix = args.out.suffix.lower() if args.out else ""
    if suffix not in ("", ".csv", ".tsv", ".txt", ".npy"):
        raise InputError(f"examples are written as .csv, .tsv or .npy, not {suffix}")
    separator = "\t" if suffix == ".tsv" else ","
    rng = np.random.default_rng(args.seed)
    output = open_output(args.out) if args.out else nullcontext(sys.stdout.buffer)
    with output as file, working("drawing examples"):
        if suffix == ".npy":
            header = {"descr": "|u1", "fortran_order": False, "shape": (args.count, target.n + 1)}
            np.lib.format.write_array_header_1_0(file, header)
        else:
            names = [*(f"x{index}" for index in range(target.n)), "y\n"]
            file.write(separator.join(names).encode())
        for block in bits.blocks(args.count, target.n):
            drawn = Examples.draw(target, min(block.stop, args.count) - block.start, rng)
            labels = drawn.with_flipped_labels(args.label_noise, rng).labels
            cells = np.column_stack([bits.unpack(drawn.inputs, target.n), labels])
            file.write(cells.tobytes() if suffix == ".npy" else bits.to_delimited(cells, separator))
    text = f"Wrote {args.count:,} examples to {args.out}." if args.out else ""
    return Output(text, {"path": str(args.out), "count": args.count, "n": target.n})
