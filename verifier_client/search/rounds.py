"""The search itself: rounds of doubling work, until the labels are explained or the work is spent.

Each round extends two models, and each hands its strings to the other: a table, which suits few
forms, and a threshold of rules, which suits many. The one that describes the labels in fewer nats
is the hypothesis.
"""

import math
from itertools import count

import numpy as np

from shared import bits, gf2
from shared.progress import working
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
_LARGE_ERROR = 0.05
# The model that is ahead gets this many times the work of the other.
_LEADERS_ADVANTAGE = 4
# Rules that keep this share of a table's error have found nothing that it lacks.
_AS_GOOD = 0.9
# With this many samples a bit, a span that can be decoded does not look uniform. Fewer samples
# prove less, and earn more work in proportion.
_SAMPLES_A_BIT = 32
# Nats. The luckiest of the strings that a search tries saves about ten, after its penalty.
_LEAST_SAVING = 15


@working("searching")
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
    last_scale = _LAST_SCALE * min(effort, effort**2)
    model = _search(Pool.draw(samples, rng), examples, rng, last_scale=last_scale)
    saving = len(examples) * math.log(2) - model.description_length
    is_consistent = isinstance(model, Table) and model.span.is_consistent
    return model.polynomial() if is_consistent or saving > _LEAST_SAVING else nothing


def _search(
    pool: Pool, examples: Examples, rng: np.random.Generator, *, last_scale: float
) -> Table | Threshold:
    tables, thresholds = TableSearch(pool, examples, rng), ThresholdSearch(pool, examples, rng)
    table, threshold = tables.model, thresholds.model
    best: Table | Threshold = table
    for scale in (1 << level for level in count()):
        lesser = max(1, scale // _LEADERS_ADVANTAGE)
        tables.run_round(scale if best is table else lesser)
        if table.span.is_consistent and table.span.counts.all():
            return table
        thresholds.run_round(lesser if best is table else scale, tables.hints())
        table.try_span(bits.to_ints(threshold.spectrum().heaviest().strings))
        best = table if table.description_length <= threshold.description_length else threshold
        if table.span.is_consistent or 2 * scale > last_scale * min(1, best.error / _LARGE_ERROR):
            break
        # Strings that are close together look like noisy copies until the second round parts them.
        if scale > 1 and best.error > _AS_GOOD * table.error and tables.leaves_only_label_noise:
            break
        are_enough = scale * len(pool.rows) >= _SAMPLES_A_BIT * pool.n
        if are_enough and origins.look_uniform(pool.rows, pool.n):
            break
    return best
