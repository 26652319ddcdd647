from math import comb

import numpy as np
import pytest

from shared import bits
from shared.errors import InputError
from shared.targets.families import dense_target
from tests.search.cases import noisy_samples, terms, uniform_samples
from verifier_client.data import Counts, Examples
from verifier_client.learning.api import learn


def brute_force_spectrum(target):
    inputs = bits.from_ints(range(1 << target.n), target.n)
    return (1 - 2.0 * bits.parities(inputs, inputs)) @ (1 - 2.0 * target(inputs)) / len(inputs)


def dense_estimate(learned):
    estimate = np.zeros(1 << learned.spectrum.n)
    estimate[learned.spectrum.strings[:, 0]] = learned.spectrum.coefficients
    return estimate


@pytest.mark.parametrize("flipped", [0, 0.1])
@pytest.mark.parametrize("family", ["maj9", "dnf", "~x0", "and3"])
def test_spectrum_and_parity_agree_with_brute_force(family, flipped, rng):
    target = dense_target(family, 11, rng)
    examples = Examples.draw(target, 8000, rng).with_flipped_labels(flipped, rng)
    learned = learn(noisy_samples(target, 2000, "readout:0.03", rng), examples, epsilon=0.1)
    truth = (1 - 2 * flipped) * brute_force_spectrum(target)
    assert len(learned.spectrum) <= 2 / 0.1**2
    assert abs(dense_estimate(learned) - truth).max() <= 0.1
    assert truth.max() - truth[sum(1 << index for index in learned.parity)] <= 0.05
    assert learned.parity_error == pytest.approx((1 - truth.max()) / 2, abs=0.02)
    assert learned.held_out_error == pytest.approx(flipped, abs=0.025)
    assert learned.held_out_error < learned.error_bound


def test_a_function_of_more_forms_than_a_table_holds(rng):
    """Majority of 21 variables. Its samples are simulated by weight, as it is symmetric."""
    n = 21

    def coefficient(size):
        return comb(10, size // 2) / comb(20, size - 1) * comb(20, 10) / 2**20 if size % 2 else 0

    shares = np.array([comb(n, size) * coefficient(size) ** 2 for size in range(n + 1)])
    assert shares.sum() == pytest.approx(1)
    sizes = rng.choice(n + 1, 4000, p=shares)
    samples = bits.pack(rng.random((4000, n)).argsort(axis=1) < sizes[:, None])
    inputs = rng.integers(2, size=(8000, n))
    learned = learn(Counts.from_rows(samples, n), (inputs, inputs.sum(axis=1) > 10))
    found = terms(learned.spectrum.strings, learned.spectrum.coefficients)
    assert all(found[1 << i] == pytest.approx(coefficient(1), abs=0.05) for i in range(n))
    assert learned.held_out_error < 0.12


def test_a_truth_table_gives_the_exact_spectrum(rng):
    target = dense_target("maj3", 4, rng)
    inputs = bits.from_ints(range(16), 4)
    learned = learn(noisy_samples(target, 50, "none", rng), Examples(4, inputs, target(inputs)))
    assert (dense_estimate(learned) == brute_force_spectrum(target)).all()
    assert learned.error_bound == 0


def test_a_large_noisy_truth_table_is_used_whole_and_nothing_is_called_held_out(rng):
    target, inputs = dense_target("maj3", 18, rng), bits.from_ints(range(1 << 18), 18)
    table = Examples(18, inputs, target(inputs)).with_flipped_labels(0.1, rng)
    learned = learn(noisy_samples(target, 50, "none", rng), table)
    expected = (1 - 2.0 * bits.parities(learned.spectrum.strings, inputs)) @ table.signs / (1 << 18)
    assert len(expected) == 4
    assert (learned.spectrum.coefficients == expected).all()
    assert learned.error_bound == (table.labels != target(inputs)).mean()
    assert learned.num_held_out == 0
    assert "exact for these labels alone" in str(learned)
    assert "held-out" not in str(learned)


def test_useless_samples_give_an_empty_spectrum_and_say_so(rng):
    target = dense_target("maj3", 40, rng)
    learned = learn(uniform_samples(100, 40, rng), Examples.draw(target, 1000, rng))
    assert not len(learned.spectrum)
    assert "No string from the samples" in str(learned)
    assert learned.held_out_error > 0.4


def test_unfit_settings_are_refused_before_a_prover_is_asked(rng):
    target = dense_target("maj3", 16, rng)

    def prover(n, shots):
        pytest.fail("shots were paid for")

    with pytest.raises(InputError, match="too few"):
        learn(prover, Examples.draw(target, 10, rng))
    with pytest.raises(InputError, match="epsilon"):
        learn(prover, target, epsilon=0.001)


def test_examples_chosen_by_their_label_are_refused(rng):
    target = dense_target("and3", 32, rng)
    drawn = Examples.draw(target, 8000, rng)
    balanced = drawn[(drawn.labels == 1) | (rng.random(8000) < 1 / 7)]
    with pytest.raises(InputError, match="uniform"):
        learn(noisy_samples(target, 256, "readout:0.05", rng), balanced, epsilon=0.2)
