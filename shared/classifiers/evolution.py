"""A classifier's exact action on batches of states, forwards and backwards, in NumPy alone."""

from collections.abc import Iterator

import numpy as np

from shared import bits
from shared.bits import Floats, Ints
from shared.classifiers.amplitudes import States, input_qubits
from shared.classifiers.classes import ObservableClasses
from shared.classifiers.lowering import FeatureRotation, Phases, in_layers, mixed_steps, pure_steps
from shared.classifiers.model import Classifier
from shared.errors import InputError
from shared.qasm.expressions import Expression, evaluate_all

# A state of 16 wires takes about 10 ms a layer, and a feature radius needs hundreds of states.
MAX_FEATURE_WIRES = 16
# Amplitudes need one pass for each class or basis state, so a state may fill 256 MB.
MAX_WIRES = 24
_MAX_TABLE_ENTRIES = 1 << 26  # 512 MB for the tables of phases and of classes.


class TooWideError(InputError):
    """The model is valid, but past what is simulated here."""


class Evolution:
    """The part of a model that can affect its measurement, ready to run.

    A state is a column. With channels (`mixed`) it is a flattened density matrix, on twice as many
    *wires* as there are qubits. `angles` are the distinct formulas in the features. `spreads[g]`
    bounds the derivative by angle g of the expectation of any observable of norm 1.
    """

    def __init__(self, classifier: Classifier, *, num_input_qubits: int = 0) -> None:
        model = classifier.light_cone().without_idle_qubits(keep=range(num_input_qubits))
        self.mixed, self.num_qubits = model.has_channels, model.num_qubits
        self.num_wires = model.num_qubits << self.mixed
        self.num_classes = model.num_classes
        require_room(model)
        spreads: dict[Expression, float] = {}
        for turn in _feature_rotations(model):
            spreads[turn.angle] = spreads.get(turn.angle, 0.0) + turn.spread
        self.angles, self.spreads = list(spreads), np.array(list(spreads.values()))
        steps = (
            step
            for gate in model.gates
            for step in (mixed_steps(gate, model.num_qubits) if self.mixed else pure_steps(gate))
        )
        places = {angle: place for place, angle in enumerate(self.angles)}
        self.steps = in_layers(steps, self.num_wires, places)
        self._adjoints = [s if isinstance(s, Phases) else s.adjoint() for s in self.steps]
        self.outcomes = model.outcomes()
        rows = np.arange(1 << model.num_qubits)
        # Class k's operator has `diagonal[k, i]` in row i and column `partners[i]`.
        self.effects = [
            (rows ^ sum((mask >> bit & 1) << q for bit, q in model.readout.items()), diagonal)
            for mask, diagonal in model.classes.effects(self.outcomes).items()
        ]

    @property
    def cost(self) -> int:
        """Roughly the multiplications that one state takes."""
        phases, effects = 64, 8 * len(self.effects) + self.num_classes // 4
        steps = sum(phases if isinstance(step, Phases) else step.cost for step in self.steps)
        return (steps + effects) << self.num_wires

    def blocks(self, num_states: int) -> Iterator[slice]:
        return bits.blocks(num_states, 8 << self.num_wires)

    def evolve(self, states: States) -> States:
        """Return each row's state just before the measurement, ancillas included."""
        final = np.empty((len(states), 1 << self.num_wires), np.complex128)
        for block in bits.blocks(len(states), 1 << self.num_wires):
            columns = np.zeros((1 << self.num_wires, len(states[block])), np.complex128)
            columns[: states.shape[1]] = states[block].T
            final[block] = self._forward(columns, np.empty(0)).T
        return final

    def pull_back(self, columns: States) -> States:
        """Apply the adjoint of a model that has no features."""
        for step in reversed(self._adjoints):
            if not isinstance(step, Phases):
                columns = step.apply(columns)
        return columns

    def final_states(self, points: Floats) -> States:
        """Run the model on each row of features. An angle that is undefined there counts as 0."""
        angles = np.nan_to_num(evaluate_all(self.angles, points))
        return self._forward(self._zeros(len(points)), angles)

    def probabilities_at(self, points: Floats) -> Floats:
        """Return each class's probability (a column) at each row of features."""
        parts = [self.probabilities(self.final_states(points[b])) for b in self.blocks(len(points))]
        return np.concatenate(parts)

    def probabilities(self, columns: States) -> Floats:
        """Measure final states. The result has a row for each, and a column for each class."""
        total = np.zeros((self.num_classes, columns.shape[1]))
        for partners, diagonal in self.effects:
            pairs = (
                columns[self._cells(partners)] if self.mixed else columns[partners] * columns.conj()
            )
            total += (diagonal @ (pairs if np.iscomplexobj(diagonal) else pairs.real)).real
        return total.T

    def margins(self, points: Floats, label: int, rivals: Ints) -> tuple[Floats, Floats]:
        """Return p_label − p_rival at each point, and its derivative by each angle (a row).

        Both are NaN where an angle is undefined.
        """
        margins, slopes = np.empty(len(points)), np.zeros((len(self.angles), len(points)))
        angles = evaluate_all(self.angles, points)
        for block in self.blocks(len(points)):
            tape: list[tuple[States, States]] = []
            final = self._forward(self._zeros(len(rivals[block])), angles[:, block], tape)
            gap = self.measured(final, label, rivals[block])
            margins[block] = (gap.conj() * final).real.sum(axis=0)
            for step in reversed(self._adjoints):
                if not tape:
                    break
                if isinstance(step, Phases):
                    columns, factors = tape.pop()
                    slopes[step.angles, block] += step.spectra @ (gap.conj() * columns).imag
                    gap = gap * factors.conj()
                else:
                    gap = step.apply(gap)
        # ⟨ψ|O|ψ⟩ depends on the angle through both the bra and the ket.
        return margins, slopes if self.mixed else 2 * slopes

    def measured(self, columns: States, label: int, rivals: Ints) -> States:
        """Return columns whose inner product with `columns` is p_label − p_rival."""
        result = np.zeros_like(columns)
        for partners, diagonal in self.effects:
            gap = (diagonal[label] - diagonal[rivals]).T
            if self.mixed:
                result[self._cells(partners)] = gap.conj()
            else:
                result += gap * columns[partners]
        return result

    def gap_norms(self, label: int) -> Floats:
        """Return a bound on |p_label − p_rival| over all states, for each rival (Gershgorin's)."""
        sums = sum(np.abs(diagonal[label] - diagonal) for _, diagonal in self.effects)
        norms: Floats = np.minimum(np.max(sums, axis=1), 1)
        return norms

    def _cells(self, partners: Ints) -> Ints:
        return partners + (np.arange(len(partners)) << self.num_qubits)

    def _zeros(self, count: int) -> States:
        columns = np.zeros((1 << self.num_wires, count), np.complex128)
        columns[0] = 1
        return columns

    def _forward(
        self, columns: States, angles: Floats, tape: list[tuple[States, States]] | None = None
    ) -> States:
        for step in self.steps:
            if isinstance(step, Phases):
                factors = step.factors(angles)
                columns = columns * factors
                if tape is not None:
                    tape.append((columns, factors))
            else:
                columns = step.apply(columns)
        return columns


