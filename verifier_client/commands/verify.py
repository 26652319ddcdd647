"""`qverify verify`."""

import argparse

from verifier_client.commands import options
from verifier_client.output import EXIT_DONE, EXIT_REJECTED, Output
from verifier_client.requirements import PROTOCOLS
from verifier_client.verification import verify


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_source_arguments(parser)
    options.add_accuracy_arguments(parser)
    add = parser.add_argument
    add("--tau", type=options.number, help="the smallest nonzero Fourier coefficient, if known")
    add("--min-weight", type=options.number, metavar="W", help="also demand this Fourier weight")
    add("--protocol", choices=PROTOCOLS, default=PROTOCOLS[0], help="(default: %(default)s)")
    add("--report", type=options.output_path, metavar="FILE.html", help="write a report")


def run(args: argparse.Namespace) -> Output:
    options.require_distinct(args.report, args.samples, args.examples, args.target, args.save)
    with options.open_sources(args) as (samples, examples):
        verdict = verify(
            samples,
            examples,
            epsilon=args.epsilon,
            delta=args.delta,
            tau=args.tau,
            min_weight=args.min_weight,
            protocol=args.protocol,
            shots=args.shots,
            seed=args.seed,
        )
        if args.report:
            from verifier_client.reports import write_verdict_report

            write_verdict_report(args.report, verdict)
        return Output(str(verdict), verdict.to_json(), EXIT_DONE if verdict else EXIT_REJECTED)
