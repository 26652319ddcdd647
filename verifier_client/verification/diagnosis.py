"""The last step of `verify`: what the samples themselves say about a verdict.

An acceptance stands only if the samples support the function. For a rejection, this looks for a
cause that the user can fix, such as a reversed bit order.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from shared import bits
from shared.targets.target import Target
from verifier_client.data import Counts, Examples
from verifier_client.polynomial import Polynomial, correlations
from verifier_client.search import propose
from verifier_client.search.sample_tests import look_independent
from verifier_client.verification.misreadings import LABEL_FIRST, Q0_FIRST, USUAL_REORDERINGS
from verifier_client.verification.null_models import DECISIVE, HEAVY_FLIP_RATE, self_comparison
from verifier_client.verification.qubit_counts import QubitCounts
from verifier_client.verification.sample_model import Ideal, Likelihood
from verifier_client.verification.support import (
    NULL_EXPLANATIONS,
    Support,
    assess_support,
    draw_rows,
)
from verifier_client.verification.verdict import Verdict

# Each other reading of the files gets one round of the search, which need only find one string.
_EFFORT, _MOST_EXAMPLES = 0.1, 6000
_CONFIRMED = 5  # In standard errors, on examples that the search did not see.
# With fewer samples, honest ones may by chance be all different or all zero.
_FEWEST_DESCRIBED = 32
_IDLE_SHARE = 0.95  # Of an idle device's samples, at least this share lies near zero.


def with_support(verdict: Verdict, source: Examples | Target) -> Verdict:
    """Return the verdict with its `support`; it becomes a rejection if the samples give none."""
    samples, spectrum = verdict.samples, verdict.sampled_spectrum
    if samples is None or not samples.total:
        return verdict
    support = (
        assess_support(samples, spectrum or _nothing(verdict.n), verdict.hypothesis)
        if verdict or spectrum
        else None
    )
    if not verdict and not verdict.known_spectrum:
        # A spectrum that failed the check may be far from f's, so a poor fit to it proves nothing.
        stands = support and (support.is_misreading or (support.passes and _has_strings(spectrum)))
        support = support if stands else _diagnose(samples, source)
    if support is None or support.passes:
        return replace(verdict, support=support)
    if verdict.provenance:  # A prover's reply states its own bit order, so no flag can help.
        support = replace(support, explanation=support.explanation.replace(Q0_FIRST, ""))
    refused = replace(verdict, parity=None, reason=support.explanation, support=support)
    if support.is_misreading:  # The figures describe the misread function.
        refused = refused.without_best_found()
    if verdict or support.is_misreading:
        return replace(refused, regret_bound=None, weight_bound=None, coefficient_error=None)
    return refused


def _nothing(n: int) -> Polynomial:
    """Return the empty spectrum. A flat one may have no string heavy enough to list."""
    return Polynomial(n, bits.from_ints([], n), np.zeros(0))


def _has_strings(spectrum: Polynomial | None) -> bool:
    """Whether it is more than a constant, which the examples give with no help."""
    return spectrum is not None and bool(spectrum.strings[spectrum.coefficients != 0].any())


def _diagnose(samples: Counts, source: Examples | Target) -> Support | None:
    device = _null_model(samples)
    # Zeros and uniform bits read the same in any order.
    is_featureless = device == "idle" or (
        device == "uniform" and look_independent(draw_rows(samples), samples.num_bits)
    )
    if not is_featureless and (misreading := _find_misreading(samples, source)):
        return misreading
    return Support(finding=device, explanation=NULL_EXPLANATIONS[device]) if device else None


def _find_misreading(samples: Counts, source: Examples | Target) -> Support | None:
    rng = np.random.default_rng(0)
    if isinstance(source, Target):
        examples = Examples.draw(source, _MOST_EXAMPLES, rng)
    else:
        examples = source[rng.choice(len(source), min(len(source), _MOST_EXAMPLES), replace=False)]
    for misreading, reread_samples, reread_examples in _other_readings(samples, examples):
        if _agree(reread_samples, reread_examples, rng):
            return misreading
    return None


def _other_readings(
    samples: Counts, examples: Examples
) -> Iterator[tuple[Support, Counts, Examples]]:
    n = examples.n
    for reordering in USUAL_REORDERINGS:
        reordered = Counts.from_rows(reordering(samples.rows, n), n, samples.counts)
        yield Support(finding=reordering.finding, explanation=str(reordering)), reordered, examples
    # If the file has its label first, its last variable was read as the label. When f ignores that
    # variable the labels are random, so no reordering of the samples fits, and the columns must
    # be read again.
    columns = np.column_stack([bits.unpack(examples.inputs, n), examples.labels])
    explanation = f"the samples fit the examples when those are read another way. {LABEL_FIRST}"
    relabelled = Examples(n, bits.pack(columns[:, 1:]), columns[:, 0])
    yield Support(finding="label-first", explanation=explanation), samples, relabelled


def _agree(samples: Counts, examples: Examples, rng: np.random.Generator) -> bool:
    """Whether a search finds strings that other examples confirm and the samples support."""
    share = len(examples) * 2 // 3
    seen, fresh = examples[:share], examples[share:]
    strings = propose(samples, seen, rng=rng, effort=_EFFORT).heaviest(len(fresh)).strings
    estimates = Polynomial(examples.n, strings, correlations(strings, fresh.inputs, fresh.signs))
    if not _has_strings(estimates.heaviest(smallest=_CONFIRMED / len(fresh) ** 0.5)):
        return False
    return assess_support(samples, estimates).finding == "borne-out"


def _null_model(samples: Counts) -> str | None:
    """Return "idle" or "uniform" if the samples, with no spectrum to go by, look like that."""
    rows, n = draw_rows(samples), samples.num_bits
    if len(rows) < _FEWEST_DESCRIBED or QubitCounts(rows, np.zeros(n)).busy.any():
        return None
    unseen, as_copies = self_comparison(rows, n)
    if as_copies > Likelihood(unseen, Ideal.idle(n)).best() + DECISIVE:
        return None
    if np.mean(np.bitwise_count(rows).sum(axis=1) <= HEAVY_FLIP_RATE * n) >= _IDLE_SHARE:
        return "idle"
    return "uniform" if Likelihood(rows, Ideal.idle(n)).best() < DECISIVE else None
