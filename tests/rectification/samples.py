"""Noisy counts whose truth is known."""

from itertools import combinations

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


def distance(weights, ideal):
    """Total variation, with the weight that is not listed spread evenly."""
    floor = max(0, 1 - sum(weights.values())) / 2 ** len(next(iter(ideal)))
    return 1 - sum(min(share, weights.get(string, 0) + floor) for string, share in ideal.items())


def frequencies(counts):
    return dict(zip(texts(counts.rows, counts.num_bits), counts.counts / counts.total, strict=True))


def draw(ideal, noise, count, rng):
    """Measure a dict of probabilities."""
    n = len(next(iter(ideal)))
    strings = bits.from_ints((int(string, 2) for string in ideal), n)
    return noisy_counts(strings, np.sqrt(list(ideal.values())), n, noise, count, rng)


def dicke(n, ones):
    strings = [bits.from_set_bits(each) for each in combinations(range(n), ones)]
    return {bits.to_text(string, n): 1 / len(strings) for string in strings}


def ring_qaoa(n):
    """One layer at the best angles, where each ZZ of the ring is −1/2."""
    spins = 1 - 2.0 * bits.unpack(bits.from_ints(range(1 << n), n), n)
    phases = np.exp(-1j * np.pi / 8 * (spins * np.roll(spins, 1, axis=1)).sum(axis=1))
    cos, sin = np.cos(np.pi / 8), 1j * np.sin(np.pi / 8)
    state = phases
    for qubit in range(n):
        state = cos * state + sin * state[np.arange(1 << n) ^ 1 << qubit]
    return {bits.to_text(x, n): abs(a) ** 2 / 2**n for x, a in enumerate(state)}


def texts(strings, n):
    return [bits.to_text(string, n) for string in bits.to_ints(strings)]
