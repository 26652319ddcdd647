"""Counts in parsed JSON, or in Qiskit's objects, which are known by their attributes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from shared.errors import InputError, MalformedReplyError
from verifier_client.data import Counts
from verifier_client.readers import ibm
from verifier_client.readers.bit_arrays import array_cells, pack_shots
from verifier_client.readers.bit_order import Reading
from verifier_client.readers.bitstrings import check_width, tally
from verifier_client.readers.cells import show
from verifier_client.readers.files import as_array

_WRAPPERS = ("counts", "memory", "samples", "results", "data")
_BRAKET_FIELDS = ("braketSchemaHeader", "measuredQubits", "measurementCounts")
_NOT_SHOTS = "quasi-probabilities are not shots: give the raw counts"


@dataclass(frozen=True)
class Histogram:
    """A JSON object of counts, which as a dict would lose a repeated key."""

    keys: list[str]
    values: list[Any]


@dataclass(frozen=True, eq=False)
class ReplyCounts(Counts):
    """A prover's shots, with its own account of the job."""

    provenance: dict[str, Any] = field(default_factory=dict)


def object_counts(value: Any, reading: Reading, depth: int = 0) -> Counts:
    if depth > 8:
        raise InputError("the counts are nested too deeply")
    if isinstance(value, Counts):
        return value
    if isinstance(value, Histogram):
        return reading.of_keys(tally(value.keys, value.values, reading.num_bits))
    if isinstance(value, Mapping):
        return _from_mapping(value, reading, depth)
    if isinstance(value, np.ndarray) and value.ndim != 1:
        return reading.of_columns(_from_matrix(value))
    if isinstance(value, Sequence | np.ndarray) and not isinstance(value, str | bytes):
        return _from_list(value, reading, depth)
    if hasattr(value, "num_bits") and hasattr(value, "rows"):  # A SamplesReply.
        return _from_reply(value)
    if _is_bit_array(value):
        return _from_mapping({"": value}, reading, depth)
    if hasattr(value, "quasi_dists"):
        raise InputError(_NOT_SHOTS)
    if hasattr(value, "join_data"):  # One circuit's result from a sampler.
        return object_counts(value.data, reading, depth + 1)
    if hasattr(value, "get_counts"):  # The result of backend.run.
        return object_counts(value.get_counts(), reading, depth + 1)
    if hasattr(value, "items"):  # A DataBin, or a pandas Series.
        return _from_mapping(dict(value.items()), reading, depth)
    if hasattr(value, "metadata") and hasattr(value, "__iter__"):  # A PrimitiveResult.
        return _from_list(list(value), reading, depth)
    raise InputError(f"expected counts or shots, but found {show(value)}")


def _is_bit_array(value: Any) -> bool:
    return hasattr(value, "num_bits") and hasattr(value, "array")


def _from_mapping(fields: Mapping[Any, Any], reading: Reading, depth: int) -> Counts:
    if any(name in fields for name in _BRAKET_FIELDS):
        return _from_braket(fields)
    if "quasi_dists" in fields:
        raise InputError(_NOT_SHOTS)
    inner = next((fields[name] for name in _WRAPPERS if name in fields), None)
    if "num_bits" in fields and isinstance(inner, str | None):
        return _from_saved_reply(fields)
    if inner is not None:
        if reading.num_bits is None and type(fields.get("num_bits")) is int:
            reading = replace(reading, num_bits=fields["num_bits"])
        return object_counts(inner, reading, depth + 1)
    values = list(fields.values())
    if values and all(map(_is_bit_array, values)):
        return ibm.join_registers([ibm.bit_array_register(v.array, v.num_bits) for v in values])
    if len(values) == 1 and isinstance(values[0], Mapping | Histogram | list):
        return object_counts(values[0], reading, depth + 1)
    if values and isinstance(values[0], Mapping | Histogram | list):
        raise InputError(f'found no key "counts" among {show(list(fields))}')
    return reading.of_keys(tally(list(fields), values, reading.num_bits))


def _from_list(items: Any, reading: Reading, depth: int) -> Counts:
    if not len(items) or isinstance(items[0], str | int | np.integer):
        keys = items.tolist() if isinstance(items, np.ndarray) else items
        return reading.of_keys(tally(keys, None, reading.num_bits, lambda at: f"at index {at}, "))
    if isinstance(items[0], list | tuple | np.ndarray):
        return reading.of_columns(_from_matrix(items))
    if len(items) > 1:
        raise InputError(f"found {len(items)} results where one was expected: choose one")
    return object_counts(items[0], reading, depth + 1)


def _from_matrix(value: Any, qubits: list[int] | None = None) -> Counts:
    matrix = as_array(value)
    if matrix.ndim != 2 or not matrix.size or (qubits and len(qubits) != matrix.shape[1]):
        raise InputError(f"expected a row a shot and a column a bit, not the shape {matrix.shape}")
    width = check_width(matrix.shape[1])
    order = sorted(range(width), key=(qubits or range(width)).__getitem__)
    return pack_shots(array_cells(matrix, order, "the shots"), width)


def _from_braket(fields: Mapping[str, Any]) -> Counts:
    """The lowest measured qubit becomes bit 0."""
    qubits = fields.get("measuredQubits")
    if not fields.get("measurements"):
        raise InputError('this Braket result has no "measurements"; probabilities are not shots')
    if not isinstance(qubits, list) or set(map(type, qubits)) != {int}:
        raise InputError('this Braket result has no list of "measuredQubits"')
    return _from_matrix(fields["measurements"], qubits)


def _from_reply(reply: Any) -> Counts:
    return replace(ReplyCounts.from_rows(reply.rows(), reply.num_bits), provenance=reply.provenance)


def _from_saved_reply(fields: Mapping[str, Any]) -> Counts:
    from pydantic import ValidationError

    from shared.wire.bodies import SamplesReply, first_fault

    try:
        reply = SamplesReply.model_validate(fields)
        return _from_reply(reply)
    except ValidationError as error:
        raise InputError(f"the saved reply cannot be read: {first_fault(error)}") from None
    except MalformedReplyError as error:
        raise InputError(str(error)) from None
