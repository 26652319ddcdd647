"""Runs circuits that need different numbers of shots in one job, whose PUBs all get the same."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Self, TypeVar

import numpy as np

from shared.bits import Rows

_Circuit = TypeVar("_Circuit")

# The overhead of one more PUB, in shots.
_SHOTS_PER_LOAD = 100


@dataclass(frozen=True)
class Packing:
    """Each circuit is repeated until it has its shots, and any that are left over are dropped."""

    shot_counts: Sequence[int]
    shots_per_pub: int

    @classmethod
    def cheapest(cls, shot_counts: Sequence[int]) -> Self:
        """Try about 200 sizes of PUB, and take the one with the fewest shots, overhead included."""
        most = max(shot_counts)
        sizes = np.unique(np.ceil(most / np.geomspace(1, most, 200).round())).astype(np.int64)
        num_pubs = np.ceil(np.array(shot_counts)[:, None] / sizes).sum(axis=0)
        return cls(shot_counts, int(sizes[np.argmin(num_pubs * (sizes + _SHOTS_PER_LOAD))]))

    @property
    def repeats(self) -> list[int]:
        return [-(-shots // self.shots_per_pub) for shots in self.shot_counts]

    @property
    def billed_shots(self) -> int:
        return sum(self.repeats) * self.shots_per_pub

    def pubs(self, circuits: Sequence[_Circuit]) -> list[_Circuit]:
        return [c for c, times in zip(circuits, self.repeats, strict=True) for _ in range(times)]

    def outcomes(self, pub_outcomes: Sequence[Rows]) -> list[Rows]:
        remaining = iter(pub_outcomes)
        return [
            np.concatenate(list(islice(remaining, times)))[:shots]
            for times, shots in zip(self.repeats, self.shot_counts, strict=True)
        ]
