import numpy as np
import pytest
from hypothesis import given
from qiskit.quantum_info import Statevector

from prover_server.circuits.standard import standard_circuit
from shared.targets.families import dense_target
from shared.targets.loading import parse_target
from tests.netlists import netlists, truth_table


def assert_prepares(circuit, n, values):
    """At the barrier the state is Σ|x, f(x)⟩ with clean ancillas; then come only H and measures."""
    barrier = [each.name for each in circuit.data].index("barrier")
    preparation = circuit.copy_empty_like()
    preparation.data = circuit.data[:barrier]
    amplitudes = Statevector(preparation).data[np.arange(1 << n) + (np.array(values, int) << n)]
    assert amplitudes == pytest.approx(2 ** (-n / 2))
    assert [each.name for each in circuit.data[barrier + 1 :]] == ["h"] * (n + 1) + ["measure"] * (
        n + 1
    )


@given(netlists(n=4, max_gates=7))
def test_any_netlist_is_prepared(definition):
    assert_prepares(standard_circuit(parse_target(definition)), 4, truth_table(definition))


@pytest.mark.parametrize("family", ["ip4", "maj3", "maj5", "1"])
def test_tables_are_prepared(family, rng):
    target = dense_target(family, 5, rng)
    assert_prepares(standard_circuit(target), 5, target(np.arange(32, dtype=np.uint64)[:, None]))


@pytest.mark.parametrize(("family", "ancillas"), [("ip4", 0), ("ip40", 0), ("carry20", 20)])
def test_xors_take_no_ancillas(family, ancillas, rng):
    assert standard_circuit(dense_target(family, 40, rng)).num_qubits <= 41 + ancillas
