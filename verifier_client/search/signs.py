"""Bits as ±1 in single precision, so that sums over samples and examples are matrix products.

+1 stands for a 0 bit. A sum of signs is a vote on that bit, and has the sign of its log-odds.
"""

import numpy as np
from numpy.typing import NDArray

from shared import bits
from shared.bits import Ints, Rows

Matrix = NDArray[np.float32]


def to_signs(rows: Rows, n: int) -> Matrix:
    """Unpack n-bit rows, shape (len(rows), n)."""
    return (1 - 2 * bits.unpack(rows, n).view(np.int8)).astype(np.float32)


def to_strings(votes: Matrix) -> list[int]:
    """Return the likeliest string for each row of votes."""
    return bits.to_ints(bits.pack(votes < 0))


def characters(strings: list[int], inputs: Rows) -> Matrix:
    """Return χ_s(x), shape (len(strings), len(inputs))."""
    parities = bits.parities(bits.from_ints(strings, 64 * inputs.shape[1]), inputs)
    return (1 - 2 * parities.view(np.int8)).astype(np.float32)


def thinned(residual: Matrix, size: int, rng: np.random.Generator) -> tuple[Ints, Matrix]:
    """Draw at most about `size` examples by importance sampling, and reweight their residuals.

    Examples that a model already fits say next to nothing about what it lacks.
    """
    sizes = abs(residual)
    total = float(sizes.sum()) + 1e-9
    chances = (sizes / max(float(sizes @ sizes) / total / 2, total / size)).clip(max=1)
    drawn = np.flatnonzero(rng.random(len(sizes)) < chances)
    return drawn, residual[drawn] / chances[drawn]
