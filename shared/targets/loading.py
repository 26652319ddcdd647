"""Target files: JSON with `n` and one of `forms` and `table`, `expression`, or `qasm`."""

import json
from collections import Counter
from functools import reduce
from operator import xor
from pathlib import Path
from typing import Any

import numpy as np

from shared.errors import InputError
from shared.limits import MAX_WIDTH
from shared.targets.expressions import parse_expression
from shared.targets.table import Target

_FIELDS = {"n", "forms", "table", "expression", "qasm"}


def as_target(value: Any) -> Target:
    """Take a `Target`, a file's path or content, or a `QuantumCircuit` of reversible gates."""
    if isinstance(value, Target):
        return value
    if isinstance(value, str | Path):
        return load_target(value)
    if hasattr(value, "num_qubits"):
        from qiskit import qasm3

        return _parse_qasm(qasm3.dumps(value), None)
    return parse_target(value)


def load_target(path: str | Path) -> Target:
    """Read a `.json` target file, or a `.qasm` circuit of reversible gates."""
    path = Path(path)
    try:
        if path.suffix.lower() == ".qasm":
            return _parse_qasm(path.read_text(encoding="utf-8-sig"), None)
        return parse_target(json.loads(path.read_bytes(), object_pairs_hook=unique_fields))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a target file: {error}") from None


def unique_fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build a JSON object. `json` alone would keep the last of two equal keys, silently."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        name, _ = Counter(name for name, _ in pairs).most_common(1)[0]
        raise InputError(f"the key {name[:40]!r} appears twice in one object")
    return fields


def parse_target(definition: Any) -> Target:
    """Build a target from the content of a target file."""
    match definition:
        case {"n": n, "forms": forms, "table": str(table), **rest} if not rest:
            return _parse_forms(forms, table, _width(n))
        case {"n": n, "expression": str(expression), **rest} if not rest:
            return parse_expression(expression, _width(n))
        case {"n": n, "qasm": str(program), **rest} if not rest:
            return _parse_qasm(program, _width(n))
        case dict() if unknown := definition.keys() - _FIELDS:
            raise InputError(f"a target has no field {str(min(unknown, key=str))[:40]!r}")
    raise InputError(
        'a target is an object with "n" and exactly one of: "forms" with the string "table", '
        'the string "expression", or the string "qasm"'
    )


def _width(n: Any) -> int:
    if type(n) is not int or not 1 <= n <= MAX_WIDTH:
        raise InputError(f'"n" must be a whole number from 1 to {MAX_WIDTH}')
    return n


def _parse_forms(forms: Any, table: str, n: int) -> Target:
    if not isinstance(forms, list):
        raise InputError('"forms" must be a list of lists of variable indices')
    if len(table) != 1 << len(forms) or table.strip("01"):
        raise InputError(f'"table" must have 2^{len(forms)} characters, each 0 or 1')
    for position, form in enumerate(forms):
        if not isinstance(form, list) or any(type(i) is not int or not 0 <= i < n for i in form):
            raise InputError(f"form {position} must be a list of indices from 0 to {n - 1}")
    strings = [reduce(xor, (1 << index for index in form), 0) for form in forms]
    return Target.from_forms(n, strings, np.frombuffer(table.encode(), np.uint8) & np.uint8(1))


def _parse_qasm(program: str, n: int | None) -> Target:
    from shared.targets.reversible import parse_reversible  # Most runs need no OpenQASM reader.

    return parse_reversible(program, n)
