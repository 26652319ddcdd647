"""The check on which every guarantee rests. docs/protocol.md proves each bound.

A polynomial p is fixed first. The residual e = g − p is then measured, once, on fresh examples.
Its Fourier coefficients are ĝ(s) − c_s for all 2ⁿ strings, so a small residual pins them all.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

import numpy as np

from shared import bits, gf2
from shared.bits import Floats
from verifier_client.data import Examples
from verifier_client.intervals import upper_rate
from verifier_client.polynomial import Polynomial, correlations


@dataclass(frozen=True)
class Certificate:
    """Claims that hold together, except with probability δ."""

    parity: int
    regret_bound: float
    weight_bound: float
    coefficient_error: float

    def meets(self, *, epsilon: float, min_weight: float | None) -> bool:
        return self.regret_bound <= epsilon and self.weight_bound >= (min_weight or 0)


@dataclass(frozen=True, eq=False)
class Evidence:
    """Means over the examples: of |e|, of e², and of e·χ_s for each of p's `contenders`."""

    num_examples: int
    mean_magnitude: float
    mean_square: float
    corrections: Floats


Bound = Callable[[Polynomial, Evidence, float], Certificate]


def measure(p: Polynomial, examples: Examples) -> Evidence:
    residual = examples.signs - p(examples.inputs)
    corrections = correlations(bits.from_ints(contenders(p)[0], p.n), examples.inputs, residual)
    magnitude, square = float(abs(residual).mean()), float((residual**2).mean())
    return Evidence(len(examples), magnitude, square, corrections)


def contenders(p: Polynomial) -> tuple[list[int], Floats]:
    """Return p's strings and coefficients, and two unlisted strings that stand for all others."""
    strings = bits.to_ints(p.strings)
    listed = set(strings)
    unlisted = (string for string in count() if string not in listed)
    extra = [string for string in (next(unlisted), next(unlisted)) if string < 1 << p.n]
    return strings + extra, np.append(p.coefficients, [0.0] * len(extra))


def gap_bound(p: Polynomial, evidence: Evidence, delta: float) -> Certificate:
    """Answer with p's largest coefficient. Best when the residual is small or the lead is wide."""
    r1, r2, weight = _residual_bounds(p, evidence, delta)
    strings, coefficients = contenders(p)
    best = int(coefficients.argmax())
    gap = float(coefficients[best] - np.delete(coefficients, best).max())
    regret = min(r1, math.sqrt(r2 / 2)) - gap / 2
    return Certificate(strings[best], max(0.0, regret), weight, min(r1, math.sqrt(r2)))


def interval_bound(p: Polynomial, evidence: Evidence, delta: float) -> Certificate:
    """Answer with the largest measured coefficient. Best with noisy labels or a long tail."""
    r1, r2, weight = _residual_bounds(p, evidence, delta / 3)
    error = min(r1, math.sqrt(r2))
    strings, coefficients = contenders(p)
    estimates = coefficients + evidence.corrections
    best = int(estimates.argmax())

    def deviation(risk: float) -> float:
        """Bernstein's inequality for e·χ_s, whose second moment is at most r₂ for every s."""
        rate = -math.log(risk) / evidence.num_examples
        return math.sqrt(2 * r2 * rate) + (1 + p.magnitude_bound) * rate / 3

    # The answer was picked after looking and pays a union bound. The true best is one fixed string.
    floor = estimates[best] - deviation(delta / 3 / len(strings))
    ceiling = np.delete(estimates, best).max() + deviation(delta / 3)
    if len(strings) < 1 << p.n:
        ceiling = max(ceiling, error)
    return Certificate(strings[best], max(0.0, float(ceiling - floor) / 2), weight, error)


def exact_spectrum(truth_table: Examples) -> Floats:
    signs = np.zeros(1 << truth_table.n)
    signs[truth_table.inputs[:, 0]] = truth_table.signs
    return gf2.walsh(signs) / len(signs)


def exact_bound(p: Polynomial, truth_table: Examples) -> Certificate:
    """Answer with the best of p's contenders. With every input at hand, nothing is estimated."""
    spectrum = exact_spectrum(truth_table)
    strings, _ = contenders(p)
    best = strings[int(spectrum[strings].argmax())]
    listed = p.strings[:, 0]
    weight = float((spectrum[listed] ** 2).sum())
    regret = float(spectrum.max() - spectrum[best]) / 2
    spectrum[listed] -= p.coefficients
    return Certificate(best, regret, weight, float(abs(spectrum).max()))


def _residual_bounds(p: Polynomial, evidence: Evidence, risk: float) -> tuple[float, float, float]:
    """Return r₁ ≥ E|e|, r₂ ≥ E[e²], and a lower bound on the weight of p's strings."""
    trials = evidence.num_examples
    if p.is_boolean:
        disagreement = upper_rate(round(trials * evidence.mean_magnitude / 2), trials, risk=risk)
        return 2 * disagreement, 4 * disagreement, max(0.0, 1 - 2 * disagreement) ** 2

    def upper_mean(mean: float, limit: float) -> float:
        """Bentkus: the tail of a bounded mean is at most e times the binomial's."""
        return limit * upper_rate(math.ceil(trials * mean / limit), trials, risk=risk / 2 / math.e)

    limit = 1 + p.magnitude_bound
    r2 = upper_mean(evidence.mean_square, limit**2)
    return upper_mean(evidence.mean_magnitude, limit), r2, max(0.0, 1 - r2)
