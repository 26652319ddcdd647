"""A quantum classifier: gates and channels, one measurement, and a map to classes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from shared.bits import Ints
from shared.classifiers.classes import ClassMap, OutcomeClasses, Rule
from shared.classifiers.deferral import defer_measurements
from shared.errors import InputError
from shared.qasm.gates import Instruction
from shared.qasm.parser import Program, parse_program

# Above the widest device. What can be simulated is limited where it is simulated.
MAX_QUBITS = 256
MAX_MODEL_GATES = 20_000  # Bounds the time to read, simulate and compile a model.


@dataclass(frozen=True, eq=False)
class Classifier:
    """Gates, then a measurement: bit i of its outcome is read from qubit `readout[i]`.

    Earlier measurements are deferred, so a gate's `condition` names qubits. With `features`, which
    the gates' angles depend on, all qubits start in |0⟩. Otherwise an input of 2^n amplitudes
    fills qubits 0 to n − 1, and any others are ancillas that start in |0⟩.
    """

    num_qubits: int
    gates: tuple[Instruction, ...]
    readout: dict[int, int]
    num_class_bits: int
    classes: ClassMap
    features: tuple[str, ...] = ()
    reset_at_start: frozenset[int] = frozenset()

    @classmethod
    def parse(
        cls, qasm: str, rule: Rule = "value", class_bits: Sequence[int] | None = None
    ) -> Self:
        program = parse_model(qasm)
        clbits = default_class_bits(program) if class_bits is None else class_bits
        return cls.from_program(program, clbits, OutcomeClasses.from_rule(rule, len(clbits)))

    @classmethod
    def from_program(cls, program: Program, class_bits: Sequence[int], classes: ClassMap) -> Self:
        """`class_bits` are the classical bits that make the outcome, lowest first."""
        deferred = defer_measurements(program.instructions, program.num_qubits)
        if len(deferred.gates) > MAX_MODEL_GATES:
            raise InputError(
                f"the model has {len(deferred.gates):,} gates, "
                f"past the limit of {MAX_MODEL_GATES:,}"
            )
        records = deferred.records
        readout = {place: records[bit] for place, bit in enumerate(class_bits) if bit in records}
        if not readout or len(set(class_bits)) < len(class_bits):
            raise InputError("the class needs at least one measured bit, and none of them twice")
        return cls(
            deferred.num_wires,
            tuple(deferred.gates),
            readout,
            len(class_bits),
            classes,
            tuple(program.inputs),
            frozenset(deferred.reset_at_start),
        )

    @property
    def num_classes(self) -> int:
        return len(self.classes.names)

    @property
    def has_channels(self) -> bool:
        return any(each.matrices is not None and len(each.matrices) > 1 for each in self.gates)

    @property
    def used_qubits(self) -> set[int]:
        return {qubit for each in self.gates for qubit in _wires(each)} | {*self.readout.values()}

    def outcomes(self) -> Ints:
        """Return the outcome that each basis state is measured as."""
        states = np.arange(1 << self.num_qubits)
        outcomes = np.zeros_like(states)
        for bit, qubit in self.readout.items():
            outcomes |= (states >> qubit & 1) << bit
        return outcomes

    def light_cone(self) -> Self:
        """Drop the gates that cannot affect the measurement."""
        live, kept = set(self.readout.values()), []
        for gate in reversed(self.gates):
            if not live.isdisjoint(gate.qubits):
                live.update(_wires(gate))
                kept.append(gate)
        return replace(self, gates=tuple(reversed(kept)))

    def without_idle_qubits(self, *, keep: Iterable[int] = ()) -> Self:
        places = {old: new for new, old in enumerate(sorted(self.used_qubits | {*keep}))}
        gates = (
            each._replace(
                qubits=tuple(places[qubit] for qubit in each.qubits),
                condition=tuple((places[qubit], value) for qubit, value in each.condition),
            )
            for each in self.gates
        )
        readout = {bit: places[qubit] for bit, qubit in self.readout.items()}
        reset = frozenset(places[qubit] for qubit in self.reset_at_start if qubit in places)
        return replace(
            self, num_qubits=len(places), gates=tuple(gates), readout=readout, reset_at_start=reset
        )


def parse_model(qasm: str) -> Program:
    return parse_program(qasm, max_qubits=MAX_QUBITS, dynamic=True)


def default_class_bits(program: Program) -> list[int]:
    """Join the measured registers. Leave out those that an `if` reads, unless no other is left."""
    deferred = defer_measurements(program.instructions, program.num_qubits)
    registers = program.classical_registers.values()
    measured = [each for each in registers if not deferred.records.keys().isdisjoint(each)]
    if not measured:
        raise InputError(
            "the model has no measurement: measure the class into a register, "
            "or give a class map such as parity"
        )
    results = [each for each in measured if deferred.steering.isdisjoint(each)]
    return [bit for each in results or measured for bit in each]


def _wires(gate: Instruction) -> tuple[int, ...]:
    return gate.qubits + tuple(qubit for qubit, _ in gate.condition)
