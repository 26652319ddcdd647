"""The `qprover` command. Every worker process imports it too, so it imports little itself."""

import argparse
import sys
from collections.abc import Sequence
from contextvars import copy_context

from shared.errors import NEEDS_PROVER_EXTRA, InputError, QverifyError
from shared.flags import use_flags, with_flags
from shared.wire.backends import BACKEND_USAGE


def main(argv: Sequence[str] | None = None) -> int:
    # A copy, so that `use_flags` does not outlive the command.
    return copy_context().run(_main, argv)


def _main(argv: Sequence[str] | None) -> int:
    try:
        _run(argv)
    except ModuleNotFoundError as error:
        return _fail(f"this {NEEDS_PROVER_EXTRA} ({error.name} is missing)", 2)
    except (InputError, OSError) as error:
        return _fail(str(error), 2)
    except QverifyError as error:
        return _fail(str(error), 3)
    except KeyboardInterrupt:
        return _fail("interrupted", 3)
    return 0


def _run(argv: Sequence[str] | None) -> None:
    from prover_server.settings import Settings, StateSettings

    parser = argparse.ArgumentParser(prog="qprover", description="A quantum prover for qverify.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    serve = commands.add_parser(
        "serve",
        help="answer verifiers over HTTP",
        epilog="Each flag is also an environment variable: --shot-budget is QPROVER_SHOT_BUDGET. "
        "Bearer tokens come only from QPROVER_TOKEN, separated by commas.",
        allow_abbrev=False,
    )
    Settings.add_flags(serve)
    recover = commands.add_parser(
        "recover", help="hand a dead server's jobs to the others", allow_abbrev=False
    )
    recover.add_argument("executor", nargs="?", help="its id; omit it to list servers with jobs")
    StateSettings.add_flags(recover)
    commands.add_parser(
        "health",
        help="exit with 0 if the server on this machine is ready",
        epilog="It finds the server by QPROVER_URL_FILE, or by QPROVER_HOST, _PORT and _TLS_CERT.",
    )
    circuit = commands.add_parser(
        "circuit", help="write the Fourier-sampling circuit, to run elsewhere", allow_abbrev=False
    )
    add = circuit.add_argument
    add("--target", required=True, metavar="FILE[#OUTPUT]", help="the function to sample")
    add("--backend", metavar="NAME", help=f"compile for {BACKEND_USAGE} (default: standard gates)")
    add("--out", required=True, metavar="FILE", help="a .qasm or .qpy file")
    add("--qasm-version", type=int, choices=(2, 3), help="of OpenQASM (default: 3)")
    add("--phase-oracle", action="store_true", help="leave out y, so that every shot is a sample")

    args = parser.parse_args(argv)
    use_flags(commands.choices[args.command])
    if args.command == "serve":
        from prover_server.serve import serve_forever

        serve_forever(Settings.from_flags(args))
    elif args.command == "health":
        from prover_server.health import require_ready

        require_ready(Settings.from_flags(args))
    elif args.command == "circuit":
        from prover_server.export import export_circuit

        where = args.target, args.backend, args.out, args.qasm_version
        print(export_circuit(*where, phase_oracle=args.phase_oracle))
    else:
        from prover_server.jobs.recovery import recover_by_hand

        print(recover_by_hand(StateSettings.from_flags(args), args.executor))


def _fail(message: str, status: int) -> int:
    print(f"qprover: {with_flags(message)}", file=sys.stderr)
    return status
