"""The figures of docs/robustness-claims.md, and the corrected statements."""

import math

import numpy as np
import pytest
from qiskit.circuit.library import RXGate
from scipy.stats import binom

from shared.classifiers.evolution import rotate
from shared.classifiers.rotation import NO_ROTATION, Rotation
from tests.robustness.references import (
    HEADER,
    MEASURE_X,
    MEASURE_Z,
    density,
    random_operators,
    random_states,
    trace_distance,
)
from verifier_client.robustness.certificates import (
    certificate_from_counts,
    radii_from_probabilities,
)
from verifier_client.robustness.certification import certify_counts, certify_exact
from verifier_client.robustness.exact import exact_certificates
from verifier_client.robustness.operators import Operators
from verifier_client.robustness.shots import (
    harmless_angle,
    shots_for_certificate,
    shots_for_label,
)

FIXED = Rotation.from_tangents(3 / 4, 3 / 4)
UNIFORM = Rotation.from_tangents(1 / 2, 1)
PLUS, MINUS = np.array([[1, 1], [1, -1]]) / math.sqrt(2)


def near(value):
    return pytest.approx(value, abs=1e-6)


def exact(model, state, rotation):
    return certify_exact(model, state, rotation=rotation).results[0]


def papers_radius(top, rival, t):
    return (math.sqrt(top / rival) - 1) * t


@pytest.mark.parametrize(
    ("rotation", "probability", "claimed", "true"),
    [(FIXED, 0.9, 1, 0.4), (UNIFORM, 0.903874, 1.033214, 0.405621)],
)
def test_the_papers_radius_is_false(rotation, probability, claimed, true):
    result = exact(MEASURE_Z, [1, 0], rotation)
    assert result.top_probability == near(probability)
    assert papers_radius(result.top_probability, result.rival_probability, 1 / 2) == near(claimed)
    assert result.trace_radius == near(true)


def test_a_state_inside_the_papers_radius_changes_the_label():
    state = np.array([1, -1j]) / math.sqrt(2)
    distance = trace_distance(density(state), density([1, 0]))
    result = exact(MEASURE_Z, state, FIXED)
    assert (distance, result.label, result.top_probability) == (near(0.707107), 1, near(0.8))
    assert result.top_probability / 0.1 > 3 * (1 + distance / 0.5)  # Lemma 3 allows 2.414, not 8.


@pytest.mark.parametrize("rotation", [FIXED, UNIFORM, Rotation.symmetric(2), NO_ROTATION])
def test_no_angle_law_protects_a_measurement_of_x(rotation):
    state = math.sqrt(0.9) * PLUS + math.sqrt(0.1) * MINUS
    assert exact(MEASURE_X, state, rotation).trace_radius == near(0.4)
    certain = exact(MEASURE_X, PLUS, rotation)
    assert (certain.rival_probability, certain.trace_radius) == (near(0), near(0.5))


def test_theorem_5_fails_where_the_certificate_from_counts_holds():
    assert papers_radius(0.9 - 0.02, 0.1 + 0.02, 1 / 2) == pytest.approx(0.854, abs=1e-3)
    assert 1 - 2 * math.exp(-2 * 10**4 * 0.02**2) == pytest.approx(0.9993, abs=1e-4)
    assert 0.38 < certify_counts([9000, 1000]).results[0].trace_radius < 0.4


def test_proposition_2_prescribes_too_few_shots():
    assert math.ceil(math.log(2 / 0.05) / (8 * (0.7 - 0.01) ** 2)) == 1  # It succeeds with 0.85.
    assert shots_for_label(margin=0.7, confidence=0.95) == 16


