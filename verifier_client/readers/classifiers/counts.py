"""The counts of each class, for each input. `readers.counts` reads the shots themselves."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from shared.bits import Ints
from shared.classifiers.classes import MAX_CLASSES, MAX_MEASURED_BITS, Label
from shared.classifiers.rotation import Rotation
from shared.errors import InputError
from verifier_client.data import Counts
from verifier_client.readers.bit_order import Q0_FIRST
from verifier_client.readers.classifiers.class_maps import from_text, outcome_map
from verifier_client.readers.classifiers.model import Model
from verifier_client.readers.counts import as_counts, counts_by_circuit
from verifier_client.readers.documents import Histogram, open_document
from verifier_client.readers.files import naming, split_part

_CLASS_NUMBER = re.compile("0|[1-9][0-9]{0,7}")


@dataclass(frozen=True, eq=False)
class ClassCounts:
    """`counts[i, k]` shots of input i gave class k. Only a prover's reply records the noise."""

    counts: Ints
    names: Any = None
    rotation: Rotation | None = None
    sigma: float | None = None
    provenance: dict[str, Any] = field(default_factory=dict)

    @property
    def classes(self) -> list[Label] | range:
        return self.names or range(self.counts.shape[1])

    def for_model(self, *, num_inputs: int, num_classes: int) -> "ClassCounts":
        """A list of classes may stop at the last one that was seen."""
        rows, columns = self.counts.shape
        if rows != num_inputs or columns > num_classes:
            raise InputError(
                f"the counts are of {rows:,} inputs and {columns:,} classes, but there are "
                f"{num_inputs:,} inputs, and the model has {num_classes:,} classes"
            )
        return replace(self, counts=np.pad(self.counts, [(0, 0), (0, num_classes - columns)]))


def load_counts(
    source: Any, *, num_bits: int | None, bit_order: str | None, classes: Any, model: Model | None
) -> ClassCounts:
    """Take one input's counts, a list with those of each input, or a prover's reply."""
    document = source
    if isinstance(source, str | os.PathLike):
        path, part = split_part(Path(source))
        with naming(path), open_document(path) as opened:
            document = None if part else opened
            if _is_reply(document):
                return from_reply(document)
    elif _is_reply(source):
        return from_reply(source)
    if (inputs := _by_class_number(document)) is not None and (num_bits, classes) == (None, None):
        if bit_order == Q0_FIRST:
            raise InputError(
                "numbers can be reversed only at a known width: give it with `num_bits`"
            )
        return ClassCounts(_numbered(inputs))
    if inputs is None:
        outcomes = counts_by_circuit(source, num_bits=num_bits, bit_order=bit_order)
    else:
        outcomes = _each(inputs, num_bits=num_bits, bit_order=bit_order)
    return _classified(outcomes, from_text(classes), model, q0_first=bit_order == Q0_FIRST)


def from_reply(value: Any) -> ClassCounts:
    from pydantic import ValidationError

    from shared.wire.classification import ClassificationReply
    from shared.wire.faults import describe_faults

    try:
        reply = ClassificationReply.model_validate(value)
    except ValidationError as error:
        raise InputError(f"the saved reply cannot be read: {describe_faults(error)}") from None
    rotation = Rotation(*reply.angle_range)
    return ClassCounts(np.array(reply.counts), None, rotation, reply.sigma, reply.provenance)


def _is_reply(value: Any) -> bool:
    return "angle_range" in value if isinstance(value, Mapping) else hasattr(value, "angle_range")


def _by_class_number(document: Any) -> list[Any] | None:
    """Return each input's counts under integer keys, if they are by class and not by bitstring."""
    if isinstance(document, Mapping) and "counts" in document:
        document = document["counts"]
    is_several = isinstance(document, list | tuple | np.ndarray) and not _is_row(document)
    inputs = [_as_histogram(each) for each in (document if is_several else [document])]
    # "10" is class 10 or class 2, so the keys of all inputs are read in one way.
    keys = [key for each in inputs if isinstance(each, Histogram) for key in each.keys]
    texts = [key for key in keys if isinstance(key, str)]
    if not all(_CLASS_NUMBER.fullmatch(str(key)) for key in keys):
        return None
    if not any(key.strip("01") for key in texts):
        if len(texts) == len(keys):
            return None
        if any(len(key) > 1 for key in texts):
            raise InputError("some inputs have bitstrings, and some class numbers: use one form")
    return [
        Histogram([*map(int, each.keys)], each.values) if isinstance(each, Histogram) else each
        for each in inputs
    ]


def _is_row(value: Any) -> bool:
    is_sequence = isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim)
    return bool(is_sequence) and all(isinstance(each, Real) for each in value)


def _as_histogram(value: Any) -> Any:
    if _is_row(value):
        return Histogram(list(range(len(value))), list(value))
    return Histogram(list(value), list(value.values())) if isinstance(value, Mapping) else value


def _each(inputs: list[Any], **reading: Any) -> list[Counts]:
    found = []
    for index, each in enumerate(inputs):
        try:
            if isinstance(each, str | os.PathLike):
                raise InputError(f"expected counts, but found the text {str(each)[:40]!r}")
            found.append(as_counts(each, **reading))
        except InputError as error:
            raise InputError(f"input {index}: {error}") from None
    return found


def _numbered(inputs: list[Any]) -> Ints:
    """There are as many classes as are listed, or as the widest bitstrings have values."""
    listed = [each for each in inputs if isinstance(each, Histogram)]
    count = max([1, *(key for each in listed for key in each.keys)]) + 1
    if count > MAX_CLASSES:
        raise InputError(f"{count:,} classes are past the limit of {MAX_CLASSES:,}")
    width = (count - 1).bit_length()
    rows = _each(inputs, num_bits=width)
    return np.array([_tally(each.rows[:, 0].astype(np.int64), each, count) for each in rows])


def _classified(
    outcomes: list[Counts], classes: Any, model: Model | None, *, q0_first: bool
) -> ClassCounts:
    """Bitstrings of width w make 2^w classes, seen or not, unless a class map says otherwise."""
    width = outcomes[0].num_bits
    if any(each.num_bits != width for each in outcomes):
        raise InputError("the inputs' bitstrings differ in width: write each with all of its bits")
    if width > MAX_MEASURED_BITS:
        raise InputError(f"a class has {width} bits, past the limit of {MAX_MEASURED_BITS}")
    class_map: Any
    if model is None:
        places, class_map = outcome_map(classes, width, q0_first=q0_first)
    elif width in (model.program.num_clbits, len(model.class_bits)):
        is_whole = width == model.program.num_clbits
        places, class_map = list(model.class_bits if is_whole else range(width)), model.classes
    else:
        raise InputError(
            f"the counts have {width} bits, but the model has {model.program.num_clbits}"
        )
    rows = []
    for each in outcomes:
        values = each.rows[:, 0].astype(np.int64)
        kept = sum((values >> place & 1) << at for at, place in enumerate(places))
        rows.append(_tally(class_map.of(kept), each, len(class_map.names)))
    return ClassCounts(np.array(rows), class_map.names)


def _tally(classes: Ints, counts: Counts, num_classes: int) -> Ints:
    if classes.max() >= num_classes:
        raise InputError(f"class {classes.max()} is not among the {num_classes} that are listed")
    total = np.zeros(num_classes, np.int64)
    np.add.at(total, classes, counts.counts)
    return total
