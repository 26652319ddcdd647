"""Which end of a shot is qubit 0, and what else a caller may say about counts."""

import sys
from dataclasses import dataclass

from shared.errors import InputError
from verifier_client.data import Counts
from verifier_client.readers.bitstrings import check_width

QISKIT, Q0_FIRST = BIT_ORDERS = ("qiskit", "q0-first")


def check_bit_order(bit_order: object) -> None:
    if bit_order is not None and bit_order not in BIT_ORDERS:
        raise InputError(f'bit_order must be "{QISKIT}" or "{Q0_FIRST}", not {bit_order!r:.40}')


@dataclass(frozen=True)
class Reading:
    """What the caller said about the shots. None leaves it to them."""

    num_bits: int | None = None
    bit_order: str | None = None

    def __post_init__(self) -> None:
        check_bit_order(self.bit_order)
        if self.num_bits is not None:
            check_width(self.num_bits)

    def of_keys(self, counts: Counts) -> Counts:
        """Orient strings or numbers that were decoded with bit 0 rightmost."""
        return counts.reversed() if self.bit_order == Q0_FIRST else counts

    def of_columns(self, counts: Counts) -> Counts:
        """Orient rows that were decoded with bit 0 in the first column."""
        return counts.reversed() if self.bit_order == QISKIT else counts

    def of_stated(self, counts: Counts, order: str | None) -> Counts:
        """Keep shots whose format fixes their order, which is `order` if it has such a name."""
        if self.bit_order not in (None, order):
            print(
                f"These shots state their own bit order, so {self.bit_order} is not applied.",
                file=sys.stderr,
            )
        return counts
