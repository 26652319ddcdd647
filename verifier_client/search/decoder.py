"""Find the span that noisy samples come from, one dimension at a time, with no examples.

`labels.py` has the model, and the inference within a given number of dimensions.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from verifier_client.search.labels import Labelling, log_linear, means, posterior
from verifier_client.search.signs import Matrix, to_strings

# A few sweeps show whether a dimension helps. Only the rank that is returned must converge.
_SWEEPS_PER_DIMENSION, _FINAL_SWEEPS = 4, 10
# This many of the worst explained columns are tried as the start of a new dimension. Each costs one
# matrix product of a sweep.
_SEEDS = 32
# A fit starts from a flip rate of at least 14%, since a lower one would lock in its first mistakes.
_HIGHEST_FIRST_CONTRAST = 0.72
# In nats, and empirical: they trade work against missed dimensions. Once every column is explained,
# another dimension must gain the first. Growth ends when the score falls by the second, unless it
# is still below the third, where no span has emerged yet.
_CLEAR_GAIN, _CLEAR_FALL, _CLEAR_SCORE = 8, 10, 50
# A bit with lower log-odds is wrong once in twenty or more. Allowing for one doubles the table.
_DOUBTFUL, _MOST_DOUBTFUL_BITS = 3, 2
# Restarts must differ, so the ranking of the seeds, and the choice among them, get this much Gumbel
# noise. Empirical: more gives more varied restarts, but each is less likely to be good.
_SEED_NOISE, _CHOICE_NOISE = 0.2, 0.1
# The measured cost of a sweep, in units of work (see `pool`): fixed, by belief and by multiply-add.
_WORK_A_SWEEP, _WORK_A_BELIEF, _WORK_A_PRODUCT = 80, 0.012, 1 / 20_000


@dataclass(frozen=True, eq=False)
class Decoding:
    log_odds: Matrix
    """How much likelier 0 is than 1, for each bit of each string in the span; shape (2^d, n)."""
    occupancy: Matrix
    """The expected number of samples that are copies of each string."""
    score: float
    """The log-likelihood against uniform bits, to compare decodings of the same samples."""
    work: float

    def promising(self, rng: np.random.Generator) -> Matrix:
        """Return the log-odds in a random order that favours common, nearly certain strings."""
        log_exact = -np.log1p(np.exp(-abs(self.log_odds))).sum(axis=1)
        # The cost of a repair grows as the square root of the odds that the string has errors.
        merit = np.log(self.occupancy + 0.1) + log_exact / 2 + rng.gumbel(size=len(log_exact))
        return self.log_odds[np.argsort(-merit)]

    def basis(self) -> list[int]:
        """Return strings that span the decoded ones, whichever way the least certain bits fall."""
        units = 1 << np.arange(len(self.log_odds).bit_length() - 1)
        certainty = abs(self.log_odds).min(axis=0)
        weakest = np.argsort(certainty)[:_MOST_DOUBTFUL_BITS].tolist()
        doubtful = [1 << bit for bit in weakest if certainty[bit] < _DOUBTFUL]
        return to_strings(self.log_odds[units]) + doubtful


def decode(signs: Matrix, *, by_samples: bool, max_rank: int, rng: np.random.Generator) -> Decoding:
    """Grow a span from ±1 samples, and return it at the rank that explains them best.

    Each dimension is seeded by a bit, which suits many samples, or else by a sample, which suits
    wide samples and rare strings.
    """
    contrast = _HIGHEST_FIRST_CONTRAST
    if not by_samples:
        contrast = min(contrast, _guess_contrast(signs))
    state = Labelling.trivial(signs.T if by_samples else signs, contrast * rng.uniform(0.75, 1))
    best, best_score, work = state, -math.inf, 0.0
    for _ in range(max_rank):
        if (grown := _grow(state, rng)) is None:
            break
        score, state = grown.iterated(_SWEEPS_PER_DIMENSION).scored()
        work += (_SWEEPS_PER_DIMENSION + 3) * _sweep_work(state)  # Seeding and scoring too.
        # A span can score poorly until its last dimension is added, so a low score goes on growing.
        if score > best_score or best_score < _CLEAR_SCORE:
            best, best_score = state, score
        elif score < best_score - _CLEAR_FALL:
            break
    score, best = best.iterated(_FINAL_SWEEPS).scored()
    work += (_FINAL_SWEEPS + 1) * _sweep_work(best)
    best = best.transposed() if by_samples else best
    log_odds = 2 * np.arctanh(means(best.columns).clip(-1 + 1e-6, 1 - 1e-6))
    return Decoding(log_odds, best.rows.sum(axis=1), score, work)


def _guess_contrast(signs: Matrix) -> float:
    """Two bits that are equal in every clean sample have a correlation of the contrast squared."""
    products = np.triu(signs[:, :64].T @ signs, 1)
    return math.sqrt(max(0.01, float(products.max()) / len(signs)))


def _grow(state: Labelling, rng: np.random.Generator) -> Labelling | None:
    """Add a dimension, seeded by the poorly explained column that best predicts the others."""
    chances, fits = posterior(state.evidence(), state.columns)
    state = replace(state, rows=state.rows / state.rows.sum(axis=0))
    jitter = rng.gumbel(size=len(fits)) * (1 + _SEED_NOISE * fits.std())
    seeds = np.argsort(fits - jitter)[:_SEEDS]
    gains = _gains(state, seeds, fits)
    if chances.sum(axis=0).min() > 0.5 and gains.max() < _CLEAR_GAIN:
        return None
    seed = seeds[np.argmax(np.log(gains + 1e-9) + _CHOICE_NOISE * rng.gumbel(size=len(seeds)))]
    is_zero = (1 + state.contrast * state.signs[:, seed]) / 2
    rows = np.concatenate([state.rows * is_zero, state.rows * (1 - is_zero)], dtype=np.float32)
    columns = np.concatenate([chances, np.zeros_like(chances)])
    columns[:, seed] = np.arange(len(columns)) == len(chances)
    return replace(state, rows=rows, columns=columns)


def _gains(state: Labelling, seeds: NDArray[np.intp], fits: Matrix) -> Matrix:
    """Return the log-likelihood that the other columns would gain from each seed."""
    # A seed is itself noisy, so it predicts another column with the contrast squared.
    slopes, offsets = log_linear(state.contrast**2 * means(state.rows))
    shifted = (state.signs.T[seeds, None] * slopes).reshape(-1, len(state.signs))
    evidence = (shifted @ state.signs).reshape(len(seeds), len(slopes), -1) + offsets
    gains = np.logaddexp(0, evidence.max(axis=1) - fits - math.log(max(_SEEDS, 2 * len(slopes))))
    gains[np.arange(len(seeds)), seeds] = 0
    totals: Matrix = gains.sum(axis=1)
    return totals


def _sweep_work(state: Labelling) -> float:
    num_labels = len(state.rows)
    beliefs = num_labels * sum(state.signs.shape)
    products = num_labels * (beliefs + state.signs.size)
    return _WORK_A_SWEEP + beliefs * _WORK_A_BELIEF + products * _WORK_A_PRODUCT
