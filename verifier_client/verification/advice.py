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
_MOST_ADVISED_EXAMPLES = 10_000_000
_GROWTH = math.sqrt(2)
# Strings that were built from fewer samples than this would fit those samples whatever they were.
_FEWEST_TELLING_SAMPLES = 64
_COMPARED_SAMPLES = 1024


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
    if enough := _enough_examples(h, evidence, needs, num_examples):
        return f"About {enough:,} examples should settle it, with these same samples."
    if forecasts.would_pass(h, forecasts.scaled(evidence, forecasts.UNLIMITED_EXAMPLES), needs):
        return "More examples may settle it, but it is too close to say how many."
    rate = evidence.disagreements / evidence.num_examples
    errs = f"The function that was found errs on {rate:.0%} of the examples"
    if samples.total < _FEWEST_TELLING_SAMPLES or not _samples_are_explained(h, evidence, samples):
        return (
            f"{errs}, so much of it is still missing. Try {what_is_short(samples, num_examples)}. "
            "If that does not help, the samples may be of another function, or too noisy."
        )
    return (
        f"{errs}, yet it explains the samples. Either the labels are noisy, past what can be "
        "checked at these settings, or the prover hides part of the function. If you know a least "
        "rate of flipped labels, give it as `min_label_noise`."
    )


def what_is_short(samples: Counts, num_examples: int) -> str:
    """Name what may help. More shots cannot, once the examples are all that holds the search back.

    That is so when there are as many samples as those examples can confirm, and most samples are
    already noisy copies of one another.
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
        fresh = total - (first if forecasts.is_short(h, first) else most)
        if forecasts.would_pass(h, _unlucky(h, evidence, fresh, needs), needs):
            return total
    return None


def _unlucky(h: Hypothesis, evidence: Evidence, size: int, needs: Requirements) -> Evidence:
    """Return what `size` fresh examples show if these flattered h and those do not."""
    d = upper_rate(evidence.disagreements, evidence.num_examples, risk=_BAD_LUCK)
    disagreements = min(size, math.ceil(size * d + _DEVIATIONS * math.sqrt(size * d * (1 - d))))
    shift = _DEVIATIONS * math.sqrt(4 * d * (1 / evidence.num_examples + 1 / size))
    estimates = abs(evidence.estimates) if needs.allow_negation else evidence.estimates
    leader = float(estimates.max()) - shift
    unlucky = replace(
        evidence,
        num_examples=size,
        disagreements=disagreements,
        estimates=np.minimum(estimates + shift, leader),  # A tie is the hardest race to call.
    )
    if math.inf in np.abs(evidence.unlisted):
        return unlucky
    # The highest of 2ⁿ noisy estimates. A true rival above the leader would be found and listed.
    noise = math.sqrt(2 * h.spectrum.n * math.log(2) * 4 * d / size)
    highest = min(max(np.abs(evidence.unlisted)), leader) + noise
    return replace(unlucky, unlisted=(-highest, highest))


def _samples_are_explained(h: Hypothesis, evidence: Evidence, samples: Counts) -> bool:
    """By Parseval, a part of f that h misses has its share of the samples. Label noise has none."""
    measured = min(h.weight, float(evidence.estimates @ evidence.estimates))
    return 1 - audit(samples, h.spectrum).background > (h.weight + measured) / 2
