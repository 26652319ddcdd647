"""Fourier samples: drawn from a known spectrum with no circuit, or yet to be asked of a prover."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from shared import bits
from shared.bits import Floats, Rows
from shared.targets.target import Target

_Reply = TypeVar("_Reply")


@dataclass(frozen=True)
class Sampler(Generic[_Reply]):
    """What a prover's `oracle` returns: a request for samples that lacks only the number of shots.

    Attributes:
        sample: The prover's own `sample`, which gets the other attributes as its arguments.
        function: The user's target, or the name of an oracle that the prover holds.
    """

    sample: Callable[..., _Reply] = field(repr=False)
    function: Target | str
    seed: int | None
    save: str | Path | None
    phase_oracle: bool

    def __call__(self, *, shots: int, n: int | None = None) -> _Reply:
        return self.sample(
            self.function,
            shots=shots,
            n=n,
            seed=self.seed,
            save=self.save,
            phase_oracle=self.phase_oracle,
        )


def derive_seed(*parts: int | str) -> int:
    """Hash labels into a 62-bit seed. Aer repeats shots between seeds that are merely adjacent."""
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:8]) >> 2


def derive_rng(*parts: int | str) -> np.random.Generator:
    return np.random.default_rng(derive_seed(*parts))


def draw_samples(strings: Rows, amplitudes: Floats, count: int, rng: np.random.Generator) -> Rows:
    """Draw strings with probabilities in proportion to their squared amplitudes."""
    weights = amplitudes**2
    return strings[rng.choice(len(strings), count, p=weights / weights.sum())]


def with_y(samples: Rows, n: int) -> Rows:
    """Return the (n+1)-bit raw shots that have these samples, and y = 1."""
    return bits.resize(samples, n + 1) | bits.from_ints([1 << n], n + 1)


def to_shots(samples: Rows, n: int, rng: np.random.Generator) -> Rows:
    """Make (n+1)-bit raw shots: each is its sample with y = 1, or else all zeros (equation 2)."""
    shots = with_y(samples, n)
    shots[rng.random(len(shots)) < 0.5] = 0
    return shots


def equivalent_shots(shots: int, *, phase_oracle: bool) -> int:
    """Return the shots that give as many samples as `shots` of the circuit with a y bit would."""
    return -(-shots // 2) if phase_oracle else shots


def exact_shots(target: Target, shots: int, rng: np.random.Generator) -> Rows:
    """Return what a noiseless Fourier-sampling circuit measures."""
    return to_shots(target.draw_samples(shots, rng), target.n, rng)
