"""What to try after a rejection."""

import math
from dataclasses import replace

import numpy as np

from shared import bits
from verifier_client import text
from verifier_client.check import Certificate, Evidence
from verifier_client.data import Counts
from verifier_client.hypothesis import Hypothesis
from verifier_client.intervals import upper_rate
from verifier_client.verification import forecasts, planning
from verifier_client.verification.audit import audit
from verifier_client.verification.requirements import Requirements
from verifier_client.verification.support import draw_rows

# Advice should hold nine times in ten. Both this run and the next may each be unlucky one time in
# twenty, which is this many standard deviations.
_BAD_LUCK, _DEVIATIONS = 0.05, 1.645
_MOST_ADVISED_EXAMPLES = 10_000_000  # Nobody is likely to follow advice to get more.
_GROWTH = math.sqrt(2)  # The ratio between the numbers of examples that are tried.
# Strings that were built from fewer samples than this would fit those samples whatever they were.
_FEWEST_INFORMATIVE_SAMPLES = 64
_COMPARED_SAMPLES = 1024  # Comparing every pair of these takes a few milliseconds.


def advise(
    h: Hypothesis,
    evidence: Evidence,
    found: Certificate,
    samples: Counts,
    needs: Requirements,
    *,
    num_examples: int,
) -> str:
    sentences = [_remedy(h, evidence, samples, needs, num_examples)]
    if needs.epsilon < found.regret_bound < 1 / 2:  # A bound of 1/2 or more says nothing.
        sentences.append(f"These examples prove `epsilon={text.at_most(found.regret_bound)}`.")
    return " ".join(sentences)


def _remedy(
    h: Hypothesis, evidence: Evidence, samples: Counts, needs: Requirements, num_examples: int
) -> str:
    if forecasts.would_pass(h, forecasts.scaled(evidence, forecasts.UNLIMITED_EXAMPLES), needs):
        if enough := _enough_examples(h, evidence, needs, num_examples):
            return f"About {enough:,} examples should settle it, with these same samples."
        return "More examples may settle it, but it is too close to say how many."
    rate = evidence.disagreements / evidence.num_examples
    errs = f"The function that was found errs on {rate:.0%} of the examples"
    if samples.total < _FEWEST_INFORMATIVE_SAMPLES or not _samples_are_explained(
        h, evidence, samples
    ):
        return (
            f"{errs}, so much of it is still missing. Try {what_to_add(samples, num_examples)}. "
            "If that does not help, the samples may be of another function, or too noisy."
        )
    return (
        f"{errs}, yet it explains the samples. Either the labels are too noisy to check at these "
        "settings, or the prover hides part of the function. If you know that at least some share "
        "of the labels is flipped, give it as `min_label_noise`."
    )


def what_to_add(samples: Counts, num_examples: int) -> str:
    """Say whether more shots could help, or only more examples.

    Shots cannot help if most samples are already noisy copies of one another, and there are about
    as many as `verify` would have asked for with these examples.
    """
    is_ample = 3 * samples.total >= planning.default_shots(num_examples, Requirements())
    if not is_ample:
        return "more shots or examples"
    rows, n = draw_rows(samples, _COMPARED_SAMPLES), samples.num_bits
    distances = bits.distances(rows, rows)
    np.fill_diagonal(distances, n)
    # By Hoeffding, a uniform string is this near to any of the others one time in a hundred.
    radius = max(0.0, n / 2 - math.sqrt(n / 2 * math.log(100 * len(rows))))
    are_copies = np.mean(distances.min(axis=1) <= radius) > 1 / 2
    return "more examples" if are_copies else "more shots or examples"


def _enough_examples(
    h: Hypothesis, evidence: Evidence, needs: Requirements, num_examples: int
) -> int | None:
    total = num_examples
    while total <= _MOST_ADVISED_EXAMPLES:
        total = int(float(f"{total * _GROWTH:.2g}"))
        first, most = planning.search_shares(total, needs)
        fresh = total - (first if forecasts.is_small_table(h, first) else most)
        if forecasts.would_pass(h, _unlucky(h, evidence, fresh, needs), needs):
            return total
    return None


def _unlucky(h: Hypothesis, evidence: Evidence, size: int, needs: Requirements) -> Evidence:
    """Return what `size` fresh examples show if these were lucky for h, and those are not."""
    d = upper_rate(evidence.disagreements, evidence.num_examples, risk=_BAD_LUCK)
    disagreements = min(size, math.ceil(size * d + _DEVIATIONS * math.sqrt(size * d * (1 - d))))
    shift = _DEVIATIONS * math.sqrt(4 * d * (1 / evidence.num_examples + 1 / size))
    estimates = abs(evidence.estimates) if needs.allow_negation else evidence.estimates
    leader = float(estimates.max()) - shift
    unlucky = replace(
        evidence,
        num_examples=size,
        disagreements=disagreements,
        estimates=np.minimum(estimates + shift, leader),  # A tie needs the most examples.
    )
    if math.inf in np.abs(evidence.unlisted):
        return unlucky
    # Add the largest noise among 2ⁿ estimates. No unlisted string is taken to be truly above the
    # leader, since the search would have listed it.
    noise = math.sqrt(2 * h.spectrum.n * math.log(2) * 4 * d / size)
    highest = min(max(np.abs(evidence.unlisted)), leader) + noise
    return replace(unlucky, unlisted=(-highest, highest))


def _samples_are_explained(h: Hypothesis, evidence: Evidence, samples: Counts) -> bool:
    """Tell noisy labels from an h that lacks a part of f.

    A missing part has Fourier weight, and so gives samples far from h's strings. Noise gives none.
    """
    measured = min(h.weight, float(evidence.estimates @ evidence.estimates))
    return 1 - audit(samples, h.spectrum).background > (h.weight + measured) / 2
