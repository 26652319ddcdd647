"""Moving every measurement to the end, so that feed-forward becomes controlled gates."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from shared.qasm.gates import Instruction

_IGNORED = ("barrier", "global_phase")


@dataclass
class Deferred:
    """Gates on wires: the program's qubits, then one for each copied measurement or reset.

    A gate's `condition` now names wires. `records[bit]` is the wire that holds a classical bit.
    """

    num_wires: int
    gates: list[Instruction] = field(default_factory=list)
    records: dict[int, int] = field(default_factory=dict)
    # The classical bits whose last value some gate was conditioned on.
    steering: set[int] = field(default_factory=set)
    reset_at_start: set[int] = field(default_factory=set)

    def fresh_wire(self) -> int:
        self.num_wires += 1
        return self.num_wires - 1


def defer_measurements(instructions: Sequence[Instruction], num_qubits: int) -> Deferred:
    instructions = [each for each in instructions if each.name not in _IGNORED]
    result, wires = Deferred(num_qubits), list(range(num_qubits))
    started: set[int] = set()
    for each, reused in zip(instructions, _reused_later(instructions), strict=True):
        result.steering.update(bit for bit, _ in each.condition)
        if any(value and bit not in result.records for bit, value in each.condition):
            continue  # A bit that was never measured is 0.
        controls = tuple((result.records[b], v) for b, v in each.condition if b in result.records)
        targets = tuple(wires[qubit] for qubit in each.qubits)
        if each.name == "measure":
            _measure(result, each, targets[0], reused=reused)
        elif each.name != "reset":
            result.gates.append(each._replace(qubits=targets, condition=controls))
        elif controls:
            swapped = (*targets, result.fresh_wire())
            result.gates.append(Instruction("swap", swapped, condition=controls))
        elif each.qubits[0] in started:
            wires[each.qubits[0]] = result.fresh_wire()
        else:
            result.reset_at_start.add(each.qubits[0])
            continue
        started.update(each.qubits)
    return result


def _measure(result: Deferred, measurement: Instruction, wire: int, *, reused: bool) -> None:
    record = result.fresh_wire() if reused else wire
    if reused:
        result.gates.append(Instruction("cx", (wire, record)))
    if measurement.matrices is not None:
        result.gates.append(Instruction("matrices", (record,), matrices=measurement.matrices))
    result.records[measurement.clbits[0]] = record
    result.steering.discard(measurement.clbits[0])


def _reused_later(instructions: Sequence[Instruction]) -> list[bool]:
    """Say for each instruction whether a later one acts on its qubits before they are reset."""
    needed: set[int] = set()
    reused = []
    for each in reversed(instructions):
        reused.append(not needed.isdisjoint(each.qubits))
        if each.name != "reset" or each.condition:
            needed.update(each.qubits)
        else:
            needed.difference_update(each.qubits)
    return reused[::-1]
