import json

import numpy as np
import pytest

from shared import bits
from shared.errors import InputError
from tests.rectification.samples import noisy_counts, spectrum_of, texts
from verifier_client import rectify
from verifier_client.data import Counts


def weights(result):
    return {each.bits: each.weight for each in result.strings}


@pytest.mark.parametrize(
    ("family", "n", "dense", "noise", "count"),
    [
        ("ip4", 64, True, "readout:0.2", 800),
        ("ip6", 64, True, "readout:0.1", 3000),
        ("maj5", 64, True, "asymmetric:0.05,0.2+burst:0.2,0.3", 4000),
        ("ip4", 64, True, "per-bit:0.3" + ",0.02" * 63, 2000),
        ("maj3", 1024, True, "readout:0.25", 400),
        ("ip4", 32, False, "readout:0.1", 4000),
        ("ip4", 8, False, "readout:0.05", 4000),
        ("maj3", 32, False, "readout:0.15", 4000),
    ],
)
def test_recovers_fourier_samples_with_their_weights(family, n, dense, noise, count, rng):
    strings, amplitudes = spectrum_of(family, n, rng, dense=dense)
    result = rectify(noisy_counts(strings, amplitudes, n, noise, count, rng), top=len(strings))
    expected = dict(zip(texts(strings, n), amplitudes**2, strict=True))
    assert weights(result) == pytest.approx(expected, abs=0.05)
    assert list(weights(result).values()) == sorted(weights(result).values(), reverse=True)
    assert sum(weights(result).values()) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("n", [20, 1024])
def test_tells_two_peaks_one_bit_apart_from_a_noisy_qubit(n, rng):
    strings = bits.from_ints([0b1011, 0b1010], n)
    result = rectify(noisy_counts(strings, np.sqrt([0.6, 0.4]), n, "readout:0.1", 1000, rng))
    expected = dict(zip(texts(strings, n), [0.6, 0.4], strict=True))
    assert weights(result) == pytest.approx(expected, abs=0.06)


def test_finds_a_string_that_was_never_seen_in_a_large_background(rng):
    strings = bits.random_rows(1, 100, rng)
    result = rectify(noisy_counts(strings, [1], 100, "readout:0.1+burst:0.96,0.5", 2000, rng))
    assert [(each.bits, each.count) for each in result.strings] == [(texts(strings, 100)[0], 0)]
    assert result.noise.background == pytest.approx(0.96, abs=0.02)


