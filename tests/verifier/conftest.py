import json
from types import SimpleNamespace

import numpy as np
import pytest

from shared.sampling import exact_shots
from shared.targets.families import dense_target
from shared.wire import bodies
from verifier_client.cli.main import main


@pytest.fixture(scope="session")
def job(tmp_path_factory):
    """A dense ip4 target and its examples as files, and the reply of an honest prover."""
    folder = tmp_path_factory.mktemp("job")
    rng = np.random.default_rng(5)
    target = dense_target("ip4", 64, rng)
    definition, examples = folder / "ip4.json", folder / "examples.csv"
    definition.write_text(json.dumps(target.to_json()))
    main(f"examples --target {definition} --count 1000 --seed 1 --out {examples}".split())
    reply = bodies.encode_shots(exact_shots(target, 512, rng), 65)
    return SimpleNamespace(target=target, definition=definition, examples=examples, reply=reply)


@pytest.fixture
def ask(qverify, job):
    def run(url, *flags):
        source = ["--prover", url, "--oracle", "ip4", "--examples", job.examples]
        return qverify("verify", *source, "--shots", 512, "--json", *flags)

    return run
