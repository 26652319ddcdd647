"""Blocks of 0, 1 and −1 cells, packed as they arrive."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shared import bits
from shared.bits import Bits, Rows
from shared.errors import InputError
from verifier_client.readers.bit_cells import Cells, Place
from verifier_client.readers.cells import parse_bit, show


def array_cells(
    array: NDArray[Any], columns: list[int], what: str
) -> Iterator[tuple[Cells, Place]]:
    """Check columns of a 2-D array a block at a time, as `read_bit_cells` does a table's."""
    for block in bits.blocks(*array.shape):
        given = array[block][:, columns]
        values = given if given.dtype.kind in "biuf" else _as_numbers(given)
        place = partial(_place, block.start)
        wrong = (values != 0) & (values != 1) & (values != -1)
        if wrong.any():
            row, column = np.argwhere(wrong)[0]
            raise InputError(
                f"{place(row)} of {what} holds {show(str(given[row, column]))}, "
                "which is not a bit (0 or 1, true or false, or ±1)"
            )
        yield values.astype(np.int8), place


def _as_numbers(given: NDArray[Any]) -> NDArray[Any]:
    if given.dtype == object and set(map(type, given.flat)) <= {bool, int, float}:
        with suppress(OverflowError):  # What a DataFrame of mixed types gives.
            return given.astype(float)
    return np.array([parse_bit(str(value)) for value in given.flat]).reshape(given.shape)


def _place(start: int, row: int) -> str:
    return f"the row at index {start + row}"


class Packer:
    """Collects rows that are either 0/1 or ±1 throughout."""

    def __init__(self, what: str, width: int, minus_one_is: int | None) -> None:
        self._what, self._width, self._minus_one_is = what, width, minus_one_is
        self._octets = bytearray()  # Grows in place, where joining blocks would need a copy.
        self._first: dict[int, str] = {}  # Where 0 and −1 first appear.

    def add(self, cells: Cells, place: Place) -> None:
        for value in {0, -1} - self._first.keys():
            if (found := cells == value).any():
                self._first[value] = place(int(found.any(axis=1).argmax()))
        if len(self._first) == 2:
            raise InputError(
                f"{self._what} mix -1 ({self._first[-1]}) with 0 ({self._first[0]}): "
                "use either 0 and 1, or -1 and 1"
            )
        if -1 in self._first and self._minus_one_is is None:
            raise InputError(
                f"{self._what} are ±1 ({self._first[-1]} has -1), which has two readings: pass "
                "`minus_one_is` 1 if a bit b is written (-1)^b, or `minus_one_is` 0 if 2b - 1"
            )
        self._octets += np.packbits(cells == 1, axis=1, bitorder="little").tobytes()

    def octets(self) -> Bits:
        """Return ⌈width/8⌉ little-endian bytes a row; for one column, that is its bits."""
        octets = np.frombuffer(self._octets, np.uint8).reshape(-1, bits.num_bytes(self._width))
        if self._minus_one_is == 1 and 0 not in self._first:
            return octets ^ np.packbits(np.ones(self._width, bool), bitorder="little")
        return octets

    def rows(self) -> Rows:
        octets = self.octets()
        if octets.shape[1] % 8:
            return bits.from_little_endian(octets)
        return octets.view(np.uint64)


def pack_shots(blocks: Iterable[tuple[Cells, Place]], width: int) -> Rows:
    packer = Packer("the shots", width, None)
    for cells, place in blocks:
        if (negative := cells < 0).any():
            row = int(negative.any(axis=1).argmax())
            raise InputError(f"{place(row)} holds -1, but shots must be written in 0 and 1")
        packer.add(cells, place)
    return packer.rows()
