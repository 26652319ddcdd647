"""What `rectify` returns."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from shared import bits
from shared.bits import Floats, Rows
from shared.display import (
    SHOWN_ROWS,
    Card,
    Columns,
    FrozenListing,
    Record,
    Table,
    Tabular,
    brief_repr,
)
from shared.errors import InputError
from verifier_client.data import Counts
from verifier_client.rectification.estimate import Estimate
from verifier_client.rectification.observables import Expectation, Observable
from verifier_client.text import table

Reading = Literal["peaks", "frequencies", "calibrated", "no peak"]

_USUAL_LINES = 20
_EXPLANATIONS = {
    "peaks": "Read as a few peaks whose bits flip. A product state near a peak would look the "
    "same; only a calibration can tell them apart.",
    "frequencies": "Read as they are: the weights are the frequencies, with any noise left in.",
    "calibrated": "Read with the calibration's flip rates. Other errors, such as those of gates, "
    "are left in.",
    "no peak": "Read as pure noise. An even superposition would look the same.",
}
_INTERVALS = {
    "peaks": "The intervals hold if that reading is right. Gate errors that look like peaks, and "
    "faint strings that look like flips, can put the ideal values outside them.",
    "frequencies": "The intervals are of what the device gives, noise and all, not of the ideal.",
    "calibrated": "The intervals are of the state just before readout, gate errors and all, and "
    "take the calibration as exact.",
    "no peak": "The intervals are wide, since noise may hide any state.",
}


@dataclass(frozen=True, repr=False)
class HeavyString(Record):
    bits: str
    """In Qiskit's order, bit 0 rightmost."""
    weight: float
    """The share of all shots that began as this string. A mere guess has 0."""
    count: int
    """How often exactly this string was measured."""
    interval: tuple[float, float] | None = None
    """95% bounds on the weight, if the reading is right. The paper's method gives none."""


@dataclass(frozen=True)
class FittedNoise(Tabular):
    background: float
    """The share of the shots that are near no peak."""
    mean_flip_rate: float
    flips_0_to_1: list[float]
    flips_1_to_0: list[float]
    """By qubit, over all noise levels. Where no peak has the bit to flip, the rate is the mean."""
    level_shares: list[float]
    level_flip_rates: list[float]
    """The kinds of shot, quietest first: how common each is, and its mean flip rate."""
    varying_qubits: list[int]
    """Those that seem to flip too often for noise. They are given the others' rates."""

    @classmethod
    def of(cls, flips: Floats, mean_rate: float) -> Self:
        """Independent flips and nothing else."""
        return cls(0.0, mean_rate, flips[0].tolist(), flips[1].tolist(), [1.0], [mean_rate], [])

    def __repr__(self) -> str:
        rate, background = round(self.mean_flip_rate, 4), round(self.background, 4)
        return brief_repr(self, mean_flip_rate=rate, background=background)

    def _columns(self) -> Columns:
        return {"flips_0_to_1": self.flips_0_to_1, "flips_1_to_0": self.flips_1_to_0}

    def _card(self) -> Card:
        lines = self.summary() or ["No flips were corrected."]
        return Card("The noise", lines=lines, flips=(self.flips_0_to_1, self.flips_1_to_0))

    def summary(self) -> list[str]:
        worst = np.maximum(self.flips_0_to_1, self.flips_1_to_0)
        if not worst.any():
            return []
        lines = [
            f"Bits flip at {self.mean_flip_rate:.1%} on average (0→1 "
            f"{np.mean(self.flips_0_to_1):.1%}, 1→0 {np.mean(self.flips_1_to_0):.1%}), "
            f"and at worst at {worst.max():.1%} (qubit {worst.argmax()})."
        ]
        if len(self.level_shares) > 1:
            quietest, *_, noisiest = self.level_flip_rates
            lines.append(
                f"The rate varies from shot to shot, from {quietest:.1%} to {noisiest:.1%}."
            )
        if self.varying_qubits:
            lines.append(
                "These qubits seem to flip too often for noise, so they are taken to differ "
                f"between ideal strings: {', '.join(map(str, self.varying_qubits))}."
            )
        if round(self.background, 2):
            lines.append(
                f"{self.background:.0%} of the shots are background, spread evenly over all "
                "strings. That may be noise, or an even floor in the ideal state."
            )
        return lines


@dataclass(frozen=True, eq=False)
class Finding:
    """What a method made of the counts, before any string is listed."""

    reading: Reading
    estimate: Estimate
    noise: FittedNoise | None
    guesses: Rows
    """Likely strings, for a list that is longer than the estimate."""
    caveat: str | None = None


