"""`qverify certify`."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from shared.classifiers.rotation import DEFAULT_ROTATION, NO_ROTATION, Rotation
from shared.errors import InputError, NoVerdictError
from shared.outputs import open_output
from verifier_client.cli import options
from verifier_client.cli.output import Output
from verifier_client.robustness import certification
from verifier_client.robustness.results import Certification
from verifier_client.robustness.shots import DEFAULT_ALPHA, DEFAULT_SHOTS

# The flags that only some sources of certificates can use.
_USED_WITH = {
    "model": ("prover", "exact"),
    "inputs": ("prover", "exact"),
    "bits": ("counts",),
    "shots": ("prover",),
    "seed": ("prover",),
    "save": ("prover",),
    "resume": ("prover",),
    "witnesses": ("exact",),
    "privacy_distance": ("exact",),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, number, natural, path = (
        parser.add_argument,
        options.number,
        options.natural,
        options.output_path,
    )
    add("--counts", metavar="FILE", help="a counts dict, a list of them, or a saved reply")
    add("--bits", type=natural, metavar="WIDTH", help="their width, if their keys are hex")
    add("--model", metavar="FILE.qasm", help="a classifier: the measured register is the class")
    add("--inputs", metavar="FILE", help="rows of amplitudes, as .npy or CSV")
    add("--labels", metavar="FILE", help="the true classes, for certified accuracy")
    add("--alpha", type=number, default=DEFAULT_ALPHA, help="each certificate's risk (%(default)s)")
    add("--shots", type=natural, metavar="K", help=f"for each input ({DEFAULT_SHOTS})")
    add("--seed", type=natural, metavar="S", help="seeds the noise and a simulator")
    add("--save", type=path, metavar="FILE", help="keep the prover's reply, for --counts")
    add("--report", type=path, metavar="FILE.html", help="write a report")

    noise = parser.add_argument_group("RX(θ) on each input qubit (default: --tan-range 0 0.0245)")
    add = noise.add_mutually_exclusive_group().add_argument
    add("--tan-range", type=number, nargs=2, metavar=("LOW", "HIGH"), help="LOW < tan θ < HIGH")
    add("--symmetric", type=number, metavar="ANGLE", help="−ANGLE < θ < ANGLE, in radians")
    add("--no-noise", action="store_true", help="θ = 0")

    add = parser.add_argument_group("exact radii").add_argument
    add("--exact", action="store_true", help="compute them from the model, with no prover")
    add("--witnesses", type=path, metavar="FILE.npz", help="write the states that meet them")
    distance = certification.DEFAULT_PRIVACY_DISTANCE
    add("--privacy-distance", type=number, metavar="T", help=f"for the privacy's ε ({distance})")
    options.add_prover_arguments(parser)


def run(args: argparse.Namespace) -> Output:
    _require_consistent(args)
    if args.counts:
        return _finish(_from_counts(args), args)
    model, inputs = Path(args.model), args.inputs
    common = {"rotation": _rotation(args) or DEFAULT_ROTATION, "labels": args.labels}
    if args.exact:
        common |= _given(args, "privacy_distance")
        return _finish(certification.certify_exact(model, inputs, **common), args)
    common |= _given(args, "shots", "alpha", "seed", "save")
    prover = options.open_prover(args)
    try:
        return _finish(certification.certify(model, inputs, prover, **common), args)
    except NoVerdictError:  # It has the hint, unless its job failed and would only fail again.
        raise
    except BaseException as error:
        if prover.num_replies and prover.resume_hint not in getattr(error, "__notes__", ()):
            error.add_note(prover.resume_hint)
        raise


def _require_consistent(args: argparse.Namespace) -> None:
    sources = [name for name in ("counts", "prover", "exact") if getattr(args, name)]
    if len(sources) != 1:
        raise InputError("give exactly one of --counts FILE, --prover URL and --exact")
    for name in _given(args, *_USED_WITH):
        if sources[0] not in _USED_WITH[name]:
            allowed = " or --".join(_USED_WITH[name])
            raise InputError(
                f"--{name.replace('_', '-')} goes with --{allowed}, not --{sources[0]}"
            )
    if not args.counts and not (args.model and args.inputs):
        raise InputError(f"--{sources[0]} needs --model FILE.qasm and --inputs FILE")
    files = [args.counts, args.model, args.inputs, args.labels]
    for output in (args.save, args.witnesses, args.report):
        options.require_distinct(output, *files)
        files.append(output)


def _given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def _rotation(args: argparse.Namespace) -> Rotation | None:
    if args.tan_range:
        return Rotation.from_tangents(*args.tan_range)
    if args.symmetric is not None:
        return Rotation.symmetric(args.symmetric)
    return NO_ROTATION if args.no_noise else None


def _from_counts(args: argparse.Namespace) -> Certification:
    """The noise has no part in a certificate from counts, and is only recorded."""
    stated = _rotation(args)
    result = certification.certify_counts(
        args.counts, alpha=args.alpha, labels=args.labels, num_bits=args.bits
    )
    if stated and result.rotation and stated != result.rotation:
        raise InputError(f"the saved reply was run with {result.rotation}: drop the noise flag")
    return replace(result, rotation=stated or result.rotation)


def _finish(result: Certification, args: argparse.Namespace) -> Output:
    if args.witnesses:
        with open_output(args.witnesses) as file:
            np.savez(file, format_version=1, **result.witness_arrays())
    if args.report:
        from verifier_client.reports.robustness import write_robustness_report

        write_robustness_report(args.report, result)
    return Output(str(result), result.to_json())
