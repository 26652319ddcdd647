"""The samples that the search works from."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from shared import bits
from shared.bits import Rows
from verifier_client.data import Counts
from verifier_client.search.signs import Matrix, to_signs

# More samples do not help a search, and these fit in 8 MB as signs.
_MAX_SAMPLES, _MAX_BITS = 1 << 14, 1 << 21
# The samples, or strings, that a step of the first round handles: about a millisecond's worth.
BATCH = 128
# The work of a step in the first round. Work is counted and never timed, so that a seed fixes the
# result; its unit is about a microsecond.
WORK = 3000
# Enough samples to show a bias or a correlation of 0.1 at three standard errors.
MANY = 1024


@dataclass(frozen=True, eq=False)
class Pool:
    n: int
    rows: Rows
    """Single samples in random order, so that any prefix is a fair draw."""
    frequent: list[int]
    """The strings that were seen most often among all the samples, and more than once."""
    majority: Matrix
    """The samples' vote on each bit, shape (1, n)."""

    @classmethod
    def draw(cls, samples: Counts, rng: np.random.Generator) -> Self:
        n = samples.num_bits
        shots = rng.choice(samples.total, min(samples.total, _MAX_SAMPLES, _MAX_BITS // n), False)
        rows = samples.rows[np.searchsorted(samples.counts.cumsum(), shots, side="right")]
        repeated = np.flatnonzero(samples.counts > 1)
        commonest = repeated[np.argsort(-samples.counts[repeated], kind="stable")[:BATCH]]
        majority = to_signs(rows[:MANY], n).sum(axis=0, keepdims=True)
        return cls(n, rows, bits.to_ints(samples.rows[commonest]), majority)
