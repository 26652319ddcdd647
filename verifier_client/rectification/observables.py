"""Expectation values of Z strings and of their sums, with intervals."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Complex
from typing import Any, Self

import numpy as np

from shared import bits
from shared.bits import Floats, Rows
from shared.display import Record
from shared.errors import InputError
from verifier_client.data import Counts
from verifier_client.readers.cells import show
from verifier_client.rectification.estimate import FEW_SHOTS, Z_95, Estimate

# The most that undoing the flips exactly may multiply the sampling error by.
_MAX_AMPLIFICATION = 3.0


@dataclass(frozen=True, repr=False)
class Expectation(Record):
    observable: str
    """In Qiskit's order, qubit 0 rightmost."""
    value: float
    interval: tuple[float, float]
    counted: float
    """The value from the counts as they are."""


@dataclass(frozen=True, eq=False)
class Observable:
    num_bits: int
    masks: Rows
    """Where each term has a Z."""
    coefficients: Floats

    @classmethod
    def parse(cls, value: Any, num_bits: int) -> Self:
        """Take `IZZ`, `Z0Z1`, a `Pauli`, or a dict or `SparsePauliOp` of terms."""
        if isinstance(value, Mapping):
            terms = list(value.items())
        elif hasattr(value, "to_list"):
            terms = value.to_list()
        else:
            terms = [(value.to_label() if hasattr(value, "to_label") else value, 1)]
        numbers = [complex(c) if isinstance(c, Complex) else complex(math.nan) for _, c in terms]
        if not terms or not np.isfinite(numbers).all() or np.imag(numbers).any():
            raise InputError(f"an observable needs terms with real coefficients: {show(value)}")
        masks = bits.from_ints((_mask(label, num_bits) for label, _ in terms), num_bits)
        return cls(num_bits, masks, np.real(numbers))

    def __str__(self) -> str:
        texts = (bits.to_text(mask, self.num_bits) for mask in bits.to_ints(self.masks))
        labels = [text.replace("0", "I").replace("1", "Z") for text in texts]
        if self.coefficients.tolist() == [1]:
            return labels[0]
        return " ".join(f"{c:+g}·{z}" for c, z in zip(self.coefficients, labels, strict=True))

    def expect(self, estimate: Estimate, samples: Counts, flips: Floats | None) -> Expectation:
        """`flips` is a calibration. Shots that the estimate leaves out count as spread evenly."""
        total, values = samples.total, self._values(estimate.rows)
        centre = float(self.coefficients @ ~self.masks.any(axis=1))
        reach = float(np.abs(self.coefficients) @ self.masks.any(axis=1))
        value = centre + float(estimate.shots @ (values - centre)) / total
        counted = float(samples.counts @ self._values(samples.rows)) / total
        if flips is None:
            even = (total - estimate.shots.sum()) * (self.coefficients @ self.coefficients)
            spread = (estimate.shots + estimate.confusion) @ (values - value) ** 2 + even
            margin = _margin(spread, reach + abs(value - centre), total)
            ends = np.array([value - margin, value + margin])
            if estimate.doubts is not None:
                # A wrong rate moves each term on that qubit by at most twice the error.
                doubts = bits.unpack(self.masks, self.num_bits) @ estimate.doubts
                wider = margin + 2 * np.abs(self.coefficients) @ doubts
                ends = np.array([value - wider, value + wider])
                if estimate.shots[-1] < FEW_SHOTS:
                    # Faint strings imply unlisted ones, and any of the flips may be those.
                    ends = np.append(ends, [counted - margin, counted + margin])
            # The background may be a floor of the ideal state, or noise that dilutes the value.
            ends = np.append(ends, centre + (ends - centre) * total / max(estimate.shots.sum(), 1))
        else:
            # Weights that cannot be negative bias a sum over many strings. Undoing the flips
            # exactly does not.
            unflipped = self._unflipped_values(samples.rows, flips)
            mean = float(samples.counts @ unflipped) / total
            deviations = np.abs(unflipped - mean)
            extreme = max(reach + abs(mean - centre), deviations.max())
            margin = _margin(samples.counts @ deviations**2, extreme, total)
            if margin < _MAX_AMPLIFICATION * Z_95 * reach / math.sqrt(total):
                value = mean
            ends = np.array([mean - margin, mean + margin])
        low, high = np.clip([ends.min(), ends.max()], centre - reach, centre + reach).tolist()
        return Expectation(str(self), min(max(value, low), high), (low, high), counted)

    def _values(self, rows: Rows) -> Floats:
        values = np.zeros(len(rows))
        for block in bits.blocks(len(rows), len(self.masks)):
            values[block] = (1.0 - 2 * bits.parities(rows[block], self.masks)) @ self.coefficients
        return values

    def _unflipped_values(self, rows: Rows, flips: Floats) -> Floats:
        """Score each reading of a bit so that, on average over the flips, it gives the true ±1."""
        scores = (np.array([[1], [-1]]) + flips[0] - flips[1]) / (1 - flips.sum(axis=0))
        values = np.zeros(len(rows))
        for mask, coefficient in zip(bits.to_ints(self.masks), self.coefficients, strict=True):
            term = np.full(len(rows), coefficient)
            for qubit in bits.set_bits(mask):
                term *= scores[bits.column(rows, qubit), qubit]
            values += term.clip(-1e100, 1e100)  # So that its square does not overflow.
        return values


def _margin(spread: float, extreme: float, total: int) -> float:
    """As in Wilson's interval, allow for a few unseen shots at the far extreme."""
    return Z_95 * math.sqrt(max(spread, 0) + (Z_95 * extreme) ** 2) / total


def _mask(label: Any, num_bits: int) -> int:
    text = re.sub(r"[\s*@_()]", "", label).upper() if isinstance(label, str) else "?"
    if re.fullmatch(r"(Z[0-9]{1,9})+", text):
        qubits = [int(each) for each in text.split("Z")[1:]]
        if len(set(qubits)) < len(qubits) or max(qubits) >= num_bits:
            raise InputError(
                f"the observable {show(label)} must name distinct qubits from 0 to {num_bits - 1}"
            )
        return bits.from_set_bits(qubits)
    if not re.fullmatch("[IZ]*", text):
        raise InputError(
            f"the observable {show(label)} is not a Z string such as IZZ or Z0Z1; to measure X or "
            "Y, rotate that qubit in the circuit and ask for Z"
        )
    if len(text) != num_bits:
        raise InputError(
            f"the observable {show(label)} has {len(text)} letters, but the counts have "
            f"{num_bits} bits: fill it out with I, or name the qubits, as in Z0Z1"
        )
    return int(text.replace("I", "0").replace("Z", "1"), 2)