def test_guesses_a_cluster_that_is_too_small_to_prove(rng):
    peak = bits.random_rows(1, 100, rng)
    near = peak ^ bits.pack(np.arange(100) // 33 == np.arange(-1, 2)[:, None])
    result = rectify(Counts.from_rows(np.vstack([near, bits.random_rows(9, 100, rng)]), 100), top=1)
    assert (result.reading, result.strings[0].bits) == ("no peak", texts(peak, 100)[0])


def test_reports_asymmetric_flips(rng):
    counts = noisy_counts(*spectrum_of("ip4", 64, rng), 64, "asymmetric:0.03,0.12", 3000, rng)
    noise = rectify(counts).noise
    assert np.median(noise.flips_0_to_1) == pytest.approx(0.03, abs=0.005)
    assert np.median(noise.flips_1_to_0) == pytest.approx(0.12, abs=0.01)
    assert noise.level_shares == [1]


def test_reports_a_noise_level_that_varies_between_shots(rng):
    strings = bits.random_rows(2, 100, rng)
    noise = rectify(
        noisy_counts(strings, [1, 1], 100, "readout:0.02+burst:0.3,0.2", 2000, rng)
    ).noise
    noisy = np.array(noise.level_flip_rates) > 0.12
    assert noise.level_shares @ noisy == pytest.approx(0.3, abs=0.04)
    assert noise.mean_flip_rate == pytest.approx(0.02 + 0.3 * 0.2 * 0.96, abs=0.01)


@pytest.mark.parametrize(("share_of_ones", "decays", "truth"), [(0.55, False, 0), (0.55, True, 1)])
def test_a_bit_near_one_half_is_judged_by_whether_it_decays(share_of_ones, decays, truth, rng):
    read = np.tile(np.arange(30) % 2, (4000, 1)).astype(bool)
    read[:, 0] = rng.random(4000) < share_of_ones / (0.85 if decays else 1)
    decayed = rng.random((4000, 30)) < rng.choice([0.05, 0.55], (4000, 1), p=[0.8, 0.2])
    decayed[:, 0] &= decays
    read = (read & ~decayed) ^ (rng.random((4000, 30)) < rng.uniform(0.01, 0.08, 30))
    best, second = rectify(read, top=2).strings
    assert best.bits == "10" * 14 + f"1{truth}"
    assert second.bits == "10" * 14 + f"1{1 - truth}"


@pytest.mark.parametrize(
    "counts",
    [
        {"0": 700, "1": 300},
        {"1": 40},
        {"00": 500, "01": 300, "10": 200},
        {"000": 512, "111": 488},
        {"0" * 20: 500, "0" * 19 + "1": 200, "0" * 18 + "10": 200, "0" * 18 + "11": 100},
        {f"{index * 2654435761 % 2**40:040b}": 5 + index % 7 for index in range(400)},
    ],
)
def test_clean_counts_keep_their_frequencies(counts):
    result = rectify(counts)
    total = sum(counts.values())
    assert weights(result) == pytest.approx({k: v / total for k, v in counts.items()}, abs=0.003)
    assert {each.bits: each.count for each in result.strings} == counts
    assert result.noise.mean_flip_rate < 0.002


@pytest.mark.parametrize("noise", ["readout:0.5", "readout:0.5+asymmetric:0.02,0.1"])
@pytest.mark.parametrize(("n", "count"), [(1, 500), (4, 2000), (12, 10), (64, 2000), (1024, 100)])
def test_noise_has_no_peak_but_top_still_guesses(n, count, noise, rng):
    result = rectify(noisy_counts(bits.from_ints([0], n), [1], n, noise, count, rng), top=5)
    assert (result.has_peak, result.noise) == (False, None)
    assert list(weights(result).values()) == [0] * min(5, 2**n)
    assert str(result).startswith("No peak")


@pytest.mark.parametrize(
    ("counts", "caveat"),
    [({"001": 100}, ""), ({"01": 2}, "too few"), ({"0110": 1}, "too few"), ({"1": 40}, "")],
)
def test_one_string_is_listed_and_never_called_broad(counts, caveat):
    result = rectify(counts)
    assert weights(result) == pytest.approx(dict.fromkeys(counts, 1))
    assert caveat in result.caveat if caveat else result.caveat is None


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_theta_lists_every_heavy_string_in_a_short_list(method, rng):
    strings, amplitudes = spectrum_of("maj5", 40, rng)
    counts = noisy_counts(strings, amplitudes, 40, "readout:0.01", 3000, rng)
    listed = weights(rectify(counts, theta=9 / 64, method=method))
    assert set(texts(strings[amplitudes**2 >= 9 / 64], 40)) <= set(listed)
    assert len(listed) == (6 if method == "auto" else 14)


def test_weighs_many_more_shots_than_it_searches(rng):
    strings = bits.random_rows(2, 24, rng)
    result = rectify(noisy_counts(strings, np.sqrt([0.7, 0.3]), 24, "readout:0.1", 300_000, rng))
    assert list(weights(result).values()) == pytest.approx([0.7, 0.3], abs=0.003)


@pytest.mark.parametrize(
    "request_",
    [
        {"top": 0},
        {"top": 2.5},
        {"top": 10**9},
        {"theta": 0},
        {"top": 1, "theta": 1},
        {"method": "em"},
    ],
)
def test_refuses_a_bad_request(request_):
    with pytest.raises(InputError, match=next(iter(request_))):
        rectify({"01": 5}, **request_)


def test_refuses_empty_counts():
    with pytest.raises(InputError, match="no shots"):
        rectify(Counts.from_rows(bits.from_ints([], 4), 4))


def test_the_command_reads_hex_keys_and_prints_both_forms(qverify, tmp_path):
    path = tmp_path / "counts.json"
    path.write_text(json.dumps({"0x5": 900, "0x30": 100}))
    assert qverify("rectify", path).status == 2
    assert "00000101  0.9000  900" in qverify("rectify", path, "--bits", 8).out
    for method, has_peak in (("auto", True), ("paper", None)):
        reply = qverify("rectify", path, "--bits", 8, "--top", 3, "--method", method, "--json").json
        assert [each["bits"] for each in reply["strings"][:2]] == ["00000101", "00110000"]
        assert (len(reply["strings"]), reply["has_peak"]) == (3, has_peak)
    assert qverify("rectify", path, "--bits", 8, "--top", 3, "--theta", "1/4").status == 2


def test_beats_every_simple_method_on_real_devices(public_data):
    exact = shortlisted = 0
    for path in (public_data / "device-runs").glob("*.json"):
        run = json.loads(path.read_bytes())
        ideal = set(run["ideal"])
        listed = list(weights(rectify(run["counts"], top=max(8, 2 * len(ideal)))))
        exact += set(listed[: len(ideal)]) == ideal
        shortlisted += ideal <= set(listed)
    assert exact >= 60
    assert shortlisted > 70
