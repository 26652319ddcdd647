"""The results of IQM, Cirq, pytket and Azure Quantum, all of which write bit 0 leftmost."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from shared.errors import InputError
from verifier_client.readers.bit_order import Q0_FIRST, rearrange
from verifier_client.readers.bitstrings import NOT_SHOTS, check_width
from verifier_client.readers.cells import NUMBERED_NAME, show
from verifier_client.readers.documents import Histogram
from verifier_client.readers.results import (
    Registers,
    Result,
    from_keys,
    from_matrix,
    matrix_register,
)

# How IQM's Qiskit adapter names a bit: its register's name, size and index, then its own index.
_QISKIT_BIT = re.compile(r".+_(\d{1,9})_(\d{1,9})_(\d{1,9})")


def entries(histogram: Any) -> tuple[list[Any], list[Any]]:
    if isinstance(histogram, Histogram):
        return histogram.keys, histogram.values
    pairs = list(histogram.items())
    return [key for key, _ in pairs], [value for _, value in pairs]


def recognise(fields: Mapping[str, Any]) -> list[Result] | None:
    if fields and all(map(_is_matrix, fields.values())):
        return [_by_measurement_key(fields)]
    if {"measurement_keys", "counts"} <= fields.keys():
        return [iqm_counts(fields["measurement_keys"], fields["counts"])]
    if "cirq_type" in fields:
        records = fields.get("records") or fields["measurements"]
        return [cirq_result({key: _cirq_array(packed) for key, packed in records.items()})]
    if {"qubits", "bits"} <= fields.keys() and isinstance(fields["bits"], list):
        return [_pytket_result(fields)]
    if "DataFormat" in fields:
        return [_azure_result(result) for result in fields["Results"]]
    if fields and all(map(_is_azure_entry, fields.values())):  # A job's get_results_histogram().
        keys = [tuple(_flattened(entry["outcome"])) for entry in fields.values()]
        return [from_keys(keys, [entry["count"] for entry in fields.values()], None)]
    if "Histogram" in fields:
        return [_azure_result(fields)]
    return None


def _is_matrix(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim == 2
    is_rows = isinstance(value, list) and value and isinstance(value[0], list) and value[0]
    return bool(is_rows) and isinstance(value[0][0], int)


def _in_number_order(names: Sequence[Any]) -> list[Any] | None:
    """Sort names such as q(1), q(0). Return None unless they differ in a number alone."""
    found = [NUMBERED_NAME.fullmatch(str(name)) for name in names]
    numbers = [int(each[2]) for each in found if each]
    if len({each and (each[1], each[3]) for each in found}) > 1 or len(set(numbers)) < len(names):
        return None
    return [name for _, name in sorted(zip(numbers, names, strict=True))]


def _qiskit_places(keys: Sequence[Any]) -> list[int | None] | None:
    """If keys name Qiskit's bits, return the index of each bit's key, or None if unmeasured."""
    found = [_QISKIT_BIT.fullmatch(str(key)) for key in keys]
    if not all(found):
        return None
    named = [tuple(map(int, each.groups())) for each in found if each]
    sizes = {register: size for size, register, _ in named}
    check_width(sum(sizes.values()))
    places = {(register, bit): at for at, (_, register, bit) in enumerate(named)}
    sources = [places.get((index, bit)) for index in sorted(sizes) for bit in range(sizes[index])]
    if len(set(sources) - {None}) != len(keys):
        raise InputError(f"the measurement keys {show(keys)} contradict each other")
    return sources


def _by_measurement_key(matrices: Mapping[Any, Any]) -> Result:
    """Read an array for each measurement. A dict's order need not be the qubits' order."""
    keys = list(matrices)
    if (sources := _qiskit_places(keys)) is not None:
        counts = Registers(matrices, matrix_register).counts()
        if counts.num_bits == len(keys):
            return Result(rearrange(counts, sources), None, is_stated=True)
    if len(keys) == 1:
        return Result(Registers(matrices, matrix_register), Q0_FIRST)
    ordered = _in_number_order(keys)
    registers = {key: matrices[key] for key in ordered or keys}
    return Result(Registers(registers, matrix_register, bool(ordered)), Q0_FIRST, bool(ordered))


def iqm_counts(keys: Sequence[str], histogram: Any) -> Result:
    """Each string holds the measurements in the order of `keys`, from the left."""
    counts = from_keys(*entries(histogram), None).counts(Q0_FIRST)
    if len(keys) > counts.num_bits:
        raise InputError(f"it has {len(keys)} measurement keys for {counts.num_bits} bits")
    ordered = _in_number_order(keys) or keys
    if len(keys) == counts.num_bits:
        counts = rearrange(counts, _qiskit_places(keys) or list(map(keys.index, ordered)))
    elif list(ordered) != list(keys):
        raise InputError(f"the keys {show(keys)} are out of order, and their widths are not stated")
    return Result(counts, Q0_FIRST, is_stated=True)


def cirq_result(records: Mapping[str, Any]) -> Result:
    """Each record has the shape (shots, times measured, qubits)."""
    for key, record in records.items():
        if record.ndim == 3 and record.shape[1] != 1:
            raise InputError(f"the key {show(key)} is measured {record.shape[1]} times a shot")
    if not records:
        raise InputError("the circuit measured nothing")
    result = _by_measurement_key({key: r.reshape(len(r), -1) for key, r in records.items()})
    return Result(result.shots, result.order, is_stated=True)


def _cirq_array(packed: Mapping[str, Any]) -> Any:
    if not packed["binary"]:
        raise InputError("its measurements are not all bits")
    digits = np.unpackbits(np.frombuffer(bytes.fromhex(packed["packed_digits"]), np.uint8))
    return digits[: math.prod(map(int, packed["shape"]))].reshape(packed["shape"])


def _pytket_result(fields: Mapping[str, Any]) -> Result:
    """Read `BackendResult.to_dict()`, with the bits sorted by name as its `get_shots` has them."""
    names = fields["bits"]

    def unpack(outcomes: Mapping[str, Any]) -> Any:
        if outcomes["width"] != check_width(len(names)):
            raise InputError(f"its shots have {show(outcomes['width'])} bits, not {len(names)}")
        return np.unpackbits(np.array(outcomes["array"], np.uint8), axis=1)[:, : len(names)]

    if fields.get("shots"):
        result = from_matrix(unpack(fields["shots"]))
    else:
        keys = [tuple(unpack(entry["outcome"])[0]) for entry in fields["counts"]]
        result = from_keys(keys, [entry["count"] for entry in fields["counts"]], None)
    order = sorted(range(len(names)), key=names.__getitem__)
    return Result(rearrange(result.counts(None), order), Q0_FIRST, is_stated=True)


def _is_azure_entry(value: Any) -> bool:
    return isinstance(value, Mapping) and value.keys() == {"outcome", "count"}


def _azure_result(result: Mapping[str, Any]) -> Result:
    """An outcome is in the order that the program returned, so the user may need `bit_order`."""
    histogram = result["Histogram"]
    if not all(isinstance(entry, Mapping) and "Count" in entry for entry in histogram):
        raise InputError(NOT_SHOTS)
    keys = [tuple(_flattened(entry["Outcome"])) for entry in histogram]
    return from_keys(keys, [entry["Count"] for entry in histogram], None)


def _flattened(outcome: Any) -> list[Any]:
    """A tuple of registers is written {"Item1": …, "Item2": …}."""
    if isinstance(outcome, Mapping):
        return [bit for at in range(len(outcome)) for bit in _flattened(outcome[f"Item{at + 1}"])]
    if isinstance(outcome, list | tuple):
        return [bit for part in outcome for bit in _flattened(part)]
    return [outcome]
