"""Targets given as circuits of reversible gates, which are evaluated symbolically.

x_i is qubit i, and y comes after the inputs. Other qubits are ancillas. y and the ancillas start
as 0, and every qubit but y must end as it began, unless the caller names the output.
"""

import re
from bisect import bisect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from shared.errors import InputError
from shared.limits import MAX_WIDTH
from shared.targets.algebra import ZERO, Algebra, Term, variable
from shared.targets.files.design import choose_output
from shared.targets.target import Target

MAX_QUBITS = 8 * MAX_WIDTH  # Room for an ancilla for each gate of a large netlist.

# Takes the values of the controls and of the changed qubits, and returns the latter's new values.
Action = Callable[[Algebra, list[Term], list[Term]], list[Term]]

_MAX_GUESSES = 3  # Qubits that are tried as y. Each costs a pass over the circuit.
_ANCILLA_REGISTER = re.compile(
    r"(anc(ill(a|ae|as))?|aux\w*|work\w*|scratch|te?mp|help(er)?)_?\d*", re.I
)
_HOW_TO_STATE_INPUTS = (
    'To state the inputs, use a JSON target: {"n": ..., "qasm": "...", "output": QUBIT}, '
    "or `n=` and `output=` in Python"
)


class Step(NamedTuple):
    action: Action
    controls: tuple[int, ...]
    changed: tuple[int, ...]


def flip(algebra: Algebra, controls: list[Term], changed: list[Term]) -> list[Term]:
    return [algebra.xor(changed[0], algebra.all(controls))]


def swap(algebra: Algebra, controls: list[Term], changed: list[Term]) -> list[Term]:
    difference = algebra.all([*controls, algebra.parity(changed)])
    return [algebra.xor(each, difference) for each in changed]


@dataclass(frozen=True)
class Reversible:
    """`ancillas` are those declared as such. A circuit `in_place` overwrites inputs by design."""

    num_qubits: int
    steps: Sequence[Step]
    registers: Mapping[str, Sequence[int]]
    ancillas: frozenset[int] = frozenset()
    in_place: bool = False

    def target(self, n: int | None = None, output: str | None = None) -> Target:
        """Find the function that the circuit writes into y, and y too if neither is given."""
        if output is not None:
            y = choose_output(self._qubit_names(), output)
            inputs = (
                self._inputs_before(y) if n is None else [q for q in range(n + 1) if q != y][:n]
            )
            return self._evaluate(inputs, y, must_restore=False)
        if n is not None:
            return self._evaluate(range(n), n, must_restore=not self.in_place)
        failures = []
        for y in self._possible_outputs():
            inputs = self._inputs_before(y)
            try:
                target = self._evaluate(inputs, y, must_restore=not self.in_place)
            except InputError as error:
                failures.append(f"with qubit {y} taken as y, {error}")
                continue
            # A guess that is too low sets inputs to 0, which can make any circuit do nothing.
            if y == self.num_qubits - 1 or not target.is_zero:
                self._require_unambiguous(inputs)
                return target
        failures.append("the circuit does not show which qubit is y")
        raise InputError(f"{failures[0]}. {_HOW_TO_STATE_INPUTS}")

    @cached_property
    def _controls(self) -> set[int]:
        return {qubit for step in self.steps for qubit in step.controls}

    @cached_property
    def _changed(self) -> set[int]:
        return {qubit for step in self.steps for qubit in step.changed}

    def _qubit_names(self) -> list[str | None]:
        names = {
            qubit: name if len(qubits) == 1 else f"{name}[{index}]"
            for name, qubits in self.registers.items()
            for index, qubit in enumerate(qubits)
        }
        return [names.get(qubit) for qubit in range(self.num_qubits)]

    def _possible_outputs(self) -> list[int]:
        """y is nearly always changed and never a control. At most one guess gives a nonzero f."""
        sinks = sorted(self._changed - self._controls - {0}, reverse=True)[:_MAX_GUESSES]
        return list(dict.fromkeys([*sinks, max(1, self.num_qubits - 1)]))

    def _inputs_before(self, y: int) -> list[int]:
        # A register that is only read holds inputs, whatever its name.
        only_read = self._controls - self._changed
        named = (
            qubits
            for name, qubits in self.registers.items()
            if _ANCILLA_REGISTER.fullmatch(name) and only_read.isdisjoint(qubits)
        )
        return sorted(set(range(y)).difference(self.ancillas, *named))

    def _require_unambiguous(self, inputs: list[int]) -> None:
        """Refuse a supposed input that is written before it is read, since it may be an ancilla.

        A Toffoli gate onto it is enough. CNOTs between inputs are common, so they count only if
        they write a whole register, and no other register of inputs has its size.
        """
        read, written, doubtful = set[int](), set[int](), set[int]()
        for step in self.steps:
            read.update(step.controls)
            if step.action is flip and step.controls and step.changed[0] not in read:
                (doubtful if len(step.controls) > 1 else written).add(step.changed[0])
        registers = [each for each in self.registers.values() if set(each) <= set(inputs)]
        sizes = [len(each) for each in registers]
        for qubits in registers[1:]:
            if sizes.count(len(qubits)) == 1 and written.issuperset(qubits):
                doubtful.update(qubits)
        if suspects := doubtful.intersection(inputs):
            raise InputError(
                f"it is ambiguous whether qubit {min(suspects)} is an input or an ancilla: it "
                "comes before y, but is written before it is read. Put an ancilla after y "
                f"or in a register named anc. {_HOW_TO_STATE_INPUTS}"
            )

    def _evaluate(self, inputs: Sequence[int], y: int, *, must_restore: bool) -> Target:
        n = len(inputs)
        if n > MAX_WIDTH:
            raise InputError(f"the circuit has {n:,} inputs, past the limit of {MAX_WIDTH:,}")
        if not inputs:
            raise InputError("the circuit has no inputs before y")
        if max(y, *inputs) >= self.num_qubits:
            raise InputError(f"the circuit has {self.num_qubits} qubits, but n = {n} needs {n + 1}")
        algebra, indices = Algebra(), {qubit: index for index, qubit in enumerate(inputs)}
        start = [variable(indices[q]) if q in indices else ZERO for q in range(self.num_qubits)]
        values = list(start)
        for action, controls, changed in self.steps:
            results = action(algebra, [values[q] for q in controls], [values[q] for q in changed])
            for qubit, result in zip(changed, results, strict=True):
                values[qubit] = result
        others = [q for q in range(self.num_qubits) if q != y and values[q] != start[q]]
        if must_restore and others:
            # Test the OR of all the changes once, and look for the qubit only if it is not 0.
            changes = (algebra.xor(values[q], start[q]) for q in others)
            so_far = list(accumulate(changes, algebra.either))
            if not algebra.is_zero(so_far[-1], n):
                qubit = others[bisect(so_far[:-1], False, key=lambda t: not algebra.is_zero(t, n))]
                fault = (
                    f"changes its input x{indices[qubit]}"
                    if qubit in indices
                    else f"leaves ancilla {qubit} dirty"
                )
                raise InputError(
                    f"the circuit {fault}: undo the gates on qubit {qubit}, or name the output"
                )
        return algebra.target(values[y], n)
