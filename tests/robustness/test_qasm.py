import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit, qasm2, qasm3, transpile
from qiskit.circuit import Parameter
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Operator, random_unitary

from shared.errors import InputError
from shared.qasm.circuits import append_gates, keep_mcx_whole
from shared.qasm.gates import STANDARD
from shared.qasm.matrices import gate_matrix
from shared.qasm.parser import parse_program
from shared.qasm.writer import write_program

EXPORTERS = pytest.mark.parametrize("dumps", [qasm2.dumps, qasm3.dumps], ids=["2", "3"])


def parse(program):
    return parse_program(program, max_qubits=100, recognise=keep_mcx_whole)


def load(program):
    parsed = parse(program)
    circuit = QuantumCircuit(parsed.num_qubits)
    append_gates(circuit, [e for e in parsed.instructions if e.name not in ("barrier", "measure")])
    return circuit


def names(circuit):
    return [each.name for each in circuit.data]


@EXPORTERS
def test_every_standard_gate_survives_export(dumps, rng):
    for name, gate in get_standard_gate_name_mapping().items():
        if name not in ("measure", "reset", "delay", "global_phase"):
            assert (STANDARD[name].num_angles, STANDARD[name].num_qubits) == (
                len(gate.params),
                gate.num_qubits,
            )
            circuit = QuantumCircuit(4)
            operation = gate.base_class(*rng.uniform(-3, 3, len(gate.params)))
            circuit.append(operation, rng.permutation(4)[: gate.num_qubits].tolist())
            assert Operator(load(dumps(circuit))).equiv(Operator(circuit)), name


@EXPORTERS
def test_composite_gates_survive_export(dumps):
    circuit = random_circuit(5, 6, max_operands=4, seed=1)
    circuit.append(random_circuit(3, 3, seed=2).to_gate(), [4, 0, 2])
    circuit.unitary(random_unitary(4, seed=3), [1, 3])
    circuit.mcx([0, 1, 2], 4, ctrl_state=2)
    circuit.mcp(0.3, [0, 1], 2)
    circuit.barrier()
    circuit.delay(10, 0)
    assert Operator(load(dumps(circuit))).equiv(Operator(circuit))


@EXPORTERS
@pytest.mark.parametrize("controls", [3, 4, 5, 6, 9, 36])
def test_an_exported_mcx_stays_whole(dumps, controls):
    circuit = QuantumCircuit(controls + 1)
    circuit.mcx(list(range(1, controls + 1)), 0)
    assert load(dumps(circuit)) == circuit


@EXPORTERS
def test_an_altered_mcx_is_read_as_written(dumps):
    circuit = QuantumCircuit(4)
    circuit.mcx([0, 1, 2], 3)
    altered = load(dumps(circuit).replace("pi/8", "pi/7", 1))
    assert "mcx" not in names(altered)
    assert not Operator(altered).equiv(Operator(circuit))


def test_a_borrowed_name_means_its_definition():
    program = "qreg q[3]; gate old a { x a; } gate x a { h a; } gate ccx a,b,c { cz a,c; }"
    assert names(load(program + "x q[0]; old q[0]; ccx q[0],q[1],q[2];")) == ["h", "x", "cz"]


def test_physical_qubits_load():
    circuit = QuantumCircuit(3, 1)
    circuit.cx(0, 2)
    circuit.measure(2, 0)
    compiled = transpile(circuit, coupling_map=[[0, 1], [1, 2]], basis_gates=["cx", "u"])
    assert "$" in qasm3.dumps(compiled)
    assert names(load(qasm3.dumps(compiled))) == names(compiled)[:-1]


@pytest.mark.parametrize(
    "body",
    [
        "ctrl(3) @ x q[3], q[1], q[0], q[2];",
        "negctrl @ ctrl @ x q[0], q[1], q[2]; ctrl @ ry(0.3) q[1], q[0];",
        "ctrl(2) @ z q[0], q[1], q[3];",
        "gate g(lambda) a, b { s a; crx(-lambda / 2) a, b; h b; } inv @ g(pi / 3) q[2], q[0];",
        "h q; /* a; b */ rz(-2 * π / 3 + 1e-1) q[1]; // c; {\n gphase(0.4); U(1, 2, 3) q[0];",
        "ctrl @ p(6 / 3) q[0], q[1];",
    ],
)
def test_handwritten_programs_agree_with_qiskit(body):
    program = f'OPENQASM 3.0; include "stdgates.inc"; qubit[4] q; {body}'
    assert Operator(load(program)) == Operator(qasm3.loads(program))


