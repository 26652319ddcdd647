"""Where a few peaks do not explain the counts, `rectify` must be no worse than counting."""

import math
from functools import reduce

import numpy as np
import pytest

from shared import bits
from tests.rectification.samples import dicke, distance, draw, frequencies, ring_qaoa
from verifier_client import rectify


def from_weights(weights):
    n = (len(weights) - 1).bit_length()
    return {bits.to_text(x, n): weight / sum(weights) for x, weight in enumerate(weights)}


def excitations(rng):
    """One heavy string, and a long tail of strings four bits from it."""
    moves = [np.append(rng.choice(12, 2, False), 12 + rng.choice(12, 2, False)) for _ in range(500)]
    tail = {bits.to_text(4095 ^ bits.from_set_bits(each.tolist()), 24): 1 for each in moves}
    return {bits.to_text(4095, 24): 0.6} | dict.fromkeys(tail, 0.4 / len(tail))


def product(ones):
    return from_weights(reduce(np.kron, [[1 - share, share] for share in ones]))


def quench(start):
    """Three steps of an Ising chain of ten spins, from a basis state."""
    from qiskit import QuantumCircuit
    from qiskit.quantum_info import Statevector

    circuit = QuantumCircuit(10)
    for _ in range(3):
        circuit.rx(0.3, range(10))
        circuit.rzz(0.6, range(9), range(1, 10))
    return from_weights(Statevector.from_label(start).evolve(circuit).probabilities())


@pytest.mark.parametrize(
    ("make", "noise", "shots", "why"),
    [
        (lambda _: ring_qaoa(8), "none", 4000, "steady"),
        (lambda _: ring_qaoa(8), "readout:0.03", 1000, "too many peaks"),
        (lambda _: dicke(20, 3), "readout:0.005", 400, "seen too seldom"),
        (lambda _: quench("0" * 10), "readout:0.005", 4000, "in pairs"),
        (lambda _: quench("01" * 5), "none", 4000, "in pairs"),
        (excitations, "none", 500, "light strings"),
        (
            lambda _: from_weights([math.exp(-x / 6) for x in range(64)]),
            "none",
            4000,
            "too many peaks",
        ),
        (lambda _: product(np.geomspace(0.005, 0.25, 8)), "none", 4000, "too many peaks"),
        (lambda _: product([0.01] * 3 + [0.15] * 2), "none", 4000, "crowd"),
        (lambda _: ring_qaoa(12), "readout:0.02", 4000, "poorly"),
        (lambda _: {"0" * 10: 1}, "readout:0.14", 2000, "product state"),
        (lambda _: {"0": 0.95, "1": 0.05}, "none", 1000, "steady"),
    ],
)
def test_broad_counts_keep_their_frequencies_and_say_why(make, noise, shots, why, rng):
    counts = draw(make(rng), noise, shots, rng)
    result = rectify(counts)
    assert result.probabilities == pytest.approx(frequencies(counts))
    assert (result.reading, result.has_peak) == ("frequencies", True)
    assert why in result.caveat
    assert "calibration" in result.to_json()["caveat"]
    assert str(result).endswith(f"Caution: {result.caveat}")


@pytest.mark.parametrize(
    ("n", "ones", "rate", "shots"), [(20, 1, 0.08, 2000), (4, 1, 0.05, 4000), (8, 2, 0.02, 4000)]
)
def test_strings_of_one_weight_are_not_taken_for_flips_of_zero(n, ones, rate, shots, rng):
    ideal = dicke(n, ones)
    result = rectify(draw(ideal, f"readout:{rate}", shots, rng))
    assert {each.bits for each in result.strings[: len(ideal)]} == set(ideal)
    assert distance(result.probabilities, ideal) < 0.12
    assert result.noise.mean_flip_rate == pytest.approx(rate, abs=0.01)


def test_a_reading_that_cannot_be_tested_is_stated(rng):
    result = rectify(draw({"01" * 12: 1}, "readout:0.03+burst:0.4,0.5", 2000, rng))
    assert result.probabilities == pytest.approx({"01" * 12: 0.6}, abs=0.04)
    assert "product state" in str(result)
    assert "even floor" in str(result)


def test_a_superposed_qubit_that_seems_rotated_loses_little_on_a_quiet_device(rng):
    """Phase estimation's leakage ties the steady qubits together, as decay does."""
    waves = np.exp(2j * np.pi * 2720.56 / 4096 * np.arange(4096))
    ideal = from_weights(abs(np.fft.fft(waves)) ** 2)
    counts = draw(ideal, "readout:0.005", 20_000, rng)
    counted = distance(frequencies(counts), ideal)
    assert distance(rectify(counts).probabilities, ideal) < counted + 0.03
