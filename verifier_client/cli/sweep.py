"""`qverify sweep`: an honest prover's acceptance against noise, shots and width."""

import argparse
from collections.abc import Sequence
from functools import partial

from shared.errors import InputError
from shared.targets.loading import is_target
from shared.text import printable
from verifier_client.campaigns import records, sweeps
from verifier_client.campaigns.cells import Cell
from verifier_client.campaigns.runner import run_campaign
from verifier_client.campaigns.targets import TARGET_USAGE
from verifier_client.cli import campaign_options, options
from verifier_client.cli.campaign_options import positive, protocol
from verifier_client.cli.output import Output

_WIDTH = 64
_RANGES: dict[str, Sequence[float]] = {
    "flip_rate": [0, 0.1, 0.2, 0.3, 0.35, 0.4, 0.45],
    "shots": [8, 32, 128, 512, 2048, 8192, 131072],
    "n": [16, 64, 256],
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Each of --flip-rates, --shots and --widths that has several values gets a table and a "
        "chart. If none has, each that is left out is swept over a built-in range. Otherwise the "
        f"flip rate is the paper's bound, the shots are each protocol's default, and n is {_WIDTH}."
    )
    add = parser.add_argument
    add("--target", default="maj3", help=f"{TARGET_USAGE} (%(default)s)")
    add(
        "--noise",
        choices=sweeps.NOISE_KINDS,
        default="readout",
        help="the kind of noise (%(default)s)",
    )
    add("--flip-rates", dest="flip_rate", nargs="+", type=options.number, metavar="RATE")
    add("--shots", nargs="+", type=positive, metavar="K")
    add("--widths", dest="n", nargs="+", type=positive, metavar="N")
    chart_path = partial(campaign_options.path_ending_in, (".svg", ".png", ".pdf"))
    add("--plot", type=chart_path, metavar="FILE", help="draw it, as .svg, .png or .pdf")
    campaign_options.add_arguments(parser, runs=10, effort=1.0)


def run(args: argparse.Namespace) -> Output:
    options.require_distinct(args.plot, args.checkpoint)
    panels = _panels(args)
    points = {point.cell: point for panel in panels for point in panel.points}
    progress = campaign_options.open_progress(list(points), args)
    results = run_campaign(progress, runs=args.runs, workers=args.workers)
    document = records.to_json(results, seed=progress.seed)
    for record, point in zip(document["cells"], points.values(), strict=True):
        record |= {"flip_rate": point.flip_rate, "proven": point.is_proven}
    if args.out:
        records.write(args.out, document)
    title = f"Honest prover, {printable(args.target)}, {args.noise} noise"
    if args.plot:
        from verifier_client.campaigns.plot import save_plot

        save_plot(args.plot, panels, results, title=title)
    heading = f"{title}: {args.runs:,} runs a point, seed {progress.seed}."
    return Output(f"{heading}\n\n{sweeps.describe(panels, results)}", document)


def _panels(args: argparse.Namespace) -> list[sweeps.Panel]:
    given = {axis: values for axis in sweeps.AXES if (values := getattr(args, axis))}
    n = max(given.get("n", [_WIDTH]))
    base = {"target": args.target, "n": n, **campaign_options.shared_fields(args)}
    probe = Cell(**base, protocol="tight").complete()
    target, tau = probe.sample_target, probe.true_tau
    if is_target(args.target) and given.setdefault("n", [target.n]) != [target.n]:
        raise InputError(f"{args.target} has a width of its own, {target.n}: drop --widths")
    # Below τ = 1/2, one run of the paper's protocol takes millions of examples.
    defaults = ["tight", "paper"] if tau >= 1 / 2 and not args.label_noise else ["tight"]
    bases = [Cell(**base, **verifier) for verifier in args.protocols or map(protocol, defaults)]
    bound = sweeps.proven_flip_rate(args.noise, tau)
    fixed: dict[str, Sequence[float]] = {"flip_rate": [bound], "shots": [0], "n": [_WIDTH], **given}
    if axes := [axis for axis, values in given.items() if len(values) > 1]:
        return [sweeps.panel(axis, bases, args.noise, fixed) for axis in axes]
    ranges = _RANGES | {"flip_rate": [bound, *_RANGES["flip_rate"]]} | given
    axes = [axis for axis in sweeps.AXES if axis not in given] or ["flip_rate"]
    return [sweeps.panel(axis, bases, args.noise, fixed | {axis: ranges[axis]}) for axis in axes]
