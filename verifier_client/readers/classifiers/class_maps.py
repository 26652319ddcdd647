"""The `classes` that a user gives: parity, a modulus, a table, a function, or observables."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from shared.bits import Ints
from shared.classifiers.classes import MAX_CLASSES, MAX_TABLE_BITS, Label, OutcomeClasses, Rule
from shared.classifiers.model import default_class_bits
from shared.errors import InputError
from shared.qasm.parser import Program
from verifier_client.readers.cells import show
from verifier_client.readers.classifiers.model import Model, measure_into_new_register
from verifier_client.readers.classifiers.observables import (
    PauliSum,
    labelled_sum,
    observing,
    observing_matrices,
    parse_pauli_sum,
)
from verifier_client.readers.documents import Histogram, open_document
from verifier_client.readers.files import as_array, naming

# A function of the outcome is called once for each, which at this width takes seconds.
_MAX_TABULATED_BITS = 24
_USAGE = (
    'parity, value, "mod K", a table such as 0,1,1,0 or its JSON file, or an observable such as ZZ'
)


def with_classes(
    program: Program, classes: Any, *, q0_first: bool, text: str | None = None
) -> Model:
    """A program with no measurement is read on all of its qubits, if `classes` says how."""
    classes = from_text(classes)
    if (observed := _observed(program, classes, q0_first=q0_first)) is not None:
        return observed
    if classes is not None and not any(each.name == "measure" for each in program.instructions):
        measure_into_new_register(program, range(program.num_qubits))
        text = None
    class_bits = default_class_bits(program)
    needed, outcome_classes = outcome_map(classes, len(class_bits), q0_first=q0_first)
    kept = [class_bits[place] for place in needed]
    return Model(program, kept, outcome_classes, text if kept == class_bits else None)


def from_text(classes: Any) -> Any:
    """Turn a table that is typed out, or in a file, into a list or a dict."""
    if isinstance(classes, str) and re.fullmatch(r" *-?\d+( *, *-?\d+)+ *", classes):
        return [int(each) for each in classes.split(",")]
    if isinstance(classes, str | os.PathLike) and Path(classes).suffix in (".json", ".npy"):
        with naming(Path(classes)), open_document(Path(classes)) as document:
            return document
    return classes


def outcome_map(
    classes: Any, num_bits: int, *, q0_first: bool, names: Sequence[Label] | None = None
) -> tuple[list[int], OutcomeClasses]:
    """Return the places of the bits that matter, and the classes of their outcomes."""
    every_bit = list(range(num_bits))
    if classes is None or isinstance(classes, str):
        return every_bit, OutcomeClasses.from_rule(_named_rule(classes), num_bits, names)
    labels = _tabulated(classes, num_bits, q0_first=q0_first)
    if labels.dtype.kind in "biu" and labels.min() >= 0 and labels.max() < MAX_CLASSES:
        table = labels.astype(np.int64)
        names = names or range(max(2, table.max() + 1))
    else:
        distinct, table = np.unique(labels, return_inverse=True)
        names = distinct.tolist()
    if table.min() == table.max() or table.max() >= len(names):
        raise InputError(f"the class map must give 2 to {max(2, len(names)):,} different classes")
    needed, rule = _simplest(table, len(names))
    return needed, OutcomeClasses.from_rule(rule, len(needed), names)


def _named_rule(name: str | None) -> Rule:
    word = (name or "value").strip().lower()
    if found := re.fullmatch(r"mod[ :]?(\d{1,9})", word):
        return int(found[1])
    if word not in ("value", "parity"):
        raise InputError(f"the classes {show(name)} are none of: {_USAGE}")
    return "value" if word == "value" else "parity"


def _tabulated(classes: Any, num_bits: int, *, q0_first: bool) -> Any:
    if num_bits > _MAX_TABULATED_BITS:
        raise InputError(
            f"a table or function of {num_bits} bits is past the limit of {_MAX_TABULATED_BITS}: "
            'give the classes as "parity" or "mod K"'
        )
    if isinstance(classes, Mapping):
        classes = Histogram(list(classes), list(classes.values()))
    if isinstance(classes, Histogram):
        outcomes = [_outcome(key, num_bits, q0_first=q0_first) for key in classes.keys]
        if sorted(outcomes) != list(range(1 << num_bits)):
            raise InputError(
                f"the table of classes must have each outcome of {num_bits} bits exactly once"
            )
        classes = [classes.values[at] for at in np.argsort(outcomes)]
    elif callable(classes):
        classes = _called(classes, num_bits)
    labels = as_array(classes)
    if labels.shape != (1 << num_bits,) or labels.dtype.kind not in "biuU":
        raise InputError(
            f"the class map must give a whole number or a name for each of the {1 << num_bits:,} "
            f"outcomes of the model's {num_bits} measured bits, not {show(classes)}"
        )
    return labels


def _called(function: Callable[[int], Any], num_bits: int) -> list[Any]:
    try:
        return list(map(function, range(1 << num_bits)))
    except Exception as error:  # It is the user's own code.
        raise InputError(
            f"the class map failed on an outcome, which is an int: {error!r}"
        ) from error


def _outcome(key: Any, num_bits: int, *, q0_first: bool) -> int:
    if isinstance(key, Integral):
        return int(key)
    text = str(key).replace(" ", "")
    if len(text) == num_bits and not text.strip("01"):
        return int(text[::-1] if q0_first else text, 2)
    if text.isdecimal() and len(text) < 10:
        return int(text)
    raise InputError(f"{show(key)} in the table of classes is not an outcome of {num_bits} bits")


def _simplest(table: Ints, num_classes: int) -> tuple[list[int], Rule]:
    """Drop the bits that do not matter, and name the rule if it has a name, as a wide one must."""
    needed: list[int] = []
    for place in range(len(table).bit_length() - 1):
        halves = table.reshape(-1, 2, 1 << len(needed))
        if np.array_equal(halves[:, 0], halves[:, 1]):
            table = halves[:, 0].ravel()
        else:
            needed.append(place)
    outcomes = np.arange(len(table))
    if np.array_equal(table, outcomes % num_classes):
        return needed, num_classes
    if np.array_equal(table, np.bitwise_count(outcomes) & 1):
        return needed, "parity"
    if len(needed) > MAX_TABLE_BITS:
        raise InputError(
            f"the class map is a table of {len(needed)} bits, past the limit of {MAX_TABLE_BITS}"
        )
    return needed, table.tolist()


def _observed(program: Program, classes: Any, *, q0_first: bool) -> Model | None:
    """Return the model if `classes` are observables. They take the place of final measurements."""
    sums: list[PauliSum | None] = []
    if not (is_matrix := isinstance(classes, np.ndarray) and classes.ndim > 1):
        several = classes.split(",") if isinstance(classes, str) else classes
        for each in several if isinstance(several, list | tuple) else [several]:
            sums.append(pauli_sum(each, program.num_qubits, q0_first=q0_first))
            if sums[-1] is None:
                return None
        if not sums:
            return None
    _drop_final_measurements(program)
    if is_matrix:
        if q0_first:
            raise InputError("an observable's matrix is read in Qiskit's order: drop the bit order")
        return observing_matrices(program, classes.reshape(-1, *classes.shape[-2:]))
    return observing(program, [each for each in sums if each is not None])


def pauli_sum(value: Any, num_qubits: int, *, q0_first: bool = False) -> PauliSum | None:
    if isinstance(value, str):
        return parse_pauli_sum(value, num_qubits, q0_first=q0_first)
    if not type(value).__module__.startswith("qiskit"):
        return None
    from qiskit.quantum_info import SparseObservable, SparsePauliOp

    if isinstance(value, SparseObservable):
        value = SparsePauliOp.from_sparse_observable(value)
    elif not hasattr(value, "paulis") and not hasattr(value, "to_label"):
        value = SparsePauliOp.from_operator(value, atol=1e-14, rtol=1e-14)
    return labelled_sum(SparsePauliOp(value).to_list(), num_qubits, q0_first=False)


def _drop_final_measurements(program: Program) -> None:
    qubits: set[int] = set()
    clbits: set[int] = set()
    kept = []
    for each in reversed(program.instructions):
        if (
            each.name == "measure"
            and qubits.isdisjoint(each.qubits)
            and clbits.isdisjoint(each.clbits)
        ):
            continue
        kept.append(each)
        qubits.update(() if each.name == "barrier" else each.qubits)
        clbits.update(bit for bit, _ in each.condition)
    program.instructions = kept[::-1]
