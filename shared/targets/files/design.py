"""A combinational circuit as its file gives it: named signals, and any number of outputs."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from shared.errors import InputError
from shared.limits import MAX_WIDTH
from shared.targets.algebra import Algebra, Term, variable
from shared.targets.target import Target

Signal = Hashable

# A whole file is held at once, at about a kilobyte a gate. One output may use fewer of them.
_MAX_FILE_GATES = 500_000


class Driver(NamedTuple):
    """A gate of any fan-in. With no operands, "and" is 1 and the others are 0."""

    kind: Literal["and", "or", "xor"]
    operands: Sequence[Signal]
    negated: bool = False


class Output(NamedTuple):
    """`unspecified` is 1 on the inputs for which the file gives this output no value."""

    name: str | None
    signal: Signal
    unspecified: Signal | None = None


@dataclass(frozen=True)
class Design:
    inputs: Sequence[Signal]
    outputs: Sequence[Output]
    drivers: Mapping[Signal, Driver]

    def __post_init__(self) -> None:
        require_width(len(self.inputs))
        if not self.outputs:
            raise InputError("the circuit has no output")

    def target(self, choice: str | None) -> Target:
        output = self.outputs[choose_output([each.name for each in self.outputs], choice)]
        algebra, n = Algebra(), len(self.inputs)
        terms = {signal: variable(index) for index, signal in enumerate(self.inputs)}
        if output.unspecified and not algebra.is_zero(
            self._term(output.unspecified, algebra, terms), n
        ):
            raise InputError(
                "the output has don't-cares, and a target needs a value on every input: "
                "write `.type f` to make it 0 wherever no row gives 1"
            )
        return algebra.target(self._term(output.signal, algebra, terms), n)

    def _term(self, root: Signal, algebra: Algebra, terms: dict[Signal, Term]) -> Term:
        """Build only what `root` needs. A chain of gates may be deeper than Python's stack."""
        combine = {"and": algebra.all, "or": algebra.any, "xor": algebra.parity}
        pending, entered = [(root, False)], set()
        while pending:
            signal, is_ready = pending.pop()
            if is_ready:
                kind, operands, negated = self.drivers[signal]
                term = combine[kind](terms[each] for each in operands)
                terms[signal] = ~term if negated else term
            elif signal not in terms:
                if signal not in self.drivers:
                    raise InputError(f"nothing drives the signal {str(signal)[:40]}")
                if signal in entered:
                    raise InputError(f"the signal {str(signal)[:40]} depends on itself")
                entered.add(signal)
                pending.append((signal, True))
                pending += [(each, False) for each in reversed(self.drivers[signal].operands)]
        return terms[root]


def require_width(num_inputs: int) -> None:
    if not 1 <= num_inputs <= MAX_WIDTH:
        raise InputError(f"there are {num_inputs:,} inputs, and a target has 1 to {MAX_WIDTH:,}")


def require_size(num_gates: int) -> None:
    if num_gates > _MAX_FILE_GATES:
        raise InputError(f"the file has more than {_MAX_FILE_GATES:,} gates and wires, the limit")


def choices(names: Sequence[str | None]) -> list[str]:
    """Return every index and name that stands for just one output."""
    uses = Counter(
        each for i, name in enumerate(names) for each in sorted({str(i), name or str(i)})
    )
    return [choice for choice, count in uses.items() if count == 1]


def choose_output(names: Sequence[str | None], choice: str | None) -> int:
    """Find an output by its name or its index from 0. One that is alone needs neither."""
    if choice is None and len(names) == 1:
        return 0
    found = [i for i, name in enumerate(names) if choice is not None and choice in (name, str(i))]
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"the output {choice!r} could mean number {found[0]} or {found[1]}")
    named = [name[:40] for name in names if name]
    examples = (
        f", or a name such as {' or '.join(dict.fromkeys([named[0], named[-1]]))}" if named else ""
    )
    fault = (
        f"there are {len(names):,} outputs"
        if choice is None
        else f"there is no output {choice[:40]!r}"
    )
    raise InputError(
        f"{fault}: choose one as FILE#OUTPUT (`output=` in Python), by an index from 0 to "
        f"{len(names) - 1}{examples}"
    )


def natural(word: str, line: int) -> int:
    if not (word.isascii() and word.isdigit() and len(word) < 19):
        raise InputError(f"line {line} has {word[:20]!r} where a whole number should be")
    return int(word)
