import csv
from xml.etree import ElementTree

import numpy as np
import pytest

from shared import bits
from shared.noise import Noise
from verifier_client.campaigns.cells import Cell
from verifier_client.campaigns.sweeps import NOISE_KINDS, noise_text


def sweep(qverify, flags, *more):
    return qverify("sweep", "--seed", 1, "--workers", 1, "--effort", 0.05, *flags.split(), *more)


@pytest.mark.parametrize("kind", NOISE_KINDS)
def test_every_kind_of_noise_flips_a_bit_at_the_stated_rate(kind, rng):
    ones = bits.pack(np.ones((40_000, 8), np.uint8))
    noisy = Noise.parse(noise_text(kind, 0.2)).apply(ones, 8, rng, with_y=False)
    assert 1 - bits.unpack(noisy, 8).mean() == pytest.approx(0.2, abs=0.007)


def test_acceptance_falls_with_noise_and_the_proven_region_is_marked(qverify, tmp_path):
    files = ["--plot", tmp_path / "sweep.svg", "--out", tmp_path / "sweep.csv"]
    run = sweep(qverify, "--flip-rates 0.5 0.025 0.03 --widths 32 --runs 3", *files)
    assert run.out.count("proves it") == 1
    rows = csv.DictReader((tmp_path / "sweep.csv").read_text().splitlines())
    assert [(row["protocol"], row["flip_rate"], row["right"], row["proven"]) for row in rows] == [
        ("tight", "0.025", "3", "False"),
        ("tight", "0.03", "3", "False"),
        ("tight", "0.5", "0", "False"),
        ("paper", "0.025", "3", "True"),
        ("paper", "0.03", "3", "False"),
        ("paper", "0.5", "0", "False"),
    ]
    labels = set(ElementTree.parse(tmp_path / "sweep.svg").getroot().itertext())
    assert {"proven for the paper's protocol", "tight, 512 shots, n = 32"} <= labels


def test_the_proof_needs_the_papers_shots_and_halves_the_bound_for_correlated_noise(qverify):
    flags = "--noise correlated --flip-rates 0.0125 0.025 --shots 100 70000 --protocols paper"
    cells = sweep(qverify, flags, "--runs", 1, "--json").json["cells"]
    assert len(cells) == 4
    assert [(c["flip_rate"], c["shots"]) for c in cells if c["proven"]] == [(0.0125, 70000)]


def test_without_lists_it_sweeps_whatever_is_left_out(qverify, tmp_path):
    run = sweep(qverify, "--target parity --runs 1 --plot", tmp_path / "sweep.png")
    assert run.out.count("Against ") == 3
    assert (tmp_path / "sweep.png").read_bytes().startswith(b"\x89PNG")
    run = sweep(qverify, "--target parity --runs 1 --flip-rates 0.1 --shots 64")
    assert (run.out.count("Against "), run.out.count("Against width")) == (1, 1)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--flip-rates 0.6", "from 0 to 0.5"),
        ("--widths 2 64", "maj3 needs a width"),
        ("--plot sweep.txt", "must end in .svg"),
        ("--target ip6 --protocols paper", "past the limit"),
        ("--noise loud", "invalid choice"),
    ],
)
def test_bad_settings_are_refused(flags, message, qverify):
    run = sweep(qverify, flags)
    assert run.status == 2
    assert message in run.err


def test_a_sparse_target_is_the_same_function_of_single_variables(rng):
    dense, sparse = (Cell(target=name, n=100).draw_target(rng) for name in ("ip4", "sparse-ip4"))
    assert (dense.table == sparse.table).all()
    assert [form.bit_count() for form in set(sparse.forms)] == [1] * 4
