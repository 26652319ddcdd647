"""One circuit's result, as each format's reader hands it over: its shots, and their order."""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from shared import bits
from shared.bits import Rows
from shared.errors import InputError
from shared.limits import MAX_REPLY_BYTES
from verifier_client.data import Counts
from verifier_client.readers.bit_arrays import array_cells, pack_shots
from verifier_client.readers.bit_order import Q0_FIRST, QISKIT
from verifier_client.readers.bitstrings import Where, check_width, tally
from verifier_client.readers.cells import bare, note, show
from verifier_client.readers.files import as_array

_DAMAGE = (
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    ArithmeticError,
    RecursionError,
    zlib.error,
)
_LIST_MARKS = str.maketrans("", "", "[](), ")


@contextmanager
def refusing_damage() -> Iterator[None]:
    """A damaged result can lack any field, or hold a value of any type in it."""
    try:
        yield
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"it is not a whole result in a known form ({error!r:.100})") from None


class Register(NamedTuple):
    """A row for each shot, in the order of the shots."""

    rows: Rows
    num_bits: int


@dataclass(frozen=True)
class Registers:
    """A circuit's named registers. Only those that are asked for are decoded."""

    encoded: Mapping[str, Any]
    decode: Callable[[Any], Register]
    are_ordered: bool = True

    def counts(self, name: str = "") -> Counts:
        """Return one register, or all with the first rightmost, as Qiskit's `join_data` does."""
        names = show(list(self.encoded))
        if name and name not in self.encoded:
            raise InputError(f"it has no register {show(name)}, only {names}")
        if not (name or self.are_ordered):
            raise InputError(
                f"nothing states the order of the measurements {names}: join them into one "
                "array, or choose one (in a file, by adding #NAME to its name)"
            )
        registers, total = [], 0
        for encoded in [self.encoded[name]] if name else self.encoded.values():
            with refusing_damage():
                registers.append(self.decode(encoded))
            total += registers[-1].rows.nbytes
            if total > 2 * MAX_REPLY_BYTES:
                raise InputError("its registers are too large together: choose one by adding #NAME")
        return _join(registers)


@dataclass(frozen=True)
class Result:
    """Shots, and the bit order in which they were read.

    If the format states that order (`is_stated`), it wins. Otherwise the user's order does.
    """

    shots: Counts | Registers
    order: str | None = QISKIT  # None if each bit's place is given by a name.
    is_stated: bool = False

    def counts(self, bit_order: str | None, register: str = "") -> Counts:
        if isinstance(self.shots, Registers):
            counts = self.shots.counts(register)
        elif register:
            raise InputError(f"#{register} chooses a register, but these shots have none by name")
        else:
            counts = self.shots
        if bit_order in (None, self.order):
            return counts
        if not self.is_stated:
            return counts.reversed()
        if self.order:
            note(f"These shots state their own bit order, {self.order}, and are read by it.")
        return counts


def from_keys(
    keys: Sequence[Any],
    values: Sequence[Any] | None,
    num_bits: int | None,
    where: Where = lambda _: "",
) -> Result:
    """Read keys as `tally` does. In a key such as (1, 0, 0), as in an array, entry i is bit i."""
    if len(keys) and _is_listed(keys[0]):
        strings = [_joined(key, where(at)) for at, key in enumerate(keys)]
        return Result(tally(strings, values, None, where).reversed(), Q0_FIRST)
    return Result(tally(keys, values, num_bits, where))


def _is_listed(key: Any) -> bool:
    return isinstance(key, tuple) or (isinstance(key, str) and bare(key).startswith(("[", "(")))


def _joined(key: Any, place: str) -> str:
    text = ",".join(map(str, key)) if isinstance(key, tuple) else bare(str(key))
    entries = text.translate(_LIST_MARKS)
    if entries.strip("01") or len(entries) != len(text.strip("[](), ").replace(",", " ").split()):
        raise InputError(f"{place}{show(key)} is not a list of bits")
    return entries


def matrix_register(value: Any) -> Register:
    """Read an array with a row for each shot, whose column i is bit i."""
    matrix = as_array(value)
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(f"expected a row a shot and a column a bit, not the shape {matrix.shape}")
    width = check_width(matrix.shape[1])
    return Register(pack_shots(array_cells(matrix, list(range(width)), "the shots"), width), width)


def from_matrix(value: Any) -> Result:
    return Result(Counts.from_rows(*matrix_register(value)), Q0_FIRST)


def _join(registers: Sequence[Register]) -> Counts:
    if len({len(register.rows) for register in registers}) != 1 or not len(registers[0].rows):
        raise InputError("the result has no shots, or its registers differ in their shots")
    if len(registers) == 1:
        return Counts.from_rows(*registers[0])
    width = check_width(sum(register.num_bits for register in registers))
    rows = np.empty((len(registers[0].rows), bits.num_words(width)), np.uint64)
    for block in bits.blocks(len(rows), width):
        rows[block] = bits.pack(np.hstack([bits.unpack(r[block], size) for r, size in registers]))
    return Counts.from_rows(rows, width)