def rotate(states: States, angle: float) -> States:
    """Apply RX(angle) to every qubit of each row."""
    indices = np.arange(states.shape[1])
    for qubit in range(input_qubits(states)):
        flipped = states[:, indices ^ 1 << qubit]
        states = np.cos(angle / 2) * states - 1j * np.sin(angle / 2) * flipped
    return states


def _feature_rotations(model: Classifier) -> list[FeatureRotation]:
    gates = (each for each in model.gates if any(isinstance(a, Expression) for a in each.angles))
    return [
        step for gate in gates for step in pure_steps(gate) if isinstance(step, FeatureRotation)
    ]


def require_room(model: Classifier) -> None:
    num_wires, num_rotations = (
        model.num_qubits << model.has_channels,
        len(_feature_rotations(model)),
    )
    limit = MAX_FEATURE_WIRES if model.features else MAX_WIRES
    if num_wires > limit:
        noise = " with noise channels" if model.has_channels else ""
        raise TooWideError(
            f"{model.num_qubits} qubits affect the model's class, past the limit of "
            f"{limit >> model.has_channels} for simulating it{noise}"
        )
    terms = len(model.classes.diagonals) if isinstance(model.classes, ObservableClasses) else 1
    if (num_rotations << num_wires) + (
        terms * model.num_classes << model.num_qubits
    ) > _MAX_TABLE_ENTRIES:
        raise TooWideError(
            f"the model's {num_rotations:,} feature gates and {model.num_classes:,} classes on "
            f"{model.num_qubits} qubits are past the limit on memory for simulating it"
        )