def test_openqasm_2_arithmetic_and_broadcasts_agree_with_qiskit():
    program = (
        'OPENQASM 2.0; include "qelib1.inc"; qreg a[2]; qreg b[2];'
        "rx(1/2 - 2^3^0.5) a; cx a, b; cx a[0], b; u3(-2^2, sin(.5), ln(3)*sqrt(2)) b[1];"
    )
    assert Operator(load(program)) == Operator(qasm2.loads(program))


def test_measurements_in_every_spelling():
    program = parse(
        "qubit[2] q; bit a; creg b[2]; measure q -> b; bit c = measure q[0]; a = measure q[1];"
    )
    pairs = [[*each.qubits, *each.clbits] for each in program.instructions]
    assert pairs == [[0, 1], [1, 2], [0, 3], [1, 0]]


def doubling(levels, leaf):
    calls = "".join(f"gate g{i + 1} a {{ g{i} a; g{i} a; }}" for i in range(levels))
    return f"gate g0 a {{ {leaf} }} {calls} g{levels} q[0];"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("qreg r[999999999999];", "qubits are past the limit of 100"),
        ("bit[999999999999] c;", "classical bits are past the limit"),
        (doubling(60, "x a;"), "expands past the limit"),
        (doubling(60, ""), "expands past the limit"),
        ("gate x a { x a; }" * 200, "nest deeper"),
        ("qreg r[90];" + "h r;" * 3000, "expands past the limit"),
        ("for int i in [0:999999999] { x q[0]; }", "no control flow"),
        ("creg c[1]; if (c == 1) x q[0];", "no control flow"),
        ("pow(999999999) @ x q[0];", "modifier 'pow"),
        ("ctrl(9999) @ x q[0];", "controls are past the limit"),
        ("gate g a { h a; } ctrl @ g q[0], q[1];", "controls on g"),
        ("rx(" + "(" * 5000 + "1" + ")" * 5000 + ") q[0];", "limited to 200"),
        ("rx(9 ** 9 ** 9 ** 9) q[0];", "not a finite number"),
        ("rx(1 / 0) q[0];", "not a finite number"),
        ("rx(1 / 2) q[0];", "write 1.0/2"),
        ("rx(theta) q[0];", "unknown 'theta'"),
        ("rx q[0];", "takes 1 angles"),
        ("cx q[0], q[0];", "one qubit twice"),
        ("x q[2];", r"'q\[2\]' is not a declared qubit"),
        ("gate g a { g a; }", "unknown gate 'g'"),
        ("opaque x a; x q[0];", "unknown gate 'x'"),
        ("gate g a { x a;", "never closed"),
        ("x q[0]", "expected ';'"),
        ("delay[1ns] q[0] x q[0];", "not a declared qubit"),
        ("opaque g a x q[0];", "not a list of distinct names"),
        ("gate g a { barrier a x a; }", "not a list of distinct names"),
        ("/* x q[0];", "expected ';'"),
        ("qubit q;", "declared twice"),
    ],
    ids=lambda value: value[:24],
)
def test_refusals_name_the_cause_and_the_line(body, cause):
    with pytest.raises(InputError, match=f"line 4: .*{cause}"):
        load(f"OPENQASM 3; /* one\ntwo */ qubit[2] q;\r\n\n{body}")


def test_no_include_is_read_from_disk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("mine.inc", "qelib1.inc"):
        (tmp_path / name).write_text("gate mine a { x a; }")
    with pytest.raises(InputError, match="can be included"):
        load('include "mine.inc"; qreg q[1]; mine q;')
    with pytest.raises(InputError, match="unknown gate"):
        load('include "qelib1.inc"; qreg q[1]; mine q;')


def test_an_unbound_parameter_is_named():
    circuit = QuantumCircuit(1)
    circuit.rx(Parameter("t"), 0)
    with pytest.raises(InputError, match="unbound parameter"):
        load(qasm3.dumps(circuit))


