"""Small targets, and the samples that honest, idle and noisy devices give for them."""

import numpy as np

from shared import bits
from shared.noise import Noise
from shared.targets.families import dense_target
from shared.targets.target import Target
from verifier_client.data import Counts
from verifier_client.polynomial import Polynomial
from verifier_client.verification.support import assess_support


def noisy(rows, n, noise, rng):
    return Counts.from_rows(Noise.parse(noise).apply(rows, n, rng, with_y=False), n)


def honest(target, count, noise, rng):
    return noisy(target.draw_samples(count, rng), target.n, noise, rng)


def idle(n, count, flips, rng):
    return noisy(bits.from_ints([0] * count, n), n, f"readout:{flips}", rng)


def junta(family, variables, n):
    table = dense_target(family, n, np.random.default_rng(0)).table
    return Target(n, tuple(1 << index for index in variables), table)


def parity(string, n):
    return Target(n, (string,), np.array([0, 1], np.uint8))


def support(samples, target):
    return assess_support(samples, Polynomial(target.n, *target.spectrum))
