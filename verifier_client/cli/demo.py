"""`qverify demo`."""

import argparse
import importlib.util
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from shared.errors import InputError, NoVerdictError
from shared.targets.families import dense_target
from verifier_client.cli.output import EXIT_DONE, EXIT_REJECTED, Output
from verifier_client.data import Examples
from verifier_client.remote.client import Prover
from verifier_client.verification.api import verify

_WIDTH, _NUM_EXAMPLES, _NOISE = 64, 1000, "depolarizing:0.05"
_PROVERS = {
    "honest": ("An honest prover runs the circuit on Aer, with 5% depolarizing noise.", []),
    "lying": ("A lying prover sends uniformly random shots.", ["--behaviour", "uniform"]),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The demo has no flags of its own."""


def run(args: argparse.Namespace) -> Output:
    if importlib.util.find_spec("qiskit_aer") is None:
        raise InputError("the demo starts a prover: install the extra 'prover'")
    rng = np.random.default_rng()
    target = dense_target("ip4", _WIDTH, rng)
    examples = Examples.draw(target, _NUM_EXAMPLES, rng)
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "secret.json").write_text(json.dumps(target.to_json()))
        with _serve(folder, "honest") as honest, _serve(folder, "lying") as lying:
            verdicts = {
                role: verify(Prover(_address(process, folder, role)).oracle("secret"), examples)
                for role, process in (("lying", lying), ("honest", honest))
            }
    story = [
        f"The provers hold a secret function of {_WIDTH} bits. "
        f"The verifier holds only {_NUM_EXAMPLES:,} random examples of it.",
        *(f"{scene}\n{verdicts[role]}" for role, (scene, _) in _PROVERS.items()),
    ]
    status = EXIT_DONE if verdicts["honest"] and not verdicts["lying"] else EXIT_REJECTED
    return Output("\n\n".join(story), {r: v.to_json() for r, v in verdicts.items()}, status)


@contextmanager
def _serve(folder: Path, role: str) -> Iterator[subprocess.Popen[str]]:
    command = [sys.executable, "-m", "prover_server", "serve", "--port", "0", "--noise", _NOISE]
    command += ["--oracles", str(folder), "--state", str(folder / role), *_PROVERS[role][1]]
    # An operator's own settings could point the demo at a paid backend or a real database.
    env = {name: value for name, value in os.environ.items() if not name.startswith("QPROVER_")}
    with (
        (folder / f"{role}.log").open("w") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True, env=env) as server,
    ):
        try:
            yield server
        finally:
            server.terminate()


def _address(server: subprocess.Popen[str], folder: Path, role: str) -> str:
    line = server.stdout.readline() if server.stdout else ""
    if not line:
        raise NoVerdictError(f"the prover did not start:\n{(folder / f'{role}.log').read_text()}")
    return line.split()[-1]
