import numpy as np
import pytest
from qiskit import QuantumCircuit
from scipy.stats import binom

from shared import bits
from shared.errors import InputError
from shared.targets.families import dense_target
from shared.targets.loading import parse_target
from shared.targets.target import Target
from tests import brute_force
from tests.verifier.cases import regret_of, shots_of
from verifier_client.data import Counts, Examples
from verifier_client.verification import known
from verifier_client.verification.api import run_protocol, verify
from verifier_client.verification.requirements import Requirements


@pytest.mark.parametrize("rank", [8, 18])
def test_a_flat_spectrum_is_checked_against_the_user_s_own_target(rank, rng):
    table = rng.integers(0, 2, 1 << rank, dtype=np.uint8)
    target = Target(60, tuple(1 << 3 * index for index in range(rank)), table)
    verdict = verify(shots_of(target, rng, 2048), target, epsilon=0.01, effort=0.05)
    assert verdict.regret_bound == pytest.approx(regret_of(verdict, target))
    assert "for certain" in verdict.reason


def test_a_wide_target_of_the_user_s_is_checked_without_its_table(rng):
    target = dense_target("sparse-carry40", 100, rng)
    verdict = verify(shots_of(target, rng), target, effort=0.2)
    assert regret_of(verdict, target) == 0
    assert verdict.parity_error == pytest.approx(0.25, abs=0.01)


def test_a_shortened_spectrum_says_what_its_bounds_cover(rng):
    target = dense_target("ip10", 10, rng)
    everything = brute_force.all_inputs(10)
    table = Examples(10, everything, target(everything))
    result = verify(shots_of(target, rng, 20_000, "none"), table).to_json()
    assert (result["weight_bound"], result["num_terms"], len(result["spectrum"])) == (1, 1024, 256)
    assert "all 1,024 terms" in result["bounds_cover"]


@pytest.mark.parametrize("n", [1, 3, 6])
def test_a_truth_table_gives_exact_bounds(n, rng):
    labels = rng.integers(0, 2, 1 << n, dtype=np.uint8)
    definition = {"n": n, "forms": [[i] for i in range(n)], "table": "".join(map(str, labels))}
    table = Examples(n, brute_force.all_inputs(n), labels)
    verdict = verify(shots_of(parse_target(definition), rng), table)
    parity = sum(1 << index for index in verdict.parity)
    assert verdict.regret_bound == brute_force.regret(1.0 - 2 * labels, parity) == 0
    assert "for certain" in verdict.reason


def test_a_few_random_rows_that_cover_every_input_are_no_truth_table():
    with pytest.raises(InputError, match="too few"):
        verify({"0": 9}, ([[0], [0], [1], [0]], [0, 0, 0, 0]))


def test_a_target_may_be_a_dict_a_file_or_a_circuit(job, rng):
    circuit = QuantumCircuit(4)
    circuit.cx([0, 2], 3)
    assert verify({"101": 50}, circuit).parity == [0, 2]
    assert verify({"101": 50}, {"n": 3, "expression": "x0 ^ x2"}).parity == [0, 2]
    assert verify(shots_of(job.target, rng), str(job.definition))
    inputs = rng.integers(0, 2, (500, 3))
    assert verify({"010": 50}, [inputs, inputs[:, 1]]).parity == [1]


def test_a_truth_table_rejects_samples_that_hide_the_best_parity():
    target = parse_target({"n": 10, "expression": "x3 ^ x4 ^ x5 ^ x6 ^ x0 & x1 & x2"})
    table = Examples(10, brute_force.all_inputs(10), target(brute_force.all_inputs(10)))
    verdict = verify({"1110000000": 100}, table)
    assert verdict.parity is None


@pytest.mark.parametrize("family", ["sparse-maj17", "sparse-carry10", "dnf7x3"])
def test_no_search_is_run_for_forms_that_the_samples_already_give(family, rng, monkeypatch):
    """The carry's lowest bits matter so little that no sample has them."""
    monkeypatch.setattr(known, "propose", lambda *_, **__: pytest.fail("the search was run"))
    target = dense_target(family, 60, rng)
    verdict = verify(shots_of(target, rng, 2048, "none"), target, seed=1)
    assert regret_of(verdict, target) == 0
    inputs = bits.random_rows(5000, 60, rng)
    # The bound is on the true rate, which a sample can exceed by chance.
    wrong = np.sum(verdict.predictor(inputs) != target(inputs))
    assert wrong <= binom.isf(1e-3, len(inputs), verdict.predictor.error_bound)
    assert verdict.predictor.error_bound < 0.02


def test_a_target_rejects_samples_that_lack_the_best_parity_s_forms(rng):
    target = dense_target("x3 ^ x0 & x1 & x2", 64, rng)
    others = Counts.from_rows(bits.from_ints(target.forms[:3] * 50, 64), 64)
    assert not run_protocol(others, target, Requirements(), effort=0.1)
