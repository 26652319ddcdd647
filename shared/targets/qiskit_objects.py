"""Qiskit's circuits and gates as targets.

Oracle and arithmetic gates are taken by their meaning. Their definitions can be exponentially
long, or made of rotations.
"""

import ast
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

from qiskit.circuit import ControlledGate, QuantumCircuit, library
from qiskit.circuit.library.arithmetic.adders.adder import Adder

from shared.errors import InputError
from shared.qasm.parser import MAX_GATES
from shared.targets.algebra import ONE, ZERO, Algebra, Term, variable
from shared.targets.files.design import choose_output, require_width
from shared.targets.reversible import MAX_QUBITS, Reversible, Step, flip, swap
from shared.targets.target import Target

_ADDERS = (library.HalfAdderGate, library.FullAdderGate, library.ModularAdderGate)
_CARRIES = {"HalfAdder": ("cout",), "FullAdder": ("cin", "cout")}
_STANDARD = tuple(each.base_class for each in library.get_standard_gate_name_mapping().values())
_IGNORED = ("barrier", "id", "global_phase", "delay")


def from_qiskit(value: Any, n: int | None, output: str | None) -> Target:
    """Take a circuit or a gate. One that only flips signs gives the f in its phase, (−1)^f."""
    if isinstance(value, (*_ADDERS, Adder, library.MultiplierGate)):
        return _arithmetic(value, output)
    if value.num_qubits > MAX_QUBITS:
        raise InputError(f"{value.num_qubits:,} qubits are past the limit of {MAX_QUBITS:,}")
    sign = value.num_qubits  # The phase is followed as if it were one more qubit.
    walk = _Walk(sign)
    steps = list(islice(walk.steps(value, range(sign)), MAX_GATES + 1))
    if len(steps) > MAX_GATES:
        raise InputError(f"the circuit expands past the limit of {MAX_GATES:,} gates")
    registers, ancillas = {}, frozenset[int]()
    if isinstance(value, QuantumCircuit):
        registers = {each.name: _places(value, each) for each in value.qregs}
        ancillas = frozenset(_places(value, value.ancillas))
    has_sign = any(sign in step.changed for step in steps)
    circuit = Reversible(
        sign + has_sign, steps, registers, ancillas, walk.has_adder and not has_sign
    )
    return circuit.target(n, output)


def _places(circuit: QuantumCircuit, qubits: Sequence[Any]) -> list[int]:
    return [circuit.find_bit(qubit).index for qubit in qubits]


class _Walk:
    def __init__(self, sign: int) -> None:
        self.has_adder = False
        self._sign = sign

    def steps(
        self, gate: Any, wires: Sequence[int], controls: tuple[int, ...] = ()
    ) -> Iterator[Step]:
        """Yield what `gate` does on these wires where every one of `controls` is 1."""
        self.has_adder |= gate.name.endswith("Adder")
        qubits = (*controls, *wires)
        if isinstance(gate, QuantumCircuit):
            if controls and gate.global_phase:
                raise InputError("the circuit controls a global phase, which is not classical")
            for each in gate.data:
                inner = [wires[place] for place in _places(gate, each.qubits)]
                yield from self.steps(each.operation, inner, controls)
        elif isinstance(gate, library.XGate):
            yield Step(flip, controls, tuple(wires))
        elif isinstance(gate, library.ZGate):
            yield Step(flip, qubits, (self._sign,))
        elif isinstance(gate, library.SwapGate):
            yield Step(swap, controls, tuple(wires))
        elif _is_plainly_controlled(gate):
            own, rest = wires[: gate.num_ctrl_qubits], wires[gate.num_ctrl_qubits :]
            opened = [
                Step(flip, (), (q,)) for i, q in enumerate(own) if not gate.ctrl_state >> i & 1
            ]
            yield from opened
            yield from self.steps(gate.base_gate, rest, (*controls, *own))
            yield from opened
        elif isinstance(gate, library.PhaseOracleGate):
            yield Step(partial(_add_predicate, gate, len(controls)), qubits, (self._sign,))
        elif isinstance(gate, library.BitFlipOracleGate | library.IntegerComparatorGate):
            yield Step(partial(_add_predicate, gate, len(controls)), qubits[:-1], qubits[-1:])
        elif isinstance(gate, _ADDERS) and not controls:
            addend = gate.num_state_qubits + isinstance(gate, library.FullAdderGate)
            yield Step(
                partial(_add_in_place, gate.num_state_qubits), qubits[:addend], qubits[addend:]
            )
        elif gate.name not in _IGNORED or (controls and gate.name == "global_phase"):
            if isinstance(gate, _STANDARD) or getattr(gate, "definition", None) is None:
                raise InputError(
                    f"the circuit has {gate.name!r} on qubits {list(wires)[:8]}, which is not a "
                    "classical reversible gate: use X, Z and swap gates with any controls, and "
                    "Qiskit's oracle, comparator and adder gates"
                )
            yield from self.steps(gate.definition, wires, controls)


