import json
import signal
import subprocess
import sys
from functools import partial
from itertools import count
from types import SimpleNamespace

import pytest

from shared.errors import MalformedReplyError
from tests.servers import eventually, running_prover
from verifier_client.campaigns import cells, runner
from verifier_client.campaigns.progress import Progress
from verifier_client.campaigns.tallies import Tally
from verifier_client.remote.client import Prover
from verifier_client.remote.waiting import JobEndedError

# So few shots that chance decides many runs, and a wrong seed would show.
CAMPAIGN = (
    "soundness --protocols tight --targets maj3 --n 16 --strategies decoys hide-lightest "
    "--shots 4 --effort 0.01"
)
REMOTE = "soundness --targets maj3 ip4 --runs 3 --json --prover"


def campaign(qverify, *flags):
    return qverify(*CAMPAIGN.split(), "--workers", 1, "--runs", 8, "--json", *flags)


def interrupt(monkeypatch, module, name, *, at):
    """Press Ctrl-C on one call of a function."""
    original, calls = getattr(module, name), count(1)

    def interrupted(*args):
        if next(calls) == at:
            raise KeyboardInterrupt
        return original(*args)

    monkeypatch.setattr(module, name, interrupted)


def test_the_result_depends_on_the_seed_and_not_on_the_workers(qverify):
    alone = campaign(qverify, "--seed", 1).json
    assert campaign(qverify, "--seed", 1, "--workers", 2).json == alone
    assert any(campaign(qverify, "--seed", s).json["cells"] != alone["cells"] for s in (2, 3))


def test_an_interrupted_or_extended_campaign_equals_an_unbroken_one(qverify, tmp_path, monkeypatch):
    checkpoint = ["--checkpoint", tmp_path / "state.json"]
    interrupt(monkeypatch, runner, "run_once", at=8)
    stopped = campaign(qverify, *checkpoint)
    assert stopped.status == 3
    assert "repeat the command" in stopped.err
    assert sum(map(sum, json.loads(checkpoint[1].read_text())["tallies"])) == 7
    assert campaign(qverify, *checkpoint, "--runs", 5).status == 0
    resumed = campaign(qverify, *checkpoint).json
    assert resumed == campaign(qverify, "--seed", resumed["seed"]).json


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_process_leaves_a_checkpoint_and_no_worker(how, qverify, tmp_path):
    path = tmp_path / "state.json"
    flags = ["--checkpoint", path, "--runs", "1000000", "--workers", "2"]
    script = (
        "import verifier_client.campaigns.runner as runner; runner._SAVE_SECONDS = 0.1; "
        "import verifier_client.__main__ as command; raise SystemExit(command.main())"
    )
    command = [sys.executable, "-c", script, *CAMPAIGN.split(), *flags]

    def done():
        return path.exists() and max(map(sum, json.loads(path.read_text())["tallies"]))

    # A shell's background jobs ignore SIGINT, and so would their children.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed) as process:
        try:
            eventually(done)
        finally:
            process.send_signal(how)
        # The workers hold this pipe too, so it closes only once they are all gone.
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert campaign(qverify, "--checkpoint", path, "--runs", done() + 1).status == 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--seed 2", "other settings (seed)"),
        ("--delta 0.1", "other settings (delta, "),
        ("--strategies decoys", "other settings (strategy, "),
        ("--runs 1", "has 2 runs a cell"),
    ],
)
def test_a_checkpoint_does_not_mix_settings(flags, message, qverify, tmp_path):
    path = tmp_path / "state.json"
    campaign(qverify, "--checkpoint", path, "--runs", 2, "--seed", 1)
    before = path.read_bytes()
    run = campaign(qverify, "--checkpoint", path, *flags.split())
    assert (run.status, path.read_bytes()) == (2, before)
    assert message in run.err


