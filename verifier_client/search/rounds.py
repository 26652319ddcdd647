"""The search itself: rounds of doubling work, until the labels are explained or the work is spent.

Each round improves two models, which share the strings that they find: a truth table over a few
forms, and a threshold of weighted rules, which suits many forms. The hypothesis is the one with the
shorter description length: the nats needed to write down the model, and then the labels given it.
"""

import math
from itertools import count

import numpy as np

from shared import bits, gf2
from shared.progress import working
from verifier_client.data import Counts, Examples
from verifier_client.polynomial import Polynomial
from verifier_client.search.completion import complete
from verifier_client.search.pool import Pool
from verifier_client.search.spans import Span
from verifier_client.search.table import Table
from verifier_client.search.table_search import TableSearch
from verifier_client.search.threshold import Threshold
from verifier_client.search.threshold_search import ThresholdSearch

# The last round's work, as a multiple of the first's. That allows seven rounds, so a search that
# gets nowhere ends in a few seconds.
_LAST_SCALE = 64
# An error below the default ε seldom changes a verdict, so it gets less work, in proportion.
_LARGE_ERROR = 0.05
# The better model gets this many times the work of the other, which may still overtake it.
_BETTER_MODEL_WORK = 4
# Rules whose error is still this share of the table's have found nothing that the table lacks.
_AS_GOOD = 0.9
# Samples that can be decoded do not look uniform once there are this many for each bit, or this
# many in all, since the test gains power with width. Fewer samples get more rounds, in proportion.
_SAMPLES_A_BIT, _ENOUGH_SAMPLES = 32, 2048
# Under light noise, the samples' strings are found by this round. If the examples confirm none, the
# samples are of another function, or of an idle device.
_SCALE_FOR_LIGHT_NOISE = 4
# In nats. By chance alone, the best of all the strings tried shortens a description by about ten.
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
    with_no_strings = table.description_length
    for scale in (1 << level for level in count()):
        lesser = max(1, scale // _BETTER_MODEL_WORK)
        tables.run_round(scale if best is table else lesser)
        if table.span.is_consistent and table.span.counts.all():
            return table
        thresholds.run_round(lesser if best is table else scale, tables.hints())
        table.try_span(bits.to_ints(threshold.spectrum().heaviest().strings))
        best = table if table.description_length <= threshold.description_length else threshold
        if table.span.is_consistent or 2 * scale > last_scale * min(1, best.error / _LARGE_ERROR):
            break
        # Not after one round, since only the second separates strings that are a few bits apart.
        if scale > 1 and best.error > _AS_GOOD * table.error and tables.leaves_only_label_noise:
            break
        has_nothing = best.description_length > with_no_strings - _LEAST_SAVING
        if _samples_offer_no_more(pool, scale, has_nothing=has_nothing):
            break
    return best


def _samples_offer_no_more(pool: Pool, scale: int, *, has_nothing: bool) -> bool:
    """Whether further rounds, which serve to see through heavy noise, would have nothing to see."""
    are_enough = scale * len(pool.rows) >= min(_SAMPLES_A_BIT * pool.n, _ENOUGH_SAMPLES)
    if are_enough and pool.looks_uniform:
        return True
    if has_nothing and scale >= _SCALE_FOR_LIGHT_NOISE:
        return pool.shows_a_string or (are_enough and pool.looks_idle)
    return False
