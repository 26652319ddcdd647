"""Holds a protocol's verdict to the samples: an acceptance needs their support, and a rejection
is searched for a cause that the user can mend."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from shared import bits
from shared.targets.target import Target
from verifier_client.data import Counts, Examples
from verifier_client.polynomial import Polynomial, correlations
from verifier_client.search import propose
from verifier_client.verification.contest import DECISIVE, FAIR_FLIPS, self_comparison
from verifier_client.verification.misreadings import LABEL_FIRST, Q0_FIRST, USUAL_MOVES
from verifier_client.verification.qubit_counts import QubitCounts
from verifier_client.verification.sample_model import Ideal, Likelihood
from verifier_client.verification.support import BLANKS, Support, draw_rows, weigh
from verifier_client.verification.verdict import Verdict

# Each other reading gets a short search, so that all of them cost less than the first one did.
_EFFORT, _MOST_EXAMPLES = 0.25, 6000
_CONFIRMED = 5  # Standard errors, on examples that the search did not see.
_FEWEST_DESCRIBED = 32  # Fewer samples may well all be of different strings, or of the zero one.
_IDLE_SHARE = 0.95  # The share of the samples that must lie near zero.


def hold_to_samples(verdict: Verdict, source: Examples | Target) -> Verdict:
    """Return the verdict with its `support`; as a rejection, if the samples lend none."""
    samples, spectrum = verdict.samples, verdict.sampled_spectrum
    if samples is None or not samples.total:
        return verdict
    support = (
        weigh(samples, spectrum or _nothing(verdict.n), verdict.hypothesis)
        if verdict or spectrum
        else None
    )
    if not verdict and not verdict.known_spectrum:
        # A spectrum that failed the check may be far from f's, so its misfit proves nothing.
        stands = support and (support.is_misreading or (support.passes and _has_strings(spectrum)))
        support = support if stands else _diagnose(samples, source)
    if support is None or support.passes:
        return replace(verdict, support=support)
    if verdict.provenance:  # A prover's reply states its own bit order, so no flag can help.
        support = replace(support, explanation=support.explanation.replace(Q0_FIRST, ""))
    refused = replace(verdict, parity=None, reason=support.explanation, support=support)
    if support.is_misreading:  # Whatever was measured, it was of the wrong function.
        refused = refused.without_best_found()
    if verdict or support.is_misreading:
        return replace(refused, regret_bound=None, weight_bound=None, coefficient_error=None)
    return refused


def _nothing(n: int) -> Polynomial:
    """A flat spectrum may have no string heavy enough to list."""
    return Polynomial(n, bits.from_ints([], n), np.zeros(0))


def _has_strings(spectrum: Polynomial | None) -> bool:
    """Whether it is more than a constant, which the examples give with no help."""
    return spectrum is not None and bool(spectrum.strings[spectrum.coefficients != 0].any())


def _diagnose(samples: Counts, source: Examples | Target) -> Support | None:
    rng = np.random.default_rng(0)
    if isinstance(source, Target):
        examples = Examples.draw(source, _MOST_EXAMPLES, rng)
    else:
        examples = source[rng.choice(len(source), min(len(source), _MOST_EXAMPLES), replace=False)]
    blank = _blank_device(samples)
    if blank != "idle":  # Zeros read the same in any order.
        for misreading, reread_samples, reread_examples in _other_readings(samples, examples):
            if _agree(reread_samples, reread_examples, rng):
                return misreading
    return Support(finding=blank, explanation=BLANKS[blank]) if blank else None


def _other_readings(
    samples: Counts, examples: Examples
) -> Iterator[tuple[Support, Counts, Examples]]:
    n = examples.n
    for move in USUAL_MOVES:
        moved = Counts.from_rows(move(samples.rows, n), n, samples.counts)
        yield Support(finding=move.finding, explanation=str(move)), moved, examples
    # If the file has its label first, its last variable was read as the label. When f ignores that
    # variable the labels are random, so no move of the samples fits and the columns must be read
    # again.
    columns = np.column_stack([bits.unpack(examples.inputs, n), examples.labels])
    explanation = f"the samples fit the examples when those are read another way. {LABEL_FIRST}"
    relabelled = Examples(n, bits.pack(columns[:, 1:]), columns[:, 0])
    yield Support(finding="label-first", explanation=explanation), samples, relabelled


def _agree(samples: Counts, examples: Examples, rng: np.random.Generator) -> bool:
    """Whether a search finds strings that other examples confirm and the samples bear out."""
    share = len(examples) * 2 // 3
    seen, fresh = examples[:share], examples[share:]
    strings = propose(samples, seen, rng=rng, effort=_EFFORT).heaviest(len(fresh)).strings
    estimates = Polynomial(examples.n, strings, correlations(strings, fresh.inputs, fresh.signs))
    if not _has_strings(estimates.heaviest(smallest=_CONFIRMED / len(fresh) ** 0.5)):
        return False
    return weigh(samples, estimates).finding == "borne-out"


def _blank_device(samples: Counts) -> str | None:
    """Say whether the samples, by themselves, are those of an idle or a uniform device."""
    rows, n = draw_rows(samples), samples.num_bits
    if len(rows) < _FEWEST_DESCRIBED or QubitCounts(rows, np.zeros(n)).lively.any():
        return None
    unseen, as_copies = self_comparison(rows, n)
    if as_copies > Likelihood(unseen, Ideal.idle(n)).best() + DECISIVE:
        return None
    if np.mean(np.bitwise_count(rows).sum(axis=1) <= FAIR_FLIPS * n) >= _IDLE_SHARE:
        return "idle"
    return "uniform" if Likelihood(rows, Ideal.idle(n)).best() < DECISIVE else None
