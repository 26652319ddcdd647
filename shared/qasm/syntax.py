"""Patterns for OpenQASM's statements, and functions that parse their parts."""

import re
from collections.abc import Sequence

from shared.errors import InputError

COMMENT = re.compile(r"//[^\r\n]*|/\*.*?(?:\*/|(?P<unclosed>\Z))", re.DOTALL)
STATEMENT = re.compile(r"\s*+([^;{}]*+)([;{}]?)")
_SIZE = r"(?: ?\[ ?(?P<size>[0-9]{1,18}) ?\])"
_NAME = r"(?P<name>[^\W\d]\w*+)"
VERSION = re.compile(r"OPENQASM ([23])(?:\.[0-9])?")
INCLUDE = re.compile(r"""include ?["'](?:qelib1|stdgates)\.inc["']""")
OLD_REGISTER = re.compile(rf"(?P<kind>[qc])reg {_NAME}{_SIZE}")
NEW_REGISTER = re.compile(rf"(?P<kind>qu|)bit\b{_SIZE}? ?{_NAME}(?P<rest> ?=.*)?")
OLD_MEASURE = re.compile(r"measure\b(?P<qubits>[^-]*+)->(?P<clbits>.*)")
NEW_MEASURE = re.compile(r"(?P<clbits>[^=]*+)= ?measure\b(?P<qubits>.*)")
MODIFIER = re.compile(r" ?(?:(inv)|(neg)?ctrl ?(?:\( ?([1-9][0-9]{0,3}) ?\))?) ?")
CALL = re.compile(rf" ?{_NAME} ?(?:\((?P<angles>.*)\))?(?P<operands>[^()]*+)")
DELAY = re.compile(r"delay ?[\[(][^\])]*+[\])](?P<operands>.*)")
OPERAND = re.compile(rf" ?(?:\$(?P<physical>[0-9]{{1,18}})|{_NAME}{_SIZE}?) ?")
INPUT = re.compile(
    r"input (?P<array>array ?\[ ?)?(?:float|angle)\b(?: ?\[ ?[0-9]+ ?\])?"
    rf"(?(array) ?, ?(?P<size>[0-9]{{1,18}}) ?\]) ?{_NAME}"
)
WORD = re.compile(r"\w*")


def split_parentheses(text: str) -> tuple[str, str]:
    """Return what the opening parenthesis encloses, and what follows."""
    depth = 0
    for at, character in enumerate(text):
        depth += (character == "(") - (character == ")")
        if not depth:
            if at:
                return text[1:at], text[at + 1 :].strip()
            break
    raise InputError(f"expected a test in parentheses, not {text[:40]!r}")


def blank(comment: re.Match[str]) -> str:
    """Keep a comment's line breaks. One that is never closed stays, to be refused."""
    return "/*" if comment["unclosed"] is not None else " " + "\n" * comment[0].count("\n")


def prefix(pattern: re.Pattern[str], text: str) -> str:
    found = pattern.match(text)
    return found[0] if found else ""


def items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",")] if text.strip() else []


def parse_header(header: str) -> tuple[str, dict[str, int], dict[str, int]]:
    """Return a gate's name, and the places of its parameters and of its qubits."""
    found = CALL.fullmatch(header)
    if not found:
        raise InputError(f"cannot read the gate definition {header[:40]!r}")
    return found["name"], places(found["angles"] or ""), places(found["operands"])


def places(text: str) -> dict[str, int]:
    names = items(text)
    if len(set(names)) < len(names) or not all(map(str.isidentifier, names)):
        raise InputError(f"{text.strip()[:40]!r} is not a list of distinct names")
    return {name: place for place, name in enumerate(names)}


def distinct(qubits: Sequence[int]) -> tuple[int, ...]:
    if len(set(qubits)) < len(qubits):
        raise InputError("a gate uses one qubit twice")
    return tuple(qubits)


def select(operand: str, registers: dict[str, range], noun: str) -> range:
    found = OPERAND.fullmatch(operand)
    register = registers.get(found["name"], range(0)) if found else range(0)
    if found and found["size"]:
        register = register[int(found["size"]) :][:1]
    if not register:
        raise InputError(f"{operand.strip()[:40]!r} is not a declared {noun} or register")
    return register


def parse_modifiers(modifiers: list[str], max_qubits: int) -> tuple[list[bool], bool]:
    """Return whether each control acts on 1, and whether the gate is inverted."""
    closed: list[bool] = []
    inverted = False
    for modifier in modifiers:
        found = MODIFIER.fullmatch(modifier)
        if not found:
            raise InputError(f"the modifier {modifier.strip()[:40]!r} is not supported")
        inverted ^= bool(found[1])
        closed += [] if found[1] else [not found[2]] * int(found[3] or 1)
        if len(closed) >= max_qubits:
            raise InputError(
                f"{len(closed):,} controls are past the limit of {max_qubits:,} qubits"
            )
    return closed, inverted
