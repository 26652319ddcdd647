"""How a classifier's measured bits, or its observables, decide between classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from shared.bits import Ints
from shared.errors import InputError
from shared.qasm.matrices import Matrix

Label = int | float | str
# How measured bits give a class: their value, their parity, their value modulo an integer, or a
# table indexed by their value.
Rule = Literal["value", "parity"] | int | list[int]
# An operator M on the measured qubits, stored sparsely: M[i, i ^ mask] is `diagonals[mask][...,
# i]`.
Diagonals = Mapping[int, Matrix]

MAX_CLASSES = 1 << 10  # Every input has a count or a probability for each class.
MAX_MEASURED_BITS = 62  # An outcome must fit in an int64.
MAX_TABLE_BITS = 16  # A table of 65,536 entries still fits in a request.


@dataclass(frozen=True)
class OutcomeClasses:
    """Each outcome of `num_bits` bits is one class. `names[k]` is what the user calls class k."""

    rule: Rule
    num_bits: int
    names: Sequence[Label]

    @classmethod
    def from_rule(cls, rule: Rule, num_bits: int, names: Sequence[Label] | None = None) -> Self:
        if num_bits > MAX_MEASURED_BITS:
            raise InputError(f"{num_bits} class bits are past the limit of {MAX_MEASURED_BITS}")
        if isinstance(rule, list):
            if len(rule) != 1 << num_bits or min(rule) < 0:
                raise InputError(
                    f"the table of classes has {len(rule):,} entries, but the model's {num_bits} "
                    f"measured bits need {1 << num_bits:,}, each 0 or more"
                )
            count = max(2, max(rule) + 1)
        else:
            count = rule if isinstance(rule, int) else 2 if rule == "parity" else 1 << num_bits
        if count < 2:
            raise InputError("a class map needs at least 2 classes")
        if count > MAX_CLASSES:
            raise InputError(
                f"{count:,} classes are past the limit of {MAX_CLASSES:,}: "
                "say how outcomes map to classes, for example by parity"
            )
        return cls(rule, num_bits, range(count) if names is None else names)

    def of(self, outcomes: Ints) -> Ints:
        if isinstance(self.rule, list):
            return np.array(self.rule)[outcomes]
        if self.rule == "parity":
            return np.bitwise_count(outcomes).astype(np.int64) & 1
        return outcomes if self.rule == "value" else outcomes % int(self.rule)

    def effects(self, outcomes: Ints) -> Diagonals:
        """Return each class's measurement operator, at these rows."""
        return {0: (self.of(outcomes) == np.arange(len(self.names))[:, None]).astype(float)}


@dataclass(frozen=True, eq=False)
class ObservableClasses:
    """The label is the class whose observable is greatest. Row k of `diagonals` is class k's."""

    diagonals: Diagonals
    names: Sequence[Label]

    def of(self, outcomes: Ints) -> Ints:
        raise InputError("observables are compared by their means: one shot has no class")

    def effects(self, outcomes: Ints) -> Diagonals:
        """Shift and scale the observables into a POVM, which ranks the classes as they do."""
        centred = {mask: rows - rows.mean(axis=0) for mask, rows in self.diagonals.items()}
        norm = np.max(sum(np.abs(rows) for rows in centred.values()))  # Gershgorin's bound.
        if not 0 < norm < np.inf:
            raise InputError("the model's observables do not tell its classes apart")
        scaled = {mask: rows[:, outcomes] / norm for mask, rows in centred.items()}
        scaled[0] = 1 + scaled.get(0, np.zeros((len(self.names), len(outcomes))))
        return {mask: rows / len(self.names) for mask, rows in scaled.items()}


ClassMap = OutcomeClasses | ObservableClasses
