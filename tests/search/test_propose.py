import numpy as np
import pytest

from shared import bits
from shared.targets.families import dense_target
from shared.targets.target import Target
from tests.search.cases import (
    disagreement,
    is_exact,
    noisy_samples,
    short_target,
)
from verifier_client.data import Counts, Examples
from verifier_client.search import propose

ONE_WRONG_BIT = "per-bit:0.9" + ",0.05" * 63


def recovers(target, samples, rng, *, examples=667, flipped=0.0, effort=1.0):
    seen = Examples.draw(target, examples, rng).with_flipped_labels(flipped, rng)
    return is_exact(propose(samples, seen, rng=rng, effort=effort), target)


@pytest.mark.parametrize(
    ("family", "rate", "count", "examples"),
    [
        ("maj3", 0.1, 16, 667),
        ("ip4", 0.02, 12, 667),
        ("ip4", 0.1, 16, 667),
        ("ip4", 0.2, 32, 667),
        ("ip4", 0.3, 128, 667),
        ("addr", 0.1, 32, 667),
        ("maj5", 0.1, 32, 2667),
        ("ip6", 0.1, 32, 2667),
        ("ip6", 0.2, 64, 2667),
        ("ip6", 0.25, 192, 2667),
        ("ip4", 0.1, 32, 118),
        ("ip6", 0.1, 64, 400),
    ],
)
def test_few_noisy_samples_give_the_exact_spectrum(family, rate, count, examples, rng):
    targets = [dense_target(family, 64, rng) for _ in range(5)]
    samples = [noisy_samples(target, count, f"readout:{rate}", rng) for target in targets]
    pairs = zip(targets, samples, strict=True)
    assert sum(recovers(*pair, rng, examples=examples) for pair in pairs) >= 4


@pytest.mark.parametrize("family", ["0", "1", "~x0", "and3", "x0|x1|x2|x3|x4", "dnf", "maj9"])
def test_other_functions(family, rng):
    target = dense_target(family, 64, rng)
    assert recovers(target, noisy_samples(target, 256, "readout:0.1", rng), rng, examples=2667)


@pytest.mark.parametrize("rank", range(3, 9))
def test_random_tables(rank, rng):
    forms = bits.to_ints(bits.random_rows(rank, 64, rng))
    target = Target.from_forms(64, forms, rng.integers(2, size=1 << rank, dtype=np.uint8))
    assert recovers(target, noisy_samples(target, 128, "readout:0.1", rng), rng, examples=4000)


@pytest.mark.parametrize("weight", [1, 2, 4])
@pytest.mark.parametrize("family", ["ip4", "dnf", "x0&x1&x2&x3&x4"])
def test_strings_a_few_bits_apart(family, weight, rng):
    target = short_target(family, 200, weight, rng)
    assert recovers(target, noisy_samples(target, 2048, "readout:0.1", rng), rng, examples=2667)


@pytest.mark.parametrize("n", [8, 13, 32, 65, 1024])
def test_widths(n, rng):
    target = dense_target("ip4", n, rng)
    assert recovers(target, noisy_samples(target, 48, "readout:0.1", rng), rng)


@pytest.mark.parametrize(
    ("noise", "count", "n"),
    [
        ("per-bit:0.02,0.1,0.2,0.4", 96, 64),
        ("asymmetric:0.05,0.3", 64, 64),
        ("correlated:0.2+readout:0.1", 64, 64),
        ("burst:0.3,0.4+readout:0.1", 64, 64),
        ("burst:0.9,0.5+readout:0.1", 512, 64),
        (ONE_WRONG_BIT, 64, 64),
        (ONE_WRONG_BIT, 256, 9),
        ("readout:0.2", 300_000, 64),
    ],
    ids=lambda value: str(value)[:20],
)
def test_kinds_of_noise(noise, count, n, rng):
    target = dense_target("ip4", n, rng)
    assert recovers(target, noisy_samples(target, count, noise, rng), rng)


def test_samples_that_lean_to_zero_do_not_pass_for_a_noisy_constant(rng):
    for _ in range(6):
        target = dense_target("ip4", 64, rng)
        assert recovers(target, noisy_samples(target, 48, "asymmetric:0.1,0.3", rng), rng)


def test_samples_near_zero_from_flips_of_y(rng):
    target = dense_target("maj3", 64, rng)
    sources = (target, dense_target("0", 64, rng))
    rows = np.concatenate([noisy_samples(each, 32, "readout:0.1", rng).rows for each in sources])
    assert recovers(target, Counts.from_rows(rows, 64), rng)


@pytest.mark.parametrize(
    ("family", "flipped", "examples"),
    [("parity", 0.25, 667), ("ip4", 0.1, 3000), ("addr", 0.1, 3000)],
)
def test_flipped_labels_give_the_clean_function(family, flipped, examples, rng):
    target = dense_target(family, 64, rng)
    samples = noisy_samples(target, 64, "readout:0.1", rng)
    assert recovers(target, samples, rng, examples=examples, flipped=flipped)


def test_empty_cells_are_filled_from_the_spectrum(rng):
    target = dense_target("maj9", 64, rng)
    samples = noisy_samples(target, 256, "readout:0.05", rng)
    p = propose(samples, Examples.draw(target, 667, rng), rng=rng)  # 27% of the cells are empty.
    assert disagreement(p, target, rng) < 0.007


def test_empty_cells_of_a_flat_spectrum_are_filled_by_its_degree(rng):
    target = dense_target("ip8", 64, rng)
    assert recovers(target, noisy_samples(target, 64, "none", rng), rng, examples=400)


def test_a_form_that_was_never_sampled_is_solved_for(rng):
    target = dense_target("ip4", 64, rng)
    samples = Counts.from_rows(bits.from_ints(target.forms[:3], 64), 64)
    assert recovers(target, samples, rng)


@pytest.mark.parametrize("n", range(1, 10))
def test_any_function_of_few_variables(n, rng):
    table = rng.integers(2, size=1 << n, dtype=np.uint8)
    target = Target(n, tuple(1 << i for i in range(n)), table)
    samples = noisy_samples(target, 64, "readout:0.05", rng)
    assert recovers(target, samples, rng, examples=max(200, 16 << n))


def test_a_nearly_odd_function_is_not_made_odd(rng):
    odd = dense_target("maj5", 64, rng)
    target = Target(64, odd.forms, odd.table ^ (np.arange(32) == 5))
    assert recovers(target, noisy_samples(target, 256, "readout:0.05", rng), rng)


@pytest.mark.parametrize("n", [1, 2, 4, 7])
def test_a_truth_table_needs_no_statistics(n, rng):
    target = Target(
        n, tuple(1 << i for i in range(n)), rng.integers(2, size=1 << n, dtype=np.uint8)
    )
    inputs = bits.from_ints(range(1 << n), n)
    samples = noisy_samples(target, 500, "readout:0.02", rng)
    assert is_exact(propose(samples, Examples(n, inputs, target(inputs)), rng=rng), target)


def test_little_effort_still_solves_easy_cases(rng):
    target = dense_target("ip4", 32, rng)
    assert recovers(target, noisy_samples(target, 128, "readout:0.1", rng), rng, effort=0.05)
