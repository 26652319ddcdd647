"""`qverify bench`. Its provers run in this process, except in the last test."""

import csv
from functools import cache
from types import SimpleNamespace

import pytest

from prover_server import LocalProver
from shared import bits
from shared.errors import InputError
from shared.sampling import exact_shots
from shared.targets.families import dense_target
from verifier_client.campaigns.bench import trials
from verifier_client.campaigns.bench.scores import Score
from verifier_client.campaigns.bench.trials import Cell, Terms, Trial, fewest_that_suffice, judge
from verifier_client.cli import provers
from verifier_client.remote.waiting import JobEndedError

TERMS = Terms(shots=64, epsilon=0.05, delta=0.01)
HOSTILE = "=<script>alert(1)</script>$x"


class Device:
    """Honest up to n = 6, or 8 if it is `good`; pure noise beyond; too small past 12."""

    jobs: dict
    fault = None

    def __init__(self, name):
        self.limit = 8 if name == "good" else 6
        self.spare = 36 if name == "rounds-up" else 0

    def oracles(self):
        return []

    def estimate(self, target, *, shots, **_):
        if target.n > 12:
            raise InputError("the request needs more qubits")
        return SimpleNamespace(two_qubit_gates=3 * target.n, seconds=2.0, shots=shots + self.spare)

    def sample(self, target, **request):
        if self.key not in self.jobs:
            behaviour = "honest" if target.n <= self.limit else "uniform"
            self.jobs[self.key] = local(behaviour).sample(target, **request)
        if self.fault and len(self.jobs) == self.fault[0]:
            error, Device.fault = self.fault[1], None
            raise error
        return self.jobs[self.key]


@cache
def local(behaviour):
    return LocalProver("exact", behaviour=behaviour)


@pytest.fixture
def bench(qverify, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setattr(Device, "jobs", {}, raising=False)
    monkeypatch.setattr(Device, "fault", None)
    monkeypatch.setattr(
        provers,
        "connectors",
        lambda args, choices, spends: [lambda c=c: Device(c.name) for c in choices],
    )
    monkeypatch.setattr(trials, "fewest_that_suffice", lambda enough, _: enough)
    common = "--functions maj3 --shots 64 --runs 2 --workers 1 --json"
    return lambda flags, *more: qverify("bench", *common.split(), *flags.split(), *more)


def statuses(run):
    return [cell["status"] for cell in run.json["cells"]]


def test_widening_stops_at_the_first_failure(bench, tmp_path):
    table, page = tmp_path / "cells.csv", tmp_path / "report.html"
    widths = "--widths 16 2 6 8 10 12 --backend good"
    run = bench(widths, "--prover", HOSTILE, "--out", table, "--report", page)
    assert statuses(run) == [
        *("too narrow", "passed", "passed", "failed", "skipped", "refused"),
        *("too narrow", "passed", "failed", "skipped", "skipped", "refused"),
    ]
    assert run.json["widest"] == {"good": {"maj3": 8}, HOSTILE: {"maj3": 6}}
    assert len(Device.jobs) == 10
    assert run.err.startswith("good: at most 512 shots, and about 16 s of device time.")
    cell = run.json["cells"][1]
    assert (cell["clean_share"], cell["two_qubit_gates"], cell["device_seconds"]) == (1, 18, 4)
    assert (cell["rate"], cell["rate_low"]) == (1, pytest.approx(0.025**0.5, abs=1e-4))

    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert [row["passed"] for row in rows].count("True") == 3
    assert rows[-1]["backend"] == f"'{HOSTILE}"
    assert "<script" not in page.read_text()
    assert "does not show that a quantum computer was used" in page.read_text()


@pytest.mark.parametrize("budget", ["--shot-budget 300", "--seconds-budget 11"])
def test_it_keeps_to_a_budget_from_the_narrowest_up(budget, bench):
    run = bench(f"--backend good --widths 4 6 8 {budget}")
    assert statuses(run) == ["passed", "passed", "over budget"]
    assert len(Device.jobs) == 4


def test_the_budget_counts_the_shots_that_a_device_adds(bench):
    run = bench("--backend rounds-up --widths 4 6 --shot-budget 300")
    assert "at most 400 shots" in run.err
    assert (statuses(run), run.json["cells"][0]["shots"]) == (["passed", "over budget"], 200)


@pytest.mark.parametrize("budget", ["--shot-budget 200", "--seconds-budget 6"])
def test_a_checkpoints_budget_counts_the_cells_that_are_no_longer_named(budget, bench, tmp_path):
    command = f"--backend good --checkpoint {tmp_path / 'state.json'} {budget} --widths"
    assert [statuses(bench(command, n)) for n in (4, 6)] == [["passed"], ["over budget"]]


def test_a_failed_job_counts_towards_the_budget_of_seconds(bench, tmp_path):
    command = f"--backend good --checkpoint {tmp_path / 'state.json'} --widths 4 --runs 1"
    Device.fault = (1, JobEndedError("it ran too long"))
    for _ in range(2):
        bench(command, "--seconds-budget", 3)
    assert len(Device.jobs) == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "name each device"),
        ("--backend a --backend a", "a is named twice"),
        ("--backend a --functions maj4", "no function maj4"),
        ("--backend a --functions nope", "'nope' is not one of"),
        ("--backend a --widths 2000", "at most 1,024"),
        ("--backend a --widths 20", "nothing to run. On a: the request needs more qubits"),
        ("--backend a --shot-budget 100", "too small for any cell"),
        ("--backend a --epsilon 2", "epsilon must be"),
    ],
)
def test_a_mistake_spends_nothing(flags, message, bench):
    run = bench(flags)
    assert (run.status, Device.jobs) == (2, {})
    assert message in run.err


