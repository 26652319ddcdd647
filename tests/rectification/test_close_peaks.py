"""Heavy strings that differ in a few bits must not be taken for flips of those bits."""

import numpy as np
import pytest

from benchmarks.juntas import MUCH_WORSE, draw_case
from shared import bits
from shared.targets.families import FAMILIES
from shared.targets.loading import parse_target
from tests.rectification.samples import noisy_counts, spectrum_of, texts
from verifier_client import rectify
from verifier_client.rectification.prior import chances_of_varying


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


@pytest.mark.parametrize("family", ["and3", "ip4", "maj5"])
def test_dense_spectra_with_no_steady_qubit_are_still_rectified(family, rng):
    strings, amplitudes = spectrum_of(family, 8, rng)
    result = rectify(noisy_counts(strings, amplitudes, 8, "readout:0.05", 2000, rng))
    assert distance(result, strings, amplitudes) < 0.1


@pytest.mark.parametrize("seed", range(400, 416))
def test_random_juntas_lose_no_string_and_are_not_much_worse_than_counting(seed):
    missed, ours, counted = draw_case(seed).marks()
    assert not missed
    assert ours < counted + MUCH_WORSE


@pytest.mark.parametrize("direction", [0, 1])
def test_a_rate_far_above_the_rest_is_not_noise_in_either_direction(direction):
    trials = np.full((2, 12), 1000.0)
    wrong = np.outer([20, 40], np.linspace(0.7, 1.3, 12))
    assert chances_of_varying(wrong, trials).max() < 0.1
    wrong[direction, :3] = 300
    assert chances_of_varying(wrong, trials) == pytest.approx([1] * 3 + [0] * 9, abs=0.1)


def test_an_implausible_fit_is_called_so_in_both_forms(rng):
    result = rectify(noisy_counts(bits.from_ints([5], 8), [1], 8, "readout:0.35", 8000, rng))
    assert result.caveat
    assert result.to_json()["caveat"] == result.caveat
    assert str(result).endswith(f"Caution: {result.caveat}")


def test_a_nearly_flat_device_run_gets_no_heavy_string(public_data):
    result = rectify(public_data / "formats" / "ibm_composer_hex.csv", num_bits=10)
    assert result.strings[0].weight < 0.01
    assert result.caveat
