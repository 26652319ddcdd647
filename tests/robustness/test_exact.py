import math

import numpy as np
import pytest
from qiskit import qasm3

from shared.classifiers.evolution import Evolution
from shared.classifiers.model import Classifier
from shared.classifiers.rotation import Rotation
from shared.errors import NoVerdictError
from tests.robustness.references import (
    density,
    random_model,
    random_operators,
    random_states,
    smoothed_probabilities,
    trace_distance,
)
from verifier_client.robustness import exact
from verifier_client.robustness.boundary import nearest_ties
from verifier_client.robustness.certificates import radii_from_probabilities
from verifier_client.robustness.operators import (
    Operators,
    measurement_operators,
    privacy_epsilon,
    smooth,
)


def exact_certificates(operators, states):
    return exact.exact_certificates(Operators(operators), states[:, None])


def operators_of(model, num_input_qubits):
    evolution = Evolution(Classifier.parse(qasm3.dumps(model)), num_input_qubits=num_input_qubits)
    return measurement_operators(evolution, 1 << num_input_qubits)


def probabilities(operators, matrices):
    return np.einsum("kij,...ji->...k", operators, matrices).real


@pytest.mark.parametrize(
    ("eigenvalues", "weights", "fidelity", "radius", "rank"),
    [
        ([-0.5, 0.2, 0.8], [0.1, 0.3, 0.6], 0.783237, 0.428869, 2),
        ([-0.5, 0.2, 0.8], [0, 0.4, 0.6], 0.516484, 0.507449, 2),
        ([-0.5, -0.4, 0.8], [0.3, 0.2, 0.5], 0.981537, 0.135878, 1),
    ],
)
def test_known_radii(eigenvalues, weights, fidelity, radius, rank):
    gap = np.diag(eigenvalues)
    operators = np.array([np.eye(3) + gap, np.eye(3) - gap], complex) / 2
    [result] = exact_certificates(operators, np.sqrt([weights], dtype=complex))
    assert result.label == 0
    assert result.trace_radius == pytest.approx(radius, abs=1e-6)
    assert 1 - result.fidelity_radius == pytest.approx(fidelity, abs=1e-6)
    assert np.linalg.matrix_rank(result.trace_witness.vectors) == rank


@pytest.mark.parametrize(("qubits", "inputs", "class_bits"), [(1, 1, 1), (3, 2, 2), (7, 3, 2)])
def test_operators_agree_with_qiskit(rng, qubits, inputs, class_bits):
    model = random_model(rng, qubits, class_bits)
    plain = operators_of(model, inputs)
    operators = smooth(plain, Rotation(-0.3, 1.1))
    for state in random_states(rng, 2, 1 << inputs):
        expected = smoothed_probabilities(model, state, -0.3, 1.1)
        assert probabilities(operators, density(state)) == pytest.approx(expected, abs=1e-10)


def test_no_state_inside_a_radius_changes_the_label(rng):
    """On 500 classifiers, try states just inside each radius, near witnesses and at random."""
    for _ in range(500):
        dimension, num_classes = rng.choice([2, 4, 8]), int(rng.integers(2, 5))
        operators = random_operators(rng, dimension, num_classes)
        state = random_states(rng, 1, dimension)
        [result] = exact_certificates(operators, state)
        origin = density(state)
        assert probabilities(operators, origin).argmax() == result.label

        witnesses = [each for each in (result.trace_witness, result.fidelity_witness) if each]
        aims = [density(each.vectors) for each in witnesses]
        aims += [density(each) for each in random_states(rng, 6, dimension)]
        for witness in witnesses:
            nudged = witness.vectors + 0.05 * random_states(rng, 2, dimension)
            aims.append(density(nudged / np.linalg.norm(nudged)))
        aims = np.array(aims)
        infidelities = 1 - np.einsum("ij,aji->a", origin, aims).real
        # Along the line to any state, both distances grow in proportion.
        reach = np.maximum(
            result.trace_radius / trace_distance(aims, origin),
            result.fidelity_radius / infidelities,
        )
        steps = np.minimum(reach * (1 - 1e-6), 1)[:, None, None]
        found = probabilities(operators, origin + steps * (aims - origin)).argmax(axis=1)
        assert (found == result.label).all()

        floors = radii_from_probabilities(result.top_probability, result.rival_probability)
        assert floors[0] <= result.trace_radius + 1e-9
        assert floors[1] <= result.fidelity_radius + 1e-6


