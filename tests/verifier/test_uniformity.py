from itertools import combinations

import numpy as np
import pytest
from scipy.stats import binom, chi2, power_divergence

from shared import bits, gf2
from shared.errors import InputError
from shared.sampling import exact_shots
from shared.targets.families import dense_target
from verifier_client.data import Counts, Examples
from verifier_client.polynomial import Polynomial, correlations
from verifier_client.verification import uniformity
from verifier_client.verification.api import verify
from verifier_client.verification.biases import worst_biases


def coins(count, n, rng):
    return rng.integers(0, 2, (count, n), dtype=np.uint8)


def labelled(matrix):
    return Examples(matrix.shape[1], bits.pack(matrix), matrix[:, 0].copy())


def screen(examples):
    uniformity.require_uniform_inputs(uniformity.shuffle(examples)[0])


@pytest.mark.parametrize("n", [1, 3, 8, 10, 16, 20, 64, 130])
def test_uniform_inputs_raise_no_alarm(n, rng):
    for count in [250, 1000, 5000] * 3:
        screen(labelled(rng.integers(0, 2, (count, n), dtype=np.uint8)))


@pytest.mark.parametrize(("n", "copies"), [(64, 1), (20, 30), (10, 500), (8, 500)])
def test_repeats_above_the_birthday_rate_are_refused(n, copies, rng):
    matrix = rng.integers(0, 2, (500, n), dtype=np.uint8)
    with pytest.raises(InputError, match="repeat an input"):
        screen(labelled(np.vstack([matrix, matrix[:copies]])))


def test_a_biased_column_is_named(rng):
    matrix = rng.integers(0, 2, (1000, 64), dtype=np.uint8)
    matrix[:, 17] = rng.random(1000) < 0.7
    with pytest.raises(InputError, match="x17 is 1 in"):
        screen(labelled(matrix))


def test_a_dependent_column_is_refused(rng):
    matrix = rng.integers(0, 2, (1000, 70), dtype=np.uint8)
    matrix[:, 69] = 1 ^ matrix[:, 3:50:10].sum(axis=1) % 2
    with pytest.raises(InputError, match="XOR of others: x3 ⊕ x13 ⊕ x23 ⊕ x33 ⊕ x43 ⊕ x69 is"):
        screen(labelled(matrix))


@pytest.mark.parametrize("n", [12, 64, 700])
@pytest.mark.parametrize("agreement", [0.9, 0.3])
def test_a_correlated_pair_is_named(n, agreement, rng):
    matrix = coins(1000, n, rng)
    matrix[:, n - 2] = matrix[:, 5] ^ (rng.random(1000) > agreement)
    share = np.mean(matrix[:, 5] == matrix[:, n - 2])
    with pytest.raises(InputError, match=f"x5 and x{n - 2} agree in {share:.1%} of 1,000 rows"):
        screen(labelled(matrix))


@pytest.mark.parametrize(
    ("n", "columns"),
    [
        (64, [3, 40, 63]),
        (300, [1, 99, 298]),
        (64, [2, 17, 31, 60]),
        (14, [1, 3, 4, 8, 10, 13]),
        (100, [*range(20, 27)]),
        (100, [*range(7)]),
    ],
)
def test_a_biased_xor_of_columns_is_named(n, columns, rng):
    matrix = coins(1000, n, rng)
    matrix[:, columns[0]] = matrix[:, columns[1:]].sum(axis=1) % 2 ^ (rng.random(1000) < 0.25)
    share = np.mean(matrix[:, columns].sum(axis=1) % 2)
    name = " ⊕ ".join(f"x{index}" for index in columns)
    with pytest.raises(InputError, match=f"{name} is 1 in {share:.1%}") as refusal:
        screen(labelled(matrix))
    assert ("label" in str(refusal.value)) == (0 in columns)


@pytest.mark.parametrize("n", [32, 64, 1024])
def test_the_low_bits_of_an_additive_generator_are_refused(n, rng):
    """This is the recurrence of glibc's rand(), which returns each word without its last bit."""
    words = rng.integers(0, 4, 31).tolist()
    while len(words) < 400 * n:
        words.append((words[-3] + words[-31]) % 4)
    with pytest.raises(InputError, match="weak generator"):
        screen(labelled(np.array(words, np.uint8).reshape(400, n) >> 1))


@pytest.mark.parametrize(
    ("weights", "share", "words"),
    [
        ([32], 0.3, "exactly 32 ones, where chance gives 9.9%"),
        ([31, 32, 33, 34], 0.9, "31 to 34 ones, where chance gives 38.0%"),
        ([8, 57], 0.02, "ones, where chance gives 0.0%"),
    ],
)
def test_rows_drawn_by_their_weight_are_refused(weights, share, words, rng):
    matrix, count = coins(1000, 64, rng), int(1000 * share)
    matrix[:count] = rng.permuted(np.arange(64) < rng.choice(weights, (count, 1)), axis=1)
    with pytest.raises(InputError, match=words):
        screen(labelled(matrix))


