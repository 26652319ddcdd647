"""Gates as a program sees them: the standard library, and definitions built on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from shared.errors import InputError
from shared.qasm.angles import Angles
from shared.qasm.conditions import Condition
from shared.qasm.expressions import Angle


class Instruction(NamedTuple):
    """A standard gate under Qiskit's name for it, or mcx, measure, reset or barrier.

    A model given as an object may also have the name "matrices": a unitary, or a channel's Kraus
    operators, of shape (count, d, d). On a measurement they are its readout error.
    """

    name: str
    qubits: tuple[int, ...]
    angles: tuple[Angle, ...] = ()
    clbits: tuple[int, ...] = ()
    inverted: bool = False
    condition: Condition = ()
    matrices: Any = None


@dataclass(frozen=True)
class Gate:
    """A standard gate has no body. `cost` is known before expanding, which bounds the work."""

    name: str
    num_angles: int
    num_qubits: int
    body: Sequence["Call"] | None = None
    cost: int = 0
    depth: int = 0


@dataclass(frozen=True)
class Call:
    """A use of a gate. `open_controls` are places among its qubits that control on 0."""

    gate: Gate
    angles: Angles
    qubits: tuple[int, ...]
    open_controls: tuple[int, ...] = ()
    inverted: bool = False

    @property
    def cost(self) -> int:
        """The gates of its expansion; a very wide one, or a long formula, counts as several."""
        size = len(self.qubits) + self.angles.num_tokens
        return 1 + size // 8 + 2 * len(self.open_controls) + self.gate.cost


_SIGNATURES = {
    (0, 1): "id x y z h s sdg t tdg sx sxdg",
    (0, 2): "cx cy cz ch cs csdg csx swap iswap dcx ecr",
    (0, 3): "ccx ccz cswap rccx",
    (0, 4): "c3sx rcccx",
    (1, 0): "global_phase",
    (1, 1): "rx ry rz p u1",
    (1, 2): "crx cry crz cp cu1 rxx ryy rzz rzx",
    (2, 1): "r u2",
    (2, 2): "xx_plus_yy xx_minus_yy",
    (3, 1): "u u3",
    (3, 2): "cu3",
    (4, 2): "cu",
}
_ALIASES = {
    "U": "u",
    "CX": "cx",
    "phase": "p",
    "cphase": "cp",
    "gphase": "global_phase",
    "rc3x": "rcccx",
    "c3sqrtx": "c3sx",
}
_X_GATES = ("x", "cx", "ccx", "mcx")


def multi_controlled_x(num_qubits: int) -> Gate:
    return Gate(_X_GATES[min(num_qubits, 4) - 1], 0, num_qubits)


STANDARD = {
    name: Gate(name, *signature)
    for signature, names in _SIGNATURES.items()
    for name in names.split()
}
STANDARD |= {alias: STANDARD[name] for alias, name in _ALIASES.items()}
STANDARD |= {"c3x": multi_controlled_x(4), "c4x": multi_controlled_x(5)}


def controlled(gate: Gate, num_controls: int) -> Gate:
    """Add controls where that gives another standard gate, so that nothing is synthesised."""
    if gate.body is None and gate.name in _X_GATES:
        return multi_controlled_x(gate.num_qubits + num_controls)
    name = "c" * min(num_controls, 3) + gate.name
    if gate.body is None and name in STANDARD and STANDARD[name].num_angles == gate.num_angles:
        return STANDARD[name]
    raise InputError(
        f"controls on {gate.name[:40]} are not supported: they must give a standard gate or a "
        "multi-controlled X, so decompose it first"
    )


def expand(
    call: Call, wires: Sequence[int], arguments: Sequence[Angle] = (), *, inverted: bool = False
) -> Iterator[Instruction]:
    """Yield a call's standard gates, given the qubits and angles of the enclosing definition."""
    qubits = tuple([wires[place] for place in call.qubits])
    angles = call.angles.evaluate(arguments)
    inverted ^= call.inverted
    if call.gate.body is None:
        flips = [Instruction("x", (qubits[place],)) for place in call.open_controls]
        yield from [*flips, Instruction(call.gate.name, qubits, angles, (), inverted), *flips]
        return
    for inner in reversed(call.gate.body) if inverted else call.gate.body:
        yield from expand(inner, qubits, angles, inverted=inverted)
