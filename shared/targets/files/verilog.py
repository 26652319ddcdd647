"""Gate-level Verilog: one flat module of wires, gate primitives and bitwise `assign`s.

A signal is a bit's name, such as `a[3]`, or a number for a gate inside an expression. A vector is
a list of signals, from its least significant bit.
"""

import re
from collections.abc import Iterator
from functools import partial
from typing import Literal

from shared.errors import InputError
from shared.limits import MAX_NESTING
from shared.targets.files.design import Design, Driver, Output, Signal, require_size

_Kind = Literal["and", "or", "xor"]
_Vector = list[Signal]

_TOKEN = re.compile(
    r"//.*|/\*(?s:.*?)(?:\*/|\Z)|\(\*(?s:.*?)(?:\*\)|\Z)|`(?:timescale|default_nettype).*"
    r"|(\\\S+|[0-9]+'\w+|[\w$]+|~\^|\^~|&&|\|\||\S)"
)
_NAME = re.compile(r"\\\S+|[A-Za-z_][\w$]*")
_CONSTANT = re.compile(r"([0-9]{1,4})'([bodh])([0-9a-f_]{1,4000})|[01]", re.IGNORECASE)
_BASES = {"b": 2, "o": 8, "d": 10, "h": 16}
_PRIMITIVES: dict[str, tuple[_Kind, bool]] = {
    "and": ("and", False),
    "nand": ("and", True),
    "or": ("or", False),
    "nor": ("or", True),
    "xor": ("xor", False),
    "xnor": ("xor", True),
    "buf": ("xor", False),
    "not": ("xor", True),
}
# Each operator's precedence and gate.
_OPERATORS = {
    "||": (1, "or"),
    "&&": (2, "and"),
    "|": (3, "or"),
    "^": (4, "xor"),
    "~^": (4, "xnor"),
    "^~": (4, "xnor"),
    "&": (5, "and"),
}


def read_design(content: bytes) -> Design:
    reader = _Reader(b"\n".join(content.splitlines()).decode("utf-8-sig", "replace"))
    try:
        reader.read_module()
    except InputError as error:
        raise InputError(f"line {reader.line}: {error}") from None
    return reader.design()


