"""Decode the span that noisy samples come from, one dimension at a time, with no examples."""

import math
from dataclasses import dataclass, replace

import numpy as np

from shared import bits, gf2
from verifier_client.search.labels import Labelling, Matrix, Side, log_linear

_SWEEPS_PER_DIMENSION, _FINAL_SWEEPS = 4, 6
_SEEDS = 16
_CLEAR_SCORE, _CLEAR_FALL = 50, 10
_EVEN_S, _EVEN_B = 2, 16
_T = 0.2
_C0 = 0.75


@dataclass(frozen=True, eq=False)
class Decoding:
    log_odds: Matrix
    """How much likelier 0 is than 1, for each bit of each string in the span; shape (2^d, n)."""
    occupancy: Matrix
    """The samples owed to each string."""
    score: float
    """The log-likelihood against uniform bits, to compare decodings of the same samples."""
    work: float

    def basis(self) -> list[int]:
        """Return independent strings that span the rest, the best populated first."""
        strings = bits.pack(self.log_odds[np.argsort(-self.occupancy, kind="stable")] < 0)
        # Doubtful bits make the strings only nearly a span, so stop at its rank.
        return gf2.Basis(bits.to_ints(strings)).strings[: len(strings).bit_length()]


def decode(signs: Matrix, *, by_samples: bool, max_rank: int, rng: np.random.Generator) -> Decoding:
    """Grow a span from ±1 samples, and return it at the rank that explains them best.

    Each dimension is seeded by a bit, which suits many samples, or else by a sample, which suits
    wide samples and rare strings.
    """
    samples, positions = (
        Side(np.ones((1, size), np.float32), evenness)
        for size, evenness in zip(signs.shape, (_EVEN_S, _EVEN_B), strict=True)
    )
    contrast = (_C0 if by_samples else min(_C0, _contrast(signs))) * rng.uniform(0.8, 1)
    state = Labelling(signs, samples, positions, contrast)
    state = state.transposed() if by_samples else state
    unsure = replace(state.columns, chances=state.columns.chances / 10)
    state = replace(state, columns=unsure)
    state = replace(state, columns=replace(unsure, chances=unsure.posterior(state.evidence())[0]))
    best, best_score, work = state, -math.inf, 0.0
    for _ in range(max_rank):
        if (grown := _grow(state, rng)) is None:
            break
        score, state = grown.relaxed(_SWEEPS_PER_DIMENSION).assessed()
        work += (_SWEEPS_PER_DIMENSION + 3) * _sweep_work(state)
        # A span can look worthless until its last dimension makes every label fall into place.
        if score > best_score or best_score < _CLEAR_SCORE:
            best, best_score = state, score
        elif score < best_score - _CLEAR_FALL:
            break
    score, best = best.relaxed(_FINAL_SWEEPS).assessed()
    work += (_FINAL_SWEEPS + 2) * _sweep_work(best)
    best = best.transposed() if by_samples else best
    log_odds = 2 * np.arctanh(best.columns.means().clip(-1 + 1e-6, 1 - 1e-6))
    return Decoding(log_odds, best.rows.chances.sum(axis=1), score, work)


def _contrast(signs: Matrix) -> float:
    """Guess the contrast: two bits with one label correlate as its square."""
    products = np.triu(signs[:, :64].T @ signs, 1)
    return math.sqrt(max(0.01, float(products.max()) / len(signs)))


def _grow(state: Labelling, rng: np.random.Generator) -> Labelling | None:
    """Make a poorly explained column the next label bit: the one that best explains the others."""
    chances, fits = state.columns.posterior(state.evidence())
    rows = replace(state.rows, chances=state.rows.chances / state.rows.chances.sum(axis=0))
    jitter = rng.gumbel(size=len(fits)) * (1 + 0.2 * fits.std())
    seeds = np.argsort(fits - jitter)[:_SEEDS]
    gains = _gains(replace(state, rows=rows), seeds, fits)
    if chances.sum(axis=0).min() > 0.5 and gains.max() < 8:
        return None
    seed = seeds[np.argmax(np.log(gains + 1e-9) + _T * rng.gumbel(size=len(seeds)))]
    is_zero = (1 + state.contrast * state.signs[:, seed]) / 2
    split = np.concatenate([rows.chances * is_zero, rows.chances * (1 - is_zero)])
    columns = np.concatenate([chances, np.zeros_like(chances)])
    columns[:, seed] = np.arange(len(columns)) == len(chances)
    return replace(
        state, rows=replace(rows, chances=split), columns=replace(state.columns, chances=columns)
    )


def _gains(state: Labelling, seeds: np.ndarray, fits: Matrix) -> Matrix:
    """Return the log-likelihood that the other columns would gain from each seed."""
    # A seed is itself noisy, so it predicts another column with the contrast squared.
    slopes, offsets = log_linear(state.contrast**2 * state.rows.means())
    shifted = (state.signs.T[seeds, None] * slopes).reshape(-1, len(state.signs))
    evidence = (shifted @ state.signs).reshape(len(seeds), len(slopes), -1) + offsets
    gains: Matrix = np.logaddexp(
        0, evidence.max(axis=1) - fits - math.log(max(32, 2 * len(slopes)))
    )
    gains[np.arange(len(seeds)), seeds] = 0
    return gains.sum(axis=1)


def _sweep_work(state: Labelling) -> float:
    size, lines = len(state.rows.chances), sum(state.signs.shape)
    return 80 + size * (lines * (0.008 + size / 2e4) + state.signs.size / 2e4)
