"""What `rectify` returns."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from verifier_client.text import table

_USUAL_LINES = 20


@dataclass(frozen=True)
class HeavyString:
    bits: str
    """In Qiskit's order, bit 0 rightmost."""
    weight: float
    """The share of all shots that began as this string. A mere guess has 0."""
    count: int
    """How often exactly this string was measured."""


@dataclass(frozen=True)
class FittedNoise:
    background: float
    """The share of the shots that are near no peak."""
    mean_flip_rate: float
    flips_0_to_1: list[float]
    flips_1_to_0: list[float]
    """By qubit, over all noise levels. Where no peak has the bit to flip, the rate is the mean."""
    level_shares: list[float]
    level_flip_rates: list[float]
    """The kinds of shot, quietest first: how common each is, and its mean flip rate."""

    def summary(self) -> list[str]:
        worst = np.maximum(self.flips_0_to_1, self.flips_1_to_0)
        if not worst.any():
            return ["The counts show no flipped bits, so the weights are their frequencies."]
        lines = [f"{self.background:.0%} of the shots are background."]
        lines.append(
            f"Bits flip at {self.mean_flip_rate:.1%} on average (0→1 "
            f"{np.mean(self.flips_0_to_1):.1%}, 1→0 {np.mean(self.flips_1_to_0):.1%}), "
            f"and at worst at {worst.max():.1%} (qubit {worst.argmax()})."
        )
        if len(self.level_shares) > 1:
            quietest, *_, noisiest = self.level_flip_rates
            lines.append(
                f"The rate varies from shot to shot, from {quietest:.1%} to {noisiest:.1%}."
            )
        return lines


@dataclass(frozen=True)
class Rectification:
    method: str
    num_bits: int
    shots: int
    strings: tuple[HeavyString, ...]
    """Heaviest first."""
    has_peak: bool | None
    """False if the counts look like pure noise. The paper's method does not judge this."""
    noise: FittedNoise | None
    """None without a peak, and for the paper's method."""
    caveat: str | None = None
    """Why the weights should not be trusted, if the fit is implausible."""

    def to_json(self) -> dict[str, Any]:
        return {
            **vars(self),
            "strings": [dict(vars(string)) for string in self.strings],
            "noise": self.noise and asdict(self.noise),
        }

    def __str__(self) -> str:
        return self.describe()

    def describe(self, max_strings: int | None = _USUAL_LINES) -> str:
        source = f"{self.num_bits}-bit counts (shots: {self.shots:,})"
        lines = [f"The heavy strings of these {source}:"]
        if self.has_peak is False:
            lines = [f"No peak: these {source} cannot be told from pure noise."]
        shown = self.strings[:max_strings]
        if shown:
            rows = [[each.bits, f"{each.weight:.4f}", f"{each.count:,}"] for each in shown]
            lines.append(table([["bits", "weight", "seen"], *rows]))
        if len(shown) < len(self.strings):
            lines.append(f"... and {len(self.strings) - len(shown):,} lighter ones.")
        if self.has_peak is not None and not all(each.weight for each in shown):
            lines.append("Strings of weight 0 are only the best guesses: noise explains them.")
        lines += self.noise.summary() if self.noise else []
        return "\n".join(lines + ([f"Caution: {self.caveat}"] if self.caveat else []))
