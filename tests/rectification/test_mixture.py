from dataclasses import replace

import numpy as np
import pytest

from shared import bits
from tests.rectification.samples import noisy_counts
from verifier_client.data import Counts
from verifier_client.rectification.mixture import Mixture, thin


def test_chances_equal_a_sum_over_levels_centres_and_both_flips(rng):
    centres = np.array([[0, 1, 1], [1, 1, 0]], np.uint8)
    own, level = rng.uniform(0, 0.4, (2, 3)), np.array([[0, 0], [0.1, 0.3]])
    mixture = Mixture(centres, np.array([0.5, 0.3]), own, level, np.array([0.7, 0.3]))
    everything = Counts.from_rows(bits.from_ints(range(8), 3), 3, np.full(8, 10**9))
    expected = np.full(8, 0.2 / 8)
    for x, read in enumerate(bits.unpack(everything.rows, 3)):
        for centre, weight in zip(centres, mixture.weights, strict=True):
            for further, share in zip(level, mixture.level_shares, strict=True):
                p, q = own[centre, range(3)], further[centre]
                wrong = p * (1 - q) + q * (1 - p)
                expected[x] += weight * share * np.where(read == centre, 1 - wrong, wrong).prod()
    assert np.exp(mixture.tally(everything).log_chances) == pytest.approx(expected)


def test_em_finds_a_qubit_that_is_wrong_in_most_shots_when_centres_are_fixed(rng):
    strings = bits.random_rows(4, 30, rng)
    counts = noisy_counts(strings, np.ones(4), 30, "per-bit:0.8" + ",0.03" * 29, 4000, rng)
    mixture = Mixture.around(bits.unpack(strings, 30), flip_rate=0.1)
    for _ in range(10):
        mixture = mixture.refit(mixture.tally(counts))
    assert mixture.mean_rates == pytest.approx([0.8] + [0.03] * 29, abs=0.06)


def test_a_second_centre_in_a_wide_cluster_has_little_merit(rng):
    strings = bits.random_rows(1, 1024, rng)
    counts = noisy_counts(strings, [1], 1024, "readout:0.2", 50, rng)
    centres = bits.unpack(np.vstack([strings, counts.rows[:1]]), 1024)
    mixture = replace(Mixture.around(centres, flip_rate=0.2), weights=np.array([0.98, 0.02]))
    flipped = int((centres[0] != centres[1]).sum())
    gain = flipped * np.log(0.8 / 0.2) + np.log(0.02 / 0.98) + 50 * np.log(0.98)
    assert mixture.tally(counts).merits[1] == pytest.approx(gain)


def test_thinning_keeps_both_limits_and_the_proportions(rng):
    counts = Counts.from_rows(bits.from_ints([1, 2, 3], 2), 2, np.array([3 * 10**11, 10**11, 1]))
    assert thin(counts, 3, rng) is counts
    assert thin(counts, 2, rng).total == 2
    assert thin(counts, 3, rng, max_shots=4000).counts == pytest.approx([3000, 1000], abs=120)
