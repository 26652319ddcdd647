"""From the check's certificate to a verdict in words."""

from dataclasses import replace

from shared import bits
from shared.bits import Floats
from shared.text import parity_name
from verifier_client import text
from verifier_client.check import Certificate
from verifier_client.hypothesis import Hypothesis
from verifier_client.verification.requirements import Requirements
from verifier_client.verification.verdict import Verdict


def conclude(
    h: Hypothesis, found: Certificate, estimates: Floats, needs: Requirements, *, is_exact: bool
) -> Verdict:
    """Accept or reject. `estimates` are those of ĝ on h's listed strings."""
    listed = h.spectrum
    coefficient = estimates[bits.to_ints(listed.strings).index(found.parity)]
    error = _error(-coefficient if found.negated else coefficient)
    scale = 1 - 2 * needs.min_label_noise
    spectrum = replace(listed, coefficients=scale * listed.coefficients).without_zeros()
    verdict = Verdict(
        requirements=needs,
        n=listed.n,
        reason="",
        negated=found.negated,
        best_found=bits.set_bits(found.parity),
        parity_error=error,
        regret_bound=found.regret_bound,
        weight_bound=found.weight_bound,
        coefficient_error=found.coefficient_error,
        spectrum=spectrum,
        hypothesis=h,
    )
    num_strings, weight = len(spectrum), text.at_least(found.weight_bound)
    strings = "1 string carries" if num_strings == 1 else f"{num_strings:,} strings carry"
    regret = text.at_most(found.regret_bound)
    if found.regret_bound > needs.epsilon:
        reason = f"the best answer found could be {regret} worse than the best parity"
        return replace(verdict, reason=f"{reason}, and ε is {needs.epsilon:g}.")
    if not needs.are_met_by(found):
        reason = f"{strings} a proven weight of {weight}, below {needs.min_weight:g}."
        return replace(verdict, reason=reason)
    name = parity_name(bits.set_bits(found.parity), negated=found.negated)
    rank = f"within {regret} of the best" if found.regret_bound else "a best"
    surety = "for certain" if is_exact else f"with {text.confidence(needs.delta)} confidence"
    errs = f"It errs on {'' if is_exact else 'about '}{error:.1%} of inputs"
    # A parity far ahead of all others is proven best by too few examples to measure its error.
    if found.parity_error_bound > error + needs.epsilon:
        proven = text.at_most(found.parity_error_bound)
        errs += f", though the proven bound on that rate is {proven}"
    sentences = [f"{name} is {rank} parity, {surety}.", f"{errs}."]
    # A negated parity is worth mentioning only if it beats the answer by more than ε.
    if not needs.allow_negation and (-estimates.min() - coefficient) / 2 > needs.epsilon:
        sentences.append(
            f"A negated parity errs on only about {_error(-estimates.min()):.1%}; "
            "`allow_negation=True` lets one be the answer."
        )
    share = "all" if found.weight_bound >= 1 else f"at least {weight}"
    sentences.append(f"{strings} {share} of the Fourier weight.")
    return replace(verdict, reason=" ".join(sentences), parity=verdict.best_found)


def _error(coefficient: float) -> float:
    return min(max(float(1 - coefficient) / 2, 0.0), 1.0)
