"""Certificates about features from the model itself: proven, or simulated under Gaussian noise."""

import numpy as np

from shared.bits import Floats
from shared.classifiers.amplitudes import refuse_rows
from shared.classifiers.evolution import Evolution
from shared.progress import with_progress
from shared.qasm.expressions import evaluate_all
from verifier_client.robustness.certificates import RadiusCertificate
from verifier_client.robustness.features.margin import MIN_MARGIN, Margin
from verifier_client.robustness.features.radius import feature_radius
from verifier_client.robustness.question import NORMS, Question
from verifier_client.robustness.witnesses import FeatureWitness


def proven_certificates(
    evolution: Evolution, points: Floats, question: Question
) -> list[RadiusCertificate]:
    undefined = np.isnan(evaluate_all(evolution.angles, points)).any(axis=0)
    refuse_rows(undefined, "gives the model an angle that is not a finite number")
    order = NORMS[question.norm or "inf"]
    return [_proven(evolution, point, order, question.effort) for point in with_progress(points)]


def _proven(evolution: Evolution, point: Floats, order: float, effort: float) -> RadiusCertificate:
    [probabilities] = np.clip(evolution.probabilities_at(point[None]), 0, 1)
    second, top = np.sort(probabilities)[-2:].tolist()
    if top - second <= 2 * MIN_MARGIN:
        return RadiusCertificate(top, second)
    margin = Margin(evolution, point, int(probabilities.argmax()), order)
    proven, witness = feature_radius(margin, effort=effort), None
    if proven.changed is not None:
        rival = int(margin.least(proven.changed[None])[1][0])
        witness = FeatureWitness(proven.changed, rival, float(margin.distance(proven.changed)))
    return RadiusCertificate(
        top, second, margin.label, feature_radius=proven.radius, feature_witness=witness
    )


def simulated_certificates(
    evolution: Evolution,
    points: Floats,
    question: Question,
    *,
    shots: int,
    rng: np.random.Generator,
) -> list[RadiusCertificate]:
    """Certify from the counts of an ideal prover, which draws fresh noise for every shot."""
    certificates = []
    for point in with_progress(points):
        counts = np.zeros(evolution.num_classes, np.int64)
        for block in evolution.blocks(shots):
            noise = rng.normal(0, question.sigma or 0, (len(range(shots)[block]), len(point)))
            weights = np.maximum(evolution.probabilities_at(point + noise), 0)
            counts += rng.multinomial(1, weights / weights.sum(axis=1, keepdims=True)).sum(axis=0)
        certificates.append(question.from_counts(counts))
    return certificates
