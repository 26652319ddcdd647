"""The search: from noisy samples and some examples, propose a sparse polynomial."""

import numpy as np

from shared import bits, gf2
from shared.bits import Rows
from verifier_client.data import Counts, Examples
from verifier_client.polynomial import Polynomial, correlations

__all__ = ["propose"]


def propose(
    samples: Counts, examples: Examples, *, rng: np.random.Generator, effort: float = 1.0
) -> Polynomial:
    """Return the majority table over the forms that the examples confirm, as a polynomial."""
    n = examples.n
    if not samples.total or not len(examples):
        return Polynomial(n, bits.from_ints([], n), np.zeros(0))
    pool = _candidates(samples, rng, max(32, int(256 * effort)))
    basis, residual = gf2.Basis(), examples.signs
    while True:
        forms = bits.from_ints(basis.strings, n)
        cells = gf2.cells(examples.inputs, forms)
        sums = np.bincount(cells, examples.signs, 1 << len(forms))
        residual = examples.signs - (sums / np.bincount(cells, None, len(sums)).clip(1))[cells]
        scores = abs(correlations(pool, examples.inputs, residual))
        if len(basis) == 10 or scores.max() <= 5 * residual.std() / len(examples) ** 0.5:
            break
        basis.include(bits.to_ints(pool[scores.argmax()][None])[0])
    if not basis.strings and abs(sums[0]) < 5 * len(examples) ** 0.5:
        return Polynomial(n, bits.from_ints([], n), np.zeros(0))
    spectrum = gf2.walsh(np.where(sums < 0, -1.0, 1.0)) / len(sums)
    return Polynomial(n, gf2.span(forms)[spectrum != 0], spectrum[spectrum != 0])


def _candidates(samples: Counts, rng: np.random.Generator, count: int) -> Rows:
    drawn = samples.rows[rng.choice(len(samples.rows), 2048, p=samples.counts / samples.total)]
    drawn = np.unique(drawn, axis=0)
    frequent = samples.rows[np.argsort(-samples.counts)[:count]]
    nearest = np.argsort(bits.distances(frequent, drawn), axis=1)[:, :15]
    centres = bits.pack(bits.unpack(drawn, samples.num_bits)[nearest].mean(axis=1) > 0.5)
    return np.concatenate([frequent, centres])
