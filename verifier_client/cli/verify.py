"""`qverify verify`."""

import argparse
import re
from pathlib import Path

from shared.errors import InputError
from verifier_client.cli import options
from verifier_client.cli.output import EXIT_DONE, EXIT_REJECTED, Output
from verifier_client.text import at_most, confidence
from verifier_client.verification.api import verify
from verifier_client.verification.requirements import PROTOCOLS, Requirements
from verifier_client.verification.theorem3 import require_true_promise
from verifier_client.verification.verdict import Verdict


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_source_arguments(parser)
    options.add_accuracy_arguments(parser)
    add = parser.add_argument
    add("--tau", type=options.number, help="the smallest nonzero Fourier coefficient, if known")
    add("--min-weight", type=options.number, metavar="W", help="also demand this Fourier weight")
    add("--protocol", choices=PROTOCOLS, default=PROTOCOLS[0], help="(default: %(default)s)")
    add("--report", type=options.output_path, metavar="FILE.html", help="write a report")
    add("--allow-negation", action="store_true", help="let a negated parity be the answer")
    add(
        "--min-label-noise",
        type=options.number,
        default=0.0,
        metavar="RATE",
        help="promise that labels were flipped at this rate or more; overstating it is unsafe",
    )
    add("--out", type=options.output_path, metavar="MODEL.json", help="save a certified predictor")


def run(args: argparse.Namespace) -> Output:
    inputs = args.samples, args.examples, args.target, args.save
    options.require_distinct(args.report, *inputs)
    options.require_distinct(args.out, args.report, *inputs)
    if args.out and args.protocol == "paper":
        raise InputError("--out needs the default protocol: the paper's certifies no predictor")
    with options.open_sources(args) as (samples, examples, target):
        if args.protocol == "paper" and target:  # With two files, `verify` never sees the target.
            require_true_promise(Requirements(protocol=args.protocol, tau=args.tau), target)
        verdict = verify(
            samples,
            examples,
            epsilon=args.epsilon,
            delta=args.delta,
            tau=args.tau,
            min_weight=args.min_weight,
            protocol=args.protocol,
            allow_negation=args.allow_negation,
            min_label_noise=args.min_label_noise,
            shots=args.shots,
            seed=args.seed,
        )
        if args.report:
            from verifier_client.reports import write_verdict_report

            write_verdict_report(args.report, verdict)
        text = str(verdict)
        if args.out:
            text += f"\n{_save_predictor(verdict, args.out)}"
        job_id = verdict.provenance.get("job_id", "")
        is_kept = args.prover and args.prover.keeps_jobs
        if is_kept and not (verdict or args.save) and re.fullmatch(r"\w[\w-]{0,99}", job_id):
            prover = args.prover.as_typed()
            text += f"\nTo keep the shots: qverify jobs {job_id} {prover} --save shots.json"
        return Output(text, verdict.to_json(), EXIT_DONE if verdict else EXIT_REJECTED)


def _save_predictor(verdict: Verdict, path: Path) -> str:
    if (predictor := verdict.predictor) is None:
        return f"{path} was not written, since nothing was certified."
    predictor.save(path)
    surety = f"with {confidence(predictor.delta)} confidence" if predictor.delta else "exactly"
    return (
        f"Saved a predictor to {path}. Its rate of errors is at most "
        f"{at_most(predictor.error_bound or 0)}, {surety}. Apply it with `qverify predict`."
    )
