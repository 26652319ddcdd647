"""Radii in feature space, against Qiskit's own states."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import real_amplitudes, zz_feature_map
from scipy.optimize import minimize

from shared.classifiers.evolution import Evolution
from shared.errors import InputError
from tests.robustness.feature_cases import NORMS, TWO_FEATURES, ball, evolution_of
from tests.robustness.references import feature_probabilities, random_feature_model
from verifier_client import Rotation, certify_exact
from verifier_client.robustness.features import radius
from verifier_client.robustness.features.interpolant import Interpolant


@pytest.mark.parametrize(
    ("gates", "point", "by_inf", "by_2"),
    [
        ("ry(a + 2 * b) q;", [0.2, 0.1], (np.pi / 2 - 0.4) / 3, (np.pi / 2 - 0.4) / 5**0.5),
        ("rx(a * 1e-6) q;", [0, 5], np.pi / 2e-6, np.pi / 2e-6),
        ("ry(a * 1e6) q; ry(b * 1e6) q;", [0, 0], np.pi / 4e6, np.pi / 2e6 / 2**0.5),
        ("ry(a * a + b * b) q;", [0, 0], np.pi**0.5 / 2, (np.pi / 2) ** 0.5),
        ("ry(2 * arcsin(a)) q; p(b) q;", [0.3, 0], 0.5**0.5 - 0.3, 0.5**0.5 - 0.3),
        ("ry(abs(a) + abs(b)) q;", [0, 0], np.pi / 4, np.pi / 2 / 2**0.5),
    ],
)
def test_known_radii(gates, point, by_inf, by_2):
    for norm, truth in (("inf", by_inf), (2, by_2)):
        [found] = certify_exact(TWO_FEATURES.format(gates), point, norm=norm).results
        assert (found.label, found.feature_witness.label) == (0, 1)
        assert 0.98 * truth < found.feature_radius < truth < found.feature_witness.distance
        assert found.feature_witness.distance < 1.01 * truth


@NORMS
def test_no_sample_or_gradient_attack_changes_a_label_inside_its_radius(rng, norm):
    for trial in range(8):
        dimension = int(rng.integers(1, 5)) if trial else 9
        model = random_feature_model(
            rng, 3, dimension, num_class_bits=1 + trial % 2, affine=trial > 3
        )
        point, evolution = rng.uniform(-1, 1, dimension), evolution_of(model)
        [found] = certify_exact(model, [point], norm=norm, effort=0.03).results
        assert found.feature_radius > 0

        def margins(steps, found=found, point=point, evolution=evolution):
            steps = steps / np.maximum(1, np.linalg.norm(steps, norm, axis=-1, keepdims=True))
            rates = evolution.probabilities_at(point + found.feature_radius * np.atleast_2d(steps))
            return rates[:, found.label] - np.delete(rates, found.label, axis=1).max(axis=1)

        steps = ball(rng, 4000, dimension, norm)
        worst = steps[margins(steps).argmin()]
        attack = minimize(lambda step: margins(step)[0], worst, options={"maxiter": 10})
        assert min(attack.fun, *margins(worst)) > 0
        if witness := found.feature_witness:
            labels = feature_probabilities(model, [point, witness.features]).argmax(axis=1)
            assert labels.tolist() == [found.label, witness.label] != [found.label] * 2
            assert np.linalg.norm(witness.features - point, norm) == pytest.approx(witness.distance)
            assert found.feature_radius < witness.distance


@NORMS
def test_the_proof_finds_a_narrow_island_that_the_attack_misses(norm):
    bump = "3 * exp(-(1000 * (a - 5.3)) ** 2 - (1000 * (b + 3.2)) ** 2)"
    model = TWO_FEATURES.format(f"ry({bump}) q; ry(a - 5) q;")
    [found] = certify_exact(model, [5, -3], norm=norm).results
    island = np.linalg.norm([0.3, 0.2], norm)
    assert 0.98 * island < found.feature_radius < found.feature_witness.distance < island


@NORMS
@pytest.mark.parametrize("angle", ["a", "a * a / 7"])
def test_the_proof_alone_stops_at_the_nearest_of_several_rivals(monkeypatch, norm, angle):
    monkeypatch.setattr(radius, "attack", lambda *_, **__: None)
    if angle != "a":
        monkeypatch.delattr(Interpolant, "fit")  # Its error bound would not hold.
    model = f"input float a; input float b; qubit[2] q; ry({angle} - 7) q[0]; ry(b + 4) q[1];"
    [found] = certify_exact(model, [7, -2.7], classes="value", norm=norm).results
    assert (found.label, found.feature_witness.label) == (0, 2)
    assert 0.97 < found.feature_radius / (np.pi / 2 - 1.3) < 1


def test_interpolation_reaches_what_the_circuits_own_bound_cannot():
    """Rotations that cancel add to the bound on the curvature, but not to the curvature."""
    model = TWO_FEATURES.format("ry(3 * a + 2 * b) q; ry(-2.9 * a - 1.9 * b) q; ry(1.5) q;")
    [found] = certify_exact(model, [0.1, 0.2], effort=0.004).results
    assert 0.97 < found.feature_radius / ((np.pi / 2 - 1.53) / 0.2) < 1


def test_the_work_for_one_input_is_bounded(monkeypatch):
    evaluated, margins = [], Evolution.margins

    def counted(self, points, *rest):
        evaluated.append(len(points))
        assert sum(evaluated) < 20_000
        return margins(self, points, *rest)

    monkeypatch.setattr(Evolution, "margins", counted)
    model = "input array[float, 9] x; qubit q;" + "".join(f"rz(x[{i}]) q;" for i in range(9))
    [found] = certify_exact(
        model + "ry(x[0] ** 3) q;", np.ones(9), classes="Z", effort=0.005
    ).results
    assert 0 < found.feature_radius < found.feature_witness.distance


def test_four_features_come_within_a_tenth_of_their_witness(rng):
    ansatz = real_amplitudes(4)
    model = zz_feature_map(4).compose(ansatz.assign_parameters(rng.uniform(-3, 3, 16)))
    results = certify_exact(model, rng.uniform(0, 1, (5, 4)), classes="parity").results
    assert np.median([e.feature_radius / e.feature_witness.distance for e in results]) > 0.9


@NORMS
def test_many_features_get_a_sound_radius_from_bounded_work(norm):
    x, model = ParameterVector("x", 60), QuantumCircuit(1)
    for each in x:
        model.ry(each, 0)
    [found] = certify_exact(model, np.zeros(60), classes="Z", norm=norm, effort=0.01).results
    truth = np.pi / 2 / (60 if norm == np.inf else 60**0.5)
    assert 0.95 * truth < found.feature_radius < truth < found.feature_witness.distance


def test_a_radius_stops_where_the_model_is_undefined():
    model = TWO_FEATURES.format("ry(sqrt(a) / 1000) q; rz(b) q;")
    assert 0.2 < certify_exact(model, [0.25, 0], effort=0.02).results[0].feature_radius <= 0.25
    with pytest.raises(InputError, match=r"row 2 .* not a finite number"):
        certify_exact(model, [[1, 0], [-1, 0]])


def test_a_tie_abstains_and_a_label_that_never_changes_has_no_witness():
    [tie] = certify_exact(TWO_FEATURES.format("ry(a + b) q;"), [np.pi / 2, 0]).results
    assert (tie.label, tie.feature_radius) == (None, None)
    [kept] = certify_exact(TWO_FEATURES.format("ry(sin(a) * cos(b) / 2) q;"), [0, 1]).results
    assert (kept.label, kept.feature_witness) == (0, None)
    assert kept.feature_radius > 100


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"rotation": Rotation.symmetric(0.1)}, "rotation noise acts on an input state"),
        ({"norm": 1}, "the norm must be"),
        ({"effort": 0}, "`effort` must be"),
        ({"input_qubits": [0]}, "takes features"),
        ({"weights": [1]}, "`weights` go with"),
    ],
)
def test_settings_that_do_not_suit_features_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        certify_exact(TWO_FEATURES.format("ry(a + b) q;"), [0, 0], **settings)
