"""Shots for a margin (the paper's Proposition 2, corrected), and harmless noise (its Lemma 1)."""

import math

from shared.errors import InputError

DEFAULT_ALPHA = 0.001  # The usual risk in randomised smoothing (Cohen, Rosenfeld and Kolter).
DEFAULT_SHOTS = 4096  # The default of IBM's Sampler.
# Fewer under Gaussian noise, where each shot is a circuit. They can certify a radius of 2.4σ.
DEFAULT_DRAWS = 1000


def shots_for_label(*, margin: float, confidence: float) -> int:
    """Shots after which the commoner of two classes is the right one, with this probability.

    `margin` is the gap between their probabilities, with the noise on.
    """
    require_between("confidence", confidence, 0, 1)
    return _hoeffding_shots(margin, math.log(2 / (1 - confidence)))


def shots_for_certificate(*, margin: float, confidence: float, alpha: float = DEFAULT_ALPHA) -> int:
    """Shots after which the right one of two classes is certified, with this probability."""
    require_between("confidence", confidence, 0, 1)
    require_between("alpha", alpha, 0, 1)
    # The frequency may fall short by one Hoeffding width, and its lower bound by another.
    widths = math.sqrt(-math.log1p(-confidence)) + math.sqrt(math.log(2) - math.log(alpha))
    return _hoeffding_shots(margin, widths**2)


def harmless_angle(*, probability: float, num_qubits: int) -> float:
    """Rotations below this angle keep a label whose noiseless probability is given.

    They turn a state by at most nθ/2, so the label holds while p > (1 + sin nθ)/2.
    """
    if not 0.5 < probability <= 1:
        raise InputError(f"the probability must be above 1/2 and at most 1, not {probability:g}")
    if num_qubits < 1:
        raise InputError("the number of input qubits must be at least 1")
    return math.asin(2 * probability - 1) / num_qubits


def require_between(name: str, value: float, low: float, high: float) -> None:
    if not low < value < high:
        raise InputError(f"`{name}` must be above {low:g} and below {high:g}, not {value:g}")


def _hoeffding_shots(margin: float, exponent: float) -> int:
    if not 1e-9 <= margin <= 1:
        raise InputError(f"the margin must be from 1e-9 to 1, not {margin:g}")
    return math.ceil(2 * exponent / margin**2)
