"""An honest prover's acceptance along one axis at a time, beside what the paper proves."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

from shared.errors import InputError
from verifier_client.campaigns.cells import Cell
from verifier_client.campaigns.summary import rate
from verifier_client.campaigns.tallies import CONFIDENCE, Results
from verifier_client.text import table

# The flip rate that the paper proves tolerable, as a share of τ². Theorem 1 covers independent
# flips, and Theorem S2 any others.
NOISE_KINDS = {
    "readout": 1 / 10,
    "depolarizing": 1 / 10,
    "asymmetric": 1 / 20,
    "correlated": 1 / 20,
    "burst": 1 / 20,
}
AXES = {"flip_rate": "flip rate", "shots": "shots", "n": "width n"}


def noise_text(kind: str, flip_rate: float) -> str:
    """Return the noise of this kind under which no bit flips more often than `flip_rate`."""
    if not 0 <= flip_rate <= 1 / 2:
        raise InputError(f"a flip rate must be from 0 to 0.5, not {flip_rate:g}")
    rates = {
        "depolarizing": f"{1 - math.sqrt(1 - 2 * flip_rate):.9g}",
        "asymmetric": f"0,{flip_rate}",
        "burst": f"{2 * flip_rate},0.5",
    }
    return f"{kind}:{rates.get(kind, flip_rate)}"


def proven_flip_rate(kind: str, tau: float) -> float:
    return NOISE_KINDS[kind] * tau**2


class Point(NamedTuple):
    """A completed cell, and the flip rate and kind that its noise was made from."""

    cell: Cell
    kind: str
    flip_rate: float

    @property
    def is_proven(self) -> bool:
        """Whether Theorem 3 promises that this prover is accepted."""
        cell = self.cell
        if cell.protocol != "paper" or not cell.is_guaranteed:
            return False
        bound = proven_flip_rate(self.kind, cell.requirements.promised_tau)
        return round(self.flip_rate - bound, 12) <= 0 and cell.shots >= cell.plan.shots

    def position(self, axis: str) -> float:
        return self.flip_rate if axis == "flip_rate" else float(getattr(self.cell, axis))


@dataclass(frozen=True)
class Panel:
    """Curves along one of `AXES`, by their labels."""

    axis: str
    curves: dict[str, list[Point]]

    @property
    def points(self) -> list[Point]:
        return [point for curve in self.curves.values() for point in curve]


def panel(axis: str, bases: Sequence[Cell], kind: str, values: dict[str, Sequence[float]]) -> Panel:
    """Vary each base cell over every combination of values. 0 shots means the default."""
    curves = defaultdict(list)
    places = list(product(*(sorted(set(values[name])) for name in AXES)))
    for base, (flip_rate, shots, n) in product(bases, places):
        noise = noise_text(kind, flip_rate)
        cell = replace(base, noise=noise, shots=int(shots), n=int(n)).complete()
        if cell.protocol == "paper" and (limits := cell.plan.past_limits):
            raise InputError(f"the paper's protocol is past {limits[0]}: use `protocols='tight'`")
        varying = "its own shots" if axis == "n" and not shots else f"{cell.shots:,} shots"
        facts = {"flip_rate": f"{100 * flip_rate:g}% flips", "shots": varying, "n": f"n = {cell.n}"}
        told = f"{cell.protocol}, τ = {base.tau:g}" if base.tau else cell.protocol
        label = ", ".join([told, *(fact for name, fact in facts.items() if name != axis)])
        curves[label].append(Point(cell, kind, flip_rate))
    return Panel(axis, dict(curves))


def rows(points: Sequence[Point], results: Results) -> list[list[str]]:
    """Return a table's cells, the header first."""
    accepted = f"accepted ({CONFIDENCE:.0%} interval)"
    lines = [["protocol", "n", "flip rate", "shots", accepted, "wrong", "the paper"]]
    for point in points:
        cell, tally = point.cell, results[point.cell]
        place = [cell.verifier, str(cell.n), f"{100 * point.flip_rate:g}%", f"{cell.shots:,}"]
        outcome = [rate(tally.accepted, tally.runs), str(tally.wrong)]
        lines.append([*place, *outcome, "proves it" if point.is_proven else ""])
    return lines


def describe(panels: Sequence[Panel], results: Results) -> str:
    return "\n\n".join(
        f"Against {AXES[each.axis]}:\n{table(rows(each.points, results))}" for each in panels
    )
