"""PennyLane's QNodes. A QNode is traced, with formulas in place of its features, and never run."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import autoray
import numpy as np
import pennylane as qml

from shared.errors import InputError
from shared.qasm.conditions import Condition
from shared.qasm.expressions import Expression, variable
from shared.qasm.gates import Instruction
from shared.qasm.parser import MAX_GATES, Program
from verifier_client.readers.classifiers.class_maps import with_classes
from verifier_client.readers.classifiers.model import (
    Model,
    matrix_instruction,
    measure_into_new_register,
)
from verifier_client.readers.classifiers.observables import PauliSum, observing

# Any other operation is decomposed into these, or taken as its matrix.
_GATES = {
    **{f"Pauli{axis}": axis.lower() for axis in "XYZ"},
    **{name: name.lower() for name in ("RX", "RY", "RZ", "CRX", "CRY", "CRZ", "S", "T", "SX")},
    **{f"Ising{axes}": f"r{axes.lower()}" for axes in ("XX", "YY", "ZZ")},
    **{"Hadamard": "h", "CNOT": "cx", "CZ": "cz", "CY": "cy", "SWAP": "swap", "Toffoli": "ccx"},
    **{"PhaseShift": "p", "ControlledPhaseShift": "cp", "U3": "u", "CSWAP": "cswap"},
}
# A rotation between two of these gates turns the other way.
_REVERSED_BY = {"RX": qml.Z, "RY": qml.X, "RZ": qml.X}
_IGNORED = ("Identity", "Barrier", "GlobalPhase", "Snapshot", "WireCut")
_FEATURE_NAMES = ("x", "inputs", "input", "features", "data", "sample")

autoray.register_backend(Expression, "numpy")  # So that `qml.math` hands one to NumPy.


def from_qnode(model: Any, *, weights: Any, classes: Any, num_columns: int) -> Model:
    """Take a QNode, or a `functools.partial` of one, whose one free argument is the features."""
    qnode: Any = model.func if isinstance(model, partial) else model
    if getattr(qnode.device, "readout_err", None):
        raise InputError(
            "the device's readout_prob is not read: put BitFlip in the circuit instead"
        )
    trace = _tracer(model, qnode, weights)
    if amplitudes := _amplitude_tape(trace, num_columns):
        tape, prepared = amplitudes
        inputs = []
    else:
        tape, prepared = trace(np.array([variable(at) for at in range(num_columns)], object)), None
        inputs = [f"x[{at}]" for at in range(num_columns)]
    wires = list(qnode.device.wires or _standard_order(tape.wires))
    if stray := [wire for wire in tape.wires if wire not in wires]:
        raise InputError(f"the QNode uses the wire {stray[0]!r}, which its device lacks")
    converter = _Converter(Program(len(wires), inputs=inputs), wires)
    converter.add(tape.operations[bool(prepared) :])
    found = converter.finish(tape.measurements, classes)
    return replace(found, amplitude_qubits=prepared and converter.qubits(prepared)[::-1])


def _tracer(model: Any, qnode: Any, weights: Any) -> Callable[[Any], Any]:
    args, given = (model.args, model.keywords) if isinstance(model, partial) else ((), {})
    parameters = list(inspect.signature(qnode.func).parameters.values())[len(args) :]
    free = [
        each.name for each in parameters if each.name not in given and each.default is each.empty
    ]
    named = [name for name in free if name.lower() in _FEATURE_NAMES]
    if weights is not None and len(free) == 2 and len(named) == 1:
        given = {**given, next(name for name in free if name not in named): weights}
        free = named
    elif weights is not None or len(free) != 1:
        raise InputError(
            f"the QNode's free arguments are ({', '.join(free)}): name its features x or inputs "
            "and pass weights=, or bind all but the features with functools.partial"
        )

    def trace(features: Any) -> Any:
        try:
            return qml.workflow.construct_tape(qnode, level="user")(
                *args, **given, **{free[0]: features}
            )
        except InputError:
            raise
        except Exception as error:  # It is the user's own code.
            raise InputError(
                f"the QNode cannot be traced with {len(features)} features: {error!r}"
            ) from error

    return trace


def _amplitude_tape(trace: Callable[[Any], Any], num_columns: int) -> tuple[Any, list[Any]] | None:
    """Return the tape and the wires that it prepares, if the input is just its first state."""
    probes = np.random.default_rng(0).uniform(0.1, 1, (2, num_columns))
    tapes = []
    for probe in probes / np.linalg.norm(probes, axis=1, keepdims=True):
        tapes.append(tape := trace(probe))
        if not tape.operations or not isinstance(tape[0], qml.StatePrep):
            return None
        state = np.asarray(tape[0].data[0])
        if not np.allclose(
            state, np.pad(probe, (0, max(0, len(state) - num_columns)))[: len(state)]
        ):
            return None
    first, second = (each.get_parameters(trainable_only=False)[1:] for each in tapes)
    if len(first) != len(second) or not all(map(np.array_equal, first, second)):
        raise InputError("the QNode uses its input both as amplitudes and as angles")
    return tapes[0], list(tapes[0][0].wires)


def _standard_order(wires: Any) -> list[Any]:
    return sorted(wires) if set(wires) == set(range(len(wires))) else list(wires)


class _Converter:
    def __init__(self, program: Program, wires: list[Any]) -> None:
        self._program = program
        self._places = {wire: place for place, wire in enumerate(wires)}
        self._records: dict[Any, int] = {}

    def qubits(self, wires: Any) -> list[int]:
        return [self._places[wire] for wire in wires]

    def add(self, operations: Any) -> None:
        for operation in operations:
            if isinstance(operation, qml.ops.MidMeasure):
                self._measure(operation)
            else:
                self._program.instructions += self._gates(operation)
            if len(self._program.instructions) > MAX_GATES:
                raise InputError(f"the QNode expands past the limit of {MAX_GATES:,} gates")

    def finish(self, measurements: list[Any], classes: Any) -> Model:
        program, kinds = self._program, {type(each).__name__ for each in measurements}
        if any(each.mv is not None for each in measurements):
            raise InputError("the QNode must return a measurement of wires, not of earlier results")
        if kinds == {"ExpectationMP"} and classes is None:
            return observing(program, [self._pauli_sum(each.obs) for each in measurements])
        is_outcome = kinds <= {"ProbabilityMP", "SampleMP", "CountsMP"}
        if not is_outcome or len(measurements) != 1 or measurements[0].obs is not None:
            raise InputError(
                "the QNode must return one expval (its sign is the class), several (the greatest "
                "is), or the probs of some wires, to which alone classes= can be applied"
            )
        # The first wire is the highest bit. No other register is a part of the class.
        earlier, program.classical_registers = program.classical_registers, {}
        measure_into_new_register(program, self.qubits(measurements[0].wires or self._places)[::-1])
        found = with_classes(program, classes, q0_first=False)
        program.classical_registers = earlier | program.classical_registers
        return found

    def _measure(self, operation: Any) -> None:
        if operation.postselect is not None:
            raise InputError("the QNode postselects, so its classes are not a measurement's")
        qubits = self.qubits(operation.wires)
        [self._records[operation]] = measure_into_new_register(self._program, qubits)
        if operation.reset:
            self._program.instructions.append(Instruction("reset", tuple(qubits)))

    def _gates(self, operation: Any) -> Iterator[Instruction]:
        name, qubits = operation.name, self.qubits(operation.wires)
        if isinstance(operation, qml.ops.Conditional):
            cases = self._cases(operation.meas_val)
            for gate in self._gates(operation.base):
                yield from (gate._replace(condition=case) for case in cases)
        elif name in _GATES and type(operation) is getattr(qml, name):
            yield Instruction(_GATES[name], tuple(qubits), tuple(map(_angle, operation.data)))
        elif name in _IGNORED:
            return
        elif isinstance(operation, qml.operation.Channel) and not _has_features(operation):
            yield matrix_instruction(operation.kraus_matrices(), qubits[::-1])
        elif operation.has_matrix and not _has_features(operation) and _is_best_whole(operation):
            yield matrix_instruction(operation.matrix(), qubits[::-1])
        elif isinstance(operation, qml.ops.Controlled) and operation.base.name in _REVERSED_BY:
            for part in _controlled_rotation(operation):
                yield from self._gates(part)
        else:
            for part in _decomposition(operation):
                yield from self._gates(part)

    def _cases(self, test: Any) -> list[Condition]:
        clbits = [self._records[each] for each in test.measurements]
        taken = (values for values, result in test.branches.items() if result)
        return [tuple(zip(clbits, map(int, values), strict=True)) for values in taken]

    def _pauli_sum(self, observable: Any) -> PauliSum:
        if _has_features(observable):
            raise InputError("the QNode's observable depends on the features")
        sentence = observable.pauli_rep or qml.pauli_decompose(
            qml.matrix(observable), wire_order=observable.wires, pauli=True
        )
        return [
            (complex(size), {self._places[wire]: letter for wire, letter in word.items()})
            for word, size in sentence.items()
        ]


def _controlled_rotation(operation: Any) -> list[Any]:
    """PennyLane's own decomposition needs the angle's value."""
    rotation, [angle], [wire] = type(operation.base), operation.data, operation.base.wires
    with qml.QueuingManager.stop_recording():
        reverse = _REVERSED_BY[operation.base.name](wire)
        flip = qml.ctrl(reverse, operation.control_wires, operation.control_values)
        return [rotation(angle / 2, wire), flip, rotation(-angle / 2, wire), flip]


def _is_best_whole(operation: Any) -> bool:
    return "QubitUnitary" in operation.name or not operation.has_decomposition


def _has_features(operation: Any) -> bool:
    return any(
        isinstance(each, Expression) or getattr(each, "dtype", None) == "O"
        for each in operation.data
    )


def _decomposition(operation: Any) -> Any:
    try:
        with qml.QueuingManager.stop_recording():
            return operation.decomposition()
    except InputError:
        raise
    except Exception as error:  # PennyLane fails in many ways on what is not a number.
        raise InputError(
            f"the QNode's {operation.name} cannot be written as rotations by formulas in the "
            f"features ({type(error).__name__})"
        ) from error


def _angle(value: Any) -> float | Expression:
    if not isinstance(value, Expression):
        array = np.asarray(qml.math.unwrap([value])[0])
        if array.size != 1:
            raise InputError("the QNode broadcasts a gate over several angles: give it one input")
        value = array.item()
    return value if isinstance(value, Expression) else float(value)