def test_witnesses_tie_at_their_radius_in_qiskit(rng):
    for _ in range(8):
        model = random_model(rng, 3, int(rng.integers(1, 3)))
        plain = operators_of(model, 3)
        states = random_states(rng, 2, 8)
        results = exact_certificates(smooth(plain, Rotation(0.1, 0.9)), states)
        for state, result in zip(states, results, strict=True):
            by_trace, by_fidelity = result.trace_witness, result.fidelity_witness
            distance = trace_distance(density(by_trace.vectors), density(state))
            assert distance == pytest.approx(result.trace_radius, abs=1e-8)
            fidelity = (state.conj() @ density(by_fidelity.vectors) @ state).real
            assert 1 - fidelity == pytest.approx(result.fidelity_radius, abs=1e-8)
            for witness in (by_trace, by_fidelity):
                found = smoothed_probabilities(model, density(witness.vectors), 0.1, 0.9)
                assert found[witness.rival] == pytest.approx(found[result.label], abs=1e-8)


def test_a_batch_gives_the_radii_of_its_inputs_alone(rng):
    operators, states = random_operators(rng, 8, 6), random_states(rng, 40, 8)
    for state, result in zip(states, exact_certificates(operators, states), strict=True):
        radii = [1.0]
        for rival in set(range(6)) - {result.label}:
            values, basis = np.linalg.eigh(operators[result.label] - operators[rival])
            radii += [nearest_ties(values, state[None, None] @ basis.conj())[0].radii[0]]
        assert result.trace_radius == pytest.approx(min(radii), abs=1e-8)


def diagonal(*rows):
    return np.array([np.diag(row) for row in rows], complex)


def test_a_tie_abstains():
    [result] = exact_certificates(diagonal([1, 0], [0, 1]), np.sqrt([[0.5, 0.5]], dtype=complex))
    assert (result.label, result.trace_radius) == (None, None)


def test_a_label_that_no_state_changes_has_no_witness():
    [result] = exact_certificates(diagonal([0.9, 0.6], [0.1, 0.4]), np.array([[0.6, 0.8j]]))
    assert (result.label, result.trace_radius, result.trace_witness) == (0, 1, None)


@pytest.mark.parametrize("state", [[0.6, 0.8j], [1, 0]])
def test_a_rival_that_can_only_tie(state):
    [result] = exact_certificates(diagonal([1, 0.5], [0, 0.5]), np.array([state], complex))
    assert abs(state[0]) - 1e-5 < result.trace_radius <= abs(state[0])


def test_a_wrong_radius_fails_the_witness_check(monkeypatch):
    def inflated(eigenvalues, states):
        return nearest_ties(eigenvalues + 0.01, states)

    monkeypatch.setattr(exact, "nearest_ties", inflated)
    with pytest.raises(NoVerdictError, match="witness failed"):
        exact_certificates(diagonal([1, 0], [0, 1]), np.array([[0.6, 0.8j]]))


def test_privacy_is_the_worst_ratio_of_probabilities(rng):
    operators = 0.8 * random_operators(rng, 4, 3) + 0.2 * np.eye(4) / 3
    epsilon = privacy_epsilon(Operators(operators), distance=0.1)
    extremes = np.concatenate([np.linalg.eigh(each)[1].T for each in operators])
    found = probabilities(operators, np.array([density(each) for each in extremes]))
    ratios = (0.9 * found[:, None] + 0.1 * found) / found[:, None]
    assert math.log(ratios.max()) == pytest.approx(epsilon)
    assert privacy_epsilon(Operators(diagonal([1, 0], [0, 1])), distance=0.1) == math.inf
