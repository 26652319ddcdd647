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
from verifier_client.readers.bitstrings import check_width
from verifier_client.readers.count_objects import Histogram, object_counts
from verifier_client.readers.count_tables import table_counts
from verifier_client.readers.files import is_numpy_file, load_array, naming, open_text
from verifier_client.readers.tables import open_table

_JSON_START = re.compile(rb"(\xef\xbb\xbf)?\s*[{\[]")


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
    return _with_width(object_counts(value, num_bits), num_bits)


def _check_request(num_bits: int | None) -> None:
    if num_bits is not None:
        check_width(num_bits)


def _with_width(counts: Counts, num_bits: int | None) -> Counts:
    if num_bits not in (None, counts.num_bits):
        raise InputError(f"the strings have {counts.num_bits} bits, but --bits is {num_bits}")
    return counts


def _from_file(path: Path, part: str, num_bits: int | None) -> Counts:
    document: Any
    if is_numpy_file(path):
        document = load_array(path)
    else:
        with open_text(path) as file:
            start = file.buffer.peek()
            if _JSON_START.match(start) or (start and path.suffix == ".json"):
                document = _parse_json(file.read())
            else:
                document = table_counts(open_table(file), num_bits)
    if isinstance(document, dict) and ibm.is_job_result(document):
        return ibm.job_counts(document, part)
    if part:
        raise InputError(f"#{part} chooses a part of an IBM job result, which this is not")
    return object_counts(document, num_bits)


def _parse_json(text: str) -> Any:
    if '"' not in text:
        text = text.replace("'", '"')  # What print(counts) writes.
    try:
        return _flat_histogram(text) or json.loads(text, object_pairs_hook=_json_object)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not valid JSON: {error}") from None


def _flat_histogram(text: str) -> Histogram | None:
    """Parse {"01": 5, "10": 7} as [null, 5, null, 7], which spares json the work on the keys."""
    if "\\" in text or not re.match(r'\s*\{\s*"[01 ]+":\s*\d', text):
        return None
    parts = text.split('"')
    keys = parts[1::2]
    skeleton = '"'.join(["", *parts[2::2]]).replace('":', "null,").rstrip()
    try:
        items = json.loads(f"[{skeleton[:-1]}]") if skeleton.endswith("}") else None
    except ValueError:
        return None
    if items and items[::2] == [None] * len(keys) and set(map(type, items[1::2])) == {int}:
        return Histogram(keys, items[1::2]) if len(items) == 2 * len(keys) else None
    return None


def _json_object(pairs: list[tuple[str, Any]]) -> Any:
    if pairs and pairs[0][0][:1].isdigit() and not isinstance(pairs[0][1], dict | Histogram):
        return Histogram(list(map(itemgetter(0), pairs)), list(map(itemgetter(1), pairs)))
    return unique_fields(pairs)
