"""One step of a staircase: a real isometry as RY and CZ gates on a line, fitted by least squares.

A step takes the matrix product state's *bond*, held in a few qubits, to one finished qubit and the
next bond. That bond may come out in any basis, since the next step can undo it, and this freedom
saves gates. In every matrix here, qubit 0 is the highest bit of the row's index.
"""

import math
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from prover_server.circuits.walk import Operation
from shared.bits import Floats, Ints
from shared.errors import InputError

# The norm of the error in a step's matrix. A thousand steps then keep a fidelity of 1 − 10⁻⁸.
_TOLERANCE = 1e-7
# Random starts that are fitted together, by the step's qubits. Wider steps seldom get stuck.
_STARTS = {1: 1, 2: 4, 3: 12}
_REPEAT_PAIR = 0.2  # How often a start puts two CZs in a row on one pair.
# A fit is given up when this many iterations do not halve its squared error.
_PATIENCE = 8
_DAMPING_FACTOR = 4.0  # Levenberg-Marquardt's damping shrinks or grows by this at each iteration.
_MAX_GROWTHS = 12  # How often to add CZs after a failed fit. By then they have about quadrupled.
# Narrower steps take as long per CZ as this width, as they are fitted from more starts.
_OVERHEAD_QUBITS = 5


class Step(NamedTuple):
    """Column j of `basis` is the state in which the gates leave the next bond's value j."""

    gates: list[Operation]
    basis: Floats


def bond_qubits(size: int) -> int:
    return (size - 1).bit_length()


def typical_czs(left: int, right: int) -> int:
    """Count parameters: each CZ is followed by two angles, and the next bond's basis is free."""

    def freedom(rows: int, columns: int) -> int:
        return rows * columns - columns * (columns + 1) // 2

    register = 1 << bond_qubits(right)
    return (freedom(2 * register, left) - freedom(register, right)) // 2


def fitting_effort(left: int, right: int) -> int:
    """Forecast the time for a step, as its CZs times the entries of each one's matrix."""
    return typical_czs(left, right) << 2 * max(bond_qubits(right) + 1, _OVERHEAD_QUBITS)


