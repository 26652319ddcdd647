"""A program as OpenQASM 3 that `parse_program` reads back, with every angle to its last digit."""

from shared.qasm.expressions import FUNCTIONS, Angle, Expression
from shared.qasm.gates import Instruction
from shared.qasm.parser import Program

_SPELLINGS = {
    **{symbol: f"({{}}{symbol}{{}})".format for symbol in ("+", "*", "/", "**")},
    **{name: f"{name}({{}})".format for name in FUNCTIONS},
}


def write_program(program: Program) -> str:
    """Registers and inputs keep their order, but not their names. No gate may be a matrix."""
    inputs = [f"x{index}" for index in range(len(program.inputs))]
    registers = list(program.classical_registers.values())
    clbits = {
        bit: f"c{number}[{place}]"
        for number, register in enumerate(registers)
        for place, bit in enumerate(register)
    }
    lines = [
        "OPENQASM 3.0;",
        *(f"input float {name};" for name in inputs),
        f"qubit[{program.num_qubits}] q;",
        *(f"bit[{len(register)}] c{number};" for number, register in enumerate(registers)),
        *(_statement(each, inputs, clbits) for each in program.instructions),
    ]
    return "\n".join(lines)


def _statement(instruction: Instruction, inputs: list[str], clbits: dict[int, str]) -> str:
    name, qubits = instruction.name, ",".join(f"q[{qubit}]" for qubit in instruction.qubits)
    if name == "measure":
        return f"{clbits[instruction.clbits[0]]}=measure {qubits};"
    if name == "mcx":
        name = f"ctrl({len(instruction.qubits) - 1}) @ x"
    angles = ",".join(_spell(angle, inputs) for angle in instruction.angles)
    test = "&&".join(f"{clbits[bit]}=={value}" for bit, value in instruction.condition)
    prefix = (f"if({test}) " if test else "") + ("inv @ " if instruction.inverted else "")
    return f"{prefix}{name}{f'({angles})' if angles else ''} {qubits};"


def _spell(angle: Angle, inputs: list[str]) -> str:
    if not isinstance(angle, Expression):
        return f"({float(angle)!r})" if angle < 0 else repr(float(angle))
    if angle.operator == "input":
        return inputs[angle.index]
    return _SPELLINGS[angle.operator](*(_spell(each, inputs) for each in angle.operands))
