"""Qiskit's circuits as programs, and back. A unitary or a channel stays a matrix."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Clbit, Parameter, ParameterExpression
from qiskit.circuit import Instruction as Operation
from qiskit.circuit.classical import expr
from qiskit.circuit.library import MCXGate, UnitaryGate
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Choi, Kraus, Operator

from shared.classifiers.model import MAX_QUBITS
from shared.errors import InputError
from shared.qasm.angles import parse_angles
from shared.qasm.circuits import to_operation
from shared.qasm.conditions import Condition, all_of, negated, parse_test
from shared.qasm.expressions import Angle, Expression, variable
from shared.qasm.gates import STANDARD, Instruction
from shared.qasm.parser import MAX_GATES, Program
from verifier_client.readers.classifiers.model import matrix_instruction

# A general unitary on 7 qubits is already more gates than a model may have.
_MAX_SYNTHESISED_QUBITS = 6
_IGNORED = ("barrier", "delay")
_SYMBOLS = {"LOGIC_AND": "&&", "BIT_AND": "&&", "LOGIC_OR": "||", "BIT_OR": "||"}
_SYMBOLS |= {"EQUAL": "==", "NOT_EQUAL": "!="}


def circuit_program(
    circuit: QuantumCircuit, features: Sequence[Parameter], weights: Mapping[Parameter, Angle]
) -> Program:
    """Convert a circuit, each of whose parameters is one of `features` or has a value."""
    if circuit.num_qubits > MAX_QUBITS:
        raise InputError(f"{circuit.num_qubits:,} qubits are past the limit of {MAX_QUBITS}")
    values = {**weights, **{each: variable(at) for at, each in enumerate(features)}}
    if unbound := [each.name for each in circuit.parameters if each not in values]:
        raise InputError(f"the circuit's parameter {unbound[0]} is neither a feature nor a weight")
    program = Program(circuit.num_qubits, circuit.num_clbits, inputs=[p.name for p in features])
    in_order = [bit for register in circuit.cregs for bit in register] == list(circuit.clbits)
    for name, size in (
        [(r.name, r.size) for r in circuit.cregs] if in_order else [("", circuit.num_clbits)]
    ):
        start = sum(map(len, program.classical_registers.values()))
        program.classical_registers[name] = range(start, start + size)
    for each in _Converter(values).flatten(
        circuit, range(circuit.num_qubits), range(circuit.num_clbits)
    ):
        program.instructions.append(each)
        if len(program.instructions) > MAX_GATES:
            raise InputError(f"the circuit expands past the limit of {MAX_GATES:,} gates")
    return program


def transpiled(program: Program, **settings: Any) -> tuple[Program, list[int]]:
    """Return the program as Qiskit compiles it, and where each of its qubits then starts."""
    circuit = QuantumCircuit(program.num_qubits, program.num_clbits)
    parameters: dict[Expression, Parameter] = {}
    for each in program.instructions:
        with ExitStack() as tests:
            for bit, value in each.condition:
                tests.enter_context(circuit.if_test((bit, value)))
            if each.name not in ("barrier", "global_phase"):
                circuit.append(_operation(each, parameters), each.qubits, each.clbits)
    try:  # An input is already on the qubits, so no gate may borrow one as if it were |0⟩.
        compiled = transpile(circuit, seed_transpiler=0, qubits_initially_zero=False, **settings)
    except QiskitError as error:
        raise InputError(f"Qiskit cannot compile the model: {error.message}") from None
    found = circuit_program(compiled, [], {p: formula for formula, p in parameters.items()})
    layout = compiled.layout
    starts = (
        layout.initial_index_layout(filter_ancillas=True) if layout else range(found.num_qubits)
    )
    return replace(program, num_qubits=found.num_qubits, instructions=found.instructions), [*starts]


def in_standard_gates(program: Program) -> Program:
    widest = max(len(each.qubits) for each in program.instructions if each.matrices is not None)
    if widest > _MAX_SYNTHESISED_QUBITS:
        raise InputError(
            f"a unitary on {widest} qubits is too many gates for a prover: certify it exactly"
        )
    basis = ["u", "rx", "ry", "rz", "p", "cx", "cz", "if_else"]
    return transpiled(program, basis_gates=basis, optimization_level=0)[0]


def kraus_operators(channel: Any) -> Any:
    """Qiskit's own conversion drops operators of weight below 1e-8, which would move a margin."""
    weights, vectors = np.linalg.eigh(Choi(channel).data)
    kept, size = weights > 1e-15, math.isqrt(len(weights))
    return (vectors[:, kept] * np.sqrt(weights[kept])).T.reshape(-1, size, size).mT


def _operation(instruction: Instruction, parameters: dict[Expression, Parameter]) -> Any:
    if instruction.name != "matrices":
        return to_operation(instruction, parameters)
    if len(instruction.matrices) == 1:
        return UnitaryGate(instruction.matrices[0])
    return Kraus(list(instruction.matrices)).to_instruction()


