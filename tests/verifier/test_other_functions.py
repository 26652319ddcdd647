"""Telling another function's samples from those of a device with bad qubits."""

import numpy as np
import pytest

from shared.targets.families import dense_target
from tests.verifier.samples import honest, junta, noisy, parity, support
from verifier_client.data import Counts


@pytest.mark.parametrize("qubit", [2, 8])
def test_one_inverted_qubit_does_not_hide_a_crowded_spectrum(qubit, rng):
    noise = "per-bit:" + ",".join("0.9" if each == qubit else "0.01" for each in range(9))
    for _ in range(6):
        target = dense_target("ip4", 9, rng)
        assert support(honest(target, 256, noise, rng), target).passes


@pytest.mark.parametrize(
    ("ours", "theirs", "cause"),
    [
        (("maj3", [2, 9, 20]), ("ip4", [4, 5, 13, 29]), "qubits 2, 9, 20 are 1 far too seldom"),
        (("maj3", [2, 9, 20]), ("maj3", [2, 5, 29]), "qubits 9, 20 are 1 far too seldom"),
        (("maj9", range(9)), ("maj3", [12, 20, 29]), "qubits 0, 1, 2, 3, 4, 5 and 3 more are"),
    ],
)
def test_another_junta_s_samples_are_rejected(ours, theirs, cause, rng):
    found = support(honest(junta(*theirs, 30), 512, "readout:0.02", rng), junta(*ours, 30))
    assert found.finding == "other-function"
    assert cause in found.explanation


@pytest.mark.parametrize("qubit", [0, 3])
def test_a_parity_one_variable_off_is_another_function(qubit, rng):
    string = 0b1011_0010_0110_0001
    samples = honest(parity(string ^ 1 << qubit, 16), 256, "readout:0.01", rng)
    assert f"qubit {qubit} is wrong in most" in support(samples, parity(string, 16)).explanation


@pytest.mark.parametrize(
    ("rates", "passes"),
    [("0.9,0.9", True), ("0.96,0.96", False), ("0.6,0.6,0.6", True), ("0.85,0.85,0.85", False)],
)
def test_inverted_qubits_are_forgiven_as_far_as_real_devices_have_them(rates, passes, rng):
    target = dense_target("parity", 40, rng)
    samples = honest(target, 256, f"per-bit:{rates}" + ",0.03" * 38, rng)
    assert support(samples, target).passes == passes


def test_a_junta_of_faint_variables_is_not_borne_out_by_a_lively_one(rng):
    samples = honest(junta("ip4", [10, 15, 21, 29], 30), 1024, "readout:0.05", rng)
    found = support(samples, junta("and5", range(5), 30))
    assert "qubits 10, 15, 21, 29 are 1 far too often" in found.explanation


def test_qubits_that_are_quieter_than_the_unused_ones_are_not_silent(rng):
    target = junta("and5", range(5), 12)
    samples = honest(target, 8192, "per-bit:0,0,0,0,0" + ",0.06" * 7, rng)
    assert support(samples, target).finding == "borne-out"


def test_another_dense_function_s_samples_are_rejected_at_a_small_width(rng):
    for _ in range(5):
        ours, theirs = (dense_target("ip4", 14, rng) for _ in range(2))
        assert not support(honest(theirs, 512, "readout:0.02", rng), ours).passes


@pytest.mark.parametrize(
    ("family", "ours", "theirs"),
    [
        ("maj3", [6, 11, 1], [1, 3, 11]),
        ("maj5", [0, 1, 2, 3, 4], [0, 1, 2, 3, 9]),
        ("tree3", [29, 1, 13, 21, 20, 16, 19], [16, 23, 13, 5, 2, 8, 29]),
        ("dnf", [0, 1, 2, 3, 4, 5, 6, 7], [1, 4, 10, 11, 12, 13, 14, 15]),
    ],
)
def test_a_junta_that_shares_variables_is_told_by_the_ones_that_moved(family, ours, theirs, rng):
    samples = honest(junta(family, theirs, 30), 512, "readout:0.05", rng)
    assert support(samples, junta(family, ours, 30)).finding == "other-function"


def test_one_dead_or_one_random_qubit_is_excused_and_the_dead_one_named(rng):
    target = junta("maj5", range(5), 16)
    rows = np.repeat((drawn := honest(target, 512, "readout:0.03", rng)).rows, drawn.counts, axis=0)
    dead = support(Counts.from_rows(rows & ~np.uint64(1 << 2), 16), target)
    assert dead.finding == "borne-out"
    assert "However, qubit 2 is far from" in dead.explanation
    random = support(noisy(rows, 16, "per-bit:" + "0," * 15 + "0.5", rng), target)
    assert random.finding == "borne-out"


def test_a_bad_qubit_cannot_be_told_from_another_parity_and_the_verdict_says_so(rng):
    """Parity s with qubit 0 wrong in 86% of the shots is parity s ⊕ 1 with it wrong in 14%."""
    string, others = 0b1011_0010_0110_0001, ",0.02" * 15
    for sent, rate in (string, 0.86), (string ^ 1, 0.14):
        samples = honest(parity(sent, 16), 1024, f"per-bit:{rate}{others}", rng)
        found = support(samples, parity(string, 16))
        assert found.passes
        assert "qubit 0 is far from what the function predicts" in found.explanation
        assert "slightly different function" in found.explanation
    clean = support(honest(parity(string, 16), 1024, "readout:0.02", rng), parity(string, 16))
    assert "However" not in clean.explanation