@pytest.mark.parametrize(("n", "count"), [(9, 409), (9, 511), (12, 1000), (16, 3000), (20, 8000)])
def test_part_of_a_truth_table_is_refused(n, count, rng):
    rows = bits.from_ints(rng.permutation(1 << n)[:count].tolist(), n)
    with pytest.raises(InputError, match=f"cover only {count:,} of the {1 << n:,} inputs"):
        screen(labelled(bits.unpack(rows, n)))


def test_copies_of_a_whole_table_pass_unless_they_are_uneven():
    table = bits.unpack(bits.from_ints(range(256), 8), 8)
    screen(labelled(np.vstack([table] * 2)))
    with pytest.raises(InputError, match="x7 is 1 in"):
        screen(labelled(np.vstack([table, *[table[:128]] * 3])))


def test_a_first_column_that_may_be_the_label_is_pointed_out(rng):
    matrix = coins(1000, 64, rng)
    matrix[:, 0] = matrix[:, 3:60:2].sum(axis=1) % 2
    with pytest.raises(InputError, match=r"x0 ⊕ x3 ⊕ x5 ⊕ … ⊕ x59 \(30 variables\).* is the label"):
        screen(labelled(matrix))


@pytest.mark.parametrize("half", [200, 1000])
def test_a_class_balanced_file_on_which_a_wrong_parity_looks_best_is_refused(half, rng):
    target = dense_target("and3", 64, rng)
    pool = Examples.draw(target, 10_000, rng)
    balanced = pool[np.concatenate([np.flatnonzero(pool.labels == y)[:half] for y in (0, 1)])]
    strings = target.spectrum[0]
    seeming_best = correlations(strings, balanced.inputs, balanced.signs).argmax()
    assert target.regret(bits.to_ints(strings)[seeming_best]) > 0.2
    shots = Counts.from_rows(exact_shots(target, 512, rng), 65)
    with pytest.raises(InputError, match="balanced by class"):
        verify(shots, balanced)


def test_a_biased_xor_of_two_listed_strings_is_refused(rng):
    """It lets a string that f does not use stand in for one that it does.

    The two are the lightest of many, so that only the test of L ⊕ L meets their XOR.
    """
    strings, inputs = bits.random_rows(40, 64, rng), bits.random_rows(4000, 64, rng)
    p = Polynomial(64, strings, np.linspace(0.2, 0.1, 40))
    samples = Counts.from_rows(strings[:1], 64)
    differ = bits.parities(inputs, strings[-1:] ^ strings[-2])[:, 0] == 1
    examples = Examples(64, inputs, np.zeros(4000, np.uint8))
    uniformity.require_unbiased_parities(examples, p, samples)
    with pytest.raises(InputError, match=r"variables\) is 1 in"):
        uniformity.require_unbiased_parities(
            examples[~differ | (np.arange(4000) < 800)], p, samples
        )


def test_a_file_that_leaves_out_part_of_the_space_is_refused(rng):
    target = dense_target("x0 & x1 & ~x2 | x2 & ~(x0 & x1) & x0 | x0 & x1 & x2 & x3", 64, rng)
    pool = Examples.draw(target, 600, rng)
    kept = pool[~bits.parities(pool.inputs, bits.from_ints(target.forms[:3], 64)).all(axis=1)]
    with pytest.raises(InputError, match="filtered"):
        verify(Counts.from_rows(exact_shots(target, 512, rng), 65), kept)


def test_the_split_ignores_the_file_s_order_and_mixes_its_labels(rng):
    examples = Examples.draw(dense_target("maj3", 9, rng), 1000, rng).with_flipped_labels(0.2, rng)
    first, _ = uniformity.shuffle(examples)
    second, _ = uniformity.shuffle(examples[np.argsort(examples.labels)])
    assert (first.inputs == second.inputs).all()
    assert (first.labels == second.labels).all()
    assert 0.4 < first.labels[:300].mean() < 0.6


def test_a_faint_correlation_shows_in_a_long_file(rng):
    matrix = coins(150_000, 64, rng)
    matrix[:4500, 9] = matrix[:4500, 50]
    share = np.mean(matrix[:, 9] == matrix[:, 50])
    with pytest.raises(InputError, match=f"x9 and x50 agree in {share:.1%}"):
        screen(labelled(matrix))


