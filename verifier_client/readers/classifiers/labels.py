"""The true class of each input."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from shared.classifiers.classes import Label
from shared.errors import InputError
from verifier_client.readers import layout
from verifier_client.readers.cells import bare, parse_number, show
from verifier_client.readers.files import as_array, is_numpy_file, naming, open_text
from verifier_client.readers.tables import read_numbers

_LABEL_NAMES = {"label", "labels", "class", "target"}


def load_labels(labels: Any, *, num_inputs: int, classes: Sequence[Label]) -> list[Label] | None:
    """Take a sequence, rows that are one-hot, or a file. Each label must be one of `classes`."""
    if labels is None:
        return None
    values = _from_file(Path(labels)) if isinstance(labels, str | os.PathLike) else as_array(labels)
    if values.shape == (num_inputs, len(classes)) and _is_one_hot(values):
        return [classes[at] for at in values.argmax(axis=1)]
    if values.squeeze().ndim > 1 or values.size != num_inputs:
        found = " × ".join(f"{size:,}" for size in values.squeeze().shape) or "1"
        raise InputError(f"expected a label for each of {num_inputs:,} inputs, but found {found}")
    known: dict[Any, Label] = {name: name for name in classes}
    result = []
    for row, value in enumerate(values.ravel().tolist()):
        key = parse_number(value) if isinstance(value, str) and value not in known else value
        if key not in known:
            listed = f"0 to {len(classes) - 1}" if isinstance(classes, range) else show(classes)
            raise InputError(
                f"row {row + 1} of the labels is {show(value)}, but the classes are {listed}"
            )
        result.append(known[key])
    return result


def label_columns(names: list[str] | None) -> list[int]:
    """Beside an x, a y is a coordinate."""
    lowered = [name.lower() for name in names or ()]
    wanted = _LABEL_NAMES if "x" in lowered else _LABEL_NAMES | {"y"}
    return [at for at, name in enumerate(lowered) if name in wanted]


def numbers(value: Any, noun: str) -> Any:
    array = as_array(value)
    if array.dtype.kind not in "biufc":
        raise InputError(f"the {noun} must be numbers, not {array.dtype}")
    return array


def _from_file(path: Path) -> Any:
    """A column that is named for labels may stand beside text, or be text."""
    if is_numpy_file(path):
        return read_numbers(path)[1]
    with naming(path), open_text(path) as file:
        block = layout.Block(1, file.read())
        lines = layout.split(block, layout.find_separator(block), strict=True)
        rows = [
            (line, layout.as_names(cells), cells) for line, cells in lines if any(map(bare, cells))
        ]
        headers = [at for at, (_, names, _) in enumerate(rows) if label_columns(names)]
        if headers:
            start = next(at for at in headers if at + 1 not in headers)  # A title may say "Labels".
            header = rows[start][1]
            data = [
                row for row in rows[start:] if row[1] != header and not layout.is_comment(row[2])
            ]
            columns = label_columns(header)
            for line, names, _ in data:
                if len(names) <= columns[-1] or any(names[len(header) :]):
                    raise InputError(f"line {line} does not fit the header's {len(header)} columns")
            return np.array([[names[at] for at in columns] for _, names, _ in data])
    return read_numbers(path)[1]


def _is_one_hot(values: Any) -> bool:
    is_binary = values.dtype.kind in "biuf" and np.isin(values, (0, 1)).all()
    return bool(is_binary and (values.sum(axis=1) == 1).all())
