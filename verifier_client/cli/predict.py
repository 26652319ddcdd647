"""`qverify predict`."""

import argparse
import sys

from shared.outputs import write_output
from verifier_client.cli import options
from verifier_client.cli.output import Output
from verifier_client.predictor import Predictor
from verifier_client.readers import read_inputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL.json", help="a predictor from `verify --out` or `learn --out`")
    add("inputs", metavar="INPUTS", help="a file like an examples file; its labels are optional")
    add("--minus-one-is", type=int, choices=(0, 1), help="the bit that −1 means in the inputs")
    add("--out", type=options.output_path, metavar="FILE.csv", help="(default: standard output)")


def run(args: argparse.Namespace) -> Output:
    options.require_distinct(args.out, args.model, args.inputs)
    predictor = Predictor.load(args.model)
    n = predictor.polynomial.n
    inputs, labels = read_inputs(args.inputs, n=n, minus_one_is=args.minus_one_is)
    predictions = predictor(inputs)
    error = None if labels is None else float((predictions != labels).mean())
    data = {"predictions": predictions.tolist(), "error": error}
    column = "\n".join(["y", *map(str, predictions.tolist())])
    score = "" if error is None else f"They differ from the file's labels on {error:.2%} of rows."
    if args.out:
        write_output(args.out, column + "\n")
        return Output(f"Wrote {len(inputs):,} predictions to {args.out}. {score}".strip(), data)
    if score and not args.json:
        print(f"{len(inputs):,} predictions. {score}", file=sys.stderr)
    return Output(column, data)
