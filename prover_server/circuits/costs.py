"""What a task's circuits would cost, known before they are built and without Qiskit.

A *step* is roughly one update of one amplitude. The weights follow measured times.
"""

from collections import Counter
from typing import NamedTuple

from prover_server.circuits.phases import Phase, shortest_phase
from prover_server.circuits.staircase import staircase_of
from shared import bits
from shared.errors import InputError
from shared.targets.target import SMALL_TABLE_FORMS, Target

# Ordering the rotations takes quadratic time, which is seconds at this limit.
MAX_ROTATIONS = 2_048
_MAX_XORS = 10_000  # Routing more would take minutes, and no shot would survive the noise.

_ROTATIONS_PER_AND = 4  # Those of a Margolus gate.
_GATES_PER_ROTATION = 8  # With the CNOTs that bring its parity to a qubit.
_ROTATIONS_PER_CZ = 2  # A staircase has an RY on both qubits after each CZ.
_AREA_PER_STEP = 50  # BLAS does about this many multiplications in the time of one step.
_STEPS_PER_LAYER = 5  # For one shot to pass one layer of a decision diagram.


class DeviceCost(NamedTuple):
    """The size of one circuit, apart from Clifford gates after its last rotation.

    Attributes:
        qubits: Those that the rotations depend on, which a simulator must hold as a statevector.
        rotations: The gates that are not Clifford.
    """

    qubits: int
    rotations: int
    gates: int


def short_phase(target: Target, *, phase_oracle: bool) -> Phase | None:
    """Return h as rotations about parities, if few enough are needed."""
    if len(target.forms) > SMALL_TABLE_FORMS:
        return None
    phase = shortest_phase(target, phase_oracle=phase_oracle)
    return phase if len(phase.parities) <= MAX_ROTATIONS else None


def sampling_cost(target: Target, *, phase_oracle: bool = False) -> DeviceCost:
    """Estimate for the first method that applies: phase rotations, a staircase, or the netlist."""
    qubits = len(target.forms) + (not phase_oracle)
    if phase := short_phase(target, phase_oracle=phase_oracle):
        return DeviceCost(qubits, len(phase.parities), _GATES_PER_ROTATION * len(phase.parities))
    if staircase := staircase_of(target, phase_oracle=phase_oracle):
        rotations = qubits + _ROTATIONS_PER_CZ * staircase.typical_czs
        return DeviceCost(qubits, rotations, _GATES_PER_ROTATION * rotations)
    kinds = Counter(gate.kind for gate in target.netlist.gates)
    rotations = _ROTATIONS_PER_AND * kinds["and"]
    if rotations > MAX_ROTATIONS or kinds["xor"] > _MAX_XORS:
        raise InputError(
            f"the target has no narrow decision diagram, and needs more than {MAX_ROTATIONS:,} "
            f"rotations or {_MAX_XORS:,} XOR gates, the limit on a device: use a smaller one, or "
            "the backend aer or exact"
        )
    return DeviceCost(qubits, rotations, _GATES_PER_ROTATION * rotations + 2 * kinds["xor"])


def sampling_steps(target: Target, shots: int) -> float:
    """Return the steps to draw noiseless shots, or refuse a target that cannot be simulated."""
    if (diagram := target.preferred_diagram) is None:
        target.require_tractable()
        return (len(target.forms) << len(target.forms)) + shots
    per_layer = _STEPS_PER_LAYER + bits.num_words(target.n) / 2
    return shots * (diagram.area / _AREA_PER_STEP + len(diagram.layers) * per_layer)