class _Converter:
    def __init__(self, values: Mapping[Parameter, Angle]) -> None:
        self._values = values

    def flatten(
        self, circuit: QuantumCircuit, qubits: Sequence[int], clbits: Sequence[int]
    ) -> Iterator[Instruction]:
        wire = dict(zip(circuit.qubits, qubits, strict=True))
        bit = dict(zip(circuit.clbits, clbits, strict=True))
        for each in circuit.data:
            wires, bits = tuple(map(wire.__getitem__, each.qubits)), [bit[b] for b in each.clbits]
            if each.is_standard_gate() and each.name in STANDARD:
                yield Instruction(each.name, wires, tuple(map(self._angle, each.params)))
            elif each.name == "if_else":
                yield from self._branches(each.operation, wires, bits, bit)
            else:
                yield from self._expand(each.operation, wires, bits)

    def _expand(
        self, operation: Any, wires: tuple[int, ...], bits: list[int]
    ) -> Iterator[Instruction]:
        name = operation.name
        if name in ("measure", "reset"):
            yield Instruction(name, wires, clbits=tuple(bits))
        elif name in _IGNORED or name.startswith("save_"):
            return
        elif isinstance(operation, UnitaryGate):
            yield matrix_instruction(operation.to_matrix(), wires)
        elif name == "kraus":
            yield matrix_instruction(operation.params, wires)
        elif name == "quantum_channel" or hasattr(operation, "to_quantumchannel"):
            yield matrix_instruction(kraus_operators(operation), wires)
        elif type(operation) is MCXGate and operation.ctrl_state + 1 == 1 << len(wires) - 1:
            yield Instruction("mcx", wires)
        elif name == "box":
            yield from self.flatten(operation.blocks[0], wires, bits)
        elif getattr(operation, "definition", None) is not None:
            yield from self.flatten(operation.definition, wires, bits)
        elif isinstance(operation, Operation) and not hasattr(operation, "__array__"):
            raise InputError(
                f"the model's {name[:40]} is not supported: only gates, channels, measurements, "
                "resets and if-else are"
            )
        else:
            yield matrix_instruction(_matrix(operation), wires)

    def _branches(
        self, operation: Any, wires: tuple[int, ...], bits: list[int], places: Mapping[Any, int]
    ) -> Iterator[Instruction]:
        cases = _cases(operation.condition, places)
        for block, taken in zip(operation.blocks, (cases, negated(cases)), strict=False):
            for each in self.flatten(block, wires, bits):
                if each.name == "measure":
                    raise InputError("a measurement inside an `if` is not supported")
                yield from (each._replace(condition=c) for c in all_of(taken, [each.condition]))

    def _angle(self, value: Any) -> Angle:
        if isinstance(value, Parameter):
            return self._values[value]
        if not isinstance(value, ParameterExpression) or not value.parameters:
            return float(value)
        # Qiskit shows an expression only as text, in which a parameter's name may be anything.
        plain = {each: Parameter(f"p{at}") for at, each in enumerate(value.parameters)}
        places = {each.name: at for at, each in enumerate(plain.values())}
        unused = {each: Parameter(each.uuid.hex) for each in plain}
        renamed = value.subs(unused).subs({unused[each]: plain[each] for each in plain})
        angles = parse_angles(str(renamed), places, version=2)
        return angles.evaluate([self._values[each] for each in plain])[0]


def _matrix(operation: Any) -> Any:
    try:
        return Operator(operation).data
    except (QiskitError, TypeError):
        raise InputError(
            f"the model's {operation.name[:40]} has no definition or matrix: transpile it to "
            "standard gates"
        ) from None


def _cases(condition: Any, places: Mapping[Any, int]) -> list[Condition]:
    """Spell a test as OpenQASM does, so that one reader of tests serves both."""
    registers: list[list[int]] = []

    def spell(node: Any) -> str:
        if isinstance(node, expr.Var) and not node.standalone:
            clbits = [node.var] if isinstance(node.var, Clbit) else node.var
            registers.append([places[bit] for bit in clbits])
            return f"r{len(registers) - 1}"
        if isinstance(node, expr.Value):
            return str(int(node.value))
        if isinstance(node, expr.Cast):
            return spell(node.operand)
        is_boolean = type(node.type).__name__ == "Bool"
        if is_boolean and isinstance(node, expr.Unary):
            return f"(!{spell(node.operand)})"
        if is_boolean and isinstance(node, expr.Binary) and node.op.name in _SYMBOLS:
            return f"({spell(node.left)} {_SYMBOLS[node.op.name]} {spell(node.right)})"
        raise InputError("an `if` may compare bits or registers, and join that with not, and, or")

    lifted = expr.lift_legacy_condition(condition) if isinstance(condition, tuple) else condition
    return parse_test(spell(lifted), lambda name: registers[int(name[1:])])
