"""Counts from a file, or from the objects that the users of any SDK hold."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from shared.errors import InputError
from shared.progress import working
from verifier_client.data import Counts
from verifier_client.readers.bit_order import check_bit_order
from verifier_client.readers.bitstrings import check_width
from verifier_client.readers.count_objects import find_results
from verifier_client.readers.documents import open_document
from verifier_client.readers.files import naming, split_part
from verifier_client.readers.results import Result


def read_counts(
    path: str | Path, *, num_bits: int | None = None, bit_order: str | None = None
) -> Counts:
    """Read counts or shots from a file; docs/formats.md lists the formats.

    A path that ends in "#1", "#meas" or "#1.meas" chooses a circuit, a register or both. The
    other arguments are as in `as_counts`.
    """
    return as_counts(Path(path), num_bits=num_bits, bit_order=bit_order)


def as_counts(value: Any, *, num_bits: int | None = None, bit_order: str | None = None) -> Counts:
    """Take one circuit's counts in any usual form, and return them with qubit i as bit i.

    Args:
        value: A path, a dict, a list of shots, a 0/1 array, a DataFrame, a prover's reply, or a
            result of Qiskit, Braket, Cirq, IQM or pytket.
        num_bits: The width of keys that carry none, such as hex.
        bit_order: "qiskit" if qubit 0 is written last, or "q0-first". By default it is last in a
            string or number, and first in an array or tuple. A result that states its own order
            is read by that.
    """
    with _open_results(value, num_bits, bit_order) as (results, register):
        if len(results) > 1:
            how = "adding #0, #1, … to the file's name" if _is_path(value) else "its index"
            raise InputError(
                f"it holds the results of {len(results)} circuits: choose one by {how}"
            )
        return _with_width(results[0].counts(bit_order, register), num_bits)


def counts_by_circuit(
    value: Any, *, num_bits: int | None = None, bit_order: str | None = None
) -> list[Counts]:
    """Take what `as_counts` does, or the results of several circuits."""
    with _open_results(value, num_bits, bit_order) as (results, register):
        return [_with_width(result.counts(bit_order, register), num_bits) for result in results]


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


@contextmanager
def _open_results(
    value: Any, num_bits: int | None, bit_order: str | None
) -> Iterator[tuple[list[Result], str]]:
    """Yield the circuits that were asked for, and the name of the register if one was."""
    check_bit_order(bit_order)
    if num_bits is not None:
        check_width(num_bits)
    if not _is_path(value):
        yield find_results(value, num_bits, bit_order), ""
        return
    path, part = split_part(value)
    index, _, register = part.partition(".")
    if not (index.isdecimal() and len(index) < 10):
        index, register = "", part
    with working("reading counts"), naming(path), open_document(path) as document:
        results = find_results(document, num_bits, bit_order)
        if index and int(index) >= len(results):
            raise InputError(f"it has no circuit #{index}: its last is #{len(results) - 1}")
        yield [results[int(index)]] if index else results, register


def _with_width(counts: Counts, num_bits: int | None) -> Counts:
    if num_bits not in (None, counts.num_bits):
        raise InputError(f"the strings have {counts.num_bits} bits, but `num_bits` is {num_bits}")
    return counts
