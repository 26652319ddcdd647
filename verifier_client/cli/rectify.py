"""`qverify rectify`."""

import argparse

from verifier_client.cli import options
from verifier_client.cli.output import Output
from verifier_client.rectification.api import METHODS, rectify


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="counts or shots: JSON, CSV, one a line, or a job's result")
    add("--calibration", metavar="FILE", help="readout error rates by qubit, or mthree's file")
    add("--qubits", type=_qubits, nargs="+", metavar="Q", help="those measured, from bit 0 up")
    add(
        "--observable",
        action="extend",
        nargs="+",
        metavar="STRING",
        help="Z strings to evaluate: IZZ, with qubit 0 rightmost, or Z0Z1",
    )
    add("--report", type=options.output_path, metavar="FILE.html", help="write a report")
    add_size = parser.add_mutually_exclusive_group().add_argument
    add_size("--top", type=options.natural, metavar="K", help="list the K best strings")
    add_size("--theta", type=options.number, metavar="T", help="list all of weight T or more")
    add("--method", choices=METHODS, default="auto", help="correct the noise, or run Algorithm S1")
    add("--bits", type=options.natural, metavar="WIDTH", help="the width of hex keys")
    options.add_bit_order_argument(parser)
    add("--seed", type=options.natural, default=0, metavar="S", help="for starts and ties (0)")


def _qubits(text: str) -> list[int]:
    return [options.natural(each.strip()) for each in text.strip("[], ").split(",")]


def run(args: argparse.Namespace) -> Output:
    options.require_distinct(args.report, args.file, args.calibration)
    result = rectify(
        args.file,
        calibration=args.calibration,
        qubits=args.qubits and [qubit for group in args.qubits for qubit in group],
        observables=args.observable or (),
        top=args.top,
        theta=args.theta,
        method=args.method,
        num_bits=args.bits,
        bit_order=args.bit_order,
        seed=args.seed,
    )
    if args.report:
        from verifier_client.reports.rectification import write_rectification_report

        write_rectification_report(args.report, result)
    sized = args.top or args.theta or args.method == "paper"
    return Output(result.describe(None) if sized else str(result), result.to_json())
