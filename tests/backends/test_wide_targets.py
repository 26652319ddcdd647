import json

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.library import MultiplierGate
from qiskit.quantum_info import Statevector
from scipy.stats import binomtest

from prover_server import LocalProver
from prover_server.backends.base import BackendError
from prover_server.backends.simulation.core import diagram_circuit, table_circuit
from prover_server.backends.simulation.device_noise import run_on_device
from prover_server.circuits.standard import standard_circuit
from prover_server.tasks.sampling import SamplingTask
from shared import bits
from shared.errors import InputError
from shared.targets.families import dense_target, family_function
from shared.targets.loading import as_target, load_target
from shared.targets.target import Target
from tests.backends.helpers import backend, example_state, fit, sample


@pytest.mark.parametrize("name", ["aer", "exact"])
@pytest.mark.parametrize("family", ["carry3", "maj5", "tree2", "x0 & ~x1 ^ x2 | x3"])
def test_a_diagrams_shots_follow_the_statevector_of_the_whole_circuit(
    name, family, rng, monkeypatch
):
    table = dense_target(family, 7, rng)
    circuit = standard_circuit(table).remove_final_measurements(inplace=False)
    expected = Statevector(circuit).probabilities(range(8))
    monkeypatch.setattr("shared.targets.target.SMALL_TABLE_FORMS", 0)
    monkeypatch.setattr("shared.matrix_product._BLOCK_AMPLITUDES", 50_000)
    assert fit(sample(name, Target(7, table.forms, table.netlist), 50_000), expected) > 1e-3


def test_the_core_holds_the_example_state_at_the_barrier():
    h = family_function("addr")
    gates = table_circuit(h.table)
    gates.data = gates.data[: [each.name for each in gates.data].index("barrier")]
    assert Statevector(gates).data == pytest.approx(example_state(h))

    [(sites, _)] = diagram_circuit(h.diagram).data[0].params
    places = [*h.diagram.order, h.n]
    amplitudes = [
        np.linalg.multi_dot(
            [site[z >> place & 1] for site, place in zip(sites, places, strict=True)]
        )
        for z in range(2 << h.n)
    ]
    assert np.ravel(amplitudes) == pytest.approx(example_state(h))


def test_a_thousand_flat_layers_lose_no_accuracy(rng):
    shots = sample("aer", dense_target("sparse-ip1024", 1024, rng), 200)
    samples = shots[bits.column(shots, 1024) == 1]
    assert bits.unpack(samples, 1024).mean() == pytest.approx(0.5, abs=0.01)


def test_public_circuits_have_their_published_coefficients_on_aer(public_data):
    for name, facts in json.loads((public_data / "circuits" / "expected.json").read_text()).items():
        target = load_target(public_data / "circuits" / name)
        strings, coefficients = target.heavy(min(facts["best"], -facts["lowest"]) * 0.99)
        assert (target.n, len(target.forms)) == (facts["n"], facts["variables"])
        assert coefficients.max() == pytest.approx(facts["best"], abs=1e-4)
        assert coefficients.min() == pytest.approx(facts["lowest"], abs=1e-4)
        heavy = {string | 1 << target.n for string in bits.to_ints(strings)}
        hits = sum(shot in heavy for shot in bits.to_ints(sample("aer", target, 2_000)))
        assert binomtest(hits, 2_000, (coefficients**2).sum() / 2).pvalue > 1e-4


def test_a_multipliers_middle_bit_is_evaluated_but_not_simulated(rng):
    target, inputs = as_target(MultiplierGate(16), output=15), bits.random_rows(99, 32, rng)
    assert target(inputs).tolist() == [
        x % 2**16 * (x >> 16) >> 15 & 1 for x in bits.to_ints(inputs)
    ]
    for name in "aer", "exact":
        with pytest.raises(InputError, match=r"too complex to simulate.*width"):
            backend(name).admit(SamplingTask(target, 1, 0))


def test_shots_of_a_wide_diagram_are_limited(rng):
    with pytest.raises(InputError, match=r"limit on simulation cost.*fewer shots"):
        backend("aer").admit(SamplingTask(dense_target("addr7", 256, rng), 5_000_000, 0))


def test_a_local_fake_device_estimates_what_it_cannot_simulate(rng):
    prover, target = LocalProver("fake_fez"), dense_target("sparse-and30", 30, rng)
    with pytest.raises(InputError, match="cannot simulate"):
        prover.sample(target, shots=10)
    assert prover.estimate(target, shots=10).qubits == 31


def test_a_compiled_circuit_that_is_too_entangled_is_not_simulated(rng):
    circuit = QuantumCircuit(25)
    circuit.sx(circuit.qubits)
    circuit.rz(0.1, circuit.qubits)
    circuit.measure_all()
    with pytest.raises(BackendError, match="cannot simulate"):
        run_on_device(circuit, None, 1, rng)
