import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit, qasm2, qasm3
from qiskit.quantum_info import Statevector

from shared import bits
from shared.errors import InputError
from shared.targets.expressions import parse_expression
from shared.targets.files.qasm import read_qasm
from shared.targets.loading import as_target, load_target


def parse_reversible(program, n):
    return read_qasm(program).target(n)


def table(target):
    return target(np.arange(1 << target.n, dtype=np.uint64)[:, None]).tolist()


@st.composite
def oracles(draw):
    """Scramble four inputs and two ancillas, copy one of them to y, and unscramble."""
    compute = QuantumCircuit(7)
    sizes = {"x": 1, "cx": 2, "ccx": 3, "swap": 2, "cswap": 3}
    for name in draw(st.lists(st.sampled_from(list(sizes)), max_size=10)):
        getattr(compute, name)(*draw(st.permutations([0, 1, 2, 3, 5, 6]))[: sizes[name]])
    circuit = compute.copy()
    circuit.cx(draw(st.sampled_from([0, 3, 5, 6])), 4)
    return circuit.compose(compute.inverse())


@given(oracles())
def test_random_circuits_agree_with_their_statevectors(circuit):
    outputs = [Statevector.from_int(x, 128).evolve(circuit).data.argmax() for x in range(16)]
    expected = [int(output) >> 4 for output in outputs]
    assert table(parse_reversible(qasm2.dumps(circuit), 4)) == expected
    assert table(as_target(circuit, n=4)) == expected
    if any(expected):
        try:
            assert table(parse_reversible(qasm2.dumps(circuit), None)) == expected
        except InputError as error:
            assert "ambiguous" in str(error)


@pytest.mark.parametrize("export", [qasm2.dumps, qasm3.dumps])
@pytest.mark.parametrize(("controls", "state"), [(2, 0b01), (3, 0b111), (4, 0b1011), (6, 0b111111)])
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_qiskits_exports_of_multi_controlled_x(export, controls, state):
    circuit = QuantumCircuit(controls + 1)
    circuit.mcx(list(range(controls)), controls, ctrl_state=state)
    expected = [int(x == state) for x in range(1 << controls)]
    assert table(parse_reversible(export(circuit), None)) == expected


def test_a_file_with_registers_user_gates_and_negative_controls(tmp_path):
    path = tmp_path / "f.qasm"
    path.write_text("""OPENQASM 3.0;
        include "stdgates.inc";
        gate either a, b, c { negctrl(2) @ x a, b, c; x c; }
        qubit[3] v; qubit y; qubit[2] work;
        either v[0], v[1], work[0];
        barrier;
        ctrl @ negctrl @ x work[0], v[2], y;
        inv @ either v[0], v[1], work[0];
    """)
    assert table(load_target(path)) == table(parse_expression("(x0 | x1) & ~x2", 3))


def test_a_dense_circuit_at_the_greatest_width(rng):
    halves = [range(2, 1024, 2), range(3, 1024, 2)]
    gather = "".join(f"cx q[{i}], q[{pivot}];" for pivot in (0, 1) for i in halves[pivot])
    target = parse_reversible(f"qubit[1025] q; {gather} ccx q[0], q[1], q[1024]; {gather}", None)
    inputs = bits.random_rows(200, 1024, rng)
    values = bits.unpack(inputs, 1024)
    assert (target(inputs) == values[:, ::2].sum(axis=1) % 2 & values[:, 1::2].sum(axis=1)).all()


def test_an_ancilla_may_be_cleaned_by_other_gates_than_set_it():
    gates = (
        "cx q[0], q[3]; ccx q[0], q[1], q[3]; cx q[3], q[2]; ctrl @ negctrl @ x q[0], q[1], q[3];"
    )
    assert table(parse_reversible(f"qubit[4] q; {gates}", None)) == [0, 1, 0, 0]


