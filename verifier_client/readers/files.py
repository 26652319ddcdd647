"""Opening text and NumPy files, with failures that name the file."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader, TextIOWrapper
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shared.errors import InputError


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name before the message of any failure to read it."""
    try:
        yield
    except UnicodeDecodeError:
        raise InputError(
            f'{path} is not UTF-8 text: save it as UTF-8 (in a spreadsheet, as "CSV UTF-8")'
        ) from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def split_part(name: str | Path) -> tuple[Path, str]:
    """Split FILE#PART, unless a file has that whole name."""
    path = Path(name)
    if "#" not in path.name[1:] or path.exists():
        return path, ""
    file_name, _, part = path.name.rpartition("#")
    return path.with_name(file_name), part


def open_text(path: Path) -> "TextIOWrapper[BufferedReader]":
    return TextIOWrapper(path.open("rb"), encoding="utf-8-sig")


def is_numpy_file(path: Path) -> bool:
    return path.suffix.lower() in (".npy", ".npz")


def load_arrays(path: Path) -> dict[str, NDArray[Any]]:
    """Return the arrays of a .npz file, or the one of a .npy file, which stays on disk."""
    with path.open("rb") as file:
        try:
            if path.suffix.lower() == ".npy":
                return {"array": np.asarray(np.lib.format.open_memmap(path, mode="r"))}
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                return {name: np.asarray(array) for name, array in archive.items()}
        except Exception as error:  # A damaged file fails in zipfile, zlib, ast or NumPy itself.
            raise InputError(f"it is not a NumPy file of plain numbers ({error})") from None


def load_array(path: Path) -> NDArray[Any]:
    arrays = load_arrays(path)
    if len(arrays) != 1:
        raise InputError(f"it holds the arrays {list(arrays)}: save the one you want by itself")
    return arrays.popitem()[1]


def as_array(value: Any) -> NDArray[Any]:
    try:
        # Left to itself, pandas makes slow Python objects of bools that stand beside numbers.
        common = _common_number_type(value)
        return np.asarray(value if common is None else value.astype(common))
    except (ValueError, TypeError):
        raise InputError("the rows differ in length") from None


def _common_number_type(frame: Any) -> np.dtype[Any] | None:
    """Return a type for all the columns of a DataFrame of plain numbers, and otherwise None."""
    types = set(getattr(frame, "dtypes", ())) if hasattr(frame, "columns") else set()
    are_numbers = all(isinstance(each, np.dtype) and each.kind in "biuf" for each in types)
    return np.result_type(*types) if types and are_numbers else None
