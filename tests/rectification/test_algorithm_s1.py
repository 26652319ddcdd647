import numpy as np
import pytest
from scipy.stats import chi2_contingency

from shared import bits
from shared.errors import InputError
from tests.rectification.samples import noisy_counts, spectrum_of
from verifier_client.data import Counts
from verifier_client.rectification.algorithm_s1 import algorithm_s1, list_size


def transcription(samples, n, size, choose):
    """The pseudocode, line by line. A sample is a tuple of bits, bit 0 first."""
    listed = [()]
    for m in range(1, n + 1):
        extended = [(*prefix, bit) for prefix in listed for bit in (0, 1)]
        frequency = dict.fromkeys(extended, 0)
        for sample in samples:
            distance = {s: sum(map(int.__ne__, s, sample[:m])) for s in extended}
            least = min(distance.values())
            frequency[choose([s for s in extended if distance[s] == least])] += 1
        listed = sorted(extended, key=lambda s: -frequency[s])[:size]
    return [(sum(b << i for i, b in enumerate(s)), frequency[s]) for s in listed]


def as_tuples(counts):
    rows = bits.unpack(np.repeat(counts.rows, counts.counts, axis=0), counts.num_bits)
    return list(map(tuple, rows.tolist()))


def run(counts, theta, rng):
    strings, frequencies = algorithm_s1(counts, theta=theta, rng=rng)
    matched = np.rint(frequencies * counts.total).astype(int).tolist()
    return list(zip(bits.to_ints(strings), matched, strict=True))


class FirstChoice:
    """Stands in for a generator, so that every tie goes to the earliest listed string."""

    def multinomial(self, counts, chances):
        return np.eye(chances.shape[1], dtype=int)[(chances > 0).argmax(axis=1)] * counts[:, None]


@pytest.mark.parametrize(
    ("n", "size", "rate"),
    [
        (1, 4, 0.2),
        (3, 2, 0.2),
        (9, 5, 0.3),
        (10, 140, 0.4),
        (64, 8, 0.1),
        (65, 3, 0.02),
        (270, 2, 0.5),
    ],
)
def test_equals_the_pseudocode_when_ties_fall_the_same_way(n, size, rate, rng):
    counts = noisy_counts(bits.random_rows(3, n, rng), [1, 2, 3], n, f"readout:{rate}", 120, rng)
    expected = transcription(as_tuples(counts), n, size, lambda nearest: nearest[0])
    assert run(counts, 2 / size, FirstChoice()) == expected


def test_each_sample_breaks_its_own_ties_as_the_pseudocode_does(rng):
    counts = Counts.from_rows(bits.from_ints([0b000, 0b001, 0b111], 3), 3, np.array([6, 4, 5]))
    # 001 is as near to the prefix 00 as to 11, so its four samples split binomially.
    samples = as_tuples(counts)

    def pick(nearest):
        return nearest[rng.integers(len(nearest))]

    ours = [tuple(run(counts, 1, rng)) for _ in range(600)]
    theirs = [tuple(transcription(samples, 3, 2, pick)) for _ in range(600)]
    outcomes = set(ours) | set(theirs)
    assert len(outcomes) > 2
    table = [[results.count(each) for each in outcomes] for results in (ours, theirs)]
    assert chi2_contingency(table).pvalue > 1e-3


def test_finds_the_support_among_more_samples_than_fit_in_one_part(rng):
    strings, amplitudes = spectrum_of("ip4", 64, rng)
    counts = noisy_counts(strings, amplitudes, 64, "readout:0.06", 60_000, rng)
    listed, frequencies = algorithm_s1(counts, theta=1 / 16, rng=rng)
    assert len(set(bits.to_ints(listed))) == 32
    assert set(bits.to_ints(listed[:16])) == set(bits.to_ints(strings))
    assert (np.diff(frequencies) <= 0).all()
    assert 0.9 < frequencies.sum() <= 1


@pytest.mark.parametrize(("theta", "size"), [(0.1**2, 200), (0.2**2, 50), (0.3, 6), (1, 2)])
def test_the_list_size_is_not_cut_by_float_error(theta, size):
    assert list_size(theta) == size


@pytest.mark.parametrize("theta", [0, -1, 1.5, 1e-300, float("nan"), 1e-4])
def test_refuses_a_theta_that_cannot_run(theta, rng):
    counts = Counts.from_rows(bits.random_rows(200_000, 64, rng), 64)
    with pytest.raises(InputError, match="theta"):
        algorithm_s1(counts, theta=theta, rng=rng)
