"""The check on which every guarantee rests. docs/protocol.md proves each bound.

Write g = 1 − 2f for the labels as ±1, and ĝ(s) for its Fourier coefficient on the parity s. A ±1
hypothesis h is fixed first, with bounds on its own spectrum. Fresh examples then bound
d = Pr[g ≠ h], once. No Fourier coefficient of g is further than 2d from that of h.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from shared import bits, gf2
from shared.bits import Floats
from verifier_client.data import Examples
from verifier_client.hypothesis import Hypothesis
from verifier_client.intervals import upper_rate
from verifier_client.polynomial import correlations

# Up to this width, measuring all 2ⁿ coefficients takes a few milliseconds.
_MAX_ENUMERATED_WIDTH = 16


@dataclass(frozen=True, kw_only=True)
class Terms:
    """The risk δ, whether a negated parity may be the answer, and the promised label noise η."""

    delta: float
    allow_negation: bool = False
    min_label_noise: float = 0.0


@dataclass(frozen=True)
class Certificate:
    """An answer, and claims that hold together except with probability δ."""

    parity: int
    negated: bool
    regret_bound: float
    parity_error_bound: float
    weight_bound: float
    coefficient_error: float
    disagreement_bound: float


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the examples say: how often h errs, and estimates of ĝ.

    Attributes:
        estimates: For h's listed strings, c_s plus the mean of (g − h)·χ_s.
        unlisted: The range of such estimates over all other strings, where n is small.
    """

    num_examples: int
    disagreements: int
    estimates: Floats
    unlisted: tuple[float, float] = (-math.inf, math.inf)


Bound = Callable[[Hypothesis, Evidence, Terms], Certificate]


def measure(h: Hypothesis, examples: Examples) -> Evidence:
    p, size = h.spectrum, len(examples)
    wrong = examples[h(examples.inputs) != examples.signs]
    residual = 2 * wrong.signs / size
    estimates = p.coefficients.copy()
    if len(wrong):
        estimates += len(wrong) * correlations(p.strings, wrong.inputs, residual)
    if p.n > _MAX_ENUMERATED_WIDTH:
        return Evidence(size, len(wrong), estimates)
    own = h(np.arange(1 << p.n, dtype=np.uint64)[:, None]) / (1 << p.n)
    whole = gf2.walsh(own + np.bincount(wrong.inputs[:, 0].astype(int), residual, 1 << p.n))
    rest = np.delete(whole, bits.to_ints(p.strings))
    unlisted = float(rest.min(initial=math.inf)), float(rest.max(initial=-math.inf))
    return Evidence(size, len(wrong), estimates, unlisted)


def known_bound(h: Hypothesis, terms: Terms) -> Certificate:
    """Answer with h's largest coefficient, where h is g itself."""
    return _by_gap(h, 0.0, terms)


def gap_bound(h: Hypothesis, evidence: Evidence, terms: Terms) -> Certificate:
    """Answer with h's largest coefficient. Best if h hardly errs, or no other is close."""
    risk = terms.delta - h.risk
    return _by_gap(h, upper_rate(evidence.disagreements, evidence.num_examples, risk=risk), terms)


def interval_bound(h: Hypothesis, evidence: Evidence, terms: Terms) -> Certificate:
    """Answer with the largest measured coefficient. Best with noisy labels or an imperfect h."""
    risk = (terms.delta - h.risk) / 3
    d = upper_rate(evidence.disagreements, evidence.num_examples, risk=risk)
    estimates = _contenders(evidence.estimates, terms)
    best = int(estimates.argmax())

    def deviation(risk: float) -> float:
        """Bernstein's inequality for (g − h)·χ_s, of size at most 2 and second moment 4d."""
        rate = -math.log(risk) / evidence.num_examples
        return math.sqrt(2 * 4 * d * rate) + 2 * rate / 3

    # The answer was chosen from these estimates, so its bound needs a union bound over all of them.
    # The true best parity is one fixed string, and needs none.
    floor = estimates[best] - h.listed_error - deviation(risk / len(estimates))
    listed = np.delete(estimates, best).max(initial=-math.inf) + h.listed_error + deviation(risk)
    scale, slack = _scale_and_slack(d, terms)
    unlisted = min(
        scale * _highest(h.unlisted, terms) + slack,
        _highest(evidence.unlisted, terms) + deviation(risk),
    )
    by_intervals = _certificate(h, best, floor, max(listed, unlisted), d, terms)
    # The gap bound rests on the same d, so it comes at no further risk.
    return min(by_intervals, _by_gap(h, d, terms), key=lambda each: each.regret_bound)


def _by_gap(h: Hypothesis, d: float, terms: Terms) -> Certificate:
    coefficients = _contenders(h.spectrum.coefficients, terms)
    best = int(coefficients.argmax())
    listed = np.delete(coefficients, best).max(initial=-math.inf) + h.listed_error
    own, rival = coefficients[best] - h.listed_error, max(listed, _highest(h.unlisted, terms))
    scale, slack = _scale_and_slack(d, terms)
    return _certificate(h, best, scale * own - slack, scale * rival + slack, d, terms)


def _certificate(
    h: Hypothesis, best: int, floor: float, ceiling: float, d: float, terms: Terms
) -> Certificate:
    """The answer's coefficient is at least `floor`, and a better one's at most `ceiling`."""
    negated, index = divmod(best, len(h.spectrum))
    scale, slack = _scale_and_slack(d, terms)
    # Angles obey the triangle inequality: from g to h, and from h to the listed strings.
    angle = math.acos(1 - 2 * d) + math.acos(math.sqrt(h.weight))
    return Certificate(
        parity=bits.to_ints(h.spectrum.strings[index : index + 1])[0],
        negated=bool(negated),
        regret_bound=max(0.0, float(ceiling - floor) / 2),
        parity_error_bound=min(1.0, float(1 - floor) / 2),
        weight_bound=max(0.0, math.cos(angle)) ** 2 if d else h.weight,
        coefficient_error=scale * h.error + slack,
        disagreement_bound=d,
    )


def _scale_and_slack(d: float, terms: Terms) -> tuple[float, float]:
    """Every ĝ(s) is within `slack` of `scale`·ĥ(s). With η = 0, they are 2d and 1."""
    return 1 - 2 * terms.min_label_noise, 2 * max(0.0, d - terms.min_label_noise)


def _contenders(coefficients: Floats, terms: Terms) -> Floats:
    return np.append(coefficients, -coefficients) if terms.allow_negation else coefficients


def _highest(span: tuple[float, float], terms: Terms) -> float:
    return max(-span[0], span[1]) if terms.allow_negation else span[1]
