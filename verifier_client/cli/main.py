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
from contextvars import copy_context
from typing import Any, NoReturn, TextIO

from shared.errors import InputError, MalformedReplyError, QverifyError
from shared.flags import use_flags, with_flags
from shared.outputs import NO_ROOM
from shared.text import printable
from verifier_client.cli.output import EXIT_BAD_INPUT, EXIT_NO_VERDICT, EXIT_REJECTED, Output

_VERBS = {
    "demo": "watch an honest prover be accepted and a lying one rejected",
    "verify": "get a certified best parity (XOR of variables) from an untrusted prover",
    "examples": "draw random examples from a target",
    "plan": "show the shots and examples that a job needs",
    "rectify": "recover the likeliest bitstrings from noisy counts",
    "learn": "learn a spectrum and a predictor from a trusted prover",
    "predict": "apply a predictor that verify or learn saved",
    "certify": "certify the robustness of a quantum classifier",
    "soundness": "try to fool the verifier with dishonest provers",
    "sweep": "chart acceptance against noise, shots and width",
    "bench": "compare devices by the widest function that each can learn",
    "jobs": "list, inspect or cancel jobs on a prover",
}

# Messages name Python's arguments. These are the ones whose flag has another name.
_FLAGS = {
    "num_bits": "--bits",
    "observables": "--observable",
    "to_json()": "--json",
    "verify": "`qverify verify`",
}
_MESSAGE_KEYS = {"reason", "explanation", "caveat", "notes"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def main(argv: Sequence[str] | None = None) -> int:
    # In a context of its own, so that Python called afterwards names arguments again.
    return copy_context().run(_main, list(sys.argv[1:] if argv is None else argv))


def _main(arguments: list[str]) -> int:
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
            _show(json.dumps(_with_flags_in_messages(output.data)), sys.stdout)
        if "--json" not in arguments or stream is sys.stderr:
            _show(with_flags(output.text), stream)
    except OSError as error:  # Stdout is on a full disk, and the result may have been paid for.
        _discard(sys.stdout)
        both = "\n".join(dict.fromkeys([output.text, _failure(error).text]))
        _show(with_flags(both).strip(), sys.stderr)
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
            use_flags(subparser, _FLAGS)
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
    verdict = "rejected" if status == EXIT_REJECTED else None
    return Output(f"qverify: {reason}", {"verdict": verdict, "reason": reason}, status)


def _with_flags_in_messages(value: Any, key: str = "") -> Any:
    """Other fields may hold the user's or the prover's text, which must stay as it is."""
    if isinstance(value, dict):
        return {name: _with_flags_in_messages(each, name) for name, each in value.items()}
    if key not in _MESSAGE_KEYS or value is None:
        return value
    return with_flags(value) if isinstance(value, str) else list(map(with_flags, value))


def _show(text: str, stream: TextIO) -> None:
    try:
        lines = map(printable, text.split("\n"))
        print("\n".join(lines), end="\n" if text else "", file=stream, flush=True)
    except BrokenPipeError:  # The pipe was closed, but the exit status must still be the verdict.
        _discard(stream)


def _discard(stream: TextIO) -> None:
    """Keep Python's last flush from failing again, which would change the exit status."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