def fit_step(tensor: Floats, basis: Floats, rng: np.random.Generator) -> Step:
    """Apply a right-canonical tensor to a bond that is held in this basis, from qubit 0 on."""
    left, _, right = tensor.shape
    register = 1 << bond_qubits(right)
    start, goal = np.zeros((2 * register, left)), np.zeros((2, register, left))
    start[:: len(start) // len(basis)] = basis[:, :left]
    goal[:, :right] = tensor.transpose(1, 2, 0)
    problem = _Problem(start, goal.reshape(-1, left))

    # Start 10% above the count of parameters, since an exact count often gets stuck.
    num_czs = round(1.1 * typical_czs(left, right))
    for _ in range(_MAX_GROWTHS):
        if step := problem.fit(num_czs, rng):
            break
        num_czs += 1 + num_czs // 8
    else:
        raise InputError("no gates were found for a step of the target's diagram")
    while num_czs and problem.width in _STARTS and (shorter := problem.fit(num_czs - 1, rng)):
        step, num_czs = shorter, num_czs - 1
    return step


class _Problem:
    """Find angles and a rotation G of the bond with circuit·start = (1 ⊗ G)·goal."""

    def __init__(self, start: Floats, goal: Floats) -> None:
        self.start, self.goal, self.width = start, goal, bond_qubits(len(start))
        self.generators, self.cz_signs, self.bond_generators = _generators(self.width)

    def fit(self, num_czs: int, rng: np.random.Generator) -> Step | None:
        """Run Levenberg and Marquardt's method from several starts, each with its own CZs."""
        starts, size = _STARTS.get(self.width, 1), len(self.start)
        moves = rng.random((starts, num_czs)) >= _REPEAT_PAIR * (starts > 1)
        pairs = moves.cumsum(axis=1) % max(1, self.width - 1)
        after = (pairs[:, :, None] + [0, 1]).reshape(starts, -1)
        qubits = np.hstack([np.tile(np.arange(self.width), (starts, 1)), after])
        generators, signs = self.generators[qubits], np.ones((*qubits.shape, 1, size))
        signs[:, self.width :: 2, 0] = self.cz_signs[pairs]

        angles = 2 * np.pi * rng.random((starts, qubits.shape[1]))
        bond = np.tile(np.eye(size), (starts, 1, 1))
        errors, jacobian = self._linearise(angles, bond, generators, signs)
        damping, history = np.ones(starts), [(errors**2).sum(axis=1)]
        while history[-1].min() > _TOLERANCE**2:
            if len(history) > _PATIENCE and (2 * history[-1] > history[-1 - _PATIENCE]).all():
                return None
            normal = jacobian @ jacobian.mT + damping[:, None, None] * np.eye(jacobian.shape[1])
            change = -np.linalg.solve(normal, jacobian @ errors[..., None])[..., 0]
            of_angles, of_bond = np.split(change, [qubits.shape[1]], axis=1)
            half = np.tensordot(of_bond / 2, self.bond_generators, 1)
            cayley = np.linalg.solve(np.eye(size) - half, np.eye(size) + half)
            moved = angles + of_angles, bond @ cayley
            trial: list[Floats] = [*moved, *self._linearise(*moved, generators, signs)]
            better = (trial[2] ** 2).sum(axis=1) < history[-1]
            for kept, new in zip([angles, bond, errors, jacobian], trial, strict=True):
                kept[better] = new[better]
            damping = damping * np.where(better, 1 / _DAMPING_FACTOR, _DAMPING_FACTOR)
            damping = damping.clip(_TOLERANCE**2 * size**2)  # Some angles are always redundant.
            history.append((errors**2).sum(axis=1))
        best = history[-1].argmin()
        return Step(self._gates(qubits[best], angles[best]), bond[best, : size // 2, : size // 2])

    def _linearise(
        self, angles: Floats, bond: Floats, generators: Floats, signs: Floats
    ) -> tuple[Floats, Floats]:
        """Return each start's errors, and their Jacobian in the angles and the bond's rotation."""
        halves = angles[..., None, None] / 2
        so_far = (np.cos(halves) * np.eye(len(self.start)) + np.sin(halves) * generators) * signs
        for index in range(1, angles.shape[1]):
            so_far[:, index] = so_far[:, index] @ so_far[:, index - 1]
        states = so_far @ self.start
        by_angle = so_far[:, -1:] @ (so_far.mT @ (generators @ states)) / 2
        by_bond = -bond[:, None] @ (self.bond_generators @ self.goal)
        errors = (states[:, -1] - bond @ self.goal).reshape(len(angles), -1)
        jacobian = np.concatenate([by_angle, by_bond], axis=1)
        return errors, jacobian.reshape(len(angles), -1, errors.shape[1])

    def _gates(self, qubits: Ints, angles: Floats) -> list[Operation]:
        gates: list[Operation] = []
        for index, (qubit, angle) in enumerate(zip(qubits.tolist(), angles.tolist(), strict=True)):
            if index >= self.width and (index - self.width) % 2 == 0:
                gates.append(("cz", (qubit, qubit + 1), ()))
            gates.append(("ry", (qubit,), (math.remainder(angle, 2 * math.pi),)))
        return gates


@cache
def _generators(width: int) -> tuple[Floats, Floats, Floats]:
    """Return −iY on each qubit, the diagonal of CZ on each pair, and the bond's plane rotations."""
    size, quarter_turn = 1 << width, np.array([[0.0, -1.0], [1.0, 0.0]])
    generators = [
        np.kron(np.kron(np.eye(1 << qubit), quarter_turn), np.eye(size >> qubit + 1))
        for qubit in range(width)
    ]
    values = np.arange(size) >> np.arange(width)[::-1, None] & 1
    planes = [
        np.kron(np.eye(2), np.outer(one, other) - np.outer(other, one))
        for one, other in combinations(np.eye(size // 2), 2)
    ]
    return (
        np.array(generators),
        1.0 - 2 * values[:-1] * values[1:],
        np.reshape(planes, (-1, size, size)),
    )
