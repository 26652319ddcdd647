"""Counts from a file, or from the objects that Qiskit users hold."""

import json
import os
import re
from operator import itemgetter
from pathlib import Path
from typing import Any

from shared.errors import InputError
from shared.targets.loading import unique_fields
from verifier_client.data import Counts
from verifier_client.readers import ibm
from verifier_client.readers.bit_order import QISKIT, Reading
from verifier_client.readers.count_objects import Histogram, object_counts
from verifier_client.readers.count_tables import table_counts
from verifier_client.readers.files import is_numpy_file, load_array, naming, open_text, split_part
from verifier_client.readers.tables import open_table

_JSON_START = re.compile(rb"(\xef\xbb\xbf)?\s*[{\[]")


def read_counts(
    path: str | Path, *, num_bits: int | None = None, bit_order: str | None = None
) -> Counts:
    """Read counts or shots from a file; docs/formats.md lists the formats.

    `num_bits` is the width of keys that carry none, such as hex. In an IBM job result, a path
    that ends in "#1", "#meas" or "#1.meas" chooses a circuit, a register or both.
    """
    path, part = split_part(path)
    reading = Reading(num_bits, bit_order)
    with naming(path):
        return _with_width(_from_file(path, part, reading), num_bits)


def as_counts(value: Any, *, num_bits: int | None = None, bit_order: str | None = None) -> Counts:
    """Take counts in any usual form.

    These are `Counts`, a path, a dict, a `BitArray`, a sampler's result, a `SamplesReply`, a list
    of bitstrings, and a 0/1 array whose column i is bit i.
    """
    if isinstance(value, str | os.PathLike):
        return read_counts(Path(value), num_bits=num_bits, bit_order=bit_order)
    reading = Reading(num_bits, bit_order)
    return _with_width(object_counts(value, reading), num_bits)


def _with_width(counts: Counts, num_bits: int | None) -> Counts:
    if num_bits not in (None, counts.num_bits):
        raise InputError(f"the strings have {counts.num_bits} bits, but --bits is {num_bits}")
    return counts


def _from_file(path: Path, part: str, reading: Reading) -> Counts:
    document: Any
    if is_numpy_file(path):
        document = load_array(path)
    else:
        with open_text(path) as file:
            start = file.buffer.peek()
            if _JSON_START.match(start) or (start and path.suffix == ".json"):
                document = _parse_json(file.read())
            else:
                document = table_counts(open_table(file), reading)
                reading = Reading(reading.num_bits)
    if isinstance(document, dict) and ibm.is_job_result(document):
        return reading.of_stated(ibm.job_counts(document, part), QISKIT)
    if part:
        raise InputError(f"#{part} chooses a part of an IBM job result, which this is not")
    return object_counts(document, reading)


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
    if pairs and pairs[0][0][:1].isdigit() and not isinstance(pairs[0][1], dict | Histogram):
        return Histogram(list(map(itemgetter(0), pairs)), list(map(itemgetter(1), pairs)))
    return unique_fields(pairs)