RELEASED_COMMAND = (
    "soundness --protocols tight --targets maj3 near-tie sparse-ip4 --strategies decoys --shots 12"
)
RELEASED_CHECKPOINT = """{"format": "qverify-checkpoint", "version": 1, "seed": 1,
"key": "d7b87b7b3151e3128d870239", "settings": {"protocol": ["tight"], "tau": [null],
"target": ["maj3", "near-tie", "sparse-ip4"], "n": [32], "strategy": ["honest", "decoys"],
"noise": ["none"], "label_noise": [0.0], "shots": [12], "examples": [960], "epsilon": [0.05],
"delta": [0.01], "effort": [0.05], "combinations": 4087831779864349286,
"target definitions": 2244240009052858913, "prover": null, "qverify version": "0.1.0"},
"tallies": [[0, 2, 0], [2, 0, 0], [2, 0, 0], [2, 0, 0], [0, 2, 0], [2, 0, 0]]}"""


def test_a_checkpoint_of_the_first_release_opens(qverify, tmp_path):
    (path := tmp_path / "state.json").write_text(RELEASED_CHECKPOINT)
    run = qverify(*RELEASED_COMMAND.split(), "--runs", 2, "--checkpoint", path, "--json")
    tallies = [[cell["rejected"], cell["right"], cell["wrong"]] for cell in run.json["cells"]]
    assert tallies == json.loads(RELEASED_CHECKPOINT)["tallies"]


def test_a_checkpoint_notices_an_edited_target(qverify, tmp_path):
    target = tmp_path / "target.json"
    flags = ["--targets", target, "--checkpoint", tmp_path / "state.json", "--runs", "1"]
    target.write_text('{"n": 20, "expression": "x1 & x2"}')
    assert campaign(qverify, *flags).status == 0
    target.write_text('{"n": 20, "expression": "x1 | x2"}')
    command = [sys.executable, "-m", "verifier_client", *CAMPAIGN.split(), *flags]
    assert "(target files)" in subprocess.run(command, capture_output=True, text=True).stderr


@pytest.mark.parametrize(
    "content", ["", "notes", "[]", '{"format": "qverify-checkpoint", "version": 2}']
)
def test_another_file_is_not_taken_for_a_checkpoint(content, qverify, tmp_path):
    (path := tmp_path / "state.json").write_text(content)
    run = campaign(qverify, "--checkpoint", path)
    assert (run.status, path.read_text()) == (2, content)
    assert "not a campaign's checkpoint" in run.err


def test_a_campaign_on_a_server_pays_once_for_each_run(qverify, tmp_path, monkeypatch):
    with running_prover("--backend", "exact", "--behaviour", "shifted") as prover:
        command = [*REMOTE.split(), prover.url, "--checkpoint", tmp_path / "state.json"]
        refused = qverify(*command, "--shot-budget", 3000)
        assert refused.status == 2
        assert "would spend 3,072" in refused.err
        assert qverify(*command, "--strategies", "zeros").status == 2
        assert not Prover(prover.url).jobs()

        interrupt(monkeypatch, cells, "_verify", at=4)  # After the second reply has arrived.
        assert qverify(*command).status == 3
        assert len(Prover(prover.url).jobs()) == 2
        run = qverify(*command)
        assert len(Prover(prover.url).jobs()) == 6
    outcomes = [(cell["strategy"], cell["runs"], cell["wrong"]) for cell in run.json["cells"]]
    assert outcomes == [("honest", 3, 0), ("remote", 3, 0)] * 2


def test_a_malformed_reply_is_a_rejection_and_a_failed_job_is_asked_for_anew(tmp_path):
    cell = cells.Cell(target="maj3", n=16, strategy=cells.REMOTE).complete()
    faults, keys = iter([JobEndedError("it failed"), MalformedReplyError("too short")]), []

    def sample(target, shots):
        raise next(faults)

    def connect(key):
        keys.append(key)
        return SimpleNamespace(sample=sample)

    def attempt():
        progress = Progress([cell], path=tmp_path / "state.json")
        return runner.run_campaign(progress, runs=1, connect=connect)

    with pytest.raises(JobEndedError):
        attempt()
    assert attempt() == {cell: Tally(rejected=1)}
    assert len(set(keys)) == 2
