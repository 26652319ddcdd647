"""Noise as flips of measured bits: the paper's two models, and Theorem S2's wider class."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from shared import bits
from shared.bits import Rows
from shared.errors import InputError

_USAGE = {
    "readout": "readout:RATE",
    "depolarizing": "depolarizing:STRENGTH",
    "per-bit": "per-bit:RATE0,RATE1,...",
    "asymmetric": "asymmetric:RATE_0_TO_1,RATE_1_TO_0",
    "correlated": "correlated:RATE",
    "burst": "burst:SHARE,RATE",
}
NOISE_USAGE = f"none, or any of {', '.join(_USAGE.values())}, joined by +"


@dataclass(frozen=True)
class _Channel:
    kind: str
    rates: tuple[float, ...]

    def flips(self, rows: Rows, width: int, rng: np.random.Generator) -> Rows:
        rate: float | NDArray[Any] = self.rates[0]
        match self.kind:
            case "depolarizing":
                rate = rate - rate**2 / 2  # The paper's equation 6.
            case "per-bit":
                rate = np.resize(self.rates, width)
            case "asymmetric":
                rate = np.array(self.rates)[bits.unpack(rows, width)]
            case "correlated":
                rate = rng.random((len(rows), 1)) < rate
            case "burst":
                rate = (rng.random((len(rows), 1)) < rate) * self.rates[1]
        return bits.pack(rng.random((len(rows), width), np.float32) < rate)


@dataclass(frozen=True)
class Noise:
    """Channels applied in turn. `str` gives the text that `parse` reads."""

    channels: tuple[_Channel, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Self:
        if text.strip().lower() == "none":
            return cls()
        return cls(tuple(_parse_channel(part) for part in text.split("+")))

    def __str__(self) -> str:
        parts = (f"{each.kind}:{','.join(map(str, each.rates))}" for each in self.channels)
        return "+".join(parts) or "none"

    def apply(self, rows: Rows, n: int, rng: np.random.Generator, *, with_y: bool) -> Rows:
        """Return noisy copies of n-bit rows. Only depolarizing noise reaches a y at bit n."""
        noisy = rows.copy()
        for channel in self.channels:
            width = n + 1 if with_y and channel.kind == "depolarizing" else n
            for block in bits.blocks(len(rows), width):
                flips = channel.flips(noisy[block], width, rng)
                noisy[block, : flips.shape[1]] ^= flips
        return noisy


def _parse_channel(text: str) -> _Channel:
    kind, _, numbers = text.strip().lower().partition(":")
    if kind not in _USAGE:
        raise InputError(f"unknown noise {text!r}: use {NOISE_USAGE}")
    try:
        rates = tuple(map(float, numbers.split(",")))
    except ValueError:
        rates = (math.nan,)
    miscounted = kind != "per-bit" and len(rates) != _USAGE[kind].count(",") + 1
    if miscounted or not all(0 <= rate <= 1 for rate in rates):
        raise InputError(f"bad noise {text!r}: write {_USAGE[kind]}, with numbers from 0 to 1")
    return _Channel(kind, rates)
