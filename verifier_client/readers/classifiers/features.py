"""Rows of features, matched to a model's inputs by name or else in order."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from shared.bits import Floats
from shared.classifiers.amplitudes import refuse_rows
from shared.errors import InputError
from verifier_client.readers.cells import show
from verifier_client.readers.classifiers.labels import label_columns, numbers
from verifier_client.readers.files import naming
from verifier_client.readers.tables import read_numbers


def load_features(inputs: Any, features: Sequence[str]) -> Floats:
    if isinstance(inputs, str | os.PathLike):
        _, table = read_numbers(Path(inputs), columns=lambda names: _columns(names, features))
        with naming(Path(inputs)):
            return _checked(table.T if table.shape == (len(features), 1) else table, features)
    if hasattr(inputs, "columns") and (chosen := _columns([*map(str, inputs.columns)], features)):
        inputs = inputs[[inputs.columns[at] for at in chosen]]
    table = numbers(inputs, "features")
    return _checked(table.reshape(-1, 1) if len(features) == 1 == table.ndim else table, features)


def count_columns(inputs: Any) -> int:
    if isinstance(inputs, str | os.PathLike):
        return int(
            read_numbers(Path(inputs), columns=lambda names: _columns(names, ()))[1].shape[1]
        )
    return int(np.atleast_2d(numbers(inputs, "inputs")).shape[-1])


def _columns(names: list[str], features: Sequence[str]) -> list[int] | None:
    """Return the columns that are named after the features, or None to take them all in order."""
    for spelling in (str, _plain):
        header, wanted = [*map(spelling, names)], [*map(spelling, features)]
        if wanted and len({*wanted}) == len(wanted) and all(header.count(w) == 1 for w in wanted):
            return [header.index(name) for name in wanted]
    if stray := [at for at in label_columns(names) if header[at] not in wanted]:
        raise InputError(
            f"its column {show(names[stray[0]])} holds labels: remove it, or name the other "
            f"columns after the model's inputs{_listed(features)}"
        )
    for at, name in enumerate(header):
        if name in wanted and wanted.index(name) != at:
            raise InputError(
                f"its column {show(names[at])} is named after the model's input "
                f"{wanted.index(name) + 1}, but is column {at + 1}: name every column after an "
                f"input{_listed(features)}, or none"
            )
    return None


def _plain(name: str) -> str:
    """Qiskit exports x[0] as _x_0_, and people type x0."""
    return re.sub(r"[\W_]", "", name).lower()


def _listed(features: Sequence[str]) -> str:
    return f" ({', '.join(features[:8])}{', …' * (len(features) > 8)})" if features else ""


def _checked(table: Any, features: Sequence[str]) -> Floats:
    table = np.atleast_2d(table)
    if table.ndim != 2 or not table.size or table.shape[1] != len(features):
        raise InputError(
            f"the model has {len(features):,} features{_listed(features)}, but the table has the "
            f"shape {table.shape}. Any weights among them need values"
        )
    refuse_rows(~np.isfinite(table).all(axis=1), "holds NaN or infinity")
    refuse_rows(np.iscomplex(table).any(axis=1), "is complex, but features are real")
    return np.array(table.real, float)
