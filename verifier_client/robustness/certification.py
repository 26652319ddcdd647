"""The three ways to certify: exactly from the model, through a prover, and from counts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from shared.classifiers.amplitudes import input_qubits
from shared.classifiers.classes import Label
from shared.classifiers.evolution import TooWideError
from shared.classifiers.rotation import NO_ROTATION, Rotation
from shared.errors import InputError
from shared.limits import MAX_SHOTS
from verifier_client.readers.classifiers.counts import ClassCounts, from_reply, load_counts
from verifier_client.readers.classifiers.labels import load_labels
from verifier_client.readers.classifiers.problem import (
    FeatureProblem,
    ModelOptions,
    Problem,
    load_problem,
)
from verifier_client.robustness.agreement import model_certificates, supported_by_both
from verifier_client.robustness.certificates import RadiusCertificate, named
from verifier_client.robustness.exact import exact_certificates
from verifier_client.robustness.features.certificates import proven_certificates
from verifier_client.robustness.operators import measurements, privacy_epsilon
from verifier_client.robustness.question import Question, ask
from verifier_client.robustness.results import Basis, Certification, Privacy
from verifier_client.robustness.shots import DEFAULT_ALPHA, DEFAULT_DRAWS, DEFAULT_SHOTS

if TYPE_CHECKING:
    from verifier_client.robustness.remote import JobRunner

DEFAULT_PRIVACY_DISTANCE = 0.1  # The trace distance of neighbouring states, for the privacy's ε.


def certify_exact(
    model: Any,
    inputs: Any,
    *,
    labels: Any = None,
    norm: str | float | None = None,
    effort: float = 1.0,
    rotation: Rotation | None = None,
    privacy_distance: float = DEFAULT_PRIVACY_DISTANCE,
    **options: Unpack[ModelOptions],
) -> Certification:
    """Certify from the model alone: proven radii for features, and exact ones for states.

    Args:
        model: OpenQASM text or its file, a `QuantumCircuit`, a unitary, a fitted `VQC` or
            `NeuralNetworkClassifier`, a `SamplerQNN`, an `EstimatorQNN` or a PennyLane QNode.
        inputs: Rows of features if the model has any, or else states; or their file.
        labels: The true classes, for certified accuracy.
        norm: "inf" or 2, for features.
        effort: Scales the work that one input's feature radius may take.
        rotation: The noise on states. Their radii come with it and without.
        options: `weights`, `classes` and the rest of `ModelOptions`.
    """
    if not 0 < privacy_distance <= 1:
        raise InputError(f"a trace distance is above 0 and at most 1, not {privacy_distance:g}")
    problem = load_problem(model, inputs, options)
    question = ask(problem, rotation=rotation, norm=norm, effort=effort)
    empty = _empty_result(problem, question, labels)
    if isinstance(problem, FeatureProblem):
        found = proven_certificates(problem.evolution, problem.inputs, question)
        return _with_results(empty, found)
    rotation = question.rotation or NO_ROTATION
    noisy, plain = measurements(problem.evolution, problem.inputs.shape[2], rotation)
    without = exact_certificates(plain, problem.inputs)
    found = without if noisy is plain else exact_certificates(noisy, problem.inputs)
    privacy = Privacy(privacy_epsilon(noisy, distance=privacy_distance), privacy_distance)
    paired = [
        replace(each, without_noise=other) for each, other in zip(found, without, strict=True)
    ]
    return _with_results(replace(empty, privacy=privacy), paired)


def certify(
    model: Any,
    inputs: Any,
    prover: JobRunner | None = None,
    *,
    labels: Any = None,
    rotation: Rotation | None = None,
    sigma: float | None = None,
    shots: int | None = None,
    alpha: float = DEFAULT_ALPHA,
    trust_prover: bool = False,
    norm: str | float | None = None,
    effort: float = 1.0,
    seed: int | None = None,
    save: str | Path | None = None,
    **options: Unpack[ModelOptions],
) -> Certification:
    """Certify what a prover's counts and the model both support; with no prover, the model alone.

    Arguments that `certify_exact` has are as there.

    Args:
        prover: A `Prover`, or a `LocalProver`.
        sigma: Certify the classifier under N(0, sigma²) on every feature, at any width.
        shots: For each input.
        alpha: The probability, at most, that a given certificate is false.
        trust_prover: Certify from the counts alone, and so about the prover's device.
        save: Where to write the prover's reply before anything is done with it.
    """
    if prover is None and (trust_prover or save is not None):
        raise InputError("`trust_prover` and `save` go with a prover")
    if prover is None and sigma is None:
        return certify_exact(
            model, inputs, labels=labels, norm=norm, effort=effort, rotation=rotation, **options
        )
    shots = (DEFAULT_DRAWS if sigma else DEFAULT_SHOTS) if shots is None else int(shots)
    if not 1 <= shots <= MAX_SHOTS:
        raise InputError(f"each input takes from 1 to {MAX_SHOTS:,} shots, not {shots:,}")
    problem = load_problem(model, inputs, options)
    question = ask(problem, rotation=rotation, sigma=sigma, norm=norm, effort=effort, alpha=alpha)
    empty = _empty_result(problem, question, labels)
    if prover is None:
        found = model_certificates(problem, question, shots=shots, seed=seed)
        return _with_results(replace(empty, alpha=alpha, basis="simulated"), found)
    from verifier_client.robustness.remote import fetch_counts, plan_requests

    requests = plan_requests(problem, question, shots=shots, seed=seed, save=save)
    # Simulate the model first, so that an error in it costs no shots.
    reference = _reference(problem, question, trust_prover, shots=shots, seed=seed)
    counts = from_reply(fetch_counts(prover, requests))
    counts = counts.for_model(num_inputs=len(problem.inputs), num_classes=empty.num_classes)
    return _from_counts(empty, counts, question, reference)


def certify_counts(
    counts: Any,
    *,
    alpha: float = DEFAULT_ALPHA,
    labels: Any = None,
    num_bits: int | None = None,
    model: Any = None,
    inputs: Any = None,
    rotation: Rotation | None = None,
    sigma: float | None = None,
    trust_prover: bool = False,
    norm: str | float | None = None,
    effort: float = 1.0,
    seed: int | None = None,
    **options: Unpack[ModelOptions],
) -> Certification:
    """Certify from raw counts of independent shots. Without the model, they are trusted.

    Arguments that `certify` has are as there.

    Args:
        counts: A counts dict, a `BitArray` or the counts of classes 0, 1, …; a list with one of
            these for each input; a prover's reply; or a file of any of them.
        num_bits: The measured register's width, for keys that do not show it.
        rotation: The noise that the counts were taken under, like `sigma`. A reply records both.
    """
    if (model is None) != (inputs is None):
        raise InputError("to check counts against the model, give both the model and its inputs")
    problem = None if model is None else load_problem(model, inputs, options)
    if problem is None and (stray := options.keys() - {"bit_order", "classes"}):
        raise InputError(f"{min(stray)} goes with a model")
    found = load_counts(
        counts,
        num_bits=num_bits,
        bit_order=options.get("bit_order"),
        classes=options.get("classes") if problem is None else None,
        model=problem.model if problem else None,
    )
    if problem is None and found.rotation and options.get("classes") is not None:
        raise InputError("a saved reply holds classes already: a class map goes with its model")
    rotation, sigma = _recorded_noise(found, problem, rotation, sigma)
    question = ask(problem, rotation=rotation, sigma=sigma, norm=norm, effort=effort, alpha=alpha)
    if problem is None:
        names, num_inputs = found.classes, len(found.counts)
        labels = load_labels(labels, num_inputs=num_inputs, classes=names)
        return _from_counts(_empty_for(question, names, labels), found, question, None)
    empty = _empty_result(problem, question, labels)
    found = found.for_model(num_inputs=len(problem.inputs), num_classes=empty.num_classes)
    shots = min(int(found.counts.sum(axis=1).max()), MAX_SHOTS)
    reference = _reference(problem, question, trust_prover, shots=shots, seed=seed)
    return _from_counts(empty, found, question, reference)


def _recorded_noise(
    found: ClassCounts, problem: Problem | None, rotation: Rotation | None, sigma: float | None
) -> tuple[Rotation | None, float | None]:
    """Return the noise that the counts were taken under, and refuse any other."""
    if found.rotation is None:  # The user's own counts are taken to be free of noise by default.
        return rotation or (NO_ROTATION if problem else None), sigma
    if rotation not in (None, found.rotation) or sigma not in (None, found.sigma):
        noise = f"σ = {found.sigma:g}" if found.sigma else found.rotation
        raise InputError(f"the saved reply was run with {noise}: drop the noise flag")
    # With no model, only a radius under Gaussian noise can be about features.
    is_about_features = isinstance(problem, FeatureProblem) if problem else bool(found.sigma)
    if is_about_features != (found.sigma is not None):
        kind = "amplitudes" if found.sigma is None else "features"
        raise InputError(f"the saved reply was run on {kind}: give the model and those {kind}")
    return found.rotation, found.sigma or None


def _reference(
    problem: Problem, question: Question, trust_prover: bool, *, shots: int, seed: int | None
) -> list[RadiusCertificate] | None:
    """Return the model's own certificates, to check counts against, or None if they are trusted."""
    if not trust_prover:
        try:
            return model_certificates(problem, question, shots=shots, seed=seed)
        except TooWideError as error:
            needs = "`sigma` and `trust_prover`" if question.is_proven else "`trust_prover`"
            raise InputError(
                f"the counts cannot be checked: {error}. To certify from them anyway, give {needs}"
            ) from None
    if question.is_proven:
        raise InputError("counts alone give features a radius only under noise: give `sigma`")
    return None