def test_a_phase_oracle_is_judged_in_the_same_way(bench):
    run = bench("--backend good --widths 8 10 --phase-oracle")
    assert statuses(run) == ["passed", "failed"]
    assert (run.json["phase_oracle"], run.json["cells"][0]["clean_share"]) == (True, 1)
    assert {job.num_bits for job in Device.jobs.values()} == {8, 10}


def test_a_dry_run_spends_nothing(bench):
    run = bench("--backend good --widths 4 6 20 --dry-run")
    assert run.json["most"] == [{"backend": "good", "shots": 256, "device_seconds": 8}]
    assert not Device.jobs


def test_an_interrupted_command_resumes_and_pays_for_no_job_twice(bench):
    Device.fault = (3, KeyboardInterrupt())
    assert bench("--backend good --widths 4 6").status == 3
    resumed = bench("--backend good --widths 4 6")
    assert (statuses(resumed), len(Device.jobs)) == (["passed"] * 2, 4)
    assert resumed.json == bench("--backend good --widths 4 6 --seed", resumed.json["seed"]).json
    assert bench("--backend good --widths 4 6").json["seed"] != resumed.json["seed"]


def test_a_checkpoint_retries_failed_jobs_and_can_be_extended(bench, tmp_path):
    command = f"--backend good --checkpoint {tmp_path / 'state.json'} --widths 4 6"
    Device.fault = (1, JobEndedError("the device caught fire"))
    first = bench(command)
    assert statuses(first) == ["error", "skipped"]
    assert first.json["cells"][0]["reason"] == "the device caught fire"
    second = bench(command, 8)
    assert statuses(second) == ["passed"] * 3
    assert sum(cell["shots"] for cell in second.json["cells"]) == 64 * len(Device.jobs) == 64 * 7
    assert "other settings (shots)" in bench(command, "--shots", 32).err


@pytest.mark.parametrize(("family", "n"), [("parity", 4), ("ip4", 4), ("ip4", 8), ("and3", 5)])
def test_only_shots_that_bear_the_answer_out_pass(family, n, rng):
    """At these widths the examples alone lead to the right answer."""
    target = dense_target(family, n, rng)
    honest = judge(target, exact_shots(target, 512, rng), TERMS, rng)
    assert (honest.outcome, honest.clean_share) == ("passed", 1)
    assert 1 < honest.fewest_shots < 512
    idle = bits.from_ints([0, 1 << n] * 256, n + 1)
    for shots in (idle, bits.random_rows(512, n + 1, rng)):
        assert judge(target, shots, TERMS, rng).outcome == "rejected"


def test_an_accepted_wrong_answer_fails_its_cell(rng, monkeypatch):
    target = dense_target("parity", 6, rng)
    lie = SimpleNamespace(parity=[], support=SimpleNamespace(finding="borne-out"), reason="")
    monkeypatch.setattr(trials, "verify", lambda *_, **__: lie)
    wrong = judge(target, exact_shots(target, 64, rng), TERMS, rng)
    passes = [Trial(outcome="passed", fewest_shots=k) for k in (8, 64, 16, 32)]
    cell = Cell("device", "parity", 6)
    assert not Score(cell, 5, 64, [*passes, wrong]).passed
    assert Score(cell, 5, 64, [*passes, Trial(outcome="rejected")]).fewest_shots == 64


@pytest.mark.parametrize("needed", [1, 2, 3, 70, 96, 97, 1000])
def test_the_fewest_shots_suffice_and_are_within_a_half(needed):
    assert needed <= fewest_that_suffice(1024, lambda count: count >= needed) <= 1.5 * needed


def test_two_private_provers_on_a_pool(qverify, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    flags = "--backend exact --backend fake_lima --functions maj3 --widths 4 8 --runs 1 --workers 2"
    run = qverify("bench", *flags.split(), "--json")
    assert statuses(run) == ["passed", "passed", "passed", "refused"]
    assert 0.5 < run.json["cells"][2]["clean_share"] < 0.99
