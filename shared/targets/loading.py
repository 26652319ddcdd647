"""From whatever a user holds, a file or a Python object, to a `Target`."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from shared.errors import InputError
from shared.limits import MAX_TARGET_FILE_BYTES
from shared.progress import working
from shared.targets.definitions import parse_target as parse_target
from shared.targets.target import Target

if TYPE_CHECKING:
    from shared.targets.files.design import Design

# Each suffix's module in `files`, which is imported when it is needed.
DESIGN_FORMATS = {
    ".aig": "aiger",
    ".aag": "aiger",
    ".cnf": "dimacs",
    ".pla": "pla",
    ".v": "verilog",
}
SUFFIXES = (".json", ".qasm", *DESIGN_FORMATS)
FILE_USAGE = f"{', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}"

_WITH_OUTPUT = re.compile(rf"(.*(?:{'|'.join(map(re.escape, SUFFIXES))}))#([^/]*)", re.I | re.S)


def as_target(value: Any, *, n: int | None = None, output: str | int | None = None) -> Target:
    """Make a target from a path, a file's dict, a truth table, a function or a Qiskit object.

    Args:
        n: The number of variables. A function of one argument needs it.
        output: Which output of a file, a circuit or an adder, by name or by index from 0.
    """
    choice = None if output is None else str(output)
    if n is not None and (isinstance(n, bool) or not isinstance(n, int | np.integer)):
        raise InputError(f"n must be a whole number, not {n!r}")
    n = None if n is None else int(n)
    if isinstance(value, str | Path):
        target = _load(value, n, choice)
    elif hasattr(value, "num_qubits"):
        from shared.targets.qiskit_objects import from_qiskit

        target = from_qiskit(value, n, choice)
    elif choice is not None:
        raise InputError("output is for a file or a circuit, and this target has only one")
    elif isinstance(value, Target):
        target = value
    elif callable(value) or isinstance(value, np.ndarray | list | tuple):
        from shared.targets.truth_tables import from_function, from_truth_table

        target = from_function(value, n) if callable(value) else from_truth_table(value)
    else:
        target = parse_target(value)
    if n not in (None, target.n):
        raise InputError(f"n is {n}, but the target has {target.n} variables")
    return target


def is_target(value: Any) -> bool:
    """Whether `value` stands for a function, and not for examples of one."""
    if isinstance(value, str | Path):
        return split_output(value)[0].suffix.lower() in SUFFIXES
    if isinstance(value, np.ndarray):
        return value.ndim == 1 and value.dtype.kind in "biuf"
    return isinstance(value, Target | dict) or hasattr(value, "num_qubits") or callable(value)


def split_output(name: str | Path) -> tuple[Path, str | None]:
    """Split FILE#OUTPUT. A # anywhere but after a target's suffix is part of the path."""
    found = None if Path(name).is_file() else _WITH_OUTPUT.fullmatch(str(name))
    return (Path(found[1]), found[2]) if found else (Path(name), None)


def load_target(path: str | Path, *, output: str | int | None = None) -> Target:
    """Read a target file, in the format of its suffix. `path` may end in #OUTPUT."""
    return as_target(Path(path), output=output)


class LogicFile(NamedTuple):
    """The content of a file in one of `DESIGN_FORMATS`."""

    suffix: str
    content: bytes

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(path.suffix.lower(), _read(path))

    def design(self) -> "Design":
        reader = import_module(f"shared.targets.files.{DESIGN_FORMATS[self.suffix]}")
        design: Design = reader.read_design(self.content)
        return design


@working("reading the target")
def _load(name: str | Path, n: int | None, choice: str | None) -> Target:
    path, named = split_output(name)
    with naming(path):
        if None not in (named, choice):
            raise InputError("the output is given twice, after # and as `output`")
        choice = choice if named is None else named
        if path.suffix.lower() in DESIGN_FORMATS:
            return LogicFile.read(path).design().target(choice)
        if path.suffix.lower() == ".qasm":
            from shared.targets.files.qasm import read_qasm

            return read_qasm(_read(path).decode("utf-8-sig")).target(n, choice)
        if choice not in (None, "0"):
            raise InputError(f"a JSON target has one output, so drop #{choice}")
        return parse_target(json.loads(_read(path), object_pairs_hook=unique_fields))


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        content = file.read(MAX_TARGET_FILE_BYTES + 1)
    if len(content) > MAX_TARGET_FILE_BYTES:
        raise InputError(f"a target file is limited to {MAX_TARGET_FILE_BYTES // 10**6} MB")
    return content


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name in any message about its content."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a target file ({FILE_USAGE}): {error}") from None


def unique_fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build a JSON object. `json` alone would keep the last of two equal keys, silently."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        name, _ = Counter(name for name, _ in pairs).most_common(1)[0]
        raise InputError(f"the key {name[:40]!r} appears twice in one object")
    return fields
