"""Counts from a file, or from the objects that Qiskit users hold."""

import json
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from shared.errors import InputError, MalformedReplyError
from verifier_client.data import Counts
from verifier_client.readers import ibm
from verifier_client.readers.bit_arrays import array_cells, pack_shots
from verifier_client.readers.bitstrings import check_width, tally
from verifier_client.readers.cells import show
from verifier_client.readers.count_tables import table_counts
from verifier_client.readers.files import as_array, is_numpy_file, load_array, naming, open_text
from verifier_client.readers.tables import Block, open_table, read_blocks

_WRAPPERS = ("counts", "memory", "samples", "results", "data")


class _Histogram(NamedTuple):
    """A JSON object of counts, kept apart so that a repeated key is not lost."""

    keys: list[str]
    values: list[Any]


def read_counts(path: str | Path, *, num_bits: int | None = None) -> Counts:
    """Read counts or shots from a file; docs/formats.md lists the formats.

    `num_bits` is the width of keys that carry none, such as hex. In an IBM job result, a path
    that ends in "#1", "#meas" or "#1.meas" chooses a circuit, a register or both.
    """
    path, part = Path(path), ""
    if "#" in path.name[1:] and not path.exists():
        name, _, part = path.name.rpartition("#")
        path = path.with_name(name)
    _check_request(num_bits)
    with naming(path):
        return _with_width(_from_file(path, part, num_bits), num_bits)


def as_counts(value: Any, *, num_bits: int | None = None) -> Counts:
    """Take counts in any usual form.

    These are `Counts`, a path, a dict, a `BitArray`, a sampler's result, a `SamplesReply`, a list
    of bitstrings, and a 0/1 array whose column i is bit i.
    """
    if isinstance(value, str | os.PathLike):
        return read_counts(Path(value), num_bits=num_bits)
    _check_request(num_bits)
    return _with_width(_from_object(value, num_bits), num_bits)


def _check_request(num_bits: int | None) -> None:
    if num_bits is not None:
        check_width(num_bits)


def _with_width(counts: Counts, num_bits: int | None) -> Counts:
    if num_bits not in (None, counts.num_bits):
        raise InputError(f"the strings have {counts.num_bits} bits, but --bits is {num_bits}")
    return counts


def _from_file(path: Path, part: str, num_bits: int | None) -> Counts:
    if is_numpy_file(path):
        document = load_array(path)
    else:
        with open_text(path) as file:
            blocks = read_blocks(file)
            head = next(blocks, Block(1, ""))
            if re.match(r"\s*[{\[]", head.text) or path.suffix.lower() == ".json":
                document = _parse_json(head.text + file.read())
            else:
                document = table_counts(open_table(chain([head], blocks)), num_bits)
    if isinstance(document, dict) and ibm.is_job_result(document):
        return ibm.job_counts(document, part)
    if part:
        raise InputError(f"#{part} chooses a part of an IBM job result, which this is not")
    return _from_object(document, num_bits)


def _parse_json(text: str) -> Any:
    if '"' not in text:
        text = text.replace("'", '"')  # What print(counts) writes.
    try:
        return json.loads(text, object_pairs_hook=_json_object)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not valid JSON: {error}") from None


def _json_object(pairs: list[tuple[str, Any]]) -> Any:
    if pairs and pairs[0][0][:1].isdigit() and not isinstance(pairs[0][1], dict | _Histogram):
        return _Histogram(list(map(itemgetter(0), pairs)), list(map(itemgetter(1), pairs)))
    fields = dict(pairs)
    if len(fields) < len(pairs):
        name, _ = Counter(name for name, _ in pairs).most_common(1)[0]
        raise InputError(f"the key {show(name)} appears twice in one object")
    return fields


def _from_object(value: Any, num_bits: int | None, depth: int = 0) -> Counts:
    if depth > 8:
        raise InputError("the counts are nested too deeply")
    if isinstance(value, Counts):
        return value
    if isinstance(value, _Histogram):
        return tally(value.keys, value.values, num_bits)
    if isinstance(value, Mapping):
        return _from_mapping(value, num_bits, depth)
    if isinstance(value, np.ndarray) and value.ndim != 1:
        return _from_matrix(value)
    if isinstance(value, Sequence | np.ndarray) and not isinstance(value, str | bytes):
        return _from_list(value, num_bits, depth)
    if hasattr(value, "num_bits") and hasattr(value, "rows"):  # A SamplesReply.
        return Counts.from_rows(value.rows(), value.num_bits)
    if hasattr(value, "num_bits") and hasattr(value, "array"):  # A BitArray.
        return ibm.join_registers([ibm.bit_array_register(value.array, value.num_bits)])
    if hasattr(value, "quasi_dists"):
        raise InputError("quasi-probabilities are not shots: give the raw counts")
    if hasattr(value, "join_data"):  # One circuit's result from a sampler.
        return _from_object(value.join_data(), num_bits, depth + 1)
    if hasattr(value, "get_counts"):  # The result of backend.run.
        return _from_object(value.get_counts(), num_bits, depth + 1)
    if hasattr(value, "items"):  # A DataBin, or a pandas Series.
        return _from_mapping(dict(value.items()), num_bits, depth)
    if hasattr(value, "metadata") and hasattr(value, "__iter__"):  # A PrimitiveResult.
        return _from_list(list(value), num_bits, depth)
    raise InputError(f"expected counts or shots, but found {show(value)}")


def _from_mapping(fields: Mapping[Any, Any], num_bits: int | None, depth: int) -> Counts:
    if "braketSchemaHeader" in fields or "measuredQubits" in fields:
        return _from_braket(fields)
    if "quasi_dists" in fields:
        raise InputError("quasi-probabilities are not shots: give the raw counts")
    if "num_bits" in fields and isinstance(fields.get("data"), str):
        return _from_saved_reply(fields)
    inner = next((fields[name] for name in _WRAPPERS if name in fields), None)
    if inner is not None:
        return _from_object(inner, num_bits, depth + 1)
    values = list(fields.values())
    if values and all(hasattr(value, "num_bits") and hasattr(value, "array") for value in values):
        return ibm.join_registers([ibm.bit_array_register(v.array, v.num_bits) for v in values])
    if len(values) == 1 and isinstance(values[0], Mapping | _Histogram | list):
        return _from_object(values[0], num_bits, depth + 1)
    if values and isinstance(values[0], Mapping | _Histogram | list):
        raise InputError(f'found no key "counts" among {show(list(fields))}')
    return tally(list(fields), values, num_bits)


def _from_list(items: Any, num_bits: int | None, depth: int) -> Counts:
    if not len(items) or isinstance(items[0], str | int | np.integer):
        keys = items.tolist() if isinstance(items, np.ndarray) else items
        return tally(keys, None, num_bits, lambda at: f"at index {at}, ")
    if isinstance(items[0], list | tuple | np.ndarray) and not isinstance(items[0], _Histogram):
        return _from_matrix(items)
    if len(items) > 1:
        raise InputError(f"found {len(items)} results where one was expected: choose one")
    return _from_object(items[0], num_bits, depth + 1)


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


def _from_saved_reply(fields: Mapping[str, Any]) -> Counts:
    from pydantic import ValidationError

    from shared.wire import SamplesReply

    try:
        reply = SamplesReply.model_validate(fields)
        return Counts.from_rows(reply.rows(), reply.num_bits)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"the saved reply's {show(first['loc'][0])} is wrong: {first['msg']}"
        ) from None
    except MalformedReplyError as error:
        raise InputError(f"the saved reply is damaged: {error}") from None
