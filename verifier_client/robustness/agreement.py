"""Checks a prover's counts against the model, so that the prover need not be trusted."""

from dataclasses import replace

import numpy as np

from shared.classifiers.amplitudes import States, input_qubits
from shared.classifiers.evolution import Evolution, rotate
from shared.classifiers.rotation import NO_ROTATION, Rotation
from shared.progress import with_progress
from shared.sampling import derive_rng
from verifier_client.readers.classifiers.problem import FeatureProblem, Problem
from verifier_client.robustness.certificates import (
    Disagreement,
    RadiusCertificate,
    certificate_from_probabilities,
)
from verifier_client.robustness.features.certificates import (
    proven_certificates,
    simulated_certificates,
)
from verifier_client.robustness.operators import ROUNDING, class_probabilities, measurements
from verifier_client.robustness.question import Question

# The rarest patterns of rotation noise, with this much probability in all, are not simulated but
# counted against the label. Even ten million shots cannot resolve so little.
_UNSIMULATED = 1e-5


def supported_by_both(counted: RadiusCertificate, model: RadiusCertificate) -> RadiusCertificate:
    """Keep a label only if both give it, with the smaller radii, so the model backs it."""
    top = min(counted.top_probability, model.top_probability)
    rival = max(counted.rival_probability, model.rival_probability)
    if counted.label is None or model.label is None:
        return RadiusCertificate(top, rival)
    if counted.label != model.label:
        return RadiusCertificate(top, rival, disagreement=Disagreement(counted.label, model.label))
    radii = {
        name: min(getattr(counted, name), getattr(model, name))
        for name in ("trace_radius", "fidelity_radius", "feature_radius")
        if getattr(counted, name) is not None
    }
    return replace(model, top_probability=top, rival_probability=rival, **radii)


def model_certificates(
    problem: Problem, question: Question, *, shots: int, seed: int | None
) -> list[RadiusCertificate]:
    """Certify from the model alone, whatever any prover says."""
    if not isinstance(problem, FeatureProblem):
        return _of_states(problem.evolution, problem.inputs, question.rotation or NO_ROTATION)
    if question.is_proven:
        return proven_certificates(problem.evolution, problem.inputs, question)
    rng = np.random.default_rng() if seed is None else derive_rng(seed, "model")
    return simulated_certificates(problem.evolution, problem.inputs, question, shots=shots, rng=rng)


def _of_states(
    evolution: Evolution, factors: States, rotation: Rotation
) -> list[RadiusCertificate]:
    """Certify states from the model's own probabilities under the rotation noise."""
    if evolution.mixed:
        found = class_probabilities(measurements(evolution, factors.shape[2], rotation)[0], factors)
        return [certificate_from_probabilities(row, slack=ROUNDING) for row in found]
    rates = rotation.setting_rates(input_qubits(factors))
    order = np.argsort(-rates, kind="stable")
    flips = order[: np.searchsorted(np.cumsum(rates[order]), 1 - _UNSIMULATED) + 1]
    slack = ROUNDING + max(0.0, 1 - float(rates[flips].sum()))
    sources = np.arange(factors.shape[2]) ^ flips[:, None]
    certificates = []
    for factor in with_progress(factors):
        total = sum(
            rates[flips] @ evolution.probabilities(evolution.evolve(row[sources]).T)
            for row in rotate(factor, rotation.mean)
        )
        certificates.append(certificate_from_probabilities(np.asarray(total), slack=slack))
    return certificates
