"""Targets as JSON: what a `.json` file holds, and the only kind that crosses HTTP."""

import base64
from functools import reduce
from operator import xor
from typing import Any

import numpy as np

from shared.bits import Bits
from shared.errors import InputError
from shared.limits import MAX_TABLE_FORMS, MAX_WIDTH
from shared.targets.expressions import parse_expression
from shared.targets.netlist import LogicGate, Netlist, require_few_gates
from shared.targets.target import Target

_FIELDS = {"n", "forms", "table", "packed_table", "gates", "output", "expression", "qasm"}


def parse_target(definition: Any) -> Target:
    """Build a target from the content of a target file."""
    match definition:
        case {"n": n, "forms": forms, "table": str(table), **rest} if not rest:
            strings = _parse_forms(forms, _width(n))
            return Target.from_forms(n, strings, _parse_table(table, len(strings)))
        case {"n": n, "forms": forms, "packed_table": str(table), **rest} if not rest:
            strings = _parse_forms(forms, _width(n))
            return Target.from_forms(n, strings, _unpack_table(table, len(strings)))
        case {"n": n, "forms": forms, "gates": list(gates), "output": output, **rest} if not rest:
            strings = _parse_forms(forms, _width(n))
            return Target.from_forms(n, strings, _parse_gates(gates, output, len(strings)))
        case {"n": n, "expression": str(expression), **rest} if not rest:
            return parse_expression(expression, _width(n))
        case {"n": n, "qasm": str(program), **rest} if not rest:
            return _parse_qasm(program, _width(n), None)
        case {"n": n, "qasm": str(program), "output": int() | str() as output, **rest} if not rest:
            return _parse_qasm(program, _width(n), str(output))
        case dict() if unknown := definition.keys() - _FIELDS:
            raise InputError(f"a target has no field {str(min(unknown, key=str))[:40]!r}")
    raise InputError(
        'a target is an object with "n" and exactly one of: "forms" with the string "table", '
        '"forms" with the list "gates" and "output", the string "expression", or the string '
        '"qasm"'
    )


def _width(n: Any) -> int:
    if type(n) is not int or not 1 <= n <= MAX_WIDTH:
        raise InputError(f'"n" must be a whole number from 1 to {MAX_WIDTH}')
    return n


def _parse_forms(forms: Any, n: int) -> list[int]:
    if not isinstance(forms, list):
        raise InputError('"forms" must be a list of lists of variable indices')
    for position, form in enumerate(forms):
        if not isinstance(form, list) or any(type(i) is not int or not 0 <= i < n for i in form):
            raise InputError(f"form {position} must be a list of indices from 0 to {n - 1}")
    return [reduce(xor, (1 << index for index in form), 0) for form in forms]


def _table_size(num_forms: int) -> int:
    if num_forms > MAX_TABLE_FORMS:
        raise InputError(f"a table has at most {MAX_TABLE_FORMS} forms, not {num_forms:,}")
    return 1 << num_forms


def _parse_table(table: str, num_forms: int) -> Bits:
    if len(table) != _table_size(num_forms) or table.strip("01"):
        raise InputError(f'"table" must have 2^{num_forms} characters, each 0 or 1')
    return np.frombuffer(table.encode(), np.uint8) & np.uint8(1)


def _unpack_table(table: str, num_forms: int) -> Bits:
    size = _table_size(num_forms)
    try:
        packed = base64.b64decode(table, validate=True)
    except ValueError:
        packed = b""
    if len(packed) != -(-size // 8):
        raise InputError(f'"packed_table" must be 2^{num_forms} bits in base64')
    return np.unpackbits(np.frombuffer(packed, np.uint8), count=size, bitorder="little")


def _parse_gates(gates: list[Any], output: Any, num_forms: int) -> Netlist:
    def is_literal(value: Any, num_gates: int) -> bool:
        return type(value) is int and 0 <= value < 2 * (1 + num_forms + num_gates)

    require_few_gates(len(gates))
    for index, gate in enumerate(gates):
        match gate:
            case ["and" | "xor", a, b] if is_literal(a, index) and is_literal(b, index):
                continue
        raise InputError(
            f'gate {index} must be ["and", A, B] or ["xor", A, B], where A and B are literals of '
            f"earlier nodes, from 0 to {2 * (num_forms + index) + 1}"
        )
    if not is_literal(output, len(gates)):
        raise InputError(f'"output" must be a literal from 0 to {2 * (num_forms + len(gates)) + 1}')
    return Netlist(num_forms, tuple(LogicGate(*gate) for gate in gates), output)


def _parse_qasm(program: str, n: int, output: str | None) -> Target:
    from shared.targets.files.qasm import read_qasm  # Most runs need no OpenQASM reader.

    return read_qasm(program).target(n, output)
