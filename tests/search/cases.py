"""Drawing the search's inputs, and judging its output against the true function."""

import numpy as np

from shared import bits
from shared.noise import Noise
from shared.targets.families import dense_target
from shared.targets.target import Target
from verifier_client.data import Counts


def noisy_samples(target, count, noise, rng):
    clean = target.draw_samples(count, rng)
    return Counts.from_rows(Noise.parse(noise).apply(clean, target.n, rng, with_y=False), target.n)


def uniform_samples(count, n, rng):
    return Counts.from_rows(bits.random_rows(count, n, rng), n)


def short_target(family, n, weight, rng):
    """Give each form `weight` variables of its own."""
    inner = dense_target(family, n, rng)
    groups = rng.permutation(n)[: weight * len(inner.forms)].reshape(-1, weight).tolist()
    return Target(n, tuple(sum(1 << index for index in group) for group in groups), inner.h)


def terms(strings, coefficients):
    return dict(zip(bits.to_ints(strings), np.asarray(coefficients).tolist(), strict=True))


def is_exact(p, target):
    return terms(p.strings, p.coefficients) == terms(*target.spectrum)


def disagreement(p, target, rng):
    inputs = bits.random_rows(20_000, target.n, rng)
    return np.mean((p(inputs) < 0) != target(inputs))
