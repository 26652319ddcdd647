"""The rotation noise of Huang et al.: RX(θ) on each input qubit, with a fresh θ for every shot.

A *setting* is the set of qubits whose angle is μ + π instead of μ (see `Rotation`).
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from shared.bits import Ints
from shared.errors import InputError


@dataclass(frozen=True)
class Rotation:
    """θ is uniform from `low` to `high` radians, independently on each qubit.

    The channel depends on θ only through E[exp(iθ)] = r·exp(iμ). It equals RX(μ) followed by an X
    with probability (1 − r)/2, so a shot's angle may be drawn from just μ and μ + π.
    """

    low: float = 0.0
    high: float = 0.0

    def __post_init__(self) -> None:
        if not -math.pi <= self.low <= self.high <= math.pi:
            raise InputError(
                f"angles from {self.low:g} to {self.high:g} must be in rising order, within ±π"
            )

    @classmethod
    def from_tangents(cls, low: float, high: float) -> Self:
        """The paper's t < tan θ < h."""
        if not low <= high:
            raise InputError(f"the tangent range needs LOW ≤ HIGH, not {low:g} and {high:g}")
        return cls(math.atan(low), math.atan(high))

    @classmethod
    def symmetric(cls, angle: float) -> Self:
        if not 0 <= angle <= math.pi:
            raise InputError(f"a symmetric angle must be from 0 to π radians, not {angle:g}")
        return cls(-angle, angle)

    def __str__(self) -> str:
        if self.low == self.high:
            return f"RX(θ) with θ = {self.low:.4g}" if self.low else "no rotation noise"
        return f"RX(θ) noise, θ uniform from {self.low:.4g} to {self.high:.4g}"

    @property
    def mean(self) -> float:
        return (self.low + self.high) / 2

    @property
    def flip_rate(self) -> float:
        return float(1 - np.sinc((self.high - self.low) / math.tau)) / 2

    def draw_settings(
        self, *, num_inputs: int, num_qubits: int, shots: int, rng: np.random.Generator
    ) -> Ints:
        """Return how many shots of each input flip each set of qubits, shape (inputs, 2^qubits)."""
        return rng.multinomial(shots, self.setting_rates(num_qubits), size=num_inputs)

    def expected_settings(self, *, num_qubits: int, shots: int) -> float:
        """Return the mean number of distinct settings, and so of circuits, for one input."""
        return float(np.sum(1 - (1 - self.setting_rates(num_qubits)) ** shots))

    def setting_rates(self, num_qubits: int) -> np.ndarray:
        flips = np.bitwise_count(np.arange(1 << num_qubits)).astype(np.int64)
        return self.flip_rate**flips * (1 - self.flip_rate) ** (num_qubits - flips)


NO_ROTATION = Rotation()
# The middle of the paper's three settings: on 3 qubits it moves no probability by more than 0.04.
DEFAULT_ROTATION = Rotation.from_tangents(0, math.tau / 2**8)
