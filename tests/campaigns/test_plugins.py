import os
import re
import subprocess
import sys

import numpy as np
import pytest

from shared import bits
from shared.errors import InputError
from shared.strategies import load_strategy
from shared.targets.families import dense_target
from tests.conftest import ROOT
from tests.servers import COMMAND, running_prover
from verifier_client.data import Counts
from verifier_client.remote.client import Prover


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The plugin of docs/plugins.md, installed by pip into a folder of its own."""
    folder = tmp_path_factory.mktemp("plugin")
    script = re.search(r"```sh\n(.*?)```", (ROOT / "docs/plugins.md").read_text(), re.DOTALL)[1]
    subprocess.run(["bash", "-ec", script], cwd=folder, check=True)
    offline = ["--no-index", "--no-build-isolation", "--no-cache-dir", "--quiet"]
    install = [sys.executable, "-m", "pip", "install", *offline, "--target", "site", "./pessimist"]
    subprocess.run(install, cwd=folder, check=True)
    return folder / "site"


def test_the_documented_plugin_runs_in_a_parallel_campaign(site, qverify, monkeypatch):
    command = ["soundness", "--strategies", "pessimist", "--targets", "maj3", "--seed", 1]
    command += ["--protocols", "tight", "--workers", 2, "--effort", 0.01, "--json"]
    assert qverify(*command).status == 2
    monkeypatch.syspath_prepend(site)
    honest, liar = qverify(*command).json["cells"]
    assert (honest["right"], liar["strategy"], liar["wrong"]) == (10, "pessimist", 0)
    assert liar["rejected"] > 5  # From one true string, the search sometimes finds the rest.


def test_the_documented_plugin_runs_in_a_server(site, rng):
    target = dense_target("ip4", 20, rng)
    env = {"PYTHONPATH": os.pathsep.join([os.environ["PYTHONPATH"], str(site)])}
    with running_prover(
        "--backend", "exact", "--behaviour", "pessimist", env=env, command=COMMAND
    ) as prover:
        reply = Prover(prover.url).sample(target, shots=2000, seed=1)
    samples = Counts.from_rows(reply.rows(), 21).to_samples(20)
    strings, coefficients = target.spectrum
    assert bits.to_ints(samples.rows) == sorted(bits.to_ints(strings[coefficients < 0]))


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ("np.zeros((shots - 1, 1), np.uint64)", "must return 5 shots of 9 bits"),
        ("np.zeros((shots, 9), np.uint8)", "must return 5 shots of 9 bits"),
        ("np.full((shots, 1), 512, np.uint64)", "must return 5 shots of 9 bits"),
        ("None", "must return 5 shots of 9 bits"),
        ("1 / 0", "failed: ZeroDivisionError"),
        ("(", "cannot be loaded: SyntaxError"),
    ],
)
def test_a_faulty_plugin_is_named(result, message, tmp_path, monkeypatch):
    module = tmp_path.name
    source = f"import numpy as np\ndef play(target, shots, rng): return {result}"
    (tmp_path / f"{module}.py").write_text(source)
    (metadata := tmp_path / "faulty-1.dist-info").mkdir()
    (metadata / "entry_points.txt").write_text(f"[qverify.provers]\nfaulty = {module}:play")
    monkeypatch.syspath_prepend(tmp_path)
    rng = np.random.default_rng(0)
    with pytest.raises(InputError, match=f"the strategy 'faulty' {message}"):
        load_strategy("faulty")(dense_target("maj3", 8, rng), 5, rng)
