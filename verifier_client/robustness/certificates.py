"""What is certified of one input, and the certificate that counts alone support."""

import math
from dataclasses import dataclass

import numpy as np

from shared.bits import Ints
from verifier_client.intervals import lower_rate, upper_rate
from verifier_client.robustness.witnesses import Witness


@dataclass(frozen=True, eq=False)
class RadiusCertificate:
    """Every state nearer to the input than either radius gets `label`. None is an abstention.

    `trace_radius` bounds the trace distance, and `fidelity_radius` bounds 1 − F, F being the
    squared fidelity. The probabilities are those of the label and of its nearest rival: bounds
    when they come from counts. Only an exact certificate has the last three fields.
    """

    top_probability: float
    rival_probability: float
    label: int | None = None
    trace_radius: float | None = None
    fidelity_radius: float | None = None
    trace_witness: Witness | None = None
    fidelity_witness: Witness | None = None
    without_noise: "RadiusCertificate | None" = None


def radii_from_probabilities(top: float, rival: float) -> tuple[float, float]:
    """Return radii in trace distance and in 1 − F (Guan, Fang and Ying) for any classifier."""
    return (top - rival) / 2, (math.sqrt(top) - math.sqrt(rival)) ** 2 / 2


def certificate_from_counts(counts: Ints, *, alpha: float) -> RadiusCertificate:
    """Certify from independent shots. The result is false with probability at most `alpha`.

    `counts` has an entry for every class, seen or not.
    """
    shots = int(counts.sum())
    second, first = map(int, np.partition(counts, -2)[-2:])
    # With two classes, one's upper bound is the other's lower bound, so there are only two.
    risk = alpha / 2 if len(counts) == 2 else alpha / (2 * len(counts))
    top = lower_rate(first, shots, risk=risk)
    rival = min(1 - top, upper_rate(second, shots, risk=risk))
    if not top > rival:
        return RadiusCertificate(top, rival)
    return RadiusCertificate(
        top, rival, int(counts.argmax()), *radii_from_probabilities(top, rival)
    )
