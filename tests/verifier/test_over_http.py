"""A verifier that holds only an examples file, and a real server on Aer that holds the function."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from shared import bits
from shared.targets.families import dense_target
from shared.targets.loading import load_target
from tests.search.cases import terms
from tests.servers import running_prover

ADDER = Path(__file__).parents[3] / "shared" / "data" / "circuits" / "adder.aig"


@pytest.fixture(scope="module")
def server(job, tmp_path_factory):
    oracles = tmp_path_factory.mktemp("oracles")
    shutil.copy(job.definition, oracles)
    tree = dense_target("tree5", 64, np.random.default_rng(1))
    (oracles / "tree.json").write_text(json.dumps(tree.to_json()))
    if ADDER.exists():
        shutil.copy(ADDER, oracles)
    flags = "--oracles", oracles, "--noise", "depolarizing:0.05", "--workers", 1
    with running_prover("--backend", "aer", *flags) as prover:
        yield SimpleNamespace(url=prover.url, oracles=oracles)


def test_the_main_job(server, qverify, job, tmp_path):
    source = ["--prover", server.url, "--oracle", "ip4"]
    run = qverify("verify", *source, "--examples", job.examples, "--json")
    assert (run.status, run.json["provenance"]["backend"]) == (0, "aer")
    assert job.target.regret(bits.from_set_bits(run.json["parity"])) == 0

    estimate = qverify("plan", *source, "--json").json["estimate"]
    assert (estimate["qubits"] >= 65, estimate["shots"]) == (True, 512)

    narrow = tmp_path / "narrow.json"
    narrow.write_text('{"n": 9, "expression": "x1"}')
    qverify("examples", "--target", narrow, "--out", tmp_path / "narrow.csv")
    assert qverify("verify", *source, "--examples", tmp_path / "narrow.csv").status == 2
    assert qverify("verify", *source, "--examples", job.examples, "--resume", "0" * 24).status == 2

    # Neither the estimate nor the refused requests made a job.
    newest = qverify("jobs", "--prover", server.url, "--json").json["jobs"][0]
    assert (newest["job_id"], newest["state"]) == (run.json["provenance"]["job_id"], "done")
    qverify("jobs", newest["job_id"], "--prover", server.url, "--save", tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text())["shots"] == 512


def test_learning(server, qverify, job):
    sources = "--prover", server.url, "--target", job.definition, "--shots", 512
    result = qverify("learn", *sources, "--json").json
    found = {int(term["bits"], 2): term["coefficient"] for term in result["spectrum"]}
    assert found == terms(*job.target.spectrum)


@pytest.fixture
def regret_over_http(server, qverify, tmp_path):
    def run(file, oracle):
        target, examples = f"{server.oracles}/{file}", tmp_path / "examples.csv"
        qverify("examples", "--target", target, "--count", 4000, "--seed", 1, "--out", examples)
        sources = "--prover", server.url, "--oracle", oracle, "--examples", examples
        verdict = qverify("verify", *sources, "--prover-seed", 2, "--json").json
        assert verdict["verdict"] == "accepted", verdict["reason"]
        return load_target(target).regret(bits.from_set_bits(verdict["parity"]))

    return run


def test_a_dense_tree_of_depth_five(regret_over_http):
    assert regret_over_http("tree.json", "tree") == pytest.approx(0, abs=1e-9)


@pytest.mark.usefixtures("public_data")
def test_the_carry_of_a_128_bit_adder(regret_over_http):
    assert regret_over_http("adder.aig#128", "adder#128") == pytest.approx(0, abs=1e-9)
