"""Tables held in memory or as JSON, put into the form in which tables in files are read."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from shared import bits
from shared.errors import InputError
from verifier_client.readers.cells import bare, show
from verifier_client.readers.documents import Histogram
from verifier_client.readers.files import as_array
from verifier_client.readers.layout import SAMPLE_ROWS, Block
from verifier_client.readers.tables import Table

_Columns = list[tuple[Any, Sequence[Any]]]  # Each column's name and cells.


def as_table(value: Any) -> Table | None:
    """Return a DataFrame, a Series, or their rows or columns as JSON has them; otherwise None."""
    if hasattr(value, "columns") and not isinstance(value, Mapping):
        return _frame_table(value)
    if hasattr(value, "value_counts") and hasattr(value, "index"):
        return _table(_series_columns(value))
    if isinstance(value, Mapping):
        columns = _mapping_columns(value)
    elif isinstance(value, Histogram):
        columns = _numbered_shots(value)
    else:
        columns = _row_columns(value) if isinstance(value, list | tuple) and value else None
    return _table(columns) if columns else None


def as_histograms(frame: Any) -> list[dict[str, Any]] | None:
    """Return the rows of a DataFrame that has a column for each bitstring; otherwise None."""
    names = list(getattr(frame, "columns", ()))
    if not names or not all(isinstance(n, str) and len(n) > 1 and not n.strip("01") for n in names):
        return None
    return list(frame.fillna(0).to_dict("records"))


def _table(columns: _Columns) -> Table:
    names = ["" if name is None else str(name).strip() for name, _ in columns]
    rows = [list(map(str, row)) for row in zip(*(cells for _, cells in columns), strict=True)]
    if not rows:
        raise InputError("there are no shots")
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    sample = [list(map(bare, row)) for row in rows[:SAMPLE_ROWS]]
    return Table(",", range(len(names)), names, sample, iter([Block(1, text.getvalue())]))


def _index_columns(index: Any) -> _Columns:
    return [(name, index.get_level_values(at).tolist()) for at, name in enumerate(index.names)]


def _is_row_numbers(index: Any) -> bool:
    return index.names == [None] and index.dtype.kind in "iu"


def _frame_table(frame: Any) -> Table:
    if len(set(frame.columns)) < len(frame.columns):
        raise InputError("two of the table's columns have the same name")
    if hasattr(frame, "index") and not (_is_row_numbers(frame.index) and frame.index.is_unique):
        return _table(_index_columns(frame.index) + _frame_columns(frame))
    cells = as_array(frame)
    if cells.dtype.kind not in "biu" or not cells.size or cells.min() < 0 or cells.max() > 1:
        return _table(_frame_columns(frame))
    # A column for each bit makes too many cells to write one at a time.
    digits = cells.astype(np.uint8)
    first_rows = _table(list(zip(frame.columns, digits[:SAMPLE_ROWS].T.tolist(), strict=True)))
    return replace(first_rows, blocks=iter([Block(1, bits.to_delimited(digits, ",").decode())]))


def _frame_columns(frame: Any) -> _Columns:
    return [(name, frame[name].to_list()) for name in frame.columns]


def _series_columns(series: Any) -> _Columns:
    values = series.tolist()
    if all(isinstance(value, str) for value in values) and series.index.dtype.kind in "iu":
        return [("bitstring", values)]
    if _is_row_numbers(series.index):
        raise InputError(
            "this Series has no bitstrings, so its index could be outcomes or row numbers: "
            "pass to_dict() for counts by outcome, or tolist() for shots"
        )
    return [*_index_columns(series.index), ("count", values)]


def _is_cell(value: Any) -> bool:
    return not isinstance(value, Mapping | Histogram | list | tuple) and not getattr(
        value, "ndim", 0
    )


def _mapping_columns(fields: Mapping[Any, Any]) -> _Columns | None:
    """Read what a DataFrame's to_dict and to_json write."""
    if {"columns", "data"} <= fields.keys() <= {"columns", "index", "data"}:
        columns: _Columns = list(
            zip(fields["columns"], zip(*fields["data"], strict=True), strict=True)
        )
        index = fields.get("index") or [0]
        return columns if isinstance(index[0], int) else [("", index), *columns]
    counts = fields.get("counts")
    if isinstance(counts, list) and counts and isinstance(counts[0], Integral | float):
        lists = ((name, cells) for name, cells in fields.items() if isinstance(cells, list))
        return [(name, cells) for name, cells in lists if len(cells) == len(counts)]
    if not all(isinstance(column, Mapping | Histogram | list) for column in fields.values()):
        return None
    entries = {name: _labelled_cells(column) for name, column in fields.items()}
    labels = [labels for labels, _ in entries.values()]
    if len(labels) < 2 or not labels[0] or any(each != labels[0] for each in labels):
        return None
    firsts = [cells[0] for _, cells in entries.values()]
    if all(isinstance(cell, str) and not cell.strip("01") for cell in firsts):
        raise InputError(
            f"each of {show(list(fields))} holds bitstrings, and nothing states their order: "
            "join each shot's parts into one"
        )
    # Without a column of text, these are several histograms with the same keys.
    are_lists = all(isinstance(column, list) for column in fields.values())
    if all(map(_is_cell, firsts)) and (are_lists or any(isinstance(c, str) for c in firsts)):
        return [(name, cells) for name, (_, cells) in entries.items()]
    return None


def _labelled_cells(column: Any) -> tuple[Iterable[Any], Sequence[Any]]:
    if isinstance(column, Histogram):
        return column.keys, column.values
    if isinstance(column, Mapping):
        return list(column), list(column.values())
    return range(len(column)), column


def _numbered_shots(entries: Histogram) -> _Columns | None:
    """A Series of shots as JSON: {"0": "011", "1": "110", "2": "011"}."""
    if not all(isinstance(value, str) and not value.strip("01") for value in entries.values):
        return None
    is_numbered = list(map(str, entries.keys)) == list(map(str, range(len(entries.keys))))
    return [("", entries.keys), ("bitstring", entries.values)] if is_numbered else None


def _row_columns(rows: Sequence[Any]) -> _Columns | None:
    """Read records, or pairs such as a Counter's most_common."""
    first = rows[0]
    if isinstance(first, Mapping):
        is_record = all(isinstance(name, str) and name[:1].isalpha() for name in first)
        if first and is_record and all(map(_is_cell, first.values())) and "data" not in first:
            if any(row.keys() != first.keys() for row in rows):
                raise InputError("its records differ in their fields")
            return [(name, [row[name] for row in rows]) for name in first]
    match first:
        case [str() | tuple(), Integral() | float()]:
            return list(zip(("bitstring", "count"), zip(*rows, strict=True), strict=True))
    return None
