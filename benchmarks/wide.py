"""The samples that `verify` needs for wide functions, beside Algorithm S1 and boosted trees."""

from dataclasses import replace

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from benchmarks.samples import Case, fewest_samples, main, show, show_header
from shared import bits
from verifier_client.data import Examples
from verifier_client.rectification.algorithm_s1 import algorithm_s1
from verifier_client.search import propose

NOISE = "readout:0.05"
# Each with a size just under that of its main coefficients, which Algorithm S1 is told.
MAIN = {
    Case("tree5", NOISE, 512, 4000): 0.062,
    Case("addr4", NOISE, 256, 4000): 0.062,
    Case("dnf8x4", NOISE, 256, 4000): 0.079,
    Case("maj31", NOISE, 256, 3000): 0.144,
    Case("maj63", NOISE, 512, 6000): 0.1,
    Case("dnf12x5", NOISE, 2048, 20_000): 0.044,
    Case("tree6", NOISE, 4096, 30_000): 0.031,
    Case("sparse-tree5", NOISE, 1024, 8000): 0.062,
    Case("sparse-dnf8x4", NOISE, 256, 4000): 0.079,
}
OTHERS = [
    Case("carry16", NOISE, 256, 4000),
    Case("ip10", NOISE, 256, 4000),
    Case("tree5", "readout:0.1", 1024, 4000),
    Case("dnf8x4", "readout:0.15", 512, 4000),
    Case("tree5", NOISE, 512, 4000, n=32),
    Case("tree5", NOISE, 1024, 4000, n=1024),
    Case("sparse-maj31", NOISE, 256, 3000, n=1024),
    Case("maj31", NOISE, 512, 20_000, flipped_labels=0.02),
]
LADDER = [1 << power for power in range(4, 16)]


def goals(runs, rng):
    show_header("Target", "Examples", "Samples", "Accepted", "Median", "Slowest")
    for case in MAIN:
        accepted, median, slowest = case.summary(runs, rng)
        sizes = f"{case.examples:,}", f"{case.samples:,}"
        show(case.family, *sizes, accepted, f"{median:.1f} s", f"{slowest:.1f} s")


def others(runs, rng):
    show_header("Target", "n", "Noise", "Samples", "Examples", "Accepted", "Median")
    for case in OTHERS:
        accepted, median, _ = case.summary(runs, rng)
        cells = case.noise, f"{case.samples:,}", case.examples_text, accepted, f"{median:.1f} s"
        show(case.family, case.n, *cells)


def fewest(runs, rng):
    show_header("Target", "Fewest samples", "Accepted")
    for case in MAIN:
        show(case.family, *fewest_samples(case, LADDER, runs, rng))


def s1_needs(case, coefficient, rng):
    """Return the samples from which Algorithm S1 lists nine tenths of the main strings."""
    for size in LADDER:
        target, samples = replace(case, samples=size).draw(rng)
        heavy = set(bits.to_ints(target.heavy(coefficient)[0]))
        listed, _ = algorithm_s1(samples, theta=coefficient**2, rng=rng)
        if len(heavy & set(bits.to_ints(listed))) >= 0.9 * len(heavy):
            return f"{size:,}"
    return f"over {size:,}"


def errors(case, rng):
    """Return the errors on fresh examples of the search and of boosted trees, trained alike."""
    target, samples = case.draw(rng)
    seen, fresh = (Examples.draw(target, size, rng) for size in (case.examples * 2 // 3, 10_000))
    scores = propose(samples, seen, rng=rng)(fresh.inputs)
    trees = HistGradientBoostingClassifier(random_state=int(rng.integers(1 << 31)))
    trees.fit(bits.unpack(seen.inputs, case.n), seen.labels)
    guesses = trees.predict(bits.unpack(fresh.inputs, case.n))
    return np.mean((scores < 0) != fresh.labels), np.mean(guesses != fresh.labels)


def peers(runs, rng):
    show_header("Target", "Algorithm S1's samples", "The search's error", "Boosted trees' error")
    for case, coefficient in MAIN.items():
        medians = np.median([errors(case, rng) for _ in range(-(-runs // 3))], axis=0)
        show(case.family, s1_needs(case, coefficient, rng), *(f"{each:.1%}" for each in medians))


if __name__ == "__main__":
    main(__doc__, [goals, fewest, others, peers], default=["goals"], runs=10)
