"""A verifier that holds only an examples file, and a prover on Aer that holds a wide function."""

import json
import shutil

import pytest

from shared import bits
from shared.targets.families import dense_target
from shared.targets.loading import load_target
from tests.servers import running_prover


@pytest.fixture
def regret_over_http(qverify, tmp_path):
    (tmp_path / "oracles").mkdir()

    def run(file, oracle):
        target, examples = f"{tmp_path}/oracles/{file}", tmp_path / "examples.csv"
        qverify("examples", "--target", target, "--count", 4000, "--seed", 1, "--out", examples)
        flags = "--oracles", tmp_path / "oracles", "--noise", "depolarizing:0.05", "--workers", 1
        with running_prover("--backend", "aer", *flags) as prover:
            sources = "--prover", prover.url, "--oracle", oracle, "--examples", examples
            verdict = qverify("verify", *sources, "--prover-seed", 2, "--json").json
        assert verdict["verdict"] == "accepted", verdict["reason"]
        return load_target(target).regret(bits.from_set_bits(verdict["parity"]))

    return run


def test_a_dense_tree_of_depth_five(regret_over_http, tmp_path, rng):
    target = dense_target("tree5", 64, rng)
    (tmp_path / "oracles" / "tree.json").write_text(json.dumps(target.to_json()))
    assert regret_over_http("tree.json", "tree") == pytest.approx(0, abs=1e-9)


def test_the_carry_of_a_128_bit_adder(regret_over_http, tmp_path, public_data):
    shutil.copy(public_data / "circuits" / "adder.aig", tmp_path / "oracles")
    assert regret_over_http("adder.aig#128", "adder#128") == pytest.approx(0, abs=1e-9)
