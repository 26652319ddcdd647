import numpy as np
import pytest

from shared import bits
from shared.errors import InputError
from shared.sampling import exact_shots
from shared.targets.families import dense_target
from verifier_client.data import Counts, Examples
from verifier_client.verification import uniformity
from verifier_client.verification.api import verify


def labelled(matrix):
    return Examples(matrix.shape[1], bits.pack(matrix), matrix[:, 0].copy())


def screen(examples):
    uniformity.require_uniform_inputs(uniformity.shuffle(examples)[0])


@pytest.mark.parametrize("n", [1, 3, 8, 10, 16, 20, 64, 300])
def test_uniform_inputs_raise_no_alarm(n, rng):
    for count in [250, 1000, 5000] * 8:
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
    matrix[:, 69] = 1 ^ matrix[:, 3] ^ matrix[:, 40]
    with pytest.raises(InputError, match="XOR of others"):
        screen(labelled(matrix))


@pytest.mark.parametrize("count", [300, 1000])
def test_a_class_balanced_file_never_certifies_a_wrong_parity(count, rng):
    refusals = 0
    for _ in range(10):
        target = dense_target("and3", 64, rng)
        pool = Examples.draw(target, 10 * count, rng)
        rows = [np.flatnonzero(pool.labels == label)[: count // 2] for label in (0, 1)]
        try:
            shots = Counts.from_rows(exact_shots(target, 512, rng), 65)
            verdict = verify(shots, pool[np.concatenate(rows)])
            assert verdict.parity in (None, [])
        except InputError as error:
            refusals += "balanced by class" in str(error)
    assert refusals >= 8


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
