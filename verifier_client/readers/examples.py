"""Examples (x, f(x)) from a file, from arrays or from a DataFrame."""

import os
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from shared.bits import Bits, Rows
from shared.errors import InputError
from shared.limits import MAX_WIDTH
from shared.progress import working
from verifier_client.data import Examples
from verifier_client.readers.bit_arrays import Packer, array_cells
from verifier_client.readers.bit_cells import read_bit_cells
from verifier_client.readers.columns import Columns, by_position, choose_columns
from verifier_client.readers.files import as_array, is_numpy_file, load_arrays, naming, open_text
from verifier_client.readers.tables import Table, open_table

_Found = tuple[int, Rows, Bits | None]  # n, the inputs, and the labels if there are any.
_SAMPLE_ROWS = 20  # Enough to tell a column of bits from an index.


def read_examples(path: str | Path, *, minus_one_is: int | None = None) -> Examples:
    """Read examples from delimited text, .npy or .npz; docs/formats.md lists the layouts.

    Values of ±1 are refused unless `minus_one_is` gives the bit, 0 or 1, that −1 stands for.
    """
    return _labelled(_from_file(Path(path), None, minus_one_is))


def read_inputs(
    path: str | Path, *, n: int, minus_one_is: int | None = None
) -> tuple[Rows, Bits | None]:
    """Read inputs of `n` variables as `read_examples` does, and their labels if they have any."""
    return _from_file(Path(path), n, minus_one_is)[1:]


def as_examples(value: Any, *, minus_one_is: int | None = None) -> Examples:
    """Take `Examples`, a path, a pair (X, y), a DataFrame, or a 2-D array with the label last."""
    if isinstance(value, Examples):
        return value
    if isinstance(value, str | os.PathLike):
        return read_examples(Path(value), minus_one_is=minus_one_is)
    if isinstance(value, tuple | list) and len(value) == 2 and as_array(value[0]).ndim == 2:
        return _labelled(_from_pair(value[0], value[1], None, minus_one_is))
    return _labelled(_from_matrix(value, None, minus_one_is))


def _labelled(found: _Found) -> Examples:
    n, inputs, labels = found
    if labels is None:
        raise InputError("the examples have no labels")
    return Examples(n, inputs, labels)


@working("reading examples")
def _from_file(path: Path, n: int | None, minus_one_is: int | None) -> _Found:
    with naming(path):
        if is_numpy_file(path):
            return _from_archive(load_arrays(path), n, minus_one_is)
        with open_text(path) as file:
            return _from_table(open_table(file), n, minus_one_is)


def _check(columns: Columns, n: int | None, minus_one_is: int | None) -> int:
    """Return the number of variables, if the request and the columns make sense."""
    width = len(columns.inputs)
    if minus_one_is not in (None, 0, 1):
        raise InputError(f"`minus_one_is` takes 0 or 1, not {minus_one_is!r}")
    if not 1 <= width <= MAX_WIDTH:
        raise InputError(
            f"found {width:,} variables, but examples need 1 to {MAX_WIDTH:,}, "
            "each in a column of its own, and then the label"
        )
    if n is None and columns.label is None:
        raise InputError("no column holds the label: name it y")
    if n not in (None, width):
        beside = "" if columns.label is None else " and a label"
        raise InputError(f"found {width} variables{beside}, but {n} variables are needed")
    return width


def _from_table(table: Table, n: int | None, minus_one_is: int | None) -> _Found:
    columns = choose_columns(table.names, table.sample, n)
    width = _check(columns, n, minus_one_is)
    label = [] if columns.label is None else [columns.label]
    inputs = Packer("the inputs", width, minus_one_is)
    labels = Packer("the labels", 1, minus_one_is)
    for cells, place in read_bit_cells(table, columns.inputs + label):
        inputs.add(cells[:, :width], place)
        if label:
            labels.add(cells[:, width:], place)
    return width, inputs.rows(), labels.octets()[:, 0] if label else None


def _from_archive(
    arrays: dict[str, NDArray[Any]], n: int | None, minus_one_is: int | None
) -> _Found:
    if len(arrays) == 1:
        return _from_matrix(arrays.popitem()[1], n, minus_one_is)
    named = {name.lower(): array for name, array in arrays.items()}
    if "x" in named and "y" in named:
        return _from_pair(named["x"], named["y"], n, minus_one_is)
    if len(arrays) != 2:
        raise InputError(f"it holds the arrays {list(arrays)}: name the inputs X and the labels y")
    inputs, labels = sorted(arrays.values(), key=lambda array: (-array.size, -array.ndim))
    return _from_pair(inputs, labels, n, minus_one_is)


def _matrix(value: Any) -> NDArray[Any]:
    matrix = as_array(value)
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(f"examples need a row each, but their array has the shape {matrix.shape}")
    return matrix


def _columns(value: Any, matrix: NDArray[Any], n: int | None) -> Columns:
    if not hasattr(value, "columns"):
        return by_position(list(range(matrix.shape[1])), n)
    sample = [list(map(str, row)) for row in matrix[:_SAMPLE_ROWS]]
    return choose_columns([str(name).strip() for name in value.columns], sample, n)


def _from_matrix(value: Any, n: int | None, minus_one_is: int | None) -> _Found:
    matrix = _matrix(value)
    columns = _columns(value, matrix, n)
    width = _check(columns, n, minus_one_is)
    inputs = _pack(matrix, columns.inputs, "the inputs", minus_one_is).rows()
    if columns.label is None:
        return width, inputs, None
    return width, inputs, _pack(matrix, [columns.label], "the labels", minus_one_is).octets()[:, 0]


def _from_pair(inputs: Any, labels: Any, n: int | None, minus_one_is: int | None) -> _Found:
    matrix, column = _matrix(inputs), as_array(labels)
    if column.shape not in ((len(matrix),), (len(matrix), 1)):
        raise InputError(
            f"the inputs have the shape {matrix.shape} and the labels {column.shape}, "
            "but each row of inputs needs one label"
        )
    order, stray = _columns(inputs, matrix, matrix.shape[1])
    if stray is not None:
        raise InputError(f"the inputs' column {inputs.columns[stray]!r} is no variable: drop it")
    width = _check(Columns(order, 0), n, minus_one_is)
    rows = _pack(matrix, order, "the inputs", minus_one_is).rows()
    return width, rows, _pack(column.reshape(-1, 1), [0], "the labels", minus_one_is).octets()[:, 0]


def _pack(matrix: NDArray[Any], columns: list[int], what: str, minus_one_is: int | None) -> Packer:
    packer = Packer(what, len(columns), minus_one_is)
    for cells, place in array_cells(matrix, columns, what):
        packer.add(cells, place)
    return packer
