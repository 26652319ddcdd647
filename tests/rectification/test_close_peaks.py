"""Heavy strings that differ in a few bits must not be taken for flips of those bits."""

import numpy as np
import pytest

from shared import bits
from shared.targets.families import FAMILIES
from shared.targets.loading import parse_target
from tests.rectification.samples import noisy_counts, spectrum_of, texts
from verifier_client import rectify


def distance(result, strings, amplitudes):
    found = {each.bits: each.weight for each in result.strings}
    truth = zip(texts(strings, result.num_bits), amplitudes**2, strict=True)
    return 1 - sum(min(found.get(string, 0), share) for string, share in truth)


@pytest.mark.parametrize("n", [12, 64])
@pytest.mark.parametrize("rate", [0.02, 0.05])
def test_theta_lists_all_of_a_conjunction_with_its_weights(n, rate, rng):
    strings, amplitudes = spectrum_of("and3", n, rng, dense=False)
    result = rectify(noisy_counts(strings, amplitudes, n, f"readout:{rate}", 2000, rng), theta=0.05)
    expected = dict(zip(texts(strings, n), amplitudes**2, strict=True))
    assert {each.bits: each.weight for each in result.strings} == pytest.approx(expected, abs=0.04)
    assert result.noise.flips_0_to_1 + result.noise.flips_1_to_0 == pytest.approx(
        [rate] * 2 * n, abs=0.02
    )
    assert result.caveat is None


@pytest.mark.parametrize(("up", "down"), [(0.02, 0.02), (0.01, 0.04)])
@pytest.mark.parametrize("expression", [*FAMILIES.values(), "x0&x1 ^ x7 ^ x2&x3&x4"])
def test_juntas_get_their_weights(expression, up, down, rng):
    strings, amplitudes = parse_target({"n": 20, "expression": expression}).spectrum
    result = rectify(noisy_counts(strings, amplitudes, 20, f"asymmetric:{up},{down}", 2000, rng))
    sampling_error = np.abs(amplitudes).sum() / np.sqrt(2 * np.pi * 2000)
    # No steady qubit is a 1, so nothing shows that 1→0 is the commoner flip.
    unseen_flips = (down - up) * amplitudes**2 @ bits.unpack(strings, 20).sum(axis=1)
    assert distance(result, strings, amplitudes) < 0.03 + 1.5 * sampling_error + unseen_flips


def test_noiseless_raw_shots_keep_their_frequencies(rng):
    strings, amplitudes = parse_target({"n": 12, "expression": "x0&x1 ^ x7 ^ x2&x3&x4"}).spectrum
    shots = bits.from_ints([0, *(string | 1 << 12 for string in bits.to_ints(strings))], 13)
    result = rectify(noisy_counts(shots, np.append(1, amplitudes), 13, "none", 2000, rng))
    assert len(result.strings) == 33
    for each in result.strings:
        assert each.weight == pytest.approx(each.count / 2000, abs=0.001)


@pytest.mark.parametrize("family", ["and3", "ip4"])
def test_dense_spectra_with_no_steady_qubit_are_still_rectified(family, rng):
    strings, amplitudes = spectrum_of(family, 8, rng)
    result = rectify(noisy_counts(strings, amplitudes, 8, "readout:0.05", 2000, rng))
    assert distance(result, strings, amplitudes) < 0.1


def test_the_qubits_that_were_taken_to_vary_are_named(rng):
    strings, amplitudes = parse_target({"n": 16, "expression": "x2&x5&x9"}).spectrum
    result = rectify(noisy_counts(strings, amplitudes, 16, "readout:0.08", 2000, rng))
    assert result.noise.varying_qubits == [2, 5, 9]
    assert "differ between ideal strings: 2, 5, 9" in str(result)


def test_a_nearly_flat_device_run_gets_no_heavy_string(public_data):
    result = rectify(public_data / "formats" / "ibm_composer_hex.csv", num_bits=10)
    assert result.strings[0].weight < 0.01
    assert result.caveat
