"""The search's schedule: rounds of growing cost, until f is explained or the work is spent."""

from itertools import islice

import numpy as np

from shared import bits, gf2
from shared.bits import Rows
from verifier_client.data import Counts, Examples
from verifier_client.polynomial import Polynomial
from verifier_client.search.candidates import plain_candidates, promising, short_forms, to_signs
from verifier_client.search.decoder import Decoding, decode
from verifier_client.search.forms import Forms
from verifier_client.search.labels import Matrix
from verifier_client.search.origins import Origins, bear_out
from verifier_client.search.screen import Screen
from verifier_client.search.table import boolean_polynomial

# Work is counted, never timed, so that a seed fixes the result. A unit is about a microsecond.
_WORK = 1_100_000
_FIRST_ROUND_WORK = 2_000
_MAX_ROUNDS = 100
_MAX_SAMPLES, _MAX_SAMPLE_BITS = 1 << 14, 1 << 21
_MAX_ANCHORS = 5
_FINAL_PRICE = 10.0


def propose(
    samples: Counts, examples: Examples, *, rng: np.random.Generator, effort: float = 1.0
) -> Polynomial:
    """Return a Boolean polynomial that the samples suggest and the examples confirm, or none.

    It promises nothing: only a check on other examples can. `samples` have n bits, and may be
    hostile. The work before giving up grows as the square of `effort` up to 1, then in proportion.
    """
    nothing = Polynomial(examples.n, bits.from_ints([], examples.n), np.zeros(0))
    if not samples.total or not len(examples):
        return nothing
    search = _Search(samples, Screen(examples), rng)
    if examples.is_truth_table:
        # Nothing needs confirming: a string that f does not use gets exactly zero.
        forms = Forms.tally(gf2.Basis(bits.to_ints(samples.rows)).strings, examples)
    else:
        forms = search.run(budget=_WORK * min(effort, effort**2))
        if not forms.is_complete:
            # Among so many trials, a form can pass by chance. It would stay as weak as it came.
            forms = forms.tidied(_FINAL_PRICE)
            if forms.strength < search.screen.price + _FINAL_PRICE:
                return nothing
    p = boolean_polynomial(forms, examples.n)
    return p if bear_out(search.pool, p) else nothing


class _Search:
    def __init__(self, samples: Counts, screen: Screen, rng: np.random.Generator) -> None:
        self.screen, self._rng, self._n = screen, rng, samples.num_bits
        size = min(samples.total, _MAX_SAMPLES, _MAX_SAMPLE_BITS // self._n)
        shots = rng.choice(samples.total, size, replace=False)
        # Single samples in random order, so that any prefix is a fair draw.
        self.pool = samples.rows[np.searchsorted(samples.counts.cumsum(), shots, side="right")]
        self._votes = to_signs(self.pool[:1024], self._n).sum(axis=0)
        self._plain = plain_candidates(samples, self.pool, self._votes)
        self._num_decodings = 0
        self._own_work = 0.0

    @property
    def _work(self) -> float:
        return self._own_work + self.screen.work

    def run(self, *, budget: float) -> Forms:
        level = 0
        for _ in range(_MAX_ROUNDS):
            if self.screen.forms.is_complete:
                break
            start = self._work
            if self._try_cheaply(level) or self._round(level, budget):
                budget += 0 if level else self._work - start  # An easy advance is free.
                level = max(0, level - 2)
            elif self._work >= budget or (level and self._only_label_noise_is_left()):
                break
            else:
                level += 1
        return self.screen.forms

    def _try_cheaply(self, level: int) -> bool:
        """Try the plain candidates, then the short forms that tell near strings apart."""
        if level == 0 and self.screen.try_each(self._plain):
            return True
        rows = self.pool[: 2048 << level if level else 512]
        majority = bits.pack(self._votes[None] < 0)
        centres = np.concatenate([majority, self.screen.estimate().strings])
        forms = short_forms(rows, centres, self._n, self._rng)
        self._own_work += 300 + len(rows) * (centres.size / 500 + self._n / 300 + self._n**2 / 5e4)
        known = gf2.Basis(self.screen.forms.strings)
        new = list(islice((form for form in forms if form not in known), 8))
        return self.screen.try_span(bits.to_ints(majority) + new)

    def _round(self, level: int, budget: float) -> bool:
        """Decode several times, then repair the best decoding. Stop at the first advance."""
        start, allowance = self._work, _FIRST_ROUND_WORK << level
        size = max(64, 8192 // max(64, self._n)) << level
        decodings: list[Decoding] = []
        while not decodings or (
            self._work < budget and (len(decodings) < 2 or self._work < start + allowance)
        ):
            max_rank = 8 if level > 2 and len(decodings) % 5 > 2 else 6
            max_work = max(budget - self._work, _FIRST_ROUND_WORK)
            decoding = self._decode(size, max_rank=max_rank, max_work=max_work)
            decodings.append(decoding)
            if self.screen.try_span(decoding.basis()):
                return True
            if level and self.screen.try_repairs(self._guesses(decoding), work=1000):
                return True
        guesses = self._guesses(max(decodings, key=lambda each: each.score))
        # A decoder sees nothing in a cluster of one, and little in strings that are one bit apart.
        lone = self._rng.choice(self._strays(64), 1) if level % 2 else None
        guesses.append(self._votes if lone is None else to_signs(lone, self._n)[0])
        return self.screen.try_repairs(guesses, work=min(2 * allowance, budget / 3))

    def _decode(self, size: int, *, max_rank: int, max_work: float) -> Decoding:
        self._num_decodings += 1
        forms = self.screen.forms
        # Samples that are already explained can drown the rest, so some decodings go without them.
        turn = self._num_decodings % 3
        crowded = len(forms) > _MAX_ANCHORS
        if (crowded and turn != 0) or (not crowded and turn == 0 and forms.agreement > 0.3):
            rows = self._strays(size)
        else:
            # Confirmed strings join as noiseless samples, which anchors the labels.
            rows = np.concatenate([self.pool[:size], bits.from_ints(forms.strings, self._n)])
        by_samples = self._num_decodings % 2 == 1
        decoding = decode(
            to_signs(rows, self._n),
            by_samples=by_samples,
            max_rank=max_rank,
            max_work=max_work,
            rng=self._rng,
        )
        self._own_work += decoding.work
        return decoding

    def _strays(self, size: int) -> Rows:
        """Return samples that the forms do not explain, or any if there is none."""
        rows = self.pool[: 4 * size]
        strays = rows[Origins.trace(rows, self.screen.estimate()).strays()]
        self._own_work += 300 + len(rows) * min(256, len(self.screen.forms.sums)) / 100
        return (strays if len(strays) else rows)[:size]

    def _only_label_noise_is_left(self) -> bool:
        """By Parseval, a residual that is not noise has its share of the samples."""
        forms = self.screen.forms
        if forms.agreement < 0.2 or not forms.errs_evenly:
            return False
        return Origins.trace(self.pool[:512], self.screen.estimate()).rule_out(1 - forms.agreement)

    def _guesses(self, decoding: Decoding) -> list[Matrix]:
        return promising(decoding, self.screen.forms.strings, self._rng)
