"""OpenQASM 2 and 3 without loops, read as data and without Qiskit.

Qiskit's importers allocate registers, unroll broadcasts and synthesise modifiers before a caller
can object. This reader knows what each statement will cost before it carries it out.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from shared.errors import InputError
from shared.limits import MAX_NESTING
from shared.qasm import syntax
from shared.qasm.angles import parse_angles
from shared.qasm.conditions import Condition, all_of, negated, parse_test
from shared.qasm.expressions import Expression, variable
from shared.qasm.gates import STANDARD, Call, Gate, Instruction, controlled, expand

# These bound the time and memory that an untrusted program can take to read.
MAX_CHARACTERS = 4_000_000
MAX_GATES = 200_000
MAX_INPUTS = 4_096

_REFUSALS = {
    "OPENQASM": "the version must be 2 or 3, and come first",
    "include": "only qelib1.inc and stdgates.inc can be included",
    "input": "the circuit has an unbound parameter: assign its value before exporting",
    **dict.fromkeys(
        ("if", "for", "while", "switch", "box", "def", "defcal", "cal", "extern", "let", "const"),
        "only gates and measurements are supported, with no control flow, variables or subroutines",
    ),
}


@dataclass
class Program:
    num_qubits: int = 0
    num_clbits: int = 0
    quantum_registers: dict[str, range] = field(default_factory=dict)
    classical_registers: dict[str, range] = field(default_factory=dict)
    instructions: list[Instruction] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    has_physical_qubits: bool = False


def parse_program(
    text: str,
    *,
    max_qubits: int,
    recognise: Callable[[Gate], Gate] | None = None,
    dynamic: bool = False,
) -> Program:
    """Expand a program into standard gates, `mcx`, measurements, resets and barriers.

    Definitions are expanded, whatever their names, but `recognise` may swap one for its equal.
    Registers are joined in the order of their declarations. A `dynamic` program may have
    `input`s in its angles, and `if`s on measured bits.
    """
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"an OpenQASM program is limited to {MAX_CHARACTERS:,} characters")
    reader = (_DynamicReader if dynamic else _Reader)(text, max_qubits, recognise)
    try:
        reader.read()
    except InputError as error:
        raise InputError(f"invalid OpenQASM, line {reader.line}: {error}") from None
    return reader.program


class _Reader:
    def __init__(self, text: str, max_qubits: int, recognise: Callable[[Gate], Gate] | None):
        self.program = Program()
        self.line = 1
        self._statements = self._split(text)
        self._max_qubits = max_qubits
        self._recognise = recognise
        self._version = 3
        self._gates = dict(STANDARD)
        self._input_places: dict[str, int] = {}
        self._inputs: list[Expression] = []
        self._spent = 0.0

    def read(self) -> None:
        for index, (statement, end) in enumerate(self._statements):
            if index == 0 and (version := syntax.VERSION.fullmatch(statement)):
                self._version = int(version[1])
            else:
                self._read_statement(statement, end)

    def _read_statement(self, statement: str, end: str) -> None:
        keyword = syntax.prefix(syntax.WORD, statement)
        if keyword == "gate" and end == "{":
            self._define(statement.removeprefix("gate"))
        elif keyword in _REFUSALS and not syntax.INCLUDE.fullmatch(statement):
            raise InputError(f"{statement[:40]!r}: {_REFUSALS[keyword]}")
        elif end != ";":
            raise InputError(f"expected ';' after {statement[:40]!r}")
        elif keyword == "opaque":  # An opaque gate has no definition, even if its name is standard.
            self._gates.pop(syntax.parse_header(statement.removeprefix("opaque"))[0], None)
        elif statement and keyword != "include":
            self._execute(keyword, statement)

    def _split(self, text: str) -> Iterator[tuple[str, str]]:
        """Yield each statement, with single spaces, and the character that ends it."""
        text = syntax.COMMENT.sub(syntax.blank, text)
        counted = 0
        for found in syntax.STATEMENT.finditer(text):
            if found[1] or found[2]:
                self.line += text.count("\n", counted, found.start(1))
                counted = found.start(1)
                self._spend(0.25)
                yield " ".join(found[1].split()), found[2]

    def _spend(self, cost: float) -> None:
        self._spent += cost
        if self._spent > MAX_GATES:
            raise InputError(f"the circuit expands past the limit of {MAX_GATES:,} gates")

    def _execute(self, keyword: str, statement: str) -> None:
        if found := syntax.OLD_REGISTER.fullmatch(statement) or syntax.NEW_REGISTER.fullmatch(
            statement
        ):
            self._declare(found["name"], int(found["size"] or 1), quantum="q" in found["kind"])
            if assignment := found.groupdict().get("rest"):
                self._measure(found["name"] + assignment)
        elif keyword == "measure" or "=" in statement:
            self._measure(statement)
        elif keyword in ("barrier", "reset"):
            self._mark(keyword, statement.removeprefix(keyword))
        elif "delay" not in self._gates and (found := syntax.DELAY.fullmatch(statement)):
            for operand in syntax.items(found["operands"]):  # Idling changes no ideal state.
                self._qubits(operand)
        else:
            self._apply(statement)

    def _declare(self, name: str, size: int, *, quantum: bool) -> None:
        program = self.program
        if name in self.program.quantum_registers or name in program.classical_registers:
            raise InputError(f"{name[:40]} is declared twice")
        if quantum:
            if program.num_qubits and not self.program.quantum_registers:
                raise InputError("physical qubits and registers cannot be mixed")
            self.program.quantum_registers[name] = range(
                program.num_qubits, program.num_qubits + size
            )
            self._widen(program.num_qubits + size)
        else:
            program.classical_registers[name] = range(program.num_clbits, program.num_clbits + size)
            program.num_clbits += size
            if program.num_clbits > (limit := 2 * self._max_qubits):
                raise InputError(
                    f"{program.num_clbits:,} classical bits are past the limit of {limit:,}"
                )

    def _widen(self, num_qubits: int) -> None:
        if num_qubits > self._max_qubits:
            raise InputError(f"{num_qubits:,} qubits are past the limit of {self._max_qubits:,}")
        self.program.num_qubits = max(self.program.num_qubits, num_qubits)

    def _qubits(self, operand: str) -> range:
        found = syntax.OPERAND.fullmatch(operand)
        if found and found["physical"] and not self.program.quantum_registers:
            self._widen(int(found["physical"]) + 1)
            self.program.has_physical_qubits = True
            return range(int(found["physical"]), int(found["physical"]) + 1)
        return syntax.select(operand, self.program.quantum_registers, "qubit")

    def _measure(self, statement: str) -> None:
        found = syntax.OLD_MEASURE.fullmatch(statement) or syntax.NEW_MEASURE.fullmatch(statement)
        if not found:
            raise InputError(f"{statement[:40]!r} is not a measurement into classical bits")
        qubits = self._qubits(found["qubits"])
        clbits = syntax.select(found["clbits"], self.program.classical_registers, "classical bit")
        if len(qubits) != len(clbits):
            raise InputError(f"cannot measure {len(qubits)} qubits into {len(clbits)} bits")
        self._spend(len(qubits))
        for qubit, clbit in zip(qubits, clbits, strict=True):
            self.program.instructions.append(Instruction("measure", (qubit,), clbits=(clbit,)))

    def _mark(self, keyword: str, operands: str) -> None:
        groups = [self._qubits(each) for each in syntax.items(operands)] or [
            range(self.program.num_qubits)
        ]
        self._spend(sum(map(len, groups)) / (8 if keyword == "barrier" else 1))
        qubits = tuple(dict.fromkeys(qubit for group in groups for qubit in group))
        targets = [qubits] if keyword == "barrier" else [(qubit,) for qubit in qubits]
        self.program.instructions += [Instruction(keyword, each) for each in targets]

    def _apply(self, statement: str) -> None:
        call, operands = self._parse_call(statement, self._input_places)
        groups = [self._qubits(operand) for operand in operands]
        sizes = {len(group) for group in groups} - {1} or {1}
        if len(sizes) > 1:
            raise InputError("a gate is applied to registers of different sizes")
        self._spend(call.cost * max(sizes))
        for index in range(max(sizes)):
            wires = syntax.distinct([group[index % len(group)] for group in groups])
            self.program.instructions += expand(call, wires, self._inputs)

    def _parse_call(self, statement: str, parameters: dict[str, int]) -> tuple[Call, list[str]]:
        """Return a call on qubits 0, 1, ..., and the operands that stand for them."""
        *modifiers, rest = statement.split("@")
        found = syntax.CALL.fullmatch(rest)
        if not found:
            raise InputError(f"cannot read {statement[:40]!r}")
        if found["name"] not in self._gates:
            raise InputError(f"unknown gate {found['name'][:40]!r}")
        closed, inverted = syntax.parse_modifiers(modifiers, self._max_qubits)
        gate = self._gates[found["name"]]
        gate = controlled(gate, len(closed)) if closed else gate
        angles = parse_angles(found["angles"] or "", parameters, version=self._version)
        operands = syntax.items(found["operands"])
        if (len(angles.trees), len(operands)) != (gate.num_angles, gate.num_qubits):
            raise InputError(
                f"{gate.name[:40]} takes {gate.num_angles} angles and {gate.num_qubits} qubits, "
                f"not {len(angles.trees)} and {len(operands)}"
            )
        open_controls = tuple(place for place, on_one in enumerate(closed) if not on_one)
        return Call(gate, angles, tuple(range(len(operands))), open_controls, inverted), operands

    def _define(self, header: str) -> None:
        name, parameters, wires = syntax.parse_header(header)
        body = list(self._read_body(parameters, wires))
        cost = min(sum(call.cost for call in body), MAX_GATES)
        depth = 1 + max((call.gate.depth for call in body), default=0)
        if depth > MAX_NESTING:
            raise InputError(f"gate definitions nest deeper than the limit of {MAX_NESTING}")
        gate = Gate(name, len(parameters), len(wires), body, cost, depth)
        if self._recognise and gate.name.startswith(("mcx", "c3x", "c4x")):
            self._spend(cost)
            gate = self._recognise(gate)
        self._gates[name] = gate

    def _read_body(self, parameters: dict[str, int], wires: dict[str, int]) -> Iterator[Call]:
        for statement, end in self._statements:
            if (statement, end) == ("", "}"):
                return
            if end != ";":
                raise InputError(f"expected a gate and ';', not {statement[:40] + end!r}")
            if syntax.prefix(syntax.WORD, statement) == "barrier":
                syntax.places(statement.removeprefix("barrier"))
            elif statement:
                call, operands = self._parse_call(statement, parameters)
                if unknown := [operand for operand in operands if operand not in wires]:
                    raise InputError(f"{unknown[0][:40]!r} is not a qubit of this gate")
                yield replace(
                    call, qubits=syntax.distinct([wires[operand] for operand in operands])
                )
        raise InputError("a gate definition is never closed")


class _DynamicReader(_Reader):
    """Adds `input`s, and `if`s, whose gates are repeated under each case of their test."""

    _depth = 0
    # The cases in which no branch of the last `if` was taken, while an `else` may still follow.
    _otherwise: list[Condition] | None = None

    def _read_statement(self, statement: str, end: str) -> None:
        keyword, otherwise = syntax.prefix(syntax.WORD, statement), self._otherwise
        self._otherwise = None
        if keyword == "input" and end == ";":
            self._declare_input(statement)
        elif keyword == "if":
            self._read_if(statement, end, [()])
        elif keyword == "else" and otherwise is not None:
            rest = statement.removeprefix("else").strip()
            if syntax.prefix(syntax.WORD, rest) == "if":
                self._read_if(rest, end, otherwise)
            else:
                self._read_branch(rest, end, otherwise)
        else:
            super()._read_statement(statement, end)

    def _declare_input(self, statement: str) -> None:
        found = syntax.INPUT.fullmatch(statement)
        if not found:
            raise InputError(
                f"{statement[:40]!r}: an input is a float, an angle or an array of them"
            )
        name, size = found["name"], int(found["size"] or 1)
        if len(self._inputs) + size > MAX_INPUTS:
            raise InputError(f"a program is limited to {MAX_INPUTS:,} inputs")
        for each in [f"{name}[{at}]" for at in range(size)] if found["array"] else [name]:
            if each in self._input_places:
                raise InputError(f"{name[:40]} is declared twice")
            self._input_places[each] = len(self._inputs)
            self._inputs.append(variable(len(self._inputs)))
            self.program.inputs.append(each)

    def _read_if(self, statement: str, end: str, reached: list[Condition]) -> None:
        test, rest = syntax.split_parentheses(statement.removeprefix("if").strip())
        if syntax.prefix(syntax.WORD, rest) == "if":
            raise InputError("put braces around an `if` that is inside another")
        registers = self.program.classical_registers
        cases = parse_test(test, lambda name: syntax.select(name, registers, "classical bit"))
        self._read_branch(rest, end, all_of(reached, cases))
        self._otherwise = all_of(reached, negated(cases))

    def _read_branch(self, statement: str, end: str, cases: list[Condition]) -> None:
        instructions = self.program.instructions
        start = len(instructions)
        if (statement, end) == ("", "{"):
            self._read_block()
        else:
            self._read_statement(statement, end)
        body, self._otherwise = instructions[start:], None
        # A measurement could change the bits that the test reads, part-way through the branch.
        if any(each.name == "measure" for each in body):
            raise InputError("a measurement inside an `if` is not supported")
        self._spend((1 + len(body)) * sum(1 + len(case) for case in cases))
        instructions[start:] = [
            each._replace(condition=case)
            for each in body
            for case in all_of(cases, [each.condition])
        ]

    def _read_block(self) -> None:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise InputError(f"blocks nest deeper than the limit of {MAX_NESTING}")
        for statement, end in self._statements:
            if (statement, end) == ("", "}"):
                self._depth -= 1
                return
            self._read_statement(statement, end)
        raise InputError("a block is never closed")
