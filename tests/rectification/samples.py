"""Noisy counts whose truth is known."""

import numpy as np

from shared import bits
from shared.noise import Noise
from shared.sampling import draw_samples
from shared.targets.families import FAMILIES, dense_target
from shared.targets.loading import parse_target
from verifier_client.data import Counts


def spectrum_of(family, n, rng, *, dense=True):
    """A target that is not dense has strings one bit apart."""
    if dense:
        return dense_target(family, n, rng).spectrum
    return parse_target({"n": n, "expression": FAMILIES[family]}).spectrum


def noisy_counts(strings, amplitudes, n, noise, count, rng):
    clean = draw_samples(strings, np.asarray(amplitudes, float), count, rng)
    return Counts.from_rows(Noise.parse(noise).apply(clean, n, rng, with_y=False), n)


def texts(strings, n):
    return [bits.to_text(string, n) for string in bits.to_ints(strings)]
