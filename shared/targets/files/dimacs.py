"""DIMACS CNF, with CryptoMiniSat's XOR clauses. f is 1 where every clause holds."""

from collections.abc import Iterator

from shared.errors import InputError
from shared.targets.files.design import (
    Design,
    Driver,
    Output,
    Signal,
    natural,
    require_size,
    require_width,
)


def read_design(content: bytes) -> Design:
    lines = (
        (number, words)
        for number, line in enumerate(content.decode("utf-8-sig", "replace").splitlines(), start=1)
        if (words := line.split()) and not words[0].startswith("c")
    )
    match next(lines, None):
        case (number, ["p", "cnf", variables, count]):
            n, num_clauses = natural(variables, number), natural(count, number)
        case _:
            raise InputError("a DIMACS file begins, after comments, with `p cnf VARIABLES CLAUSES`")
    require_width(n)
    clauses = _clauses(lines, n)
    if len(clauses) != num_clauses:
        raise InputError(
            f"the header counts {num_clauses:,} clauses, but there are {len(clauses):,}, "
            "each ended by a 0"
        )
    drivers: dict[Signal, Driver] = {-v: Driver("xor", [v], True) for v in range(1, n + 1)}
    drivers |= {("clause", index): clause for index, clause in enumerate(clauses)}
    drivers["f"] = Driver("and", [("clause", index) for index in range(num_clauses)])
    return Design(range(1, n + 1), [Output(None, "f")], drivers)


def _clauses(lines: Iterator[tuple[int, list[str]]], n: int) -> list[Driver]:
    clauses, is_xor = [], False
    literals: list[int] = []
    for number, words in lines:
        if words == ["%"]:  # SATLIB's files end with this line.
            break
        if words[0].startswith("x") and not literals:
            is_xor, words = True, " ".join(words)[1:].split()
        for word in words:
            index = natural(word.removeprefix("-"), number)
            if index > n:
                raise InputError(f"line {number} has variable {index}, but the header counts {n}")
            if index:
                literals.append(-index if word.startswith("-") else index)
            else:
                clauses.append(Driver("xor" if is_xor else "or", literals))
                literals, is_xor = [], False
                require_size(len(clauses))
    if literals:
        raise InputError("the last clause does not end with 0: is the file cut short?")
    return clauses