@pytest.mark.parametrize("margin", [0.03, 0.2, 0.7, 1])
@pytest.mark.parametrize("confidence", [0.5, 0.95, 0.9999])
def test_planned_shots_suffice(margin, confidence):
    probability = (1 + margin) / 2
    shots = shots_for_label(margin=margin, confidence=confidence)
    assert binom.sf(shots // 2, shots, probability) >= confidence
    shots = shots_for_certificate(margin=margin, confidence=confidence, alpha=0.001)
    unlucky = int(binom.ppf(1 - confidence, shots, probability))
    assert certificate_from_counts(np.array([unlucky, shots - unlucky]), alpha=0.001).label == 0


def test_lemma_1_fails_with_the_lower_limit():
    result = exact(MEASURE_Z, [0.8, -0.6j], FIXED)
    assert result.without_noise.top_probability == near(0.64)  # Above (1 + 0.1)/2.
    assert (result.label, result.rival_probability) == (1, near(0.324))


@pytest.mark.parametrize("qubits", [1, 2, 4])
def test_the_harmless_angle_is_sharp(qubits):
    """On a superposition of |+…+⟩ and |−…−⟩, the rotations add up."""
    plus, minus = (np.ones(1 << qubits), (-1.0) ** np.bitwise_count(np.arange(1 << qubits)))
    state = (plus + minus)[None] / np.linalg.norm(plus + minus) + 0j
    angle = harmless_angle(probability=0.8, num_qubits=qubits)
    measured = rotate(state, -2 * math.acos(math.sqrt(0.8)) / qubits)
    assert abs(np.vdot(measured, state)) ** 2 == near(0.8)
    assert abs(np.vdot(measured, rotate(state, angle))) ** 2 == near(0.5)
    assert math.tan(angle) >= 1.6 ** (1 / qubits) - 1  # The paper's h is inside it.


def test_three_forms_of_the_channel_are_equal(rng):
    rotation = Rotation(0, math.pi / 8)
    spread = math.acos(1 - 2 * rotation.flip_rate)
    assert (rotation.mean, spread) == (near(0.196350), near(0.113314))
    [state] = random_states(rng, 1, 2)

    def channel(angles, weights=None):
        rotated = [density(RXGate(angle).to_matrix() @ state) for angle in angles]
        return np.average(rotated, axis=0, weights=weights)

    uniform = channel((np.arange(500) + 0.5) / 500 * math.pi / 8)
    assert channel([rotation.mean - spread, rotation.mean + spread]) == near(uniform)
    rates = [1 - rotation.flip_rate, rotation.flip_rate]
    assert channel([rotation.mean, rotation.mean + math.pi], rates) == near(uniform)


def test_the_papers_privacy_is_false():
    epsilon = certify_exact(MEASURE_Z, [1, 0], rotation=UNIFORM).privacy.epsilon
    assert epsilon == pytest.approx(3.85495, abs=1e-5)  # The paper claims ln 1.2 = 0.182.
    assert math.expm1(epsilon) / 0.1 + 1 == pytest.approx(463.26, abs=0.01)


@pytest.mark.parametrize(("state", "radius"), [(PLUS, 0.421782), ([1, 0], 0.268515)])
def test_noise_may_help_or_hurt(state, radius):
    model = HEADER + "ry(-pi/4) q; measure q -> c;"  # It measures (X + Z)/√2.
    result = exact(model, state, Rotation.symmetric(math.pi / 2))
    assert result.without_noise.trace_radius == near(0.353553)
    assert result.trace_radius == near(radius)


def test_the_fidelity_radius_is_attained_and_beats_webers():
    model = "qreg q[2]; creg c[2]; measure q -> c;"
    result = exact(model, np.sqrt([0.7, 0.2, 0.1, 0]), NO_ROTATION)
    assert result.fidelity_radius == near(0.075834)
    assert radii_from_probabilities(0.7, 0.2)[1] == near(0.075834)
    assert (1 - math.sqrt(0.7 * 0.2) - math.sqrt(0.3 * 0.8)) / 2 == near(0.067968)


def test_exact_radii_cover_the_bounds_for_depolarizing_noise(rng):
    plain = np.array([np.diag(row) for row in np.eye(4, dtype=complex)])
    for strength in (0.05, 0.3):
        operators = (1 - strength) * plain + strength * np.eye(4) / 4
        for result in exact_certificates(Operators(operators), random_states(rng, 50, 4)[:, None]):
            top, rival = result.top_probability, result.rival_probability
            by_du = (math.sqrt(top / rival) - 1) * strength / (4 * (1 - strength))
            assert by_du <= (top - rival) / (2 * (1 - strength)) <= result.trace_radius + 1e-9


def test_radii_from_counts_lie_inside_the_exact_ones(rng):
    """Of 3,000 certificates at α = 0.01, at most 30 are expected to be false."""
    false = 0
    for _ in range(150):
        operators = random_operators(rng, 4, int(rng.integers(2, 5)))
        states = random_states(rng, 20, 4)
        rates = np.einsum("si,kij,sj->sk", states.conj(), operators, states).real
        for row, truth in zip(
            rates, exact_certificates(Operators(operators), states[:, None]), strict=True
        ):
            found = certificate_from_counts(rng.multinomial(2000, row / row.sum()), alpha=0.01)
            false += found.label is not None and (
                found.label != truth.label
                or found.trace_radius > truth.trace_radius
                or found.fidelity_radius > truth.fidelity_radius
            )
    assert false <= 30
