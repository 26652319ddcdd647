"""`qverify plan` prints what `verify` will ask for, and what a device is likely to need."""

import json

import numpy as np
import pytest

from prover_server import LocalProver
from shared.targets.families import dense_target
from verifier_client import verify
from verifier_client.cli import options
from verifier_client.verification.device_shots import likely_shots
from verifier_client.verification.requirements import Requirements


@pytest.fixture
def target_file(tmp_path, rng):
    def write(family, n):
        target, path = dense_target(family, n, rng), tmp_path / "target.json"
        path.write_text(json.dumps(target.to_json()))
        return target, path

    return write


@pytest.fixture
def in_process(monkeypatch):
    monkeypatch.setattr(options, "open_prover", lambda args: LocalProver(args.prover.name))


@pytest.mark.usefixtures("in_process")
@pytest.mark.parametrize(
    ("family", "flags"),
    [
        ("parity", ""),
        ("ip4", "--phase-oracle"),
        ("maj3", "--tau 1/8"),
        ("maj3", "--examples {examples}"),
        ("sparse-dnf5x4", ""),
    ],
)
def test_verify_asks_for_the_shots_that_were_planned(family, flags, qverify, target_file, tmp_path):
    _, path = target_file(family, 24)
    examples, reply = tmp_path / "examples.csv", tmp_path / "reply.json"
    qverify("examples", "--target", path, "--count", 3000, "--out", examples)
    flags = ["--target", path, *flags.format(examples=examples).split()]
    planned = qverify("plan", *flags, "--json").json["tight"]["shots"]
    assert qverify("verify", *flags, "--backend", "exact", "--save", reply).status == 0
    assert json.loads(reply.read_text())["shots"] == planned


def test_a_wide_target_needs_tau_only_for_the_papers_protocol(qverify, target_file):
    _, path = target_file("carry32", 64)
    assert "the paper's protocol needs --tau" in qverify("plan", "--target", path).out
    assert qverify("plan", "--target", path, "--tau", "1/2", "--json").json["paper"]["shots"]


@pytest.mark.usefixtures("in_process")
def test_a_devices_calibration_gives_seconds_and_enough_shots(qverify, target_file):
    target, path = target_file("ip4", 12)
    flags = ["plan", "--target", path, "--backend", "fake_fez"]
    planned = qverify(*flags, "--json").json
    assert planned["likely_shots"] < planned["estimate"]["shots"]
    assert 2 < planned["likely_seconds"] < planned["estimate"]["seconds"]

    rows = LocalProver("fake_fez").sample(target, shots=4000, seed=1).rows()
    all_zeros = np.mean(rows[:, 0] == 0)  # Half of the shots with no error.
    assert planned["estimate"]["clean_share"] == pytest.approx(2 * all_zeros, abs=0.06)
    oracle = LocalProver("fake_fez").oracle(target, seed=1)
    assert verify(oracle, target, shots=planned["likely_shots"], seed=1)
    text = qverify(*flags, "--phase-oracle").out
    assert "seconds of device time (--shots 32)" in text


@pytest.mark.usefixtures("in_process")
def test_a_simulator_has_no_calibration(qverify, target_file):
    flags = ["--target", target_file("maj3", 8)[1], "--backend", "aer", "--shots", 77, "--json"]
    planned = qverify("plan", *flags).json
    assert (planned["estimate"]["shots"], planned["likely_shots"]) == (77, None)


def test_more_noise_needs_more_shots_and_an_unknown_function_never_fewer_than_usual(rng):
    target, needs = dense_target("ip4", 8, rng), Requirements()
    shots = [likely_shots(share, needs, target) for share in (1, 1e-2, 1e-6, 0)]
    assert shots == [64, 256, 4096, None]
    assert likely_shots(1, needs, None) == 512
    assert likely_shots(1, needs, dense_target("tree5", 40, rng)) == 8192