@pytest.mark.parametrize(
    ("gates", "n", "message"),
    [
        ("h q[1];", 3, "'h' on qubit 1, which is not a classical reversible gate"),
        ("rccx q[0], q[1], q[3];", 3, "'rccx'"),
        ("bit c; c = measure q[3];", 3, "'measure'"),
        ("reset q[3];", 3, "'reset'"),
        ("cx q[0], q[1]; cx q[1], q[3];", 3, "changes its input x1"),
        ("ccx q[0], q[1], q[3]; cx q[3], q[2];", 2, "leaves ancilla 3 dirty"),
        ("ccx q[0], q[1], q[3]; cx q[3], q[2];", None, "qubit 2 taken as y.*ancilla 3 dirty"),
        ("ccx q[1], q[2], q[3]; cx q[2], q[1];", None, "qubit 3 taken as y.*input x1"),
        ("x q[3];", 4, "4 qubits, but n = 4 needs 5"),
        ("cx q[0];", 3, "invalid OpenQASM"),
    ],
)
def test_faults_are_named(gates, n, message):
    with pytest.raises(InputError, match=message):
        parse_reversible(f"qubit[4] q; {gates}", n)


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("", "needs 2"),
        ("qubit[1026] q;", "limit of 1,024"),
    ],
)
def test_limits_are_named(program, message):
    with pytest.raises(InputError, match=message):
        parse_reversible(program, None)


AND_OF_THREE = "ccx x[0], x[1], {0}; ccx {0}, x[2], y[0]; ccx x[0], x[1], {0};"
XOR_THEN_AND = "cx x[0], {0}; cx x[1], {0}; ccx {0}, x[2], y[0]; cx x[0], {0}; cx x[1], {0};"


@pytest.mark.parametrize("name", ["anc", "ancilla_0", "work"])
def test_a_register_of_ancillas_before_y_is_no_input(name):
    program = f"qreg x[3]; qreg {name}[1]; qreg y[1];" + AND_OF_THREE.format(f"{name}[0]")
    assert table(parse_reversible(program, None)) == [0] * 7 + [1]


def test_a_register_that_is_only_read_is_input_whatever_its_name():
    program = "qreg x[1]; qreg work[1]; qreg y[1]; ccx x[0], work[0], y[0];"
    assert table(parse_reversible(program, None)) == [0, 0, 0, 1]


@pytest.mark.parametrize(
    ("program", "expression"),
    [
        ("qreg x[4]; qreg y[1];" + AND_OF_THREE.format("x[3]"), "x0 & x1 & x2"),
        ("qreg x[3]; qreg t[1]; qreg y[1];" + XOR_THEN_AND.format("t[0]"), "(x0 ^ x1) & x2"),
    ],
)
def test_a_qubit_that_may_be_an_ancilla_is_refused_until_the_inputs_are_stated(program, expression):
    with pytest.raises(InputError, match="ambiguous whether qubit 3 is an input or an ancilla"):
        parse_reversible(program, None)
    for output in 4, "y":
        stated = as_target({"n": 3, "qasm": program, "output": output})
        assert table(stated) == table(parse_expression(expression, 3))


def test_a_named_output_may_leave_the_inputs_changed(tmp_path):
    (tmp_path / "f.qasm").write_text("qubit[2] a; qubit c; ccx a[0], a[1], c; cx a[0], a[1];")
    assert table(load_target(tmp_path / "f.qasm#c")) == [0, 0, 0, 1]


def test_one_dirty_input_in_a_trillion_is_found():
    controls = ", ".join(f"q[{i}]" for i in range(40))
    with pytest.raises(InputError, match="leaves ancilla 41 dirty"):
        parse_reversible(f"qubit[42] q; ctrl(40) @ x {controls}, q[41]; cx q[41], q[40];", 40)


def test_a_short_definition_named_mcx_makes_qiskit_synthesise_nothing(monkeypatch):
    monkeypatch.setattr("shared.qasm.circuits.MCXGate", None)
    wires = ",".join(f"a{i}" for i in range(250))
    program = (
        f"gate long a {{ {'h a;' * 1000} }} gate mcx {wires} {{ long a0; }} qubit[2] q; x q[1];"
    )
    assert table(parse_reversible(program, None)) == [1, 1]
