"""The test of an `if`, on classical bits. It is parsed, and never evaluated as Python."""

import ast
import re
from collections.abc import Callable, Sequence

from shared.errors import InputError

# It holds when each of these classical bits has the value beside it.
Condition = tuple[tuple[int, int], ...]

_MAX_CHARACTERS = 400  # Keeps Python's parser from recursing too deeply.
# Each `&&` multiplies the cases of its two sides, and a gate is repeated for each case.
_MAX_CASES = 64
_TOKEN = re.compile(r'([^\W\d]\w*(?: ?\[[ 0-9]*\])?)|"([01]+)"|0b[01]+|[0-9]+|&&|\|\||[=!]=|\S')
_WORDS = {"&&": "and", "||": "or", "!": "not", "true": "1", "false": "0"}


def parse_test(text: str, select: Callable[[str], Sequence[int]]) -> list[Condition]:
    """Return the cases in which a test holds. No two of them hold at once.

    `select` gives the bits of a register or of one bit, lowest first.
    """
    registers: list[Sequence[int]] = []

    def translate(token: re.Match[str]) -> str:
        if token[1] and token[1] not in _WORDS:
            registers.append(select(token[1]))
            return f" r{len(registers) - 1} "
        return f" {_WORDS.get(token[0], f'0b{token[2]}' if token[2] else token[0])} "

    def cases(tree: ast.expr) -> list[Condition]:
        match tree:
            case ast.Name(id=name):
                return negated(register_equals(registers[int(name[1:])], 0))
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return negated(cases(operand))
            case ast.BoolOp(op=ast.And(), values=values):
                return all_of(*map(cases, values))
            case ast.BoolOp(values=values):
                return negated(all_of(*(negated(cases(each)) for each in values)))
            case ast.Compare(
                left=ast.Name(id=name),
                ops=[ast.Eq() | ast.NotEq() as op],
                comparators=[ast.Constant(value=int(value))],
            ):
                equal = register_equals(registers[int(name[1:])], value)
                return equal if isinstance(op, ast.Eq) else negated(equal)
        raise SyntaxError

    try:
        # Python's `not` binds more loosely than OpenQASM's `!`.
        if len(text) > _MAX_CHARACTERS or re.search(r"![\w\[\] ]+[=!]=", text):
            raise SyntaxError
        return cases(ast.parse(_TOKEN.sub(translate, text).strip(), mode="eval").body)
    except (SyntaxError, ValueError, MemoryError, RecursionError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(
            f"cannot read the test {text[:40]!r}: compare bits or registers with == and !=, "
            "and join the comparisons with !, && and ||"
        ) from None


def all_of(*tests: list[Condition]) -> list[Condition]:
    joined: list[Condition] = [()]
    for test in tests:
        merged = (tuple(sorted({*left, *right})) for left in joined for right in test)
        joined = [each for each in merged if len(dict(each)) == len(each)]
        if len(joined) > _MAX_CASES:
            raise InputError(f"a test is past the limit of {_MAX_CASES} cases")
    return joined


def negated(test: list[Condition]) -> list[Condition]:
    """Return the disjoint cases in which a test fails: each by the first bit that differs."""
    return all_of(
        *([(*case[:at], (bit, 1 - value)) for at, (bit, value) in enumerate(case)] for case in test)
    )


def register_equals(register: Sequence[int], value: int) -> list[Condition]:
    case = tuple((bit, value >> place & 1) for place, bit in enumerate(register))
    return [] if value >> len(register) else [case]
