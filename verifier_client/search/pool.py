"""The samples that the search works from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from shared import bits
from shared.bits import Rows
from verifier_client.data import Counts
from verifier_client.search.clusters import CERTAIN_VOTES, cluster
from verifier_client.search.sample_tests import LIGHT_NOISE, look_independent
from verifier_client.search.signs import Matrix, to_signs

# More samples do not help a search, and these fit in 8 MB as floats.
_MAX_SAMPLES, _MAX_BITS = 1 << 14, 1 << 21
# The samples, or strings, that a step of the first round handles: about a millisecond's worth.
BATCH = 128
# The work of a step in the first round. Work is counted and never timed, so that a seed fixes the
# result; its unit is about a microsecond.
FIRST_ROUND_WORK = 3000
# Enough samples to show a bias or a correlation of 0.1 at three standard errors.
TEST_SAMPLES = 1024


@dataclass(frozen=True, eq=False)
class Pool:
    n: int
    rows: Rows
    """Single samples in random order, so that any prefix is a random subset."""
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
        majority = to_signs(rows[:TEST_SAMPLES], n).sum(axis=0, keepdims=True)
        return cls(n, rows, bits.to_ints(samples.rows[commonest]), majority)

    @cached_property
    def looks_uniform(self) -> bool:
        return look_independent(self.rows, self.n)

    @cached_property
    def looks_idle(self) -> bool:
        """Whether the samples are the zero string, with each bit flipped at one low rate."""
        rate = (int(np.bitwise_count(self.rows).sum()) + 1) / (len(self.rows) * self.n + 2)
        return rate < LIGHT_NOISE and look_independent(self.rows, self.n, rate=rate)

    @cached_property
    def shows_a_string(self) -> bool:
        """Whether some string other than zero has so many clean copies that no bit is in doubt."""
        votes, _ = cluster(self.rows[: 2 * TEST_SAMPLES], self.n)
        return bool(((abs(votes) >= CERTAIN_VOTES).all(axis=1) & (votes < 0).any(axis=1)).any())