@dataclass(frozen=True, repr=False)
class Rectification(Tabular):
    method: str
    num_bits: int
    shots: int
    strings: tuple[HeavyString, ...]
    """Heaviest first."""
    reading: Reading | None = None
    """How the counts were understood. The paper's method does not judge this."""
    noise: FittedNoise | None = None
    """None without a peak, and for the paper's method."""
    caveat: str | None = None
    """Why the counts were not corrected."""
    observables: tuple[Expectation, ...] = ()
    _basis: tuple[Estimate, Counts, Floats | None] | None = field(default=None, compare=False)
    """The whole estimate, the counts, and the calibration if there is one."""

    def __post_init__(self) -> None:
        for name in ("strings", "observables"):
            object.__setattr__(self, name, FrozenListing(getattr(self, name)))

    @property
    def has_peak(self) -> bool | None:
        """False if the counts look like pure noise."""
        return None if self.reading is None else self.reading != "no peak"

    @property
    def explanation(self) -> str | None:
        """The reading in words, and what the intervals are of."""
        return self.reading and f"{_EXPLANATIONS[self.reading]} {_INTERVALS[self.reading]}"

    @cached_property
    def probabilities(self) -> dict[str, float]:
        """Every string that has a weight, listed or not. With the background, they sum to 1."""
        if self._basis is None:
            return {each.bits: each.weight for each in self.strings}
        estimate, weights = self._basis[0], self._basis[0].shots / self.shots
        return dict(zip(to_texts(estimate.rows, self.num_bits), weights.tolist(), strict=True))

    def expectation(self, observable: Any) -> Expectation:
        """Evaluate `"IZZ"`, `"Z0Z1"`, or a dict or `SparsePauliOp` of such terms."""
        if self._basis is None:
            raise InputError("the paper's method gives no expectation values: use the default")
        return Observable.parse(observable, self.num_bits).expect(*self._basis)

    def to_json(self) -> dict[str, Any]:
        names = ("method", "num_bits", "shots", "reading", "explanation", "has_peak", "caveat")
        return {
            **{name: getattr(self, name) for name in names},
            "strings": [_with_list(each) for each in self.strings],
            "noise": self.noise and asdict(self.noise),
            "observables": [_with_list(each) for each in self.observables],
        }

    def __repr__(self) -> str:
        return (
            f"<Rectification of {self.shots:,} {self.num_bits}-bit shots: "
            f"{self.reading or self.method}, {len(self.strings):,} listed>"
        )

    def __str__(self) -> str:
        return self.describe()

    def describe(self, max_strings: int | None = _USUAL_LINES) -> str:
        lines = [self._heading()]
        if self.strings:
            lines.append(table(self.string_rows(max_strings)))
        if max_strings is not None and max_strings < len(self.strings):
            lines.append(f"... and {len(self.strings) - max_strings:,} lighter ones.")
        lines += self._guess_warning(max_strings)
        if self.observables:
            lines.append(table(self.observable_rows()))
        return "\n".join(lines + self._remarks())

    def _heading(self) -> str:
        source = f"{self.num_bits}-bit counts (shots: {self.shots:,})"
        if self.has_peak is False:
            return f"No peak: these {source} cannot be told from pure noise."
        return f"The heavy strings of these {source}:"

    def _guess_warning(self, max_strings: int | None) -> list[str]:
        if self.reading and not all(each.weight for each in self.strings[:max_strings]):
            return ["Strings of weight 0 are only the best guesses: noise explains them."]
        return []

    def _remarks(self) -> list[str]:
        lines = [self.explanation] if self.explanation else []
        lines += self.noise.summary() if self.noise else []
        return lines + ([f"Caution: {self.caveat}"] if self.caveat else [])

    def _columns(self) -> Columns:
        return FrozenListing(self.strings)._columns()

    def _card(self) -> Card:
        weights = {"weight": [each.weight for each in self.strings[:SHOWN_ROWS]]}
        columns = {**Table.of_text(self.string_rows(SHOWN_ROWS)).columns, **weights}
        return Card(
            self._heading().removesuffix(":"),
            lines=self._remarks(),
            tables=[
                Table(columns, len(self.strings), bars="weight"),
                Table.of_text(self.observable_rows()),
            ],
            flips=self.noise._card().flips if self.noise else None,
            notes=self._guess_warning(SHOWN_ROWS),
        )

    def string_rows(self, max_strings: int | None) -> list[list[str]]:
        rows = [["bits", "weight", "seen", "95% interval" if self.reading else ""]]
        for each in self.strings[:max_strings]:
            rows.append([each.bits, f"{each.weight:.4f}", f"{each.count:,}", _span(each.interval)])
        return rows

    def observable_rows(self) -> list[list[str]]:
        return [["observable", "value", "counted", "95% interval"]] + [
            [each.observable, f"{each.value:.4f}", f"{each.counted:.4f}", _span(each.interval)]
            for each in self.observables
        ]


def to_texts(rows: Rows, num_bits: int) -> list[str]:
    text = (bits.unpack(rows, num_bits)[:, ::-1] + ord("0")).tobytes().decode()
    return [text[start : start + num_bits] for start in range(0, len(text), num_bits)]


def _span(interval: tuple[float, float] | None) -> str:
    return f"{interval[0]:.4f} to {interval[1]:.4f}" if interval else ""


def _with_list(record: HeavyString | Expectation) -> dict[str, Any]:
    return {**vars(record), "interval": record.interval and list(record.interval)}
