"""`qverify verify`."""

import argparse
import re
import shlex

from shared.errors import InputError
from shared.targets.loading import load_target
from shared.targets.table import Target
from verifier_client.cli import options
from verifier_client.cli.output import EXIT_DONE, EXIT_REJECTED, Output
from verifier_client.verification.api import verify
from verifier_client.verification.requirements import PROTOCOLS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_source_arguments(parser)
    options.add_accuracy_arguments(parser)
    add = parser.add_argument
    add("--tau", type=options.number, help="the smallest nonzero Fourier coefficient, if known")
    add("--min-weight", type=options.number, metavar="W", help="also demand this Fourier weight")
    add("--protocol", choices=PROTOCOLS, default=PROTOCOLS[0], help="(default: %(default)s)")
    add("--report", type=options.output_path, metavar="FILE.html", help="write a report")


def _require_true_promise(tau: float | None, target: Target) -> None:
    if tau is not None and 1 >= tau > target.tau:
        raise InputError(
            f"--tau {tau:g} is false, since the target has a coefficient of size {target.tau:g}, "
            "and the paper's protocol could then accept a wrong answer"
        )


def run(args: argparse.Namespace) -> Output:
    options.require_distinct(args.report, args.samples, args.examples, args.target, args.save)
    with options.open_sources(args) as (samples, examples):
        if args.protocol == "paper" and args.target:
            _require_true_promise(args.tau, load_target(args.target))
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
        text = str(verdict)
        job_id = verdict.provenance.get("job_id", "")
        if args.prover and not (verdict or args.save) and re.fullmatch(r"\w[\w-]{0,99}", job_id):
            prover = shlex.quote(args.prover)
            text += (
                f"\nTo keep the shots: qverify jobs {job_id} --prover {prover} --save shots.json"
            )
        return Output(text, verdict.to_json(), EXIT_DONE if verdict else EXIT_REJECTED)
