"""Prepares the core's state from a narrow decision diagram, on a line of qubits, with no ancillas.

A decision diagram gives a matrix product state. Each tensor is an isometry from one bond to a qubit
and the next bond, so the circuit is a staircase: one small block for each form.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from prover_server.circuits.isometries import fit_step, fitting_effort, typical_czs
from prover_server.circuits.walk import Operation
from shared import matrix_product
from shared.matrix_product import Tensors
from shared.targets.diagram import Diagram
from shared.targets.target import Target

# Smaller Schmidt coefficients are dropped. Their squares are below a float's rounding error.
_NEGLIGIBLE = 1e-9
# In the units of `fitting_effort`: about ten seconds, which admits a majority of 31.
_MAX_EFFORT = 3_000_000
# Wider diagrams are not tried: compressing seldom shrinks a layer enough to fit `_MAX_EFFORT`.
_MAX_WIDTH = 128


@dataclass(frozen=True, eq=False)
class Staircase:
    """Qubit i of the line holds `forms[i]`. The last one is y, except in a phase oracle."""

    num_qubits: int
    forms: list[int]
    tensors: Tensors

    @property
    def typical_czs(self) -> int:
        """Forecast the CZs without fitting them. Regular functions need somewhat fewer."""
        return sum(typical_czs(len(tensor), tensor.shape[2]) for tensor in self.tensors)

    def preparation(self, line: Sequence[int], qubits: Sequence[int]) -> list[Operation]:
        """Return gates that make the core's state on the line, and |+⟩ on the other qubits."""
        gates: list[Operation] = [("h", (qubit,), ()) for qubit in qubits if qubit not in line]
        return gates + [(name, tuple(line[i] for i in on), turn) for name, on, turn in self._gates]

    @cached_property
    def _gates(self) -> list[Operation]:
        gates: list[Operation] = []
        basis, rng = np.ones((1, 1)), np.random.default_rng(0)
        for site, tensor in enumerate(self.tensors):
            step, basis = fit_step(tensor, basis, rng)
            gates += [(name, tuple(site + q for q in qubits), turn) for name, qubits, turn in step]
        return gates


@lru_cache(maxsize=4)
def staircase_of(target: Target, *, phase_oracle: bool) -> Staircase | None:
    """Return None unless the target has a diagram whose bonds are narrow enough."""
    diagram = target.diagram
    if diagram is None or diagram.width > _MAX_WIDTH:
        return None
    forms = [target.forms[index] for index in diagram.order]
    forms += [] if phase_oracle else [1 << target.n]
    tensors = _without_reflections(_narrowed(core_tensors(diagram, phase_oracle=phase_oracle)))
    if sum(fitting_effort(len(tensor), tensor.shape[2]) for tensor in tensors) > _MAX_EFFORT:
        return None
    return Staircase(target.n + (not phase_oracle), forms, tensors)


def core_tensors(diagram: Diagram, *, phase_oracle: bool) -> Tensors:
    """Return Σ|z, h(z)⟩, or Σ(−1)^h(z)|z⟩, with a site for each of the diagram's layers."""
    if phase_oracle:
        return matrix_product.from_transitions(diagram.layers, np.array([[1.0], [-1.0]]))
    return [*matrix_product.from_transitions(diagram.layers, np.eye(2)), np.eye(2)[:, :, None]]


def _narrowed(tensors: Tensors) -> Tensors:
    """Cut each bond to its Schmidt rank, and make the tensors right-canonical again."""
    cut, carried = [], np.ones((1, 1))
    for tensor in tensors:
        matrix = np.tensordot(carried, tensor, 1).reshape(2 * len(carried), -1)
        left, coefficients, right = np.linalg.svd(matrix, full_matrices=False)
        kept = coefficients > _NEGLIGIBLE
        cut.append(left[:, kept].reshape(len(carried), 2, -1))
        carried = coefficients[kept, None] * right[kept]
    canonical = []
    for tensor in reversed(cut):
        orthonormal, triangular = np.linalg.qr((tensor @ carried).reshape(len(tensor), -1).T)
        canonical.append(orthonormal.T.reshape(orthonormal.shape[1], 2, -1))
        carried = triangular.T
    return canonical[::-1]


def _without_reflections(tensors: Tensors) -> Tensors:
    """RY and CZ cannot make a square step of determinant −1. Pass its sign to the step before."""
    tensors = [tensor.copy() for tensor in tensors]
    for site in range(len(tensors) - 1, 0, -1):
        matrix = tensors[site].reshape(len(tensors[site]), -1)
        if len(matrix) == matrix.shape[1] and np.linalg.det(matrix) < 0:
            tensors[site][0] *= -1
            tensors[site - 1][:, :, 0] *= -1
    return tensors
