"""Candidate strings meet the examples here. What they confirm becomes a form."""

import math
from itertools import repeat

from shared import bits, gf2
from shared.bits import Rows
from verifier_client.data import Examples
from verifier_client.polynomial import Polynomial, correlations
from verifier_client.search.forms import Forms
from verifier_client.search.labels import Matrix
from verifier_client.search.origins import MOST_TRACED_STRINGS
from verifier_client.search.repair import Lead, repair

_MAX_EXAMPLES = 4096
_MARGIN = 1.0
_LOWEST_PRICE = 6.0
_NEAR_MISS = 4.0


class Screen:
    """Each `try_` method returns whether it confirmed a form, and adds its cost to `work`."""

    def __init__(self, examples: Examples) -> None:
        self._all, self._examples = examples, examples[:_MAX_EXAMPLES]
        self._trials = 1.0
        self.work = 0.0
        self.forms = Forms.tally([], examples)
        self._residual = self.forms.residual(self._examples)

    @property
    def price(self) -> float:
        """A strength that none of the strings tried so far is likely to have by chance."""
        return math.log(self._trials) + _MARGIN

    def estimate(self) -> Polynomial:
        """Return the heavier strings in the forms' span, in proportion to their coefficients."""
        strings = gf2.span(bits.from_ints(self.forms.strings, self._all.n))
        p = Polynomial(self._all.n, strings, gf2.walsh(self.forms.sums) + 0.5)
        return p.heaviest(MOST_TRACED_STRINGS)

    def try_each(self, strings: Rows) -> bool:
        residual = self._residual
        sums = len(residual) * correlations(strings, self._examples.inputs, residual)
        self._trials += len(strings)
        self.work += 50 + len(strings) * self._examples.inputs.size / 400
        strengths = sums**2 / (2 * residual @ residual)
        return self._try_leads(list(map(Lead, strengths, repeat(0.0), bits.to_ints(strings))))

    def try_span(self, strings: list[int]) -> bool:
        """Try strings together, which finds coefficients that are too small to confirm singly."""
        return self._admit(strings, price=_LOWEST_PRICE, fee=_LOWEST_PRICE)

    def try_repairs(self, guesses: list[Matrix], *, work: float) -> bool:
        """Try about as many corrections of the guesses as this much work allows."""
        inputs = self._examples.inputs
        per_pattern, per_pair = 3 + inputs.size / 300, len(inputs) / 5e4
        each = work / len(guesses)
        breadth = int(min(2048, max(12, min(each / per_pattern, math.sqrt(each / per_pair)))))
        self._trials += len(guesses) * math.log(2 * breadth) ** 2
        self.work += len(guesses) * (100 + breadth * (per_pattern + breadth * per_pair))
        repaired = (repair(guess, inputs, self._residual, breadth=breadth) for guess in guesses)
        return self._try_leads([lead for leads in repaired for lead in leads])

    def _try_leads(self, leads: list[Lead]) -> bool:
        leads = sorted(leads, reverse=True)
        sure = [lead.string for lead in leads if lead.strength > self.price]
        if self._admit(sure, price=_LOWEST_PRICE, fee=0):
            return True
        # Leads that fall a little short may still pass together, if their XORs bear them out.
        near = [lead for lead in leads[:4] if lead.strength > self.price - _NEAR_MISS]
        price = max(_LOWEST_PRICE, self.price + max((lead.handicap for lead in near), default=0))
        return len(near) > 1 and self._admit([lead.string for lead in near], price=price, fee=0)

    def _admit(self, candidates: list[int], *, price: float, fee: float) -> bool:
        forms = self.forms.extended(candidates, self._all, price=price, fee=fee)
        per_form = 130 + self._all.inputs.size / 200 + len(self.forms.sums) * 2
        self.work += min(8, len(candidates)) * per_form
        if forms is self.forms:
            return False
        self.forms, self._residual = forms, forms.residual(self._examples)
        return True