def test_the_standard_gates_have_qiskits_matrices(rng):
    for name, gate in get_standard_gate_name_mapping().items():
        if name not in ("measure", "reset", "delay", "global_phase"):
            angles = rng.uniform(-3, 3, len(gate.params))
            expected = gate.base_class(*angles).to_matrix()
            assert np.allclose(gate_matrix(name, angles), expected), name
            assert np.allclose(gate_matrix(name, angles, inverted=True), expected.conj().T), name


def parse_dynamic(body):
    header = "input float[64] a; input array[float[64], 2] x; qubit[2] q; bit[3] c;"
    return parse_program(header + body, max_qubits=9, dynamic=True)


def test_inputs_reach_angles_through_definitions_and_survive_writing():
    program = parse_dynamic(
        "gate g(t) b { rx(-t / 3 - 1e-7) b; } inv @ g((pi - a) * x[1]) q[0];"
        "c[0] = measure q[0]; if (!c[0]) u(2 ** a, asin(x[0]) ** 2, -abs(a)) q[1];"
    )
    again = parse_program(write_program(program), max_qubits=9, dynamic=True)
    assert (program.inputs, again.instructions) == (["a", "x[0]", "x[1]"], program.instructions)
    found = [t.evaluate([-0.3, 0.5, 7]) for each in again.instructions for t in each.angles]
    assert found == pytest.approx([-(np.pi + 0.3) * 7 / 3 - 1e-7, 2**-0.3, (np.pi / 6) ** 2, -0.3])


@pytest.mark.parametrize(
    ("body", "values"),
    [
        ("if (c == 5) x q[0];", [5]),
        ('if (c != "101") { x q[0]; }', [0, 1, 2, 3, 4, 6, 7]),
        ("if (c == 8) x q[0];", []),
        ("if (c[0] && !c[2]) x q[0];", [1, 3]),
        ("if ((c[0] == true) || c[1]) x q[0];", [1, 2, 3, 5, 6, 7]),
        ("if (c[0]) { } else if (c[1]) { } else { x q[0]; }", [0, 4]),
        ("if (c[0]) { if (c[1]) { } } else x q[0];", [0, 2, 4, 6]),
        ("if (c[2]) { if (c[1]) { } else { x q[0]; } }", [4, 5]),
    ],
)
def test_a_gate_under_a_test_acts_once_on_each_value_that_passes(body, values):
    conditions = [each.condition for each in parse_dynamic(body).instructions]
    passed = [v for v in range(8) for case in conditions if all(v >> i & 1 == b for i, b in case)]
    assert passed == values


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("if (c[0]) c[1] = measure q[0];", "measurement inside"),
        ("if (c < 2) x q[0];", "cannot read the test"),
        ("if (!c == 2) x q[0];", "cannot read the test"),
        ("if (d) x q[0];", "not a declared classical bit"),
        ("x q[0]; else x q[0];", "cannot read|unknown gate"),
        ("if (c[0]) {" * 200, "nest deeper"),
        ("input int k;", "an input is a float"),
        ("input float a;", "declared twice"),
        ("input array[float, 99999999] y;", "limited to 4,096 inputs"),
        (
            "gate g0(t) b { rx(t) b; }"
            + "".join(f"gate g{i + 1}(t) b {{ g{i}(t * t) b; }}" for i in range(60))
            + "g60(a) q[0];",
            "past the limit of 2,000 operations",
        ),
    ],
    ids=lambda value: value[:24],
)
def test_dynamic_refusals_name_the_cause(body, cause):
    with pytest.raises(InputError, match=cause):
        parse_dynamic(body)


WORDS = "q q[0] q[1] c c[0] $1 ; ; , ( ) { } = -> @ gate g a rx cx measure barrier reset ctrl inv"
SYMBOLS = "1 0 2.5 1e999 007 pi sin sqrt ( ) + - * ** / ^ , x"


def phrases(words):
    return st.lists(st.sampled_from(words.split()), max_size=8)


@settings(max_examples=400)
@given(phrases(WORDS), phrases(SYMBOLS), st.sampled_from("23"))
def test_garbage_raises_nothing_but_input_errors(words, symbols, version):
    for body in (" ".join(words), f"rx({' '.join(symbols)}) q"):
        with contextlib.suppress(InputError):
            parse(f"OPENQASM {version}; qreg q[2]; creg c[2]; {body};")
