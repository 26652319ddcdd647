"""The verifier's two inputs: the prover's measurements, and its own examples."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from shared import bits
from shared.bits import Bits, Floats, Ints, Rows
from shared.display import SHOWN_ROWS, Card, Columns, Table, Tabular, brief_repr
from shared.errors import InputError
from shared.targets.target import Target


@dataclass(frozen=True, eq=False)
class Counts(Tabular):
    """Distinct measured strings in a canonical order, and how often each was seen."""

    num_bits: int
    rows: Rows
    counts: Ints

    @classmethod
    def from_rows(cls, rows: Rows, num_bits: int, counts: Ints | None = None) -> Self:
        """Merge equal rows. Each stands for one shot, unless `counts` says otherwise."""
        if counts is None:
            keys, totals = np.unique(bits.sort_keys(rows), return_counts=True)
        else:
            keys, groups = np.unique(bits.sort_keys(rows[counts > 0]), return_inverse=True)
            totals = np.zeros(len(keys), np.int64)
            np.add.at(totals, groups, counts[counts > 0])
        return cls(num_bits, keys.view(np.uint64).reshape(-1, rows.shape[1]), totals)

    @property
    def total(self) -> int:
        return int(self.counts.sum())

    def counts_of(self, rows: Rows) -> Ints:
        """Return how often each of these strings was seen."""
        keys, wanted = bits.sort_keys(self.rows), bits.sort_keys(rows)
        places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        return np.where(keys[places] == wanted, self.counts[places], 0)

    def reversed(self) -> Self:
        """Return the same shots with bit i and bit num_bits − 1 − i exchanged."""
        rows = np.empty_like(self.rows)
        for block in bits.blocks(len(rows), self.num_bits):
            rows[block] = bits.pack(bits.unpack(self.rows[block], self.num_bits)[:, ::-1])
        return self.from_rows(rows, self.num_bits, self.counts)

    def to_samples(self, n: int) -> Self:
        """Take n-bit strings as samples, and of (n+1)-bit raw shots keep those with y = 1."""
        if self.num_bits == n:
            return self
        if self.num_bits != n + 1:
            raise InputError(
                f"the samples have {self.num_bits} bits, but the examples have {n} variables: "
                f"expected {n} bits, or {n + 1} for raw shots"
            )
        kept = bits.column(self.rows, n) == 1
        return self.from_rows(bits.resize(self.rows[kept], n), n, self.counts[kept])

    def __repr__(self) -> str:
        return brief_repr(self, num_bits=self.num_bits, total=self.total, distinct=len(self.counts))

    def _columns(self, limit: int | None = None) -> Columns:
        order = np.argsort(-self.counts, kind="stable")[:limit]
        strings = [bits.to_text(each, self.num_bits) for each in bits.to_ints(self.rows[order])]
        return {"bits": strings, "count": self.counts[order]}

    def _card(self) -> Card:
        return Card(
            f"{self.total:,} shots of {self.num_bits:,} bits",
            tables=[Table(self._columns(SHOWN_ROWS), len(self.counts), bars="count")],
            notes=["The most frequent strings come first. Bit 0 is rightmost."],
        )


@dataclass(frozen=True, eq=False)
class Examples(Tabular):
    """Inputs x of n bits, and their labels f(x), each 0 or 1."""

    n: int
    inputs: Rows
    labels: Bits

    @classmethod
    def draw(cls, target: Target, count: int, rng: np.random.Generator) -> Self:
        inputs = bits.random_rows(count, target.n, rng)
        return cls(target.n, inputs, target(inputs))

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, selection: slice | NDArray[Any]) -> Self:
        return type(self)(self.n, self.inputs[selection], self.labels[selection])

    @property
    def signs(self) -> Floats:
        """g = 1 − 2f."""
        return 1.0 - 2.0 * self.labels

    @property
    def is_truth_table(self) -> bool:
        """Whether each input occurs exactly once. With repeats, the rows are random draws."""
        return len(self) == 1 << self.n == len(np.unique(self.inputs[:, 0]))

    def with_flipped_labels(self, rate: float, rng: np.random.Generator) -> Self:
        return type(self)(self.n, self.inputs, self.labels ^ (rng.random(len(self)) < rate))

    def __repr__(self) -> str:
        return brief_repr(self, n=self.n, rows=len(self))

    def _columns(self) -> Columns:
        inputs = bits.unpack(self.inputs, self.n)
        return {f"x{index}": column for index, column in enumerate(inputs.T)} | {"y": self.labels}

    def _card(self) -> Card:
        first = self[:SHOWN_ROWS]
        inputs = ["".join(map(str, row)) for row in bits.unpack(first.inputs, self.n)]
        return Card(
            f"{len(self):,} examples of {self.n:,} variables",
            lines=[f"{np.count_nonzero(self.labels):,} of them have the label 1."],
            tables=[Table({"bits of x, from x0": inputs, "y": first.labels}, len(self))],
        )
