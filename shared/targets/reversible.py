"""Targets written as OpenQASM circuits of reversible gates, which are evaluated symbolically.

x_i is qubit i and y is qubit n. Any later qubits are ancillas. y and the ancillas start as 0, and
every qubit but y must end as it began.
"""

from contextlib import suppress
from importlib.util import find_spec

from shared.errors import InputError
from shared.limits import MAX_WIDTH
from shared.qasm.gates import Gate, Instruction
from shared.qasm.parser import parse_program
from shared.targets.algebra import ZERO, Algebra, Term, variable
from shared.targets.target import Target

_MAX_QUBITS = 2 * MAX_WIDTH
_MAX_GUESSES = 3
# How many of a gate's last qubits it changes. The ones before them are its controls.
_NUM_CHANGED = {"x": 1, "cx": 1, "ccx": 1, "mcx": 1, "swap": 2, "cswap": 2}
_EXPORTED_MCX = ". Qiskit exports mcx as rotations, which need the extra 'prover' to be read"
_IGNORED = {"barrier", "id", "global_phase"}


def parse_reversible(program: str, n: int | None) -> Target:
    """Find the function that a circuit writes into y. With `n` None, find y too."""
    parsed = parse_program(program, max_qubits=_MAX_QUBITS, recognise=_recognise)
    num_qubits, gates = parsed.num_qubits, _reversible(parsed.instructions)
    if n is not None:
        return _evaluate(gates, num_qubits, n)
    failures = []
    for guess in _possible_outputs(gates, num_qubits):
        try:
            target = _evaluate(gates, num_qubits, guess)
        except InputError as error:
            failures.append(f"with qubit {guess} taken as y, {error}")
            continue
        # A guess that is too low sets inputs to 0, which can make any circuit do nothing.
        if target.coefficient(0) < 1 or guess == num_qubits - 1:
            return target
    failures.append("the circuit does not show which qubit is y")
    raise InputError(f'{failures[0]}. To state n, use a JSON target: {{"n": ..., "qasm": "..."}}')


def _recognise(gate: Gate) -> Gate:
    """Qiskit exports a multi-controlled X as rotations, which it takes Qiskit to recognise."""
    if find_spec("qiskit") is None:
        return gate
    from shared.qasm.circuits import keep_mcx_whole

    return keep_mcx_whole(gate)


def _reversible(instructions: list[Instruction]) -> list[Instruction]:
    gates = [each for each in instructions if each.name not in _IGNORED]
    for gate in gates:
        if gate.name not in _NUM_CHANGED:
            hint = "" if find_spec("qiskit") else _EXPORTED_MCX
            raise InputError(
                f"the circuit has {gate.name!r} on qubit {gate.qubits[-1]}, which is not a "
                f"classical reversible gate: a target uses only {', '.join(_NUM_CHANGED)}{hint}"
            )
    return gates


def _split(gate: Instruction) -> tuple[tuple[int, ...], tuple[int, ...]]:
    num_controls = len(gate.qubits) - _NUM_CHANGED[gate.name]
    return gate.qubits[:num_controls], gate.qubits[num_controls:]


def _possible_outputs(gates: list[Instruction], num_qubits: int) -> list[int]:
    """y is nearly always changed and never a control. At most one guess gives a nonzero f."""
    controls = {qubit for gate in gates for qubit in _split(gate)[0]}
    changed = {qubit for gate in gates for qubit in _split(gate)[1]}
    sinks = sorted(changed - controls - {0}, reverse=True)[:_MAX_GUESSES]
    return list(dict.fromkeys([*sinks, max(1, num_qubits - 1)]))


def _evaluate(gates: list[Instruction], num_qubits: int, n: int) -> Target:
    if n > MAX_WIDTH:
        raise InputError(f"the circuit has {n:,} inputs, past the limit of {MAX_WIDTH:,}")
    if n >= num_qubits:
        raise InputError(f"the circuit has {num_qubits} qubits, but n = {n} needs {n + 1}")
    algebra = Algebra()
    start = [variable(qubit) if qubit < n else ZERO for qubit in range(num_qubits)]
    values = list(start)
    for gate in gates:
        controls, changed = _split(gate)
        factors = [values[qubit] for qubit in controls]
        if len(changed) == 2:  # A swap flips both qubits where they differ.
            factors.append(algebra.xor(values[changed[0]], values[changed[1]]))
        flip = algebra.all(factors)
        for qubit in changed:
            values[qubit] = algebra.xor(values[qubit], flip)
    target = algebra.target(values[n], n)
    for qubit in range(num_qubits):
        if qubit != n and not _vanishes(algebra.xor(values[qubit], start[qubit]), algebra, n):
            fault = f"changes its input x{qubit}" if qubit < n else f"leaves ancilla {qubit} dirty"
            raise InputError(f"the circuit {fault}: undo the gates on qubit {qubit}")
    return target


def _vanishes(term: Term, algebra: Algebra, n: int) -> bool:
    """A term's two parts can cancel each other, but not if they need one form too many."""
    with suppress(InputError):
        return term == ZERO or not algebra.target(term, n).table.any()
    return False
