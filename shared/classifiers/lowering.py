"""A classifier's gates as fixed matrices that alternate with layers of feature-dependent phases.

With channels, the state is a density matrix ρ on twice the wires: ρ[i, j] is row i + (j << qubits).
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from shared.bits import Floats, Ints
from shared.classifiers.amplitudes import States
from shared.classifiers.steps import Block, Fixed, KrausSum, fuse
from shared.qasm.expressions import Expression
from shared.qasm.gates import Instruction
from shared.qasm.matrices import factors, gate_matrix

# A channel on more qubits than this is cheaper as its Kraus operators than as one matrix.
_MAX_SUPEROPERATOR_QUBITS = 3


@dataclass(frozen=True, eq=False)
class FeatureRotation:
    """exp(−iθH), where θ depends on the features. H is `generator`, which is diagonal."""

    angle: Expression
    generator: Block

    @property
    def wires(self) -> tuple[int, ...]:
        return self.generator.wires

    @property
    def spread(self) -> float:
        """The range of H's eigenvalues. It bounds d⟨O⟩/dθ for any observable with ‖O‖ ≤ 1."""
        spectrum = self.generator.matrix.diagonal().real
        return float(np.ptp([*spectrum, 0] if self.generator.controls else spectrum))


@dataclass(frozen=True, eq=False)
class Phases:
    """Commuting rotations. They multiply row i by exp(−i Σ_g θ[angles[g]] · spectra[g, i])."""

    angles: Ints
    spectra: Floats
    # Many rows share a phase, and exponentials are slow.
    distinct: Floats
    rows: Ints

    @classmethod
    def of(cls, spectra: dict[int, Floats]) -> Self:
        table = np.array(list(spectra.values()))
        distinct, rows = np.unique(table.T, axis=0, return_inverse=True)
        return cls(np.array(list(spectra)), table, distinct, rows.ravel())

    def factors(self, angles: Floats) -> States:
        """`angles` has a row for each of the model's angles, and a column for each state."""
        factors: States = np.exp(-1j * (self.distinct @ angles[self.angles]))[self.rows]
        return factors


def pure_steps(gate: Instruction) -> Iterator[Block | FeatureRotation]:
    targets, controls = gate.qubits, gate.condition
    if gate.matrices is not None:
        yield Block(targets, gate.matrices[0], controls)
    elif gate.name == "mcx":
        yield Block(targets[-1:], gate_matrix("x"), (*controls, *((q, 1) for q in targets[:-1])))
    elif not any(isinstance(angle, Expression) for angle in gate.angles):
        matrix = gate_matrix(gate.name, gate.angles, inverted=gate.inverted)  # type: ignore[arg-type]
        yield Block(targets, matrix, controls)
    else:
        for factor in factors(gate.name, inverted=gate.inverted):
            angle = 1.0 if factor.place is None else gate.angles[factor.place]
            if isinstance(angle, Expression):
                yield Block(targets, factor.basis.conj().T)
                yield FeatureRotation(
                    angle, Block(targets, np.diag(factor.spectrum + 0j), controls)
                )
                yield Block(targets, factor.basis)
            else:
                yield Block(targets, factor.matrix(angle), controls)


def mixed_steps(gate: Instruction, num_qubits: int) -> Iterator[Fixed | FeatureRotation]:
    places = {wire: wire + num_qubits for wire in range(num_qubits)}

    def mirror(block: Block, sign: int = 1) -> Block:
        return replace(block.moved(places), matrix=sign * block.matrix.conj())

    if gate.matrices is None or len(gate.matrices) == 1:
        for step in pure_steps(gate):
            yield step
            if isinstance(step, FeatureRotation):
                yield FeatureRotation(step.angle, mirror(step.generator, -1))
            else:
                yield mirror(step)
        return
    blocks = [Block(gate.qubits, kraus, gate.condition) for kraus in gate.matrices]
    if len(gate.qubits) > _MAX_SUPEROPERATOR_QUBITS and not gate.condition:
        yield KrausSum([(block, mirror(block)) for block in blocks])
    # The controls are measured bits, so ρ's entries between different values of them do not matter.
    else:
        matrix = np.sum([np.kron(kraus.conj(), kraus) for kraus in gate.matrices], axis=0)
        other = mirror(blocks[0])
        yield Block(gate.qubits + other.targets, matrix, gate.condition + other.controls)


def in_layers(
    steps: Iterable[Fixed | FeatureRotation], num_wires: int, places: dict[Expression, int]
) -> list[Fixed | Phases]:
    """Schedule each step as early as it can go: rotations in odd slots, the rest in even ones.

    A step that only permutes rows may stay among the rotations, so that CX, RZ, CX is one phase.
    """
    slots: defaultdict[int, list[Fixed | FeatureRotation]] = defaultdict(list)
    latest = [0] * num_wires
    for step in steps:
        slot = max(latest[wire] for wire in step.wires)
        if isinstance(step, FeatureRotation):
            slot |= 1
        elif slot % 2 and not _permutes(step):
            slot += 1
        slots[slot].append(step)
        for wire in step.wires:
            latest[wire] = slot
    layers: list[Fixed | Phases] = []
    waiting: list[Fixed] = []
    for slot in sorted(slots):
        if any(isinstance(step, FeatureRotation) for step in slots[slot]):
            layers += [*fuse(waiting, num_wires), _phases(slots[slot], num_wires, places)]
            waiting = []
        waiting += [step for step in slots[slot] if not isinstance(step, FeatureRotation)]
    return layers + fuse(waiting, num_wires)


def _permutes(step: Fixed) -> bool:
    if not isinstance(step, Block):
        return False
    sizes = np.abs(step.matrix)
    entries = sizes > 0.5
    one_each = (entries.sum(axis=0) == 1).all() and (entries.sum(axis=1) == 1).all()
    return bool(one_each and np.abs(sizes - entries).max() < 1e-14)


def _phases(
    steps: list[Fixed | FeatureRotation], num_wires: int, places: dict[Expression, int]
) -> Phases:
    """Merge the rotations into one diagonal, by moving each ahead of the permutations before it."""
    origins = np.arange(1 << num_wires)
    spectra: defaultdict[int, Floats] = defaultdict(lambda: np.zeros(1 << num_wires))
    for step in steps:
        if isinstance(step, FeatureRotation):
            spectra[places[step.angle]][origins] += _diagonal(step.generator, num_wires)
        elif isinstance(step, Block):
            moving = replace(step, matrix=(np.abs(step.matrix) > 0.5).astype(np.int64))
            origins = moving.apply(origins[:, None]).ravel()  # type: ignore[arg-type, assignment]
    return Phases.of(spectra)


def _diagonal(generator: Block, num_wires: int) -> Floats:
    rows = np.arange(1 << num_wires)
    inner = sum((rows >> wire & 1) << place for place, wire in enumerate(generator.targets))
    values: Floats = generator.matrix.diagonal().real[inner]
    for wire, value in generator.controls:
        values = values * (rows >> wire & 1 == value)
    return values
