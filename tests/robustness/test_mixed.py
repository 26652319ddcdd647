"""Density matrices as inputs."""

import numpy as np
import pytest
from qiskit.quantum_info import DensityMatrix, Statevector, random_density_matrix, state_fidelity

from prover_server import LocalProver
from tests.robustness.references import (
    MEASURE_Z,
    density,
    random_model,
    random_states,
    smoothed_probabilities,
    trace_distance,
)
from verifier_client import InputError, Rotation, certify, certify_exact


@pytest.mark.parametrize(
    ("eigenvalues", "weights", "fidelity", "trace"),
    [
        ([-0.5, 0.2, 0.8, 0.8], [0.1, 0.3, 0.6, 0], 0.783237, 0.49 / 1.3),
        ([-0.5, 0.2, 0.8, 0.8], [0, 0.4, 0.6, 0], 0.516484, 0.56 / 1.3),
        ([-0.5, -0.4, 0.8, 0.8], [0.3, 0.2, 0.5, 0], 0.981537, 0.17 / 1.3),
        ([-0.1, 0.2, 0.2, 0.9], [0, 0.5, 0.4, 0.1], 0.31, 0.1 + 0.17 / 0.3),
    ],
)
def test_known_radii(eigenvalues, weights, fidelity, trace):
    """These states commute with the observable, so the trace radius is a classical one."""
    settings = {"classes": np.diag(eigenvalues), "rotation": Rotation()}
    [found] = certify_exact(np.eye(4), np.diag(weights)[None], **settings).results
    assert (1 - found.fidelity_radius, found.trace_radius) == pytest.approx(
        (fidelity, trace), abs=1e-6
    )


def test_witnesses_tie_at_the_fidelity_radius_and_nothing_nearer_changes_the_label(rng):
    for rank in (2, 3, 4):
        model = random_model(rng, 3, 1 + rank % 2)
        state = random_density_matrix(4, rank, seed=rng)
        [found] = certify_exact(model, state, rotation=Rotation(0.1, 0.9)).results
        tie = density(found.fidelity_witness.vectors)
        rates = smoothed_probabilities(model, tie, 0.1, 0.9)
        assert rates[found.fidelity_witness.rival] == pytest.approx(rates[found.label], abs=1e-7)
        assert 1 - state_fidelity(state, tie) == pytest.approx(found.fidelity_radius, abs=1e-6)
        floor = 1 - np.sqrt(1 - found.fidelity_radius)
        assert floor <= found.trace_radius <= trace_distance(tie, state.data)
        for _ in range(6):
            nudged = found.fidelity_witness.vectors + 0.1 * random_states(rng, rank + 1, 4)
            aim = density(nudged / np.linalg.norm(nudged))
            share = min(1, found.trace_radius / trace_distance(aim, state.data))
            near = (1 - share) * state.data + share * aim
            assert smoothed_probabilities(model, near, 0.1, 0.9).argmax() == found.label


def test_a_density_matrix_is_one_input_in_any_form(qverify, tmp_path):
    mixed, pure = DensityMatrix(np.diag([0.51, 0.49])), Statevector([0.6, 0.8j])
    [alone] = certify_exact(MEASURE_Z, mixed).results
    [as_vector] = certify_exact(MEASURE_Z, pure).results
    assert alone.trace_radius == pytest.approx(0.01, abs=1e-5)
    expected = pytest.approx([alone.trace_radius, as_vector.trace_radius], abs=1e-7)
    assert [
        each.trace_radius for each in certify_exact(MEASURE_Z, [mixed, pure]).results
    ] == expected
    (tmp_path / "model.qasm").write_text(MEASURE_Z)
    np.save(tmp_path / "states.npy", [mixed.data, DensityMatrix(pure).data])
    files = ["--model", tmp_path / "model.qasm", "--inputs", tmp_path / "states.npy"]
    run = qverify("certify", *files, "--exact", "--json", "--witnesses", tmp_path / "ties.npz")
    assert [each["trace_radius"] for each in run.json["results"]] == expected
    with pytest.raises(InputError, match="prepares pure states"):
        certify(MEASURE_Z, mixed, LocalProver("exact"))


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        (np.diag([0.51, 0.49]), "or a density matrix"),
        ([[0.33, 0.2j], [-0.2j, 0.66]], "or a density matrix"),
        (np.vstack([np.eye(2) / 2, np.full((2, 2), 0.5)]), "or a density matrix"),
        (np.eye(2)[None], "not a density matrix"),
        (np.diag([1.1, -0.1])[None], "not a density matrix"),
        ([[[0.5, 0.1], [0, 0.5]]], "not a density matrix"),
        (np.ones((1, 3, 2)), "have the shape"),
    ],
)
def test_what_may_be_a_density_matrix_or_is_a_bad_one_is_refused(inputs, cause):
    with pytest.raises(InputError, match=cause):
        certify_exact(MEASURE_Z, inputs)