def _is_plainly_controlled(gate: Any) -> bool:
    """Some controlled gates have ancillas or several targets, which their definitions explain."""
    return (
        isinstance(gate, ControlledGate)
        and gate.num_qubits == gate.num_ctrl_qubits + gate.base_gate.num_qubits
    )


def _add_predicate(
    gate: Any, num_controls: int, algebra: Algebra, read: list[Term], changed: list[Term]
) -> list[Term]:
    controls, operands = read[:num_controls], read[num_controls:]
    if isinstance(gate, library.IntegerComparatorGate):
        value = _at_least(algebra, operands, gate.value)
        value = value if gate.geq else ~value
    else:
        value = _expression(algebra, gate.boolean_expression, operands)
    return flip(algebra, [*controls, value], changed)


def _at_least(algebra: Algebra, number: list[Term], bound: float) -> Term:
    least = max(0, -int(-bound // 1))
    result = ONE
    for place, bit in enumerate(number):
        result = (algebra.both if least >> place & 1 else algebra.either)(bit, result)
    return ZERO if least >> len(number) else result


def _expression(algebra: Algebra, expression: Any, operands: list[Term]) -> Term:
    """Children come after their parents in `ast.walk`, so its reverse needs no recursion."""
    arguments = dict(zip(expression.args, operands, strict=True))
    joins: dict[type, Any] = {
        ast.BitAnd: algebra.all,
        ast.And: algebra.all,
        ast.BitXor: algebra.parity,
    }
    joins |= {ast.BitOr: algebra.any, ast.Or: algebra.any}
    root = ast.parse(expression.expression, mode="eval").body
    terms: dict[ast.AST, Term] = {}
    for node in reversed([each for each in ast.walk(root) if isinstance(each, ast.expr)]):
        match node:
            case ast.Name(name):
                terms[node] = arguments[name]
            case ast.UnaryOp(ast.Not() | ast.Invert(), operand):
                terms[node] = ~terms[operand]
            case ast.BinOp(left, operator, right) if type(operator) in joins:
                terms[node] = joins[type(operator)]([terms[left], terms[right]])
            case ast.BoolOp(connective, values):
                terms[node] = joins[type(connective)](terms[each] for each in values)
            case _:
                raise InputError(f"the oracle has {ast.unparse(node)[:40]!r}: use ~, &, ^ and |")
    return terms[root]


def _add(algebra: Algebra, a: Sequence[Term], b: Sequence[Term], carry: Term) -> list[Term]:
    """Return the sum's bits from the lowest, and then the carry."""
    total = []
    for pair in zip(a, b, strict=True):
        total.append(algebra.parity([*pair, carry]))
        carry = algebra.majority(*pair, carry)
    return [*total, carry]


def _add_in_place(size: int, algebra: Algebra, read: list[Term], changed: list[Term]) -> list[Term]:
    """`read` is a, after a carry if there is one. `changed` is b, before one."""
    *total, carry = _add(algebra, read[-size:], changed[:size], algebra.parity(read[:-size]))
    return total + [algebra.xor(each, carry) for each in changed[size:]]


def _arithmetic(gate: Any, output: str | None) -> Target:
    """The inputs are any carry, a and b. The outputs are the result's bits, from the lowest."""
    size, algebra = gate.num_state_qubits, Algebra()
    names = (
        [each.name for each in gate.qregs]
        if isinstance(gate, Adder)
        else _CARRIES.get(gate.name, ())
    )
    n = 2 * size + ("cin" in names)
    require_width(n)
    inputs = [variable(index) for index in range(n)]
    a, b = inputs[-2 * size : -size], inputs[-size:]
    if isinstance(gate, library.MultiplierGate):
        result = [ZERO] * (2 * size)
        for place, bit in enumerate(b):
            row = [algebra.both(bit, each) for each in a]
            result[place : place + size + 1] = _add(
                algebra, row, result[place : place + size], ZERO
            )
        result = result[: gate.num_result_qubits]
    else:
        result = _add(algebra, a, b, algebra.parity(inputs[: -2 * size]))[
            : size + ("cout" in names)
        ]
    labels = [None] * (len(result) - 1) + ["cout" if "cout" in names else None]
    return algebra.target(result[choose_output(labels, output or labels[-1])], n)
