"""The search itself: rounds of doubling work, until the labels are explained or the work is spent.

In a round, each source draws candidate strings from the samples and offers them to two models: a
table, which suits few forms, and a threshold of rules, which suits many. The model that describes
the labels in fewer nats is the hypothesis.
"""

import math

import numpy as np

from shared import bits, gf2
from verifier_client.data import Counts, Examples
from verifier_client.polynomial import Polynomial
from verifier_client.search import origins
from verifier_client.search.completion import complete
from verifier_client.search.pool import Pool
from verifier_client.search.spans import Span
from verifier_client.search.table import Table
from verifier_client.search.table_search import TableSearch
from verifier_client.search.threshold import Threshold
from verifier_client.search.threshold_search import ThresholdSearch

# Seven rounds, so that a search that gets nowhere ends in a second or two.
_LAST_SCALE = 64
# An error below the default ε seldom changes a verdict, so it earns less work, in proportion.
_WORTHWHILE_ERROR = 0.05
# Nats. The luckiest of the strings that a search tries saves about ten, after its penalty.
_LEAST_SAVING = 15


def propose(
    samples: Counts, examples: Examples, *, rng: np.random.Generator, effort: float = 1.0
) -> Polynomial:
    """Return a polynomial whose sign is the hypothesis, or an empty one if nothing was confirmed.

    Where the hypothesis has few forms, the polynomial is its exact expansion. It promises nothing:
    only a check on other examples can. `samples` have n bits, and may be hostile. The work before
    giving up grows as the square of `effort` up to 1, then in proportion.
    """
    nothing = Polynomial(examples.n, bits.from_ints([], examples.n), np.zeros(0))
    if not samples.total or not len(examples):
        return nothing
    if examples.is_truth_table:
        # Nothing needs confirming: a string that f does not use gets exactly zero.
        forms = gf2.Basis(bits.to_ints(samples.rows)).strings
        return complete(Span.tally(forms, examples), examples.n)
    model = _search(Pool.draw(samples, rng), examples, rng, _LAST_SCALE * min(effort, effort**2))
    return nothing if model is None else model.polynomial()


def _search(
    pool: Pool, examples: Examples, rng: np.random.Generator, last_scale: float
) -> Table | Threshold | None:
    tables, thresholds = TableSearch(pool, examples, rng), ThresholdSearch(pool, examples, rng)
    table, threshold = tables.model, thresholds.model
    scale = 1
    guessing = shortest = len(examples) * math.log(2)
    while True:
        tables.run_round(scale)
        if table.span.is_consistent and table.span.counts.all():
            return table
        thresholds.run_round(scale, tables.hints())
        table.try_span(bits.to_ints(threshold.spectrum().heaviest().strings))
        best = min(table, threshold, key=lambda model: model.description_length)
        if (
            table.span.is_consistent
            or not best.error
            or (best is table and tables.leaves_only_label_noise)
        ):
            return best
        is_confirmed = best.description_length < guessing - _LEAST_SAVING
        patience = last_scale * min(1, best.error / _WORTHWHILE_ERROR)
        if 2 * scale <= patience and not (
            scale >= 4 and best.error > 0.25 and origins.look_uniform(pool.rows, pool.n)
        ):
            scale *= 2
        elif best.description_length > shortest - _LEAST_SAVING:
            return best if is_confirmed else None
        shortest = best.description_length
