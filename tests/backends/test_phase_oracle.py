"""The option in which every shot is a sample, from the request to the verdict."""

import json

import numpy as np
import pytest
from qiskit_aer import AerSimulator
from scipy.linalg import hadamard

from prover_server import LocalProver, fourier_circuit
from prover_server.api.reading import Body
from shared import bits
from shared.errors import InputError
from shared.targets.expressions import parse_expression
from shared.targets.families import dense_target
from tests.backends.helpers import fit, phase_state
from verifier_client import learn, verify
from verifier_client.data import Examples
from verifier_client.readers import read_counts


@pytest.mark.parametrize("name", ["exact", "aer", AerSimulator])
@pytest.mark.parametrize("family", ["maj3", "and3"])
def test_every_shot_is_drawn_from_the_spectrum(name, family, rng):
    target = dense_target(family, 5, rng)
    reply = LocalProver(name).sample(target, shots=4000, seed=1, phase_oracle=True)
    assert (reply.num_bits, reply.format_version) == (5, 2)
    assert fit(reply.rows(), (hadamard(32) @ phase_state(target)) ** 2 / 32) > 1e-4


@pytest.mark.parametrize("family", ["and14", "sparse-tree5"])
def test_aer_samples_large_tables_and_diagrams(family, rng):
    target = dense_target(family, 64, rng)
    rows = LocalProver("aer").sample(target, shots=2000, seed=1, phase_oracle=True).rows()
    strings, coefficients = target.heavy(1 / 16)
    shares = (bits.distances(strings, rows) == 0).mean(axis=1)
    assert np.abs(shares - coefficients**2).max() < 0.015


@pytest.mark.parametrize("name", ["exact", "aer", "fake_nairobi"])
@pytest.mark.parametrize(("expression", "usual"), [("1", 0), ("~x0", 1)])
def test_one_variable_is_enough(name, expression, usual):
    reply = LocalProver(name).sample(parse_expression(expression, 1), shots=50, phase_oracle=True)
    assert np.median(reply.rows()) == usual


def test_half_of_the_shots_are_asked_for_unless_a_number_is_given(rng, tmp_path):
    target = dense_target("maj3", 12, rng)
    prover, path = LocalProver("aer", noise="depolarizing:0.03"), tmp_path / "reply.json"

    def shots_asked(job, phase_oracle, **settings):
        assert job(prover.oracle(target, save=path, phase_oracle=phase_oracle), target, **settings)
        return json.loads(path.read_text())["shots"]

    for job in verify, learn:
        assert shots_asked(job, False) == 2 * shots_asked(job, True)
    assert shots_asked(verify, True, shots=300) == 300


def test_a_saved_reply_opens_only_at_its_own_width(rng, tmp_path):
    target, path = dense_target("ip4", 6, rng), tmp_path / "reply.json"
    LocalProver("fake_nairobi").sample(target, shots=256, seed=1, save=path, phase_oracle=True)
    verdict = verify(read_counts(path), target)
    assert verdict
    assert (verdict.samples.total, verdict.provenance["phase_oracle"]) == (256, True)
    with pytest.raises(InputError, match="phase oracle had 6 variables"):
        verify(path, Examples.draw(dense_target("ip4", 5, rng), 2000, rng))


def test_the_default_request_and_reply_are_those_of_version_1(rng):
    """A request's hash finds its paid job again, so a new field must not enter it."""
    request = {"oracle": "secret", "shots": 5}
    assert Body("samples", json.dumps(request).encode(), {}).parse() == request
    body = {"target": dense_target("maj3", 4, rng).to_json(), "shots": 5}
    reply = json.loads(LocalProver("exact").run_job("/v1/samples", body))
    assert reply["format_version"] == 1
    assert "phase_oracle" not in reply


def test_a_dishonest_prover_is_still_rejected(rng):
    target, prover = dense_target("maj3", 16, rng), LocalProver("exact", behaviour="uniform")
    verdict = verify(prover.oracle(target, phase_oracle=True), target)
    assert not verdict
    assert verdict.samples.total == 128


def test_the_exported_circuits_counts_are_samples(rng):
    target = dense_target("ip4", 7, rng)
    circuit = fourier_circuit(target, phase_oracle=True)
    assert circuit.num_qubits == 7
    assert verify(AerSimulator().run(circuit, shots=256).result().get_counts(), target)
