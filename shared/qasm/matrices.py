"""The standard gates in NumPy, as products of rotations. A gate's first qubit is the lowest bit."""

from collections.abc import Sequence
from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shared.bits import Floats

Matrix = NDArray[np.complex128]

_PAULIS = {
    "I": np.eye(2),
    "X": np.array([[0, 1], [1, 0]]),
    "Y": np.array([[0, -1j], [1j, 0]]),
    "Z": np.diag([1, -1]),
    "0": np.diag([1, 0]),
    "1": np.diag([0, 1]),
}


class Factor(NamedTuple):
    """exp(−iθH) for H = basis · diag(spectrum) · basis†. θ is the gate's angle at `place`."""

    spectrum: Floats
    basis: Matrix
    place: int | None  # If it is None, θ is 1.

    def matrix(self, angle: float) -> Matrix:
        product: Matrix = self.basis * np.exp(-1j * angle * self.spectrum) @ self.basis.conj().T
        return product


def _on(letters: str) -> Matrix:
    """Letter i acts on qubit i; a digit projects onto that value."""
    return reduce(np.kron, [_PAULIS[letter] for letter in reversed(letters)]).astype(complex)


def _generators() -> dict[str, list[tuple[Matrix, int | None]]]:
    pi = np.pi
    x, y, z, one = _on("X"), _on("Y"), _on("Z"), _on("1")
    minus = (np.eye(2) - x) / 2
    hop, pair = (_on("XX") + _on("YY")) / 4, (_on("XX") - _on("YY")) / 4
    table: dict[str, list[tuple[Any, int | None]]] = {
        **{f"r{axes}": [(_on(axes.upper()) / 2, 0)] for axes in "x y z xx yy zz zx".split()},  # noqa: SIM905
        "p": [(-one, 0)],
        "u": [(-one, 2), (y / 2, 0), (-one, 1)],
        "u2": [(-one, 1), (y * pi / 4, None), (-one, 0)],
        "r": [(-z / 2, 1), (x / 2, 0), (z / 2, 1)],
        "xx_plus_yy": [(_on("ZI") / 2, 1), (hop, 0), (-_on("ZI") / 2, 1)],
        "xx_minus_yy": [(-_on("IZ") / 2, 1), (pair, 0), (_on("IZ") / 2, 1)],
        "id": [(0 * z, None)],
        "iswap": [(-pi * hop, None)],
        "dcx": [(pi * np.kron(minus, one), None), (pi * np.kron(one, minus), None)],
    }
    for name, share, projector in [("s", 2, one), ("t", 4, one), ("sx", 2, minus)]:
        table[name] = [(-pi / share * projector, None)]
        table[name + "dg"] = [(pi / share * projector, None)]
    reflections = {
        "x": x,
        "y": y,
        "z": z,
        "h": (x + z) / np.sqrt(2),
        "swap": (_on("II") + _on("XX") + _on("YY") + _on("ZZ")) / 2,
        "ecr": (_on("XI") - _on("YX")) / np.sqrt(2),
        "rccx": _on("0II") + _on("10Z") + _on("11Y"),
    }
    for name, reflection in reflections.items():
        table[name] = [(pi / 2 * (np.eye(len(reflection)) - reflection), None)]
    table["rcccx"] = [(-pi / 2 * (_on("110Z") + _on("111Y")), None)]
    table["u1"], table["u3"] = table["p"], table["u"]
    for name in "x y z h s sdg sx swap rx ry rz p u1 u3 cx cz".split():  # noqa: SIM905
        table["c" + name] = [(np.kron(h, one), place) for h, place in table[name]]
    table["cu"] = [*table["cu3"], (-_on("1I"), 3)]
    table["c3sx"] = [(np.kron(h, _on("111")), place) for h, place in table["sx"]]
    return table


@cache
def _factors() -> dict[str, list[Factor]]:
    def diagonalise(generator: Matrix, place: int | None) -> Factor:
        diagonal = generator.diagonal()
        if np.array_equal(generator, np.diag(diagonal)):  # eigh would reorder the basis.
            return Factor(diagonal.real, np.eye(len(diagonal), dtype=complex), place)
        return Factor(*np.linalg.eigh(generator), place)

    return {name: [diagonalise(*each) for each in row] for name, row in _generators().items()}


def factors(name: str, *, inverted: bool = False) -> list[Factor]:
    """Return a standard gate's factors, in the order in which they act."""
    forward = _factors()[name]
    return [f._replace(spectrum=-f.spectrum) for f in reversed(forward)] if inverted else forward


def gate_matrix(name: str, angles: Sequence[float] = (), *, inverted: bool = False) -> Matrix:
    parts = [
        each.matrix(1.0 if each.place is None else angles[each.place])
        for each in factors(name, inverted=inverted)
    ]
    return reduce(np.matmul, reversed(parts))
