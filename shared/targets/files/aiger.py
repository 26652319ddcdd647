"""AIGER, binary (`aig`) and ASCII (`aag`). A signal is a literal: 2k is node k, 2k + 1 its NOT."""

import io
import re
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

_OUTPUT_NAME = re.compile(r"o([0-9]{1,9})[ \t]+(.+)")
_SYMBOL = re.compile(r"[ilobcjf][0-9]+[ \t].*|")


def read_design(content: bytes) -> Design:
    stream = io.BytesIO(content if b"aig" in content[:8] else b"\n".join(content.splitlines()))
    lines = (
        (number, text)
        for number, line in enumerate(stream, start=1)
        if (text := line.decode("utf-8-sig", "replace").strip())
    )
    number, header = next(lines, (1, ""))
    kind, *sizes = header.split() or [""]
    if kind not in ("aig", "aag") or not 5 <= len(sizes) <= 9:
        raise InputError("an AIGER file begins with `aig` or `aag` and five numbers")
    _, num_inputs, num_latches, num_outputs, num_gates, *properties = (
        natural(size, number) for size in sizes
    )
    if num_latches or any(properties):
        raise InputError("the circuit has latches or properties, and a target is combinational")
    require_width(num_inputs)
    require_size(num_gates + num_outputs)

    if kind == "aag":
        inputs = [_literals(lines, 1)[0] for _ in range(num_inputs)]
        outputs = [_literals(lines, 1)[0] for _ in range(num_outputs)]
        gates = [_literals(lines, 3) for _ in range(num_gates)]
    else:
        inputs = list(range(2, 2 * num_inputs + 1, 2))
        outputs = [_literals(lines, 1)[0] for _ in range(num_outputs)]
        gates = [_binary_gate(stream, 2 * (num_inputs + 1 + index)) for index in range(num_gates)]

    nodes = [0, *inputs, *(gate[0] for gate in gates)]
    if len(set(nodes)) < len(nodes) or any(node & 1 for node in nodes):
        raise InputError("each input and AND gate must have an even literal of its own, above 0")
    drivers: dict[Signal, Driver] = {node + 1: Driver("xor", [node], True) for node in nodes}
    drivers |= {node: Driver("and", operands) for node, *operands in gates}
    drivers[0] = Driver("or", [])
    names = _output_names(lines)
    return Design(inputs, [Output(names.get(i), each) for i, each in enumerate(outputs)], drivers)


def _literals(lines: Iterator[tuple[int, str]], count: int) -> list[int]:
    number, text = next(lines, (0, ""))
    if not text:
        raise InputError("the file has fewer inputs, outputs or gates than its header says")
    if len(words := text.split()) != count:
        raise InputError(
            f"line {number} has {len(words)} numbers, where the header implies {count}"
        )
    return [natural(word, number) for word in words]


def _binary_gate(stream: io.BytesIO, node: int) -> list[int]:
    """Each operand is stored as its distance below the last literal, seven bits to a byte."""
    literals = [node]
    for _ in range(2):
        distance, shift, octet = 0, 0, 0x80
        while octet & 0x80:
            if not (read := stream.read(1)):
                raise InputError("the file has fewer inputs, outputs or gates than its header says")
            octet = read[0]
            distance |= (octet & 0x7F) << shift
            shift += 7
            if distance > literals[-1] or shift > 63:
                raise InputError(f"the gate {node} is damaged: was the file copied as text?")
        literals.append(literals[-1] - distance)
    return literals


def _output_names(lines: Iterator[tuple[int, str]]) -> dict[int, str]:
    names = {}
    for _, text in lines:
        if found := _OUTPUT_NAME.fullmatch(text):
            names[int(found[1])] = found[2]
        elif not _SYMBOL.fullmatch(text):
            if text.startswith("c"):  # The rest is a comment.
                break
            raise InputError(f"{text[:20]!r} comes after the last gate, but is not a signal's name")
    return names
