"""The three ways to certify: from counts, from a prover, and exactly from the model."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shared.classifiers.model import Classifier, States, input_qubits
from shared.classifiers.rotation import DEFAULT_ROTATION, NO_ROTATION, Rotation
from shared.errors import InputError
from verifier_client.readers.classifiers import load_counts, load_labels, load_model, load_states
from verifier_client.robustness.certificates import certificate_from_counts
from verifier_client.robustness.results import Certification, Privacy
from verifier_client.robustness.shots import DEFAULT_ALPHA, DEFAULT_SHOTS, require_between

if TYPE_CHECKING:
    from verifier_client.remote.client import Prover

DEFAULT_PRIVACY_DISTANCE = 0.1


def certify_counts(
    counts: Any, *, alpha: float = DEFAULT_ALPHA, labels: Any = None, num_bits: int | None = None
) -> Certification:
    """Certify from raw counts of independent shots, which are trusted.

    Args:
        counts: A counts dict, a `BitArray` or the counts of classes 0, 1, …; a list with one of
            these for each input; a prover's reply; or a file of any of them.
        alpha: The probability, at most, that a given certificate is false.
        labels: The true classes, for certified accuracy.
        num_bits: The measured register's width, for keys that do not show it.
    """
    require_between("alpha", alpha, 0, 1)
    found = load_counts(counts, num_bits=num_bits)
    num_inputs, num_classes = found.counts.shape
    return Certification(
        [certificate_from_counts(row, alpha=alpha) for row in found.counts],
        num_classes,
        alpha,
        found.rotation,
        load_labels(labels, num_inputs=num_inputs, num_classes=num_classes),
        provenance=found.provenance,
    )


def certify(
    model: Any,
    inputs: Any,
    prover: Prover,
    *,
    rotation: Rotation = DEFAULT_ROTATION,
    shots: int = DEFAULT_SHOTS,
    alpha: float = DEFAULT_ALPHA,
    labels: Any = None,
    seed: int | None = None,
    save: str | Path | None = None,
) -> Certification:
    """Have a prover run the model on each input, and certify from its counts, which are trusted.

    Args:
        model: OpenQASM text, its file, or a `QuantumCircuit`.
        inputs: Rows of amplitudes, or their file.
        shots: For each input.
        save: Where to write the prover's reply before anything is done with it.
    """
    from verifier_client.robustness.remote import fetch_counts

    require_between("alpha", alpha, 0, 1)
    if shots < 1:
        raise InputError(f"each input needs at least 1 shot, not {shots}")
    qasm, classifier = load_model(model)
    states = load_states(inputs, classifier)
    labels = load_labels(labels, num_inputs=len(states), num_classes=classifier.num_classes)
    reply = fetch_counts(
        prover, qasm, classifier, states, rotation=rotation, shots=int(shots), seed=seed, save=save
    )
    certification = certify_counts(reply, alpha=alpha, labels=labels)
    return replace(certification, qubits=_qubits(classifier, states))


def certify_exact(
    model: Any,
    inputs: Any,
    *,
    rotation: Rotation = DEFAULT_ROTATION,
    labels: Any = None,
    privacy_distance: float = DEFAULT_PRIVACY_DISTANCE,
) -> Certification:
    """Compute exact radii, with the noise and without, and the privacy. This needs Qiskit."""
    from verifier_client.robustness.exact import exact_certificates
    from verifier_client.robustness.operators import measurement_operators, privacy_epsilon, smooth

    if not 0 < privacy_distance <= 1:
        raise InputError(f"a trace distance is above 0 and at most 1, not {privacy_distance:g}")
    _, classifier = load_model(model)
    states = load_states(inputs, classifier)
    labels = load_labels(labels, num_inputs=len(states), num_classes=classifier.num_classes)
    operators = measurement_operators(classifier, states.shape[1])
    noisy = plain = exact_certificates(operators, states)
    if rotation != NO_ROTATION:
        operators = smooth(operators, rotation)
        noisy = exact_certificates(operators, states)
    return Certification(
        [replace(each, without_noise=other) for each, other in zip(noisy, plain, strict=True)],
        classifier.num_classes,
        None,
        rotation,
        labels,
        _qubits(classifier, states),
        Privacy(privacy_epsilon(operators, distance=privacy_distance), privacy_distance),
    )


def _qubits(classifier: Classifier, states: States) -> tuple[int, int]:
    return input_qubits(states), classifier.num_qubits - input_qubits(states)
