import numpy as np
import pytest
from qiskit import AncillaRegister, QuantumCircuit, QuantumRegister
from qiskit.circuit import library
from qiskit.quantum_info import Operator

from shared import bits
from shared.errors import InputError
from shared.targets.loading import as_target
from tests import brute_force

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def table(target):
    return target(brute_force.all_inputs(target.n)).tolist()


def inside_a_circuit(gate):
    circuit = QuantumCircuit(gate.num_qubits)
    circuit.append(gate, circuit.qubits)
    return circuit


@pytest.mark.parametrize("wrap", [lambda gate: gate, inside_a_circuit])
@pytest.mark.parametrize(
    ("make", "n"),
    [
        (lambda: library.BitFlipOracleGate("(b | ~a) & c ^ d"), 4),
        (lambda: library.BitFlipOracleGate("b & ~a | c", var_order=["a", "c", "b"]), 3),
        (lambda: library.IntegerComparatorGate(4, 11), 4),
        (lambda: library.IntegerComparatorGate(3, 6, geq=False), 3),
        (lambda: library.IntegerComparatorGate(2, 1).control(1, ctrl_state=0), 3),
        (lambda: library.IntegerComparator(3, 5), 3),
        (lambda: library.HalfAdderGate(2), 4),
        (lambda: library.FullAdderGate(2), 5),
        (lambda: library.CDKMRippleCarryAdder(2, "half"), 4),
        (lambda: library.VBERippleCarryAdder(2, "full"), 5),
        (lambda: library.OrGate(3, [1, -1, 1]), 3),
        (lambda: library.MCXGate(4, ctrl_state=5), 4),
    ],
)
def test_a_gate_gives_what_its_matrix_writes_into_y(wrap, make, n):
    images = abs(Operator(make()).data[:, : 1 << n]).argmax(axis=0)
    assert table(as_target(wrap(make()))) == (images >> n & 1).tolist()


@pytest.mark.parametrize(
    "make",
    [
        lambda: library.PhaseOracleGate("a & ~b | c"),
        lambda: library.PhaseOracle("a & ~b | c"),
        lambda: library.InnerProductGate(2),
    ],
)
def test_a_phase_oracle_gives_its_signs(make):
    assert table(as_target(make())) == (Operator(make()).data.diagonal().real < 0).tolist()


def test_wide_gates_are_never_synthesised(rng):
    inputs = bits.random_rows(200, 64, rng)
    target = as_target(library.IntegerComparatorGate(64, 3**39))
    assert target(inputs).tolist() == [x >= 3**39 for x in bits.to_ints(inputs)]
    oracle = library.BitFlipOracleGate(" ^ ".join(f"v{i}" for i in range(64)))
    assert as_target(oracle).forms == (2**64 - 1,)


@pytest.mark.parametrize("output", range(3))
def test_arithmetic_has_an_output_for_each_bit(output):
    for gate, result in (
        (library.ModularAdderGate(3), lambda a, b: a + b),
        (library.DraperQFTAdder(3, "half"), lambda a, b: a + b),
        (library.MultiplierGate(3), lambda a, b: a * b),
    ):
        expected = [result(x & 7, x >> 3) >> output & 1 for x in range(64)]
        assert table(as_target(gate, output=output)) == expected


def test_declared_ancillas_are_no_inputs():
    x, spare, y = QuantumRegister(3), AncillaRegister(1, "spare"), QuantumRegister(1)
    circuit = QuantumCircuit(x, spare, y)
    for step in (x[0], x[1], spare), (spare, x[2], y), (x[0], x[1], spare):
        circuit.ccx(*step)
    assert table(as_target(circuit)) == [0] * 7 + [1]


@pytest.mark.parametrize(
    ("value", "n"),
    [
        (np.array([0, 1, 0, 0, 1, 1, 1, 1]), None),
        ([False, True, False, False, True, True, True, True], 3),
        (lambda a, b, c: a and not b or c, None),  # noqa: RUF021
        (lambda x: x == 1 or x >= 4, 3),
        (lambda x: x[0] > x[1] or x[2], 3),
        (lambda *x: x[0] > x[1] or x[2], 3),
    ],
)
def test_tables_and_functions_have_x0_lowest(value, n):
    assert table(as_target(value, n=n)) == [0, 1, 0, 0, 1, 1, 1, 1]


def test_a_table_is_reduced_to_its_forms():
    values = [(x & 0b101101).bit_count() & (x & 0b011100).bit_count() & 1 for x in range(256)]
    assert (len(as_target(values).forms), table(as_target(values))) == (2, values)


@pytest.mark.parametrize(
    ("value", "options", "cause"),
    [
        (np.array([1, -1]), {}, "give g < 0"),
        (np.zeros(6), {}, r"2\^n entries"),
        (np.zeros((2, 2)), {}, "one axis"),
        (lambda x: x, {}, "n=..."),
        (lambda x: x, {"n": 2}, "0 or 1"),
        (lambda x: 0, {"n": 64}, "1 to 22 bits"),
        (np.zeros(4), {"n": 3}, "has 2 variables"),
        (library.ModularAdderGate(3), {}, "3 outputs.*output="),
        (library.QFTGate(2), {}, "not a classical reversible gate"),
    ],
)
def test_faults_are_named(value, options, cause):
    with pytest.raises(InputError, match=cause):
        as_target(value, **options)