def _from_counts(
    empty: Certification,
    found: ClassCounts,
    question: Question,
    reference: list[RadiusCertificate] | None,
) -> Certification:
    results = [question.from_counts(row) for row in found.counts]
    if reference is not None:
        results = list(map(supported_by_both, results, reference))
    basis: Basis = "trusted" if reference is None else "checked"
    counted = replace(empty, alpha=question.alpha, basis=basis, provenance=found.provenance)
    return _with_results(counted, results)


def _empty_result(problem: Problem, question: Question, labels: Any) -> Certification:
    """Return all but the certificates, so that the labels are checked before any work is done."""
    names, num_qubits = problem.model.classes.names, problem.model.program.num_qubits
    empty = _empty_for(
        question, names, load_labels(labels, num_inputs=len(problem.inputs), classes=names)
    )
    if isinstance(problem, FeatureProblem):
        return replace(empty, features=problem.model.classifier.features)
    filled = input_qubits(problem.inputs)
    qubits = (filled, num_qubits - filled)
    return replace(empty, qubits=qubits, has_mixed_inputs=problem.inputs.shape[1] > 1)


def _empty_for(question: Question, names: Sequence[Label], labels: Any) -> Certification:
    return Certification(
        [], names, None, question.rotation, labels, norm=question.norm, sigma=question.sigma
    )


def _with_results(empty: Certification, results: list[RadiusCertificate]) -> Certification:
    return replace(empty, results=[named(each, empty.classes) for each in results])
