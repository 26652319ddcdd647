"""The search for a table: it looks for a span of few strings, from which all the samples come."""

from collections.abc import Callable
from itertools import islice

import numpy as np

from shared import bits, gf2
from shared.bits import Rows
from verifier_client.data import Examples
from verifier_client.search import sample_tests, spans
from verifier_client.search.clusters import cluster
from verifier_client.search.decoder import Decoding, decode
from verifier_client.search.groups import short_forms
from verifier_client.search.pool import BATCH, FIRST_ROUND_WORK, TEST_SAMPLES, Pool
from verifier_client.search.repair import Screen
from verifier_client.search.signs import Matrix, to_signs, to_strings
from verifier_client.search.table import Table

# A decoding costs 2^rank, and a larger span can be built over several. Each draws its highest rank
# from this list, so that ranks 6 and 8 get about equal work.
_RANKS = 6, 6, 6, 8
# More work on one guess corrects only slightly more bits, so a few guesses beat one long attempt.
_GUESSES = 4
# The short forms that are tried at once. Each doubles the table that is tested.
_SHORT_FORMS = 8
# The Fourier weight that must have been found from the samples before the examples may supply the
# last form. With no such limit, elimination would find a parity whatever the prover sent.
_MOSTLY_FOUND = 1 / 4
# Every decoding gets a repair with this share of its own work. Only the best gets a long one.
_REPAIR_SHARE = 1 / 4


class TableSearch:
    def __init__(self, pool: Pool, examples: Examples, rng: np.random.Generator) -> None:
        self.model = Table(examples)
        self._pool, self._rng = pool, rng
        self._max_rank = spans.max_rank(len(examples))
        self._screen = Screen(examples.inputs, rng)
        self._decodings: list[Decoding] = []

    def run_round(self, scale: int) -> None:
        """Take each kind of step, cheapest first, for as long as it confirms forms."""
        self._decodings = []
        self._repeat(self._try_samples)
        self._repeat(lambda: self._try_short_forms(scale))
        if not self.leaves_only_label_noise:
            self._repeat(lambda: self._try_decodings(scale))
            self._repeat(lambda: self._try_repairs(scale))
            if self.model.span.agreement > _MOSTLY_FOUND:
                self._repeat(self.model.try_last_form)

    def hints(self) -> list[int]:
        """Return the strings that another search may find useful."""
        strings = bits.to_ints(self.model.spectrum().heaviest(BATCH // 2).strings)
        if self._decodings:
            strings += to_strings(self._best_decoding.promising(self._rng)[: BATCH // 2])
        return [*self.model.span.forms, *strings]

    @property
    def leaves_only_label_noise(self) -> bool:
        """Whether the residual looks like label noise, and not like a missing part of f.

        A missing part has Fourier weight, so that share of the samples would be outliers.
        """
        span = self.model.span
        least = 0 if span.forms else _MOSTLY_FOUND  # A slightly biased constant explains nothing.
        if not least < span.agreement < 1 or not span.errs_evenly:
            return False
        rows = self._pool.rows[:TEST_SAMPLES]
        return sample_tests.has_fewer_outliers(
            rows, self.model.spectrum(), share=1 - span.agreement
        )

    def _repeat(self, step: Callable[[], bool]) -> None:
        for _ in range(self._max_rank):  # Each success adds a form, or trades one for a better.
            span = self.model.span
            if span.is_consistent or len(span) >= self._max_rank or not step():
                break

    def _try_samples(self) -> bool:
        """Try what needs no decoding: the samples' span if it is small, and the clusters."""
        pool = self._pool
        basis = gf2.Basis(bits.to_ints(pool.rows[: 2 * self._max_rank]))
        if len(basis) <= self._max_rank and self.model.try_span(basis.strings):
            return True
        centres, _ = cluster(pool.rows[: 2 * BATCH], pool.n)
        strings = {*pool.frequent, *to_strings(pool.majority), *to_strings(centres[: BATCH // 2])}
        candidates = self._screen.strings(list(strings), self.model.residual)
        return self.model.try_candidates(candidates, significant=self._screen.significant)

    def _try_short_forms(self, scale: int) -> bool:
        pool = self._pool
        explained = self.model.spectrum().heaviest(sample_tests.MOST_STRINGS).strings
        centres = np.concatenate([bits.pack(pool.majority < 0), explained])
        forms = short_forms(pool.rows[: TEST_SAMPLES * scale], centres, pool.n, self._rng)
        known = gf2.Basis(self.model.span.forms)
        new = islice((form for form in forms if form not in known), _SHORT_FORMS)
        return self.model.try_span([*to_strings(pool.majority), *new])

    def _try_decodings(self, scale: int) -> bool:
        """Restart the decoder until a span is confirmed or the round's work is spent."""
        work = 0.0
        while (
            work < FIRST_ROUND_WORK * scale or len(self._decodings) < 2
        ):  # One with each kind of seed.
            turn = len(self._decodings)
            decoding = decode(
                to_signs(self._rows_to_decode(BATCH * scale), self._pool.n),
                by_samples=turn % 2 == 0,
                max_rank=int(self._rng.choice(_RANKS)),
                rng=self._rng,
            )
            self._decodings.append(decoding)
            work += decoding.work
            if self.model.try_span(decoding.basis()):
                return True
            if self._repair(self._guesses(decoding), work=decoding.work * _REPAIR_SHARE):
                return True
        return False

    def _try_repairs(self, scale: int) -> bool:
        """Repair the round's best decoding at length, and two guesses that a decoder cannot make.

        One is an outlier, which may be a string that was drawn only once. The other is the samples'
        majority, which is near all the strings if they are only a few bits apart.
        """
        outlier = to_signs(self._rng.choice(self._outliers(BATCH), 1), self._pool.n)
        guesses = [self._guesses(self._best_decoding), outlier, self._pool.majority]
        return self._repair(np.concatenate(guesses), work=FIRST_ROUND_WORK * scale)

    @property
    def _best_decoding(self) -> Decoding:
        return max(self._decodings, key=lambda decoding: decoding.score)

    def _rows_to_decode(self, size: int) -> Rows:
        """Return, at random, either the outliers alone or any samples with the confirmed forms.

        Confirmed forms help to label the samples, but their own samples can hide the rarer ones.
        """
        if len(self.model.span) and self._rng.random() < 0.5:
            return self._outliers(size)
        anchors = bits.from_ints(self.model.span.forms, self._pool.n)
        return np.concatenate([self._pool.rows[:size], anchors])

    def _outliers(self, size: int) -> Rows:
        """Return samples that the table does not explain, or any if there is none."""
        rows = self._pool.rows[: max(TEST_SAMPLES, 2 * size)]
        outliers = rows[sample_tests.outliers(rows, self.model.spectrum())]
        return (outliers if len(outliers) else rows)[:size]

    def _guesses(self, decoding: Decoding) -> Matrix:
        """Return the log-odds of the most promising strings that would each add a dimension."""
        ranked, known = decoding.promising(self._rng), gf2.Basis(self.model.span.forms)
        chosen: list[int] = []
        for index, string in enumerate(to_strings(ranked)):
            if len(chosen) < _GUESSES and string not in known:
                known.include(string)
                chosen.append(index)
        return ranked[chosen or [0]]

    def _repair(self, guesses: Matrix, *, work: float) -> bool:
        candidates = self._screen.repairs(guesses, self.model.residual, work=work)
        return self.model.try_candidates(candidates, significant=self._screen.significant)
