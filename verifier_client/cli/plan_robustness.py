"""The part of `qverify plan` that is about classifiers."""

import argparse
import math

from shared.errors import InputError
from shared.limits import MAX_SHOTS
from verifier_client.cli import options
from verifier_client.cli.output import Output
from verifier_client.robustness.shots import (
    DEFAULT_ALPHA,
    harmless_angle,
    shots_for_certificate,
    shots_for_label,
)
from verifier_client.text import at_least
from verifier_client.text import confidence as in_percent

_DEFAULT_CONFIDENCE = 0.95


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("for a classifier (see `certify`)").add_argument
    number = options.number
    add("--margin", type=number, help="shots for this gap between two classes, under the noise")
    add("--confidence", type=number, help=f"their chance to suffice ({_DEFAULT_CONFIDENCE})")
    add("--alpha", type=number, help=f"a certificate's risk ({DEFAULT_ALPHA})")
    add("--probability", type=number, help="harmless noise for a label this likely without noise")
    add("--qubits", type=options.natural, help="the input qubits that the noise rotates")


def run(args: argparse.Namespace) -> Output | None:
    if args.margin is None and (args.confidence, args.alpha) != (None, None):
        raise InputError("--confidence and --alpha go with --margin")
    if (args.probability is None) != (args.qubits is None):
        raise InputError("--probability and --qubits go together")
    parts = [] if args.margin is None else [_shots(args)]
    parts += [] if args.probability is None else [_noise(args.probability, args.qubits)]
    if not parts:
        return None
    data = {key: value for part in parts for key, value in part.data.items()}
    return Output("\n".join(part.text for part in parts), data)


def _shots(args: argparse.Namespace) -> Output:
    confidence = _DEFAULT_CONFIDENCE if args.confidence is None else args.confidence
    alpha = DEFAULT_ALPHA if args.alpha is None else args.alpha
    goal = {"margin": args.margin, "confidence": confidence}
    for_label = shots_for_label(**goal)
    for_certificate = shots_for_certificate(**goal, alpha=alpha)
    text = (
        f"Two classes with a margin of {args.margin:g}, with probability {confidence:g}:\n"
        f"  {for_label:,} shots give the right label;\n"
        f"  {for_certificate:,} shots also certify it, with {in_percent(alpha)} confidence."
    )
    if for_certificate > MAX_SHOTS:
        text += f"\nThat is past the limit of {MAX_SHOTS:,} shots a request."
    shots = {"shots_for_label": for_label, "shots_for_certificate": for_certificate}
    return Output(text, {**goal, "alpha": alpha, **shots})


def _noise(probability: float, num_qubits: int) -> Output:
    angle = harmless_angle(probability=probability, num_qubits=num_qubits)
    text = (
        f"On {num_qubits} input qubits, a label of probability {probability:g} survives any "
        f"rotations with |θ| < {at_least(angle)}, "
        f"such as --tan-range 0 {at_least(math.tan(angle))}."
    )
    limits = {"max_angle": angle, "max_tangent": math.tan(angle)}
    return Output(text, {"probability": probability, "qubits": num_qubits, **limits})
