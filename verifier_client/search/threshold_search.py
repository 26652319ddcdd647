"""The search for a threshold of rules: it builds the dictionary that the rules grow from."""

import numpy as np

from shared import bits
from verifier_client.data import Examples
from verifier_client.search import origins
from verifier_client.search.clusters import cluster, sharpen
from verifier_client.search.groups import short_forms
from verifier_client.search.pool import BATCH, MANY, Pool
from verifier_client.search.repair import WORK_A_ROUND, Lead, Screen, solve
from verifier_client.search.signs import Matrix, to_strings
from verifier_client.search.threshold import Threshold

# A string is confirmed by about eight examples or more, so further clusters would be of no use.
_EXAMPLES_A_CLUSTER = 8
# Sharpening compares all pairs of clusters, which for 512 takes a tenth of a second.
_MAX_CLUSTERS = 512
# Four copies correct a string that has a few bits flipped.
_SAMPLES_A_CLUSTER = 4


class ThresholdSearch:
    def __init__(self, pool: Pool, examples: Examples, rng: np.random.Generator) -> None:
        self.model = Threshold(examples, rng)
        self._pool, self._examples, self._rng = pool, examples, rng
        self._screen = Screen(examples.inputs, rng)
        self._repaired: list[int] = []

    def run_round(self, scale: int, hints: list[int]) -> None:
        """Grow rules until that stalls, then look for the strings that they lack, and go on."""
        pool = self._pool
        centres, shifts = self._denoised(scale)
        short = short_forms(
            pool.rows[: MANY * scale], bits.pack(pool.majority < 0), pool.n, self._rng
        )
        dictionary = to_strings(np.concatenate([pool.majority, centres, shifts]))
        dictionary += [*short[: 2 * BATCH * scale], *pool.frequent, *hints]
        while self.model.error and (
            self.model.grow(dictionary + self._repaired)
            or self._try_solving(dictionary)
            or self._try_repairs(centres, dictionary, scale)
        ):
            pass

    def _denoised(self, scale: int) -> tuple[Matrix, Matrix]:
        """Return votes for the heavy strings, and for the shifts between them."""
        first_size = max(BATCH, len(self._examples) // _EXAMPLES_A_CLUSTER)
        size = min(_MAX_CLUSTERS, int(first_size * scale ** (1 / 3)))  # Sharpening is cubic.
        rows = self._pool.rows[
            self._rng.permutation(len(self._pool.rows))[: _SAMPLES_A_CLUSTER * size]
        ]
        votes = cluster(rows, self._pool.n)[:size]
        num_shifts = max(2, min(size // 2, len(votes)))
        return sharpen(votes, self.model.forms, num_shifts=num_shifts, rng=self._rng)

    def _try_solving(self, dictionary: list[int]) -> bool:
        if self.model.error > 0.25:
            return False
        strings = solve(self._examples.inputs, self.model.residual, self._pool.n)
        return self._offer(self._screen.strings(strings, self.model.residual), dictionary)

    def _try_repairs(self, centres: Matrix, dictionary: list[int], scale: int) -> bool:
        if not any(self.model.forms):
            return False
        guesses = centres[origins.strays(bits.pack(centres < 0), self.model.spectrum())]
        leads = self._screen.repairs(
            guesses[: BATCH // 4 * scale], self.model.residual, work=2 * WORK_A_ROUND * scale
        )
        return self._offer(leads, dictionary)

    def _offer(self, leads: list[Lead], dictionary: list[int]) -> bool:
        strings = [lead.string for lead in leads if lead.evidence > self._screen.significant + 2]
        self._repaired += strings
        return bool(strings) and self.model.grow(dictionary + self._repaired)
