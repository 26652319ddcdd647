"""`qverify certify`."""

import argparse
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from shared.classifiers.rotation import NO_ROTATION, Rotation
from shared.errors import InputError
from shared.outputs import open_output
from verifier_client.cli import options
from verifier_client.cli.output import Output
from verifier_client.robustness import certification
from verifier_client.robustness.question import NORMS
from verifier_client.robustness.results import Certification
from verifier_client.robustness.shots import DEFAULT_ALPHA, DEFAULT_DRAWS, DEFAULT_SHOTS

# For each flag, the sources of certificates that can use it. With --sigma and no other source, the
# shots are simulated from the model.
_USED_WITH = {
    "bits": ("counts",),
    "shots": ("prover", "sigma"),
    "seed": ("prover", "sigma", "counts"),
    "sigma": ("prover", "sigma", "counts"),
    "trust_prover": ("prover", "counts"),
    "save": ("prover",),
    "resume": ("prover",),
    "shot_budget": ("prover",),
    "seconds_budget": ("prover",),
    "witnesses": ("exact",),
    "privacy_distance": ("exact",),
}
_ALWAYS_PASSED = ("labels", "norm", "effort", "classes", "bit_order", "input_qubits", "noise")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    number, natural, path = options.number, options.natural, options.output_path
    add = parser.add_argument
    add("--model", metavar="FILE", help="a classifier, as .qasm, .qpy, or a unitary in .npy")
    rows = parser.add_mutually_exclusive_group().add_argument
    rows("--features", metavar="FILE", help="rows of values for the model's inputs, as CSV or .npy")
    rows("--inputs", metavar="FILE", help="rows of amplitudes, or density matrices in .npy")
    add(
        "--classes",
        metavar="MAP",
        help="parity, 'mod K', a table such as 0,1,1,0 or its JSON file, or an observable such as "
        "ZZ (default: the measured register's value)",
    )
    add("--labels", metavar="FILE", help="the true classes, for certified accuracy")
    options.add_bit_order_argument(parser)
    add(
        "--input-qubits", type=natural, nargs="+", metavar="Q", help="the qubits that --inputs fill"
    )
    add("--report", type=path, metavar="FILE.html", help="write a report")

    add = parser.add_argument_group(
        "from the model alone (the default for --features)"
    ).add_argument
    add("--exact", action="store_true", help="compute the radii, with no prover")
    add("--norm", choices=NORMS, help="the norm of a feature radius (inf; with --sigma, 2)")
    add("--effort", type=number, metavar="TIMES", help="more or less work on a feature radius (1)")
    add(
        "--noise-of",
        dest="noise",
        metavar="fake_NAME",
        help="add this device's errors to the model",
    )
    add(
        "--witnesses",
        type=path,
        metavar="FILE.npz",
        help="write the nearest inputs that get another label",
    )
    distance = certification.DEFAULT_PRIVACY_DISTANCE
    add(
        "--privacy-distance",
        type=number,
        metavar="T",
        help=f"the trace distance at which to report differential privacy ({distance})",
    )

    add = parser.add_argument_group("from shots").add_argument
    add("--counts", metavar="FILE", help="a counts dict, a list of them, or a saved reply")
    add(
        "--bits",
        type=natural,
        metavar="WIDTH",
        help="the counts' width in bits, if their keys are hex",
    )
    add(
        "--alpha",
        type=number,
        default=DEFAULT_ALPHA,
        help="the chance that a certificate is false (%(default)s)",
    )
    shots = f"shots for each input ({DEFAULT_SHOTS}; with --sigma, {DEFAULT_DRAWS})"
    add("--shots", type=natural, metavar="K", help=shots)
    add("--seed", type=natural, metavar="S", help="seeds the noise and a simulator")
    add("--save", type=path, metavar="FILE", help="keep the prover's reply, for --counts")
    trust = "do not check the counts against the model, and so certify the device itself"
    add("--trust-prover", action="store_true", default=None, help=trust)

    noise = parser.add_argument_group(
        "noise: RX(θ) on each qubit of --inputs (default: --tan-range 0 0.0245), or on --features"
    )
    add = noise.add_mutually_exclusive_group().add_argument
    add("--tan-range", type=number, nargs=2, metavar=("LOW", "HIGH"), help="LOW < tan θ < HIGH")
    add("--symmetric", type=number, metavar="ANGLE", help="−ANGLE < θ < ANGLE, in radians")
    add("--no-noise", action="store_true", help="θ = 0")
    add("--sigma", type=number, metavar="S", help="add N(0, S²) to each feature, for wide models")
    options.add_prover_arguments(parser)


def run(args: argparse.Namespace) -> Output:
    source = _source(args)
    model, inputs = args.model and Path(args.model), args.features or args.inputs
    common: dict[str, Any] = _given(args, *_ALWAYS_PASSED) | {"rotation": _rotation(args)}
    if model:
        common["inputs_are"] = "features" if args.features else "amplitudes"
    if source == "exact":
        common |= _given(args, "privacy_distance")
        return _finish(certification.certify_exact(model, inputs, **common), args)
    common |= _given(args, "alpha", "seed", "sigma", "trust_prover", "shots", "save")
    if source == "counts":
        common |= {"model": model, "inputs": inputs, "num_bits": args.bits}
        return _finish(certification.certify_counts(args.counts, **common), args)
    prover = options.open_prover(args) if source == "prover" else None
    with prover.series() if prover else nullcontext():
        return _finish(certification.certify(model, inputs, prover, **common), args)


def _source(args: argparse.Namespace) -> str:
    """Return where the certificates come from, and refuse flags that would have no effect."""
    sources = [name for name in ("counts", "prover", "exact") if getattr(args, name)]
    if args.features and not sources:
        sources = ["exact" if args.sigma is None else "sigma"]
    if len(sources) != 1:
        raise InputError(
            "give exactly one of --counts FILE, --prover URL, --backend NAME and --exact"
        )
    [source] = sources
    for name in _given(args, *_USED_WITH):
        if source not in _USED_WITH[name]:
            allowed = " or --".join(each for each in _USED_WITH[name] if each != name)
            raise InputError(f"--{name.replace('_', '-')} goes with --{allowed}, not --{source}")
    given = [args.model, args.features or args.inputs]
    if not all(given) and (source != "counts" or any(given)):
        raise InputError("give both --model FILE, and --features FILE or --inputs FILE")
    files = [args.counts, *given, args.labels, args.classes]
    for output in (args.save, args.witnesses, args.report):
        options.require_distinct(output, *files)
        files.append(output)
    return source


def _given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def _rotation(args: argparse.Namespace) -> Rotation | None:
    if args.tan_range:
        return Rotation.from_tangents(*args.tan_range)
    if args.symmetric is not None:
        return Rotation.symmetric(args.symmetric)
    return NO_ROTATION if args.no_noise else None


def _finish(result: Certification, args: argparse.Namespace) -> Output:
    if args.witnesses:
        with open_output(args.witnesses) as file:
            np.savez(file, format_version=1, **result.witness_arrays())
    if args.report:
        from verifier_client.reports.robustness import write_robustness_report

        write_robustness_report(args.report, result)
    return Output(str(result), result.to_json())
