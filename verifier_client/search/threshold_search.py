"""The search for a threshold of rules: it builds the dictionary that the rules grow from."""

from itertools import cycle

import numpy as np

from shared import bits
from verifier_client.data import Counts, Examples
from verifier_client.search import sample_tests
from verifier_client.search.clusters import cluster, denoise_by_differences
from verifier_client.search.elimination import solve_parities
from verifier_client.search.groups import short_forms
from verifier_client.search.pool import BATCH, FIRST_ROUND_WORK, TEST_SAMPLES, Pool
from verifier_client.search.repair import Candidate, Screen
from verifier_client.search.signs import Matrix, to_strings
from verifier_client.search.threshold import Threshold

# A spectrum of k strings needs about 8k examples, so further clusters would be of no use.
_EXAMPLES_A_CLUSTER = 8
# Denoising costs the cube of the number of clusters, and for 512 that is a tenth of a second.
_MAX_CLUSTERS = 512
# Four copies correct a string that has a few bits flipped.
_SAMPLES_A_CLUSTER = 4
# The nats beyond significance that a repaired string needs. Once it is in the dictionary, its
# penalty no longer reflects how many strings were tried, so a false positive would stay.
_REPAIR_MARGIN = 2
# A model that errs more often than this lacks more than a form or two.
_NEARLY_RIGHT = 0.25


class ThresholdSearch:
    def __init__(self, pool: Pool, examples: Examples, rng: np.random.Generator) -> None:
        self.model = Threshold(examples, rng)
        self._pool, self._examples, self._rng = pool, examples, rng
        self._screen = Screen(examples.inputs, rng)
        self._repaired: list[int] = []
        # Nothing tells beforehand whether the strings are far apart, so rounds alternate.
        self._is_tight = cycle([False, True])

    def run_round(self, scale: int, hints: list[int]) -> None:
        """Grow rules until that stalls, then look for the strings that they lack, and go on."""
        pool = self._pool
        centres, shifts = self._denoised(scale)
        majority = bits.pack(pool.majority < 0)
        short = short_forms(pool.rows[: TEST_SAMPLES * scale], majority, pool.n, self._rng)
        dictionary = to_strings(np.concatenate([pool.majority, centres, shifts]))
        dictionary += [*short[: 2 * BATCH * scale], *pool.frequent, *hints]

        def grow() -> bool:
            return self.model.grow(dictionary + self._repaired + self._xors())

        forms = self.model.forms
        while self.model.error and (
            grow()
            or (self._keep(self._solutions()) and grow())
            or (self._keep(self._repairs(centres, scale)) and grow())
        ):
            pass
        if self.model.forms != forms:
            self.model.regrow(self._xors())

    def _denoised(self, scale: int) -> tuple[Matrix, Matrix]:
        """Return votes for the heavy strings, and for the shifts between them."""
        first_size = max(BATCH, len(self._examples) // _EXAMPLES_A_CLUSTER)
        size = min(_MAX_CLUSTERS, int(first_size * scale ** (1 / 3)))
        rows = self._rng.permutation(self._pool.rows)[: _SAMPLES_A_CLUSTER * size]
        tight = next(self._is_tight)
        votes, radius = cluster(rows, self._pool.n, tight=tight)
        return denoise_by_differences(
            votes[:size],
            self.model.forms,
            num_shifts=max(2, min(size // 2, len(votes))),
            max_radius=radius if tight else 2 * radius,  # A difference has the noise of two.
            rng=self._rng,
        )

    def _xors(self) -> list[int]:
        """Return XORs of two of the model's forms: those that recur, and then the shortest."""
        forms = bits.from_ints(self.model.forms[:BATCH], self._pool.n)
        left, right = np.triu_indices(len(forms), 1)
        xors = Counts.from_rows(forms[left] ^ forms[right], self._pool.n)
        order = np.lexsort([np.bitwise_count(xors.rows).sum(axis=1), -xors.counts])
        return bits.to_ints(xors.rows[order[:BATCH]])

    def _solutions(self) -> list[Candidate]:
        """Solve for missing forms. If only one or two are, they decide the model's worst errors."""
        if self.model.error > _NEARLY_RIGHT:
            return []
        worst = self._examples[np.argsort(-abs(self.model.residual), kind="stable")]
        strings = solve_parities(worst.inputs, worst.labels, worst.n)
        return self._screen.strings(strings, self.model.residual)

    def _repairs(self, centres: Matrix, scale: int) -> list[Candidate]:
        """Repair the largest clusters that the model does not explain."""
        if not any(self.model.forms):
            return []
        guesses = centres[sample_tests.outliers(bits.pack(centres < 0), self.model.spectrum())]
        guesses = guesses[: BATCH // 4 * scale]
        return self._screen.repairs(guesses, self.model.residual, work=2 * FIRST_ROUND_WORK * scale)

    def _keep(self, candidates: list[Candidate]) -> bool:
        least = self._screen.significant + _REPAIR_MARGIN
        strings = [candidate.string for candidate in candidates if candidate.evidence > least]
        self._repaired += strings
        return bool(strings)
