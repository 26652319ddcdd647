"""`qverify demo`."""

import argparse
import importlib.util
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from shared.errors import NEEDS_PROVER_EXTRA, InputError
from shared.progress import working
from shared.targets.families import dense_target
from verifier_client.cli.output import EXIT_DONE, EXIT_REJECTED, Output
from verifier_client.data import Examples
from verifier_client.remote.client import Prover
from verifier_client.remote.private import PrivateProver
from verifier_client.verification.api import verify

_WIDTH, _NUM_EXAMPLES, _NOISE = 64, 1000, "depolarizing:0.05"
_PROVERS = {
    "honest": ("An honest prover runs the circuit on Aer, with 5% depolarizing noise.", {}),
    "lying": ("A lying prover sends uniformly random shots.", {"behaviour": "uniform"}),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The demo has no flags of its own."""


@working("running two provers")
def run(args: argparse.Namespace) -> Output:
    if importlib.util.find_spec("qiskit_aer") is None:
        raise InputError(f"the demo {NEEDS_PROVER_EXTRA}")
    rng = np.random.default_rng()
    target = dense_target("ip4", _WIDTH, rng)
    examples = Examples.draw(target, _NUM_EXAMPLES, rng)
    with TemporaryDirectory() as name:
        Path(name, "secret.json").write_text(json.dumps(target.to_json()))
        started = {
            role: args.resources.enter_context(PrivateProver(oracles=name, noise=_NOISE, **conduct))
            for role, (_, conduct) in _PROVERS.items()
        }
        verdicts = {}
        for role in ("lying", "honest"):
            address = started[role].address
            prover = Prover(address.url, token=address.token, keeps_jobs=False)
            verdicts[role] = verify(prover.oracle("secret"), examples)
    story = [
        f"The provers hold a secret function of {_WIDTH} bits. "
        f"The verifier holds only {_NUM_EXAMPLES:,} random examples of it.",
        *(f"{scene}\n{verdicts[role]}" for role, (scene, _) in _PROVERS.items()),
    ]
    status = EXIT_DONE if verdicts["honest"] and not verdicts["lying"] else EXIT_REJECTED
    return Output("\n\n".join(story), {r: v.to_json() for r, v in verdicts.items()}, status)
