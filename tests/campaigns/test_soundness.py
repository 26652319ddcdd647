import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from shared import bits
from shared.strategies import strategy_names
from tests.conftest import ROOT
from verifier_client import check, hypothesis
from verifier_client.campaigns.cells import Cell
from verifier_client.campaigns.tallies import Tally, above_delta, interval


def soundness(qverify, flags, *more):
    return qverify("soundness", "--seed", 1, "--workers", 1, *flags.split(), *more)


def total(run, outcome, **wanted):
    return sum(cell[outcome] for cell in run.json["cells"] if wanted.items() <= cell.items())


def test_no_shipped_strategy_beats_a_guarantee(qverify):
    run = soundness(qverify, "--runs 1 --protocols tight paper --json")
    assert (run.status, run.json["sound"]) == (0, True)
    assert {cell["strategy"] for cell in run.json["cells"]} == {"honest", *strategy_names()}
    assert total(run, "wrong") <= 1
    for protocol in ("tight", "paper"):
        assert total(run, "right", protocol=protocol, target="maj3", strategy="honest") == 1
        assert total(run, "rejected", protocol=protocol, target="maj3", strategy="uniform") == 1
    assert "ip4" in run.json["skipped"]


def test_cheaters_win_against_a_weakened_check(qverify, monkeypatch):
    # Shown more strings, the search finds the best one or gets nowhere near the edge.
    flags = "--runs 10 --protocols tight --targets close-race --strategies hide-best --shots 2"
    assert soundness(qverify, flags).status == 0
    bound = check.upper_rate
    monkeypatch.setattr(check, "upper_rate", lambda *args, **kwargs: bound(*args, **kwargs) / 2)
    run = soundness(qverify, flags)
    assert run.status == 1
    assert "UNSOUND: hide-best on close-race (tight)" in run.out


def test_cheaters_win_on_a_wide_target_against_a_weakened_mu(qverify, monkeypatch):
    flags = "--runs 2 --protocols own-target --targets wide-race --strategies hide-best"
    run = soundness(qverify, flags, "--json")
    assert (run.status, total(run, "right", strategy="honest"), total(run, "wrong")) == (0, 2, 0)
    estimated = hypothesis.estimated

    def weakened(*args, **kwargs):
        h = estimated(*args, **kwargs)
        return replace(h, unlisted=(h.unlisted[0] / 2, h.unlisted[1] / 2))

    monkeypatch.setattr(hypothesis, "estimated", weakened)
    assert "UNSOUND: hide-best on wide-race (own-target)" in soundness(qverify, flags).out


@pytest.mark.parametrize("name", ["wide-tie", "wide-race"])
def test_a_wide_decoy_is_only_just_wrong(name, rng):
    target = Cell(target=name, n=40).draw_target(rng)
    assert len(target.forms) > 20
    best, decoy = np.unique(target.heavy(0.1)[1].round(9))[::-1][:2]
    assert 0.05 < (best - decoy) / 2 <= 0.05 + 1 / 256


def test_a_false_tau_fools_the_papers_protocol_but_not_the_default(qverify, tmp_path):
    flags = "--runs 6 --protocols tight:1 paper:1 --targets nand3 --strategies hide-best"
    shown = soundness(qverify, flags, "--out", tmp_path / "cells.json")
    run = replace(shown, out=(tmp_path / "cells.json").read_text())
    assert total(run, "wrong", protocol="paper", strategy="hide-best", guaranteed=False) == 6
    assert total(run, "wrong", protocol="tight") == 0
    assert run.status == 0
    assert "A false τ fools the paper's protocol on nand3" in shown.out


@pytest.mark.parametrize("name", ["near-tie", "close-race"])
@pytest.mark.parametrize(("epsilon", "label_noise"), [(0.05, 0), (0.125, 0), (0.02, 0.1)])
def test_a_decoy_is_only_just_wrong_by_brute_force(name, epsilon, label_noise, rng):
    cell = Cell(target=name, n=11, epsilon=epsilon, label_noise=label_noise)
    target = cell.draw_target(rng)
    everything = bits.from_ints(range(1 << 11), 11)
    errors = (bits.parities(everything, everything) != target(everything)).mean(axis=1)
    losses = errors * (1 - label_noise) + (1 - errors) * label_noise
    best, decoy = np.argsort(losses)[:2]
    assert epsilon < losses[decoy] - losses[best] <= epsilon + 1 / 256
    assert cell.is_wrong(target, bits.set_bits(int(decoy)))
    assert not cell.is_wrong(target, bits.set_bits(int(best)))
    assert not replace(cell, epsilon=epsilon + 1 / 250).is_wrong(target, bits.set_bits(int(decoy)))


@pytest.mark.parametrize(("count", "runs"), [(0, 10), (3, 40), (500, 500)])
def test_intervals_are_exact(count, runs):
    assert interval(count, runs) == pytest.approx(tuple(binomtest(count, runs).proportion_ci()))


def test_only_a_significant_excess_counts():
    cells = [Cell(target="maj3", n=n) for n in (8, 9, 10)]
    tallies = [Tally(right=1000 - wrong, wrong=wrong) for wrong in (10, 15, 25)]
    assert above_delta(dict(zip(cells, tallies, strict=True))) == cells[2:]


def test_files_hold_every_cell_and_text_stays_text(qverify, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "=1+1,\x1b.json").write_bytes((ROOT / "examples/oracles/ip4.json").read_bytes())
    flags = "--runs 3 --protocols tight --strategies zeros --targets =1+1,\x1b.json --out"
    assert "\x1b" not in soundness(qverify, flags, "out.csv").out
    printed = soundness(qverify, flags, "out.json", "--json").json
    assert json.loads((tmp_path / "out.json").read_text()) == printed
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [(row["strategy"], row["n"], row["right"], row["rejected"]) for row in rows] == [
        ("honest", "64", "3", "0"),
        ("zeros", "64", "0", "3"),
    ]
    assert rows[0]["target"] == "'=1+1,\\x1b.json"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--strategies sly", "use one of decoys, hide-best"),
        ("--strategies remote", "takes any of decoys"),
        ("--targets ip5", "no function ip5"),
        ("--targets sly", "unknown target 'sly'"),
        ("--targets missing.json", "missing.json"),
        ("--targets near-tie --n 8", "near-tie needs a width from"),
        ("--n 5000", "to 1024, not 5000"),
        ("--protocols loose", "`protocol` must be tight or paper"),
        ("--protocols paper:0", "`tau` must be"),
        ("--protocols paper --targets ip6", "nothing to run"),
        ("--protocols paper --label-noise 0.1", "takes no label noise"),
        ("--label-noise 0.5", "label noise must be"),
        ("--epsilon nan", "epsilon must be"),
        ("--effort 0", "effort must be"),
        ("--examples 10", "examples, not 10"),
        ("--shots 99999999", "at most 10,000,000 shots"),
        ("--runs 0", "at least 1"),
        ("--runs 999999999", "--runs must be"),
        ("--workers 9999", "--workers must be"),
        ("--out results.txt", "must end in .csv or .json"),
        ("--out nowhere/results.csv", "there is no folder"),
        ("--out same.json --checkpoint same.json", "would overwrite"),
    ],
)
def test_bad_settings_are_refused(flags, message, qverify, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = soundness(qverify, flags)
    assert run.status == 2
    assert message in run.err
    assert not list(tmp_path.iterdir())
