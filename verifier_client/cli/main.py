"""The `qverify` command: it picks a verb's module, and turns failures into exit statuses.

A verb's module has `add_arguments(parser)` and `run(args) -> Output`.
"""

import argparse
import importlib
import io
import json
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from typing import NoReturn, TextIO

from shared.errors import InputError, MalformedReplyError, QverifyError
from shared.outputs import NO_ROOM
from verifier_client.cli.output import EXIT_BAD_INPUT, EXIT_NO_VERDICT, EXIT_REJECTED, Output
from verifier_client.text import printable

_VERBS = {
    "demo": "watch an honest prover be accepted and a lying one rejected",
    "verify": "get a certified best parity from an untrusted prover",
    "examples": "draw random examples from a target",
    "plan": "show the shots and examples that a job needs",
    "rectify": "recover the heavy strings of noisy counts",
    "learn": "learn a spectrum and a predictor from a trusted prover",
    "predict": "apply a predictor that learn saved",
    "certify": "certify the robustness of a quantum classifier",
    "soundness": "try to fool the verifier with dishonest provers",
    "sweep": "chart acceptance against noise, shots and width",
    "bench": "compare devices by the widest function that each can learn",
    "jobs": "list, inspect or cancel jobs on a prover",
}

# Errors name Python's arguments, in backticks.
_FLAGS = {
    "`num_bits`": "--bits",
    "`bit_order`": "--bit-order",
    "`calibration`": "--calibration",
    "`observables`": "--observable",
    "`qubits`": "--qubits",
    "`minus_one_is`": "--minus-one-is",
    "`input_qubits`": "--input-qubits",
    "`sigma`": "--sigma",
    "`trust_prover`": "--trust-prover",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every console has ⊕.
    try:
        output = _run(arguments)
        stream = sys.stdout
    except BrokenPipeError:
        output, stream = Output("", {}), sys.stdout
    except (Exception, KeyboardInterrupt) as error:
        output = _failure(error)
        stream = sys.stderr
    try:
        _show("", sys.stdout)  # Flushes what the command itself wrote.
        if "--json" in arguments:
            _show(json.dumps(output.data), sys.stdout)
        if "--json" not in arguments or stream is sys.stderr:
            _show(output.text, stream)
    except OSError as error:  # Stdout is on a full disk, and the result may have been paid for.
        _discard(sys.stdout)
        _show("\n".join(dict.fromkeys([output.text, _failure(error).text])).strip(), sys.stderr)
        return EXIT_NO_VERDICT
    return output.status


def _run(arguments: list[str]) -> Output:
    parser = _Parser(prog="qverify", description="Certified answers from quantum computers.")
    parser.add_argument("--version", action="store_true", help="print the version")
    if arguments == ["--version"]:
        from importlib.metadata import version

        return Output(f"qverify {version('qverify')}", {})
    verbs = parser.add_subparsers(required=True, metavar="COMMAND")
    for verb, summary in _VERBS.items():
        subparser = verbs.add_parser(verb, help=summary, description=summary, allow_abbrev=False)
        if arguments[:1] == [verb]:
            command = importlib.import_module(f"verifier_client.cli.{verb}")
            command.add_arguments(subparser)
            subparser.add_argument("--json", action="store_true", help="print one JSON object")
            subparser.set_defaults(run=command.run)
    args = parser.parse_args(arguments)
    with ExitStack() as args.resources:
        output: Output = args.run(args)
    return output


def _failure(error: BaseException) -> Output:
    match error:
        case InputError():
            status, reason = EXIT_BAD_INPUT, str(error)
        case MalformedReplyError():
            status, reason = EXIT_REJECTED, str(error)
        case QverifyError():
            status, reason = EXIT_NO_VERDICT, str(error)
        case OSError(errno=int(code)) if code in NO_ROOM:
            status, reason = EXIT_NO_VERDICT, f"cannot write the output: {NO_ROOM[code]}"
        case OSError(filename=path) if path is not None:
            status, reason = EXIT_BAD_INPUT, f"{path}: {error.strerror}"
        case ModuleNotFoundError(name=str(name)) if name.startswith("qiskit"):
            status, reason = EXIT_BAD_INPUT, "this needs Qiskit: install the extra 'prover'"
        case KeyboardInterrupt():
            status, reason = EXIT_NO_VERDICT, "interrupted"
        case _:
            status, reason = EXIT_NO_VERDICT, f"internal error: {error!r}"
    reason = "\n".join([reason, *getattr(error, "__notes__", [])])
    for argument, flag in _FLAGS.items():
        reason = reason.replace(argument, flag)
    verdict = "rejected" if status == EXIT_REJECTED else None
    return Output(f"qverify: {reason}", {"verdict": verdict, "reason": reason}, status)


def _show(text: str, stream: TextIO) -> None:
    try:
        lines = map(printable, text.split("\n"))
        print("\n".join(lines), end="\n" if text else "", file=stream, flush=True)
    except BrokenPipeError:  # The reader has left, and the exit status must still be the verdict.
        _discard(stream)


def _discard(stream: TextIO) -> None:
    """Keep Python's last flush from failing again, which would change the exit status."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
