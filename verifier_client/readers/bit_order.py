"""Which end of a shot is qubit 0."""

from collections.abc import Sequence

import numpy as np

from shared import bits
from shared.errors import InputError
from verifier_client.data import Counts

QISKIT, Q0_FIRST = BIT_ORDERS = ("qiskit", "q0-first")


def check_bit_order(bit_order: object) -> None:
    if bit_order is not None and bit_order not in BIT_ORDERS:
        raise InputError(f'`bit_order` must be "{QISKIT}" or "{Q0_FIRST}", not {bit_order!r:.40}')


def rearrange(counts: Counts, sources: Sequence[int | None]) -> Counts:
    """Return the shots whose bit i is bit `sources[i]` of these, or 0 where that is None."""
    taken = [counts.num_bits if source is None else source for source in sources]
    rows = np.empty((len(counts.rows), bits.num_words(len(taken))), np.uint64)
    for block in bits.blocks(len(rows), len(taken)):
        rows[block] = bits.pack(bits.unpack(counts.rows[block], counts.num_bits + 1)[:, taken])
    return Counts.from_rows(rows, len(taken), counts.counts)
