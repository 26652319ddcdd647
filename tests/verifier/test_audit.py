import json

import numpy as np
import pytest

from shared import bits
from shared.noise import Noise
from shared.sampling import draw_samples, to_shots
from shared.targets.families import dense_target
from tests.rectification.samples import noisy_counts, spectrum_of, texts
from verifier_client.data import Counts
from verifier_client.polynomial import Polynomial
from verifier_client.verification.audit import audit


def audit_of(strings, amplitudes, drawn, n, noise, rng, shots=4000):
    """Audit a prover that draws with the amplitudes `drawn`."""
    raw = to_shots(draw_samples(strings, drawn, shots, rng), n, rng)
    counts = Counts.from_rows(Noise.parse(noise).apply(raw, n, rng, with_y=True), n + 1)
    return audit(counts.to_samples(n), Polynomial(n, strings, amplitudes))


def flagged(result):
    return {each.bits: each.flag for each in result.strings if each.flag}


@pytest.mark.parametrize(
    "noise",
    [
        "none",
        "readout:0.3",
        "depolarizing:0.2",
        "correlated:0.2",
        "burst:0.3,0.4",
        "per-bit:.6,0,.1",
    ],
)
@pytest.mark.parametrize(
    ("family", "n", "dense"),
    [("parity", 1, True), ("ip4", 64, True), ("and3", 8, False), ("maj5", 12, True)],
)
def test_an_honest_noisy_prover_is_not_flagged(family, n, dense, noise, rng):
    strings, amplitudes = spectrum_of(family, n, rng, dense=dense)
    for shots in (40, 4000):
        assert not flagged(audit_of(strings, amplitudes, amplitudes, n, noise, rng, shots))


@pytest.mark.parametrize("noise", ["none", "depolarizing:0.05"])
@pytest.mark.parametrize(("family", "dense"), [("ip4", True), ("maj5", True), ("and3", False)])
def test_a_hidden_string_is_named(family, dense, noise, rng):
    strings, amplitudes = spectrum_of(family, 64, rng, dense=dense)
    drawn = amplitudes * (np.arange(len(strings)) != 3)
    result = audit_of(strings, amplitudes, drawn, 64, noise, rng, 8000)
    assert flagged(result) == {texts(strings, 64)[3]: "missing"}
    assert "1 missing" in result.summary()[-1]


def test_a_boosted_string_is_named_and_lowers_the_fit(rng):
    strings, amplitudes = spectrum_of("ip4", 64, rng)
    drawn = amplitudes * np.where(np.arange(16) == 5, 2, 1)
    result = audit_of(strings, amplitudes, drawn, 64, "readout:0.05", rng)
    assert flagged(result) == {texts(strings, 64)[5]: "over-represented"}
    assert result.fit == pytest.approx(1 - (4 / 19 - 1 / 16), abs=0.05)


def test_measures_flips_and_background(rng):
    strings, amplitudes = spectrum_of("maj3", 64, rng)
    noise = "asymmetric:0.02,0.1+burst:0.25,0.5"
    result = audit_of(strings, amplitudes, amplitudes, 64, noise, rng, 8000)
    assert np.median(result.flips_0_to_1) == pytest.approx(0.02, abs=0.005)
    assert np.median(result.flips_1_to_0) == pytest.approx(0.1, abs=0.01)
    assert (result.background, result.fit) == pytest.approx((0.25, 0.75), abs=0.03)


@pytest.mark.parametrize("family", ["maj3", "ip4"])  # Only ip4 has the zero string itself.
def test_flips_of_y_show_as_an_excess_near_zero(family, rng):
    strings, amplitudes = spectrum_of(family, 64, rng)
    result = audit_of(strings, amplitudes, amplitudes, 64, "depolarizing:0.1", rng, 8000)
    assert result.zero_excess == pytest.approx(0.095, abs=0.02)


@pytest.mark.parametrize("count", [0, 1, 500])
@pytest.mark.parametrize("mask", [0, 2**64 - 1], ids=["zeros", "uniform"])
def test_unrelated_samples_do_not_fit(count, mask, rng):
    counts = Counts.from_rows(bits.random_rows(count, 64, rng) & np.uint64(mask), 64)
    result = audit(counts, Polynomial(64, *spectrum_of("maj3", 64, rng)))
    assert result.fit < 0.1
    assert json.dumps(result.to_json(), allow_nan=False)


def test_a_huge_spectrum_gives_a_bounded_record(rng):
    strings, amplitudes = bits.random_rows(65_536, 128, rng), np.full(65_536, 1 / 256)
    counts = noisy_counts(strings, amplitudes, 128, "readout:0.05", 20_000, rng)
    result = audit(counts, Polynomial(128, strings, amplitudes))
    assert result.num_examined < result.num_samples == 20_000
    assert result.fit > 0.9
    assert not flagged(result)
    assert len(json.dumps(result.to_json(), allow_nan=False)) < 100_000


@pytest.mark.parametrize(("family", "listed"), [("carry8", 64), ("maj31", 32), ("dnf8x4", 64)])
def test_unlisted_strings_are_not_taken_for_flips(family, listed, rng):
    target = dense_target(f"sparse-{family}", 40, rng)
    spectrum = Polynomial(40, *target.heavy(1 / 64)).heaviest(listed)
    result = audit(Counts.from_rows(target.draw_samples(4096, rng), 40), spectrum)
    assert max(result.flips_0_to_1 + result.flips_1_to_0) < 0.01
    assert not flagged(result)


def test_a_nearly_right_hypothesis_invents_no_bad_qubit(rng):
    """The carry's top six places give a whole spectrum, of a function that is not quite f."""
    target = dense_target("sparse-carry8", 16, rng)
    heavy = Polynomial(16, *target.spectrum).heaviest(126)
    whole = Polynomial(16, heavy.strings, heavy.coefficients / np.linalg.norm(heavy.coefficients))
    result = audit(Counts.from_rows(target.draw_samples(4096, rng), 16), whole, least_weight=0.97)
    assert max(result.flips_0_to_1 + result.flips_1_to_0) < 0.01


def test_far_unlisted_strings_are_background_and_leave_the_flips_alone(rng):
    target = dense_target("maj31", 64, rng)
    rows = Noise.parse("readout:0.05").apply(target.draw_samples(2000, rng), 64, rng, with_y=False)
    result = audit(Counts.from_rows(rows, 64), Polynomial(64, *target.heavy(1 / 16)))
    assert result.background == pytest.approx(result.unlisted_weight, abs=0.04)
    assert result.mean_flip_rate == pytest.approx(0.05, abs=0.003)


def test_a_heavy_zero_string_is_not_taken_for_flips_of_y(rng):
    strings, amplitudes = dense_target("and10", 16, rng).spectrum
    for _ in range(5):
        assert audit_of(strings, amplitudes, amplitudes, 16, "none", rng).zero_excess < 0.02


def test_a_constant_that_stands_for_an_and_invents_no_flips(rng):
    samples = Counts.from_rows(dense_target("sparse-and7", 30, rng).draw_samples(4096, rng), 30)
    result = audit(samples, Polynomial(30, bits.from_ints([0], 30), np.ones(1)), least_weight=0.95)
    assert max(result.flips_0_to_1) < 0.002
