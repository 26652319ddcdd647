"""`qverify learn`."""

import argparse

from verifier_client.cli import options
from verifier_client.cli.output import Output
from verifier_client.learning.api import learn
from verifier_client.verification.requirements import DEFAULT_DELTA, DEFAULT_EPSILON


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_source_arguments(parser)
    add = parser.add_argument
    add("--epsilon", type=options.number, default=DEFAULT_EPSILON, help="accuracy (%(default)s)")
    add("--delta", type=options.number, default=DEFAULT_DELTA, help="risk of error (%(default)s)")
    add("--out", type=options.output_path, metavar="MODEL.json", help="save the predictor")


def run(args: argparse.Namespace) -> Output:
    options.require_distinct(args.out, args.samples, args.examples, args.target, args.save)
    with options.open_sources(args) as (samples, examples, _):
        learned = learn(
            samples,
            examples,
            epsilon=args.epsilon,
            delta=args.delta,
            shots=args.shots,
            seed=args.seed,
        )
        text = str(learned)
        if args.out:
            learned.predictor.save(args.out)
            text += f"\nSaved the predictor to {args.out}. Apply it with `qverify predict`."
        return Output(text, learned.to_json())
