"""Models, inputs, labels and class counts, from files or from the objects that users hold."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from shared.bits import Ints
from shared.classifiers.model import MAX_CLASS_BITS, Classifier, States
from shared.classifiers.rotation import Rotation
from shared.errors import InputError
from shared.targets.loading import unique_fields
from verifier_client.readers import as_counts
from verifier_client.readers.files import as_array, naming, open_text
from verifier_client.readers.tables import read_numbers

_LABEL_NAMES = {"label", "labels", "class", "target"}
_CLASS_NUMBER = re.compile("0|[1-9][0-9]{0,7}")


@dataclass(frozen=True, eq=False)
class ClassCounts:
    """`counts[i, k]` shots of input i gave class k. Only a prover's reply records the rest."""

    counts: Ints
    rotation: Rotation | None = None
    provenance: dict[str, Any] = field(default_factory=dict)


def load_model(model: Any) -> tuple[str, Classifier]:
    """Take OpenQASM text, its file's path, or a `QuantumCircuit`."""
    if isinstance(model, os.PathLike) or (isinstance(model, str) and ";" not in model):
        with naming(Path(model)), open_text(Path(model)) as file:
            return (qasm := file.read()), Classifier.parse(qasm)
    if not isinstance(model, str):
        from qiskit import qasm3

        places = model.layout.initial_index_layout(filter_ancillas=True) if model.layout else []
        if places != list(range(len(places))):
            raise InputError("the model's qubits were moved by transpile: give the original")
        model = qasm3.dumps(model)
    return model, Classifier.parse(model)


def load_states(inputs: Any, classifier: Classifier) -> States:
    """Take a row of amplitudes for each input, or a single vector, or a file of either."""
    if not isinstance(inputs, str | os.PathLike):
        return classifier.encode(np.atleast_2d(_numbers(inputs, "inputs")))
    names, numbers = read_numbers(Path(inputs))
    with naming(Path(inputs)):
        if stray := _label_columns(names):
            raise InputError(f"its column {stray[0] + 1} holds labels: give them with --labels")
        return classifier.encode(numbers.T if numbers.shape[1] == 1 else numbers)


def load_labels(labels: Any, *, num_inputs: int, num_classes: int) -> list[int] | None:
    """Take the true class of each input, as a sequence or a file."""
    if labels is None:
        return None
    if isinstance(labels, str | os.PathLike):
        names, values = read_numbers(Path(labels))
        values = values[:, _label_columns(names) or slice(None)]
    else:
        values = _numbers(labels, "labels")
    if values.squeeze().ndim > 1 or values.size != num_inputs:
        found = " × ".join(f"{size:,}" for size in values.squeeze().shape) or "1"
        raise InputError(f"expected a label for each of {num_inputs:,} inputs, but found {found}")
    values = values.ravel()
    if not (valid := np.isin(values, range(num_classes))).all():
        row = int(valid.argmin())
        raise InputError(
            f"row {row + 1} of the labels is {values[row]:g}, "
            f"but the classes are 0 to {num_classes - 1}"
        )
    return [int(value) for value in values.real]


def load_counts(counts: Any, *, num_bits: int | None = None) -> ClassCounts:
    """Take one input's counts, a list with those of each input, or a prover's reply."""
    if not isinstance(counts, str | os.PathLike):
        return _from_object(counts, num_bits)
    path = Path(counts)
    try:
        document = json.loads(path.read_bytes(), object_pairs_hook=unique_fields)
    except (ValueError, RecursionError, FileNotFoundError):
        document = None
    if isinstance(document, list) or _is_ours(document):
        with naming(path):
            return _from_object(document, num_bits)
    return ClassCounts(_by_class(path, num_bits, numbered=False)[None])


def _label_columns(names: list[str] | None) -> list[int]:
    """Beside an x, a y is a coordinate."""
    lowered = [name.lower() for name in names or ()]
    wanted = _LABEL_NAMES if "x" in lowered else _LABEL_NAMES | {"y"}
    return [at for at, name in enumerate(lowered) if name in wanted]


def _is_ours(document: Any) -> bool:
    if not isinstance(document, Mapping):
        return False
    return isinstance(document.get("counts"), list) or _are_class_numbers(list(document))


def _from_object(value: Any, num_bits: int | None) -> ClassCounts:
    if hasattr(value, "angle_range") or (isinstance(value, Mapping) and "angle_range" in value):
        return _from_reply(value)
    if isinstance(value, Mapping) and isinstance(value.get("counts"), list):
        value = value["counts"]
    inputs = list(value) if isinstance(value, Iterable) and not hasattr(value, "items") else [value]
    if not inputs or isinstance(inputs[0], Real | str):
        inputs = [inputs]
    # "10" is class 10 or class 2, so the keys of all inputs are read in one way.
    keys = [key for each in inputs if isinstance(each, Mapping) for key in each]
    numbered, rows = _are_class_numbers(keys), []
    for index, each in enumerate(inputs):
        try:
            rows.append(_by_class(each, num_bits, numbered=numbered))
        except InputError as error:
            raise InputError(f"input {index}: {error}") from None
    if keys and not numbered and len(set(map(len, rows))) > 1:
        raise InputError("the inputs' bitstrings differ in width: write each with all of its bits")
    counts = np.zeros((len(rows), max(map(len, rows))), np.int64)
    for padded, row in zip(counts, rows, strict=True):
        padded[: len(row)] = row
    return ClassCounts(counts)


def _from_reply(value: Any) -> ClassCounts:
    from pydantic import ValidationError

    from shared.wire.bodies import first_fault
    from shared.wire.classification import ClassificationReply

    try:
        reply = ClassificationReply.model_validate(value)
    except ValidationError as error:
        raise InputError(f"the saved reply cannot be read: {first_fault(error)}") from None
    return ClassCounts(np.array(reply.counts), Rotation(*reply.angle_range), reply.provenance)


def _by_class(value: Any, num_bits: int | None, *, numbered: bool) -> Ints:
    """Return one input's counts. Bitstrings of width w make 2^w classes, seen or not."""
    if isinstance(value, str):
        raise InputError(f"expected counts, but found the text {value[:40]!r}")
    if isinstance(value, list | tuple | np.ndarray) and all(isinstance(v, Real) for v in value):
        value, numbered = dict(enumerate(value)), True
    num_classes = None
    if isinstance(value, Mapping) and numbered:
        value = {int(key): count for key, count in value.items()}
        if num_bits is None:
            num_classes = max([1, *value]) + 1
            num_bits = (num_classes - 1).bit_length()
    found = as_counts(value, num_bits=num_bits)
    if found.num_bits > MAX_CLASS_BITS:
        raise InputError(f"a class has {found.num_bits} bits, past the limit of {MAX_CLASS_BITS}")
    counts = np.zeros(num_classes or 1 << found.num_bits, np.int64)
    counts[found.rows[:, 0]] = found.counts
    return counts


def _are_class_numbers(keys: list[Any]) -> bool:
    """Whether the keys are integers, or decimal and cannot be bitstrings."""
    binary = all(isinstance(key, str) and not key.strip("01") for key in keys)
    return not binary and all(_CLASS_NUMBER.fullmatch(str(key)) for key in keys)


def _numbers(value: Any, noun: str) -> Any:
    array = as_array(value)
    if array.dtype.kind not in "biufc":
        raise InputError(f"the {noun} must be numbers, not {array.dtype}")
    return array