def first_refused(files, test=screen):
    """Return the first number, of files that get steadily worse, whose file is refused."""
    for number, file in files:
        try:
            test(file)
        except InputError:
            return number
    pytest.fail("no file was refused")


def test_the_repeat_limits_are_a_little_beyond_the_exact_ones(rng):
    chances, seen = np.eye(301)[0], np.arange(301)  # Of each number of distinct inputs.
    for _ in range(300):
        chances = chances * seen / 512 + np.roll(chances * (1 - seen / 512), 1)

    def file(distinct):
        inputs = rng.permutation(512)[:distinct]
        return labelled(bits.unpack(bits.from_ints(np.resize(inputs, 300).tolist(), 9), 9))

    fewest = first_refused((count, file(count)) for count in range(227, 0, -1))
    most = first_refused((count, file(count)) for count in range(227, 301))
    assert 1e-9 < chances[: fewest + 1].sum() < 1e-7
    assert 1e-9 < chances[most:].sum() < 1e-7


def test_the_limit_on_a_column_is_a_little_beyond_the_exact_one(rng):
    matrix = coins(400, 40, rng)

    def file(ones):
        matrix[:, 7] = np.arange(400) < ones
        return labelled(matrix)

    ones = first_refused((count, file(count)) for count in range(250, 400))
    assert 2e-9 < 2 * 40 * binom.sf(ones - 1, 400, 0.5) < 1e-7


def test_the_limit_on_a_weight_is_a_little_beyond_the_exact_one(rng):
    pool = coins(1000, 41, rng)
    others = pool[pool.sum(axis=1) != 20][:400]
    exact = rng.permuted(np.tile(np.arange(41) < 20, (400, 1)), axis=1).astype(np.uint8)
    files = ((k, labelled(np.vstack([exact[:k], others[k:]]))) for k in range(85, 400))
    chance = binom.sf(first_refused(files) - 1, 400, binom.pmf(20, 41, 0.5))
    assert 1e-9 < 42 * 43 * chance < 1e-7


def test_the_limit_on_joint_values_is_a_little_beyond_agrawal_s(rng):
    """One of 16 cells is thinned, which biases no parity enough to show."""
    forms, inputs = bits.random_rows(4, 64, rng), bits.random_rows(2400, 64, rng)
    cells = gf2.cells(inputs, forms)
    p, samples = Polynomial(64, forms[:2], np.ones(2)), Counts.from_rows(forms[2:], 64)

    def sizes(last):
        return [100] * 15 + [last]

    def file(last):
        rows = np.concatenate([inputs[cells == k][:size] for k, size in enumerate(sizes(last))])
        return Examples(64, rows, np.zeros(len(rows), np.uint8))

    last = first_refused(
        ((last, file(last)) for last in range(60, 0, -1)),
        lambda file: uniformity.require_unbiased_parities(file, p, samples),
    )
    # At every sample size, G's moments are at most those of χ² with twice the freedom.
    statistic = power_divergence(sizes(last), lambda_="log-likelihood").statistic
    assert 1e-10 < chi2.sf(statistic, 2 * 15) < 1e-7 / 4


def test_the_hunt_reports_true_biases_and_family_sizes(rng):
    matrix = coins(150, 24, rng)
    families = [list(combinations(range(24), size)) for size in (1, 2, 3, 4)]
    families.append([range(*ends) for ends in combinations(range(25), 2)])
    for found, family in zip(worst_biases(bits.pack(matrix), 24), families, strict=True):
        means = {bits.from_set_bits(c): 1 - 2 * np.mean(matrix[:, c].sum(1) % 2) for c in family}
        assert found.family_size == len(family)
        assert found.mean == pytest.approx(means[found.string])
        assert abs(found.mean) == pytest.approx(max(map(abs, means.values())))


def test_a_slight_skew_over_many_cells_is_found_from_the_frequent_samples(rng):
    forms, inputs = bits.random_rows(8, 64, rng), bits.random_rows(20_000, 64, rng)
    thinned = rng.permutation(256) < 128
    kept = inputs[~thinned[gf2.cells(inputs, forms)] | (rng.random(20_000) < 0.65)]
    rows = np.concatenate([bits.random_rows(100, 64, rng), np.repeat(forms, 5, axis=0)])
    with pytest.raises(InputError, match=r"6 parities .* their 64 joint"):
        uniformity.require_unbiased_parities(
            Examples(64, kept, np.zeros(len(kept), np.uint8)),
            Polynomial(64, bits.from_ints([0], 64), np.ones(1)),
            Counts.from_rows(rows, 64),
        )


@pytest.mark.parametrize("count", [290, 300, 310])
def test_rows_too_few_for_full_rank_raise_no_alarm(count, rng):
    screen(labelled(coins(count, 300, rng)))