class _Reader:
    def __init__(self, text: str) -> None:
        self._text = text
        self._matches = (found for found in _TOKEN.finditer(text) if found[1])
        self._token, self._place = "", 0
        self._ports: list[str] = []
        self._directions: dict[str, str] = {}
        self._ranges: dict[str, range] = {}
        self._drivers: dict[Signal, Driver] = {}
        self._num_bits = 0
        self._take()

    @property
    def line(self) -> int:
        return 1 + self._text.count("\n", 0, self._place)

    def read_module(self) -> None:
        self._expect("module")
        self._name()
        self._expect("(")
        self._ports = self._declarations(None, ")")
        self._expect(";")
        while not self._accept("endmodule"):
            self._statement()
        if self._token:
            raise InputError(
                "a target is one module: flatten the design, as Yosys's `flatten` does"
            )

    def design(self) -> Design:
        """Ports are in the header's order, and a port's bits in the order of their indices."""
        if strays := self._directions.keys() ^ self._ports:
            raise InputError(
                f"{min(strays)[:40]} must be both in the header and an input or output"
            )
        ports: dict[str, list[str]] = {"input": [], "output": []}
        for port in dict.fromkeys(self._ports):
            indices = sorted(self._ranges.get(port, ()))
            ports[self._directions[port]] += [f"{port}[{index}]" for index in indices] or [port]
        if driven := self._drivers.keys() & ports["input"]:
            raise InputError(f"the input {min(map(str, driven))[:40]} is driven inside the module")
        return Design(
            ports["input"], [Output(each, each) for each in ports["output"]], self._drivers
        )

    def _statement(self) -> None:
        if self._token in ("input", "output", "wire"):
            self._declarations("wire", ";")
        elif self._accept("assign"):
            self._skip_delay()
            for _ in self._items(";"):
                wires = self._operand(0)
                self._expect("=")
                self._assign(wires, self._expression(0))
        elif self._token in _PRIMITIVES:
            primitive = self._take()
            self._skip_delay()
            for _ in self._items(";"):
                self._instance(primitive)
        else:
            raise self._unexpected(
                f"input, output, wire, assign, endmodule or a gate ({', '.join(_PRIMITIVES)}); "
                "synthesise anything else to these first"
            )

    def _declarations(self, direction: str | None, end: str) -> list[str]:
        names, indices = [], None
        for _ in self._items(end):
            if self._token in ("input", "output", "wire"):
                direction = self._take()
                self._accept("wire")
                indices = self._indices() if self._token == "[" else None
            names.append(name := self._name())
            if indices and self._ranges.setdefault(name, indices) != indices:
                raise InputError(f"{name[:40]} is declared with two ranges")
            if direction in ("input", "output"):
                if name in self._directions:
                    raise InputError(f"{name[:40]} is declared twice")
                self._directions[name] = direction
                self._spend(len(indices or ()))
            if self._accept("="):
                self._assign(self._wires(name, indices), self._expression(0))
        return names

    def _instance(self, primitive: str) -> None:
        if self._token != "(":
            self._name()
        self._expect("(")
        pins = [self._single(self._expression(0)) for _ in self._items(")")]
        if len(pins) < 2:
            raise InputError(f"the gate {primitive} needs an output and an input")
        num_outputs = len(pins) - 1 if primitive in ("buf", "not") else 1
        result = self._gate(primitive, *pins[num_outputs:])
        self._assign(pins[:num_outputs], [result] * num_outputs)

    def _assign(self, wires: _Vector, values: _Vector) -> None:
        for wire, value in self._paired(wires, values):
            if wire in self._drivers:
                raise InputError(
                    f"{str(wire)[:40]} is driven twice"
                    if isinstance(wire, str)
                    else "only a wire can be driven"
                )
            self._drivers[wire] = Driver("xor", [value])

    def _expression(self, depth: int) -> _Vector:
        condition = self._binary(depth, 1)
        if not self._accept("?"):
            return condition
        on, if_true = self._single(condition), self._expression(depth + 1)
        self._expect(":")
        off, both = self._gate("not", on), partial(self._gate, "and")
        pairs = self._paired(if_true, self._expression(depth + 1))
        return [self._gate("or", both(on, a), both(off, b)) for a, b in pairs]

    def _binary(self, depth: int, weakest: int) -> _Vector:
        left = self._operand(depth)
        while self._token in _OPERATORS and _OPERATORS[self._token][0] >= weakest:
            operator = self._take()
            precedence, primitive = _OPERATORS[operator]
            right = self._binary(depth, precedence + 1)
            if operator in ("&&", "||"):
                left, right = [self._gate("or", *left)], [self._gate("or", *right)]
            left = [self._gate(primitive, *pair) for pair in self._paired(left, right)]
        return left

    def _operand(self, depth: int) -> _Vector:
        if depth > MAX_NESTING:
            raise InputError(f"the expression nests more than {MAX_NESTING} deep, the limit")
        if self._accept("~"):
            return [self._gate("not", each) for each in self._operand(depth + 1)]
        if self._token in ("!", "&", "|", "^", "~^", "^~"):  # These reduce a vector to one bit.
            primitive = "nor" if self._token == "!" else _OPERATORS[self._token][1]
            self._take()
            return [self._gate(primitive, *self._operand(depth + 1))]
        if self._accept("("):
            inner = self._expression(depth + 1)
            self._expect(")")
            return inner
        if self._accept("{"):
            parts = [self._expression(depth + 1) for _ in self._items("}")]
            return [signal for part in reversed(parts) for signal in part]
        if found := _CONSTANT.fullmatch(self._token):
            return self._constant(found)
        name = self._name()
        if self._token != "[":
            return self._wires(name, self._ranges.get(name))
        indices, declared = self._indices(), self._ranges.get(name, range(0))
        if indices[0] not in declared or indices[-1] not in declared:
            raise InputError(f"{name[:40]} is not declared with the bits that are selected")
        return self._wires(name, indices)

    def _constant(self, found: re.Match[str]) -> _Vector:
        try:
            value = int(found[3], _BASES[found[2].lower()]) if found[1] else int(found[0])
        except ValueError:
            raise self._unexpected("a constant") from None
        self._take()
        return [self._gate("and" if value >> i & 1 else "or") for i in range(int(found[1] or 1))]

    def _wires(self, name: str, indices: range | None) -> _Vector:
        self._spend(len(indices or ()))
        return [name] if indices is None else [f"{name}[{index}]" for index in indices]

    def _indices(self) -> range:
        self._expect("[")
        first = self._number()
        last = self._number() if self._accept(":") else first
        self._expect("]")
        return range(last, first + 1) if first >= last else range(last, first - 1, -1)

    def _gate(self, primitive: str, *operands: Signal) -> Signal:
        self._spend(1)
        kind, negated = _PRIMITIVES[primitive]
        signal = len(self._drivers)
        self._drivers[signal] = Driver(kind, operands, negated)
        return signal

    def _spend(self, num_bits: int) -> None:
        """Count bits against the limit on gates, since a short line can declare a huge vector."""
        self._num_bits += num_bits
        require_size(self._num_bits)

    def _paired(self, left: _Vector, right: _Vector) -> Iterator[tuple[Signal, Signal]]:
        if len(left) != len(right):
            raise InputError(
                f"{len(left)} bits are combined with {len(right)}: make the widths equal"
            )
        return zip(left, right, strict=True)

    def _single(self, vector: _Vector) -> Signal:
        if len(vector) != 1:
            raise InputError(f"{len(vector)} bits are given where one is needed")
        return vector[0]

    def _skip_delay(self) -> None:
        if self._accept("#"):
            for _ in self._items(")") if self._accept("(") else [None]:
                self._number()

    def _items(self, end: str) -> Iterator[None]:
        """Yield before each item of a list with commas, for the caller to read it."""
        yield
        while self._accept(","):
            yield
        if not self._accept(end):
            raise self._unexpected(f"',', {end!r} or a bitwise operator")

    def _name(self) -> str:
        if not _NAME.fullmatch(self._token) or self._token in ("reg", "inout", "signed"):
            raise self._unexpected("a wire's name")
        return self._take().removeprefix("\\")

    def _number(self) -> int:
        if not re.fullmatch("[0-9]{1,9}", self._token):
            raise self._unexpected("a number")
        return int(self._take())

    def _accept(self, token: str) -> bool:
        return self._token == token and bool(self._take())

    def _expect(self, token: str) -> None:
        if not self._accept(token):
            raise self._unexpected(repr(token))

    def _take(self) -> str:
        taken, found = self._token, next(self._matches, None)
        self._token, self._place = (found[1], found.start()) if found else ("", self._place)
        return taken

    def _unexpected(self, wanted: str) -> InputError:
        found = repr(self._token[:40]) if self._token else "the end of the file"
        return InputError(f"found {found}, but expected {wanted}")
