"""Expectation values, intervals and the report."""

import json

import numpy as np
import pytest

from shared.errors import InputError
from tests.rectification.samples import draw, ring_qaoa
from verifier_client import rectify


def test_expectation_values_equal_qiskits():
    from qiskit.quantum_info import Pauli, SparsePauliOp
    from qiskit.result import sampled_expectation_value

    counts = {"001": 500, "011": 300, "110": 200}
    result, energy = rectify(counts), SparsePauliOp(["IZZ", "ZII", "III"], [0.5, -2, 1])
    for ours, theirs in [("IIZ", "IIZ"), ("Z0 Z2", "ZIZ"), (Pauli("IZI"), "IZI"), (energy, energy)]:
        expected, found = float(sampled_expectation_value(counts, theirs)), result.expectation(ours)
        assert (found.value, found.counted) == pytest.approx((expected, expected), abs=0.003)


@pytest.mark.parametrize("observable", ["ZZ", "IXZ", "Z3", "Z0Z0", "", 5, {"IIZ": 1j}, {}])
def test_refuses_what_is_not_a_z_string_of_the_right_width(observable):
    with pytest.raises(InputError, match="observable"):
        rectify({"001": 5}, observables=[observable])


def test_calibrated_intervals_cover_and_are_not_needlessly_wide(rng):
    ideal, calibration = ring_qaoa(6), {"flips_0_to_1": [0.02] * 6, "flips_1_to_0": [0.06] * 6}
    energy = {f"Z{qubit}Z{(qubit + 1) % 6}": 1 for qubit in range(6)}
    energies, weights = [], []
    for _ in range(200):
        result = rectify(draw(ideal, "asymmetric:0.02,0.06", 2000, rng), calibration=calibration)
        low, high = result.expectation(energy).interval
        energies.append(low <= -3 <= high)
        weights += [s.interval[0] <= ideal[s.bits] <= s.interval[1] for s in result.strings[:12]]
    assert 0.91 < np.mean(energies) < 0.99
    assert 0.92 < np.mean(weights) < 0.995


@pytest.mark.parametrize(
    ("ideal", "noise"),
    [
        ({"00000000": 0.6, "00001111": 0.3, "11110011": 0.1}, "readout:0.05"),
        # Background that is noise, rates that must be borrowed, and two bad qubits.
        ({"0" * 12: 0.8, "1" * 12: 0.2}, "readout:0.02+burst:0.2,0.5"),
        ({"0" * 10 + end: 0.25 for end in ("00", "01", "10", "11")}, "asymmetric:0.02,0.04"),
        ({"0011010110": 1}, "per-bit:0.12,0.12" + ",0.02" * 8),
    ],
)
def test_fitted_intervals_cover_and_still_say_something(ideal, noise, rng):
    truth = sum(share * (-1) ** int(string[-1]) for string, share in ideal.items())
    weights, values = [], []
    for _ in range(20):
        result = rectify(draw(ideal, noise, 1000, rng), observables="Z0")
        assert result.reading == "peaks"
        weights += [s.interval[0] <= ideal.get(s.bits, 0) <= s.interval[1] for s in result.strings]
        low, high = result.observables[0].interval
        values.append(low <= truth <= high < low + 0.6)
        assert result.strings[0].interval[0] > 0.5 * max(ideal.values())
    assert np.mean(weights) >= 0.94
    assert np.mean(values) >= 0.9  # Two misses in 20 are within chance.


def test_the_luckiest_of_many_light_strings_are_covered(rng):
    ideal, hits = {f"{index:09b}": 1 / 256 for index in range(256)}, []
    calibration = {"flips_0_to_1": [0.01] * 9, "flips_1_to_0": [0.01] * 9}
    for _ in range(40):
        result = rectify(draw(ideal, "readout:0.01", 2000, rng), calibration=calibration, top=8)
        hits += [s.interval[0] <= ideal.get(s.bits, 0) <= s.interval[1] for s in result.strings]
    assert np.mean(hits) >= 0.95


def test_the_output_says_what_the_intervals_are_of():
    rates = {"flips_0_to_1": [0.01] * 2, "flips_1_to_0": [0.02] * 2}
    assert "noise and all" in str(rectify({"00": 80, "01": 20}))
    assert "just before readout" in str(rectify({"00": 80, "01": 20}, calibration=rates))
    flat = rectify(dict.fromkeys(["00", "01", "10", "11"], 50))
    assert flat.expectation("ZZ").interval == (-1, 1)


def test_qiskit_plots_the_probabilities():
    from matplotlib.figure import Figure
    from qiskit.visualization import plot_distribution

    axes = Figure().subplots()
    plot_distribution(rectify({"000": 75, "111": 25}, top=1).probabilities, ax=axes)
    assert [bar.get_height() for bar in axes.patches] == pytest.approx([0.75, 0.25], abs=0.01)


def test_the_command_takes_a_calibration_and_writes_a_report(qverify, tmp_path):
    counts, rates, page = (tmp_path / name for name in ("c.json", "r.json", "page.html"))
    counts.write_text(json.dumps({"01": 800, "00": 200}))
    rates.write_text(json.dumps({"flips_0_to_1": [0, 0, 0], "flips_1_to_0": [0, 0, 0.2]}))
    command = ["rectify", counts, "--calibration", rates, "--observable", "IZ", "ZI"]
    assert "--qubits" in qverify(*command).err
    reply = qverify(*command, "--qubits", "2,0", "--report", page, "--json").json
    assert reply["strings"][0]["weight"] == pytest.approx(1, abs=0.03)
    assert [each["value"] for each in reply["observables"]] == pytest.approx([-1, 1])
    assert all(text in page.read_text() for text in ("0.8000", "20.00%", "<svg", "-0.6000"))
    assert qverify(*command, "--qubits", 2, 0, "--report", rates).status == 2
    for flags in ([], ["--method", "paper"]):
        assert qverify("rectify", counts, *flags, "--report", page).status == 0
