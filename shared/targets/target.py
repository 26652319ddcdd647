"""The function to be learned: f(x) = h(z), where each z_j, a *form*, is a XOR of variables."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np

from shared import bits, gf2
from shared.bits import Bits, Floats, Rows
from shared.display import SHOWN_ROWS, Card, Displayed, Table
from shared.errors import InputError
from shared.limits import MAX_DIAGRAM_AREA, MAX_DIAGRAM_WIDTH, MAX_TABLE_FORMS
from shared.targets.diagram import Diagram
from shared.targets.netlist import FALSE, Builder, Netlist
from shared.targets.spectra import DiagramSpectrum, TableSpectrum
from shared.text import parity_name

# Up to here a table takes about a millisecond, which is less than a diagram.
SMALL_TABLE_FORMS = 16
# The most gates times table entries, which take a few seconds. Any netlist of 21 forms fits.
_MAX_TABULATION = 1 << 38
_PROBES = 4096  # Random inputs that show most nonzero functions at once, with no diagram.
# Testing a form for dependence costs an elimination against up to 1,024 others.
_MAX_DEPENDENT_FORMS = 10_000


@dataclass(frozen=True, eq=False, repr=False)
class Target(Displayed):
    """A Boolean function of `n` variables. Build one with `as_target`, or `from_forms`.

    Every target can be evaluated and written as JSON. What concerns the spectrum of g = 1 − 2f
    needs a table or a narrow diagram, and raises `InputError` unless `is_tractable`.

    Attributes:
        forms: Independent strings; bit i of a form says whether it contains x_i.
        h: A netlist whose input j is form j, or a table of 0s and 1s indexed by Σ z_j·2^j.
    """

    n: int
    forms: tuple[int, ...]
    h: Bits | Netlist

    def __repr__(self) -> str:
        return f"Target(n={self.n}, {self._size})"

    @property
    def _size(self) -> str:
        kind = f"{len(self.h.gates):,} gates" if isinstance(self.h, Netlist) else "a table"
        return f"{kind} on {len(self.forms)} forms"

    def _card(self) -> Card:
        """Show the spectrum if it takes no time, and otherwise the forms."""
        if len(self.forms) <= SMALL_TABLE_FORMS:
            strings, coefficients = self.spectrum
            top = np.argsort(-abs(coefficients), kind="stable")[:SHOWN_ROWS]
            terms = list(zip(bits.to_ints(strings[top]), coefficients[top], strict=True))
            table, subject = Table.of_terms(terms, len(strings)), "Its Fourier spectrum"
        else:
            names = [parity_name(bits.set_bits(form)) for form in self.forms[:SHOWN_ROWS]]
            table, subject = Table({"form": names}, len(self.forms)), "Its forms"
        line = f"It is {self._size}, each a XOR of variables. {subject}:"
        return Card(f"A function of {self.n:,} variables", lines=[line], tables=[table])

    @classmethod
    def from_forms(cls, n: int, forms: Sequence[int], h: Bits | Netlist) -> Self:
        """Take forms that may be XORs of each other. Those with the fewest variables are kept."""
        if len(forms) > _MAX_DEPENDENT_FORMS:
            raise InputError(f"the target has more than {_MAX_DEPENDENT_FORMS:,} forms, the limit")
        lightest = set(gf2.Basis(sorted(forms, key=int.bit_count)).strings)
        basis = gf2.Basis(form for form in forms if form in lightest)
        if len(basis) == len(forms):
            return cls(n, tuple(forms), h)
        if not isinstance(h, Netlist):
            coordinates = bits.from_ints(map(basis.include, forms), MAX_TABLE_FORMS)
            points = np.arange(1 << len(basis), dtype=np.uint64)[:, None]
            return cls(n, tuple(basis.strings), h[gf2.cells(points, coordinates)])
        builder = Builder()
        inputs = [builder.new_input() for _ in basis.strings]
        terms = ([inputs[j] for j in bits.set_bits(basis.include(form))] for form in forms)
        output = builder.include(h, [reduce(builder.xor, each, FALSE) for each in terms])
        return cls(n, tuple(basis.strings), builder.netlist(output, inputs))

    def __call__(self, inputs: Rows) -> Bits:
        if isinstance(self.h, Netlist):
            return self.h.on_rows(inputs, self._variables)
        return self.h[gf2.cells(inputs, self._packed_forms)]

    @cached_property
    def netlist(self) -> Netlist:
        if isinstance(self.h, Netlist):
            return self.h
        return (
            Diagram.from_table(self.h).netlist() if self.forms else Netlist(0, (), int(self.h[0]))
        )

    @cached_property
    def table(self) -> Bits:
        """The 2^len(forms) values of h."""
        if not self._has_table:
            raise InputError(
                f"the target is too large for a table, of {MAX_TABLE_FORMS} forms at most"
            )
        return self.h.tabulate() if isinstance(self.h, Netlist) else self.h

    @cached_property
    def diagram(self) -> Diagram | None:
        """A decision diagram of h within the limits, if h has forms and one is found."""
        if not self.forms:
            return None
        if isinstance(self.h, Netlist):
            from shared.targets.ordering import narrow_diagram  # A verifier rarely needs it.

            return narrow_diagram(self.h)
        diagram = Diagram.from_table(self.h)
        return diagram if diagram.is_narrow else None

    @property
    def preferred_diagram(self) -> Diagram | None:
        """The diagram, unless the table is so small that it serves better."""
        return self.diagram if len(self.forms) > SMALL_TABLE_FORMS else None

    @property
    def is_tractable(self) -> bool:
        """Whether it can be Fourier-sampled without a quantum computer."""
        return self._has_table or self.diagram is not None

    def require_tractable(self) -> None:
        if not self.is_tractable:
            raise InputError(
                f"the target is too complex to simulate: it is past the limit of {MAX_TABLE_FORMS} "
                "forms for a table, and no decision diagram was found within the limit on width "
                f"({MAX_DIAGRAM_WIDTH:,}, and {MAX_DIAGRAM_AREA:,} for the sum of squared widths)"
            )

    @property
    def is_zero(self) -> bool:
        """Whether f is 0 everywhere. If it is not tractable, random inputs alone must tell."""
        if self(bits.random_rows(_PROBES, self.n, np.random.default_rng(0))).any():
            return False
        if diagram := self.preferred_diagram:
            return not diagram.layers[-1].any()
        return not (self._has_table and self.table.any())

    def draw_samples(self, count: int, rng: np.random.Generator) -> Rows:
        """Draw each string s with probability ĝ(s)²."""
        return self._fourier.draw(count, rng)

    def coefficient(self, string: int) -> float:
        t = gf2.Basis(self.forms).coordinates(string)
        return 0.0 if t is None else self._fourier.coefficient(t)

    def heavy(self, threshold: float) -> tuple[Rows, Floats]:
        """Return the strings with |ĝ(s)| ≥ `threshold`, and their coefficients.

        A threshold below 1/512 may be refused, for listing too many.
        """
        return self._fourier.heavy(threshold)

    def regret(self, parity: int) -> float:
        """Return how much more often this parity errs than the best one.

        It is exact unless no coefficient reaches 1/512, and then at most 1/1024 too low.
        """
        own = self.coefficient(parity)
        floor = own if len(self.forms) == self.n else max(own, 0)  # ĝ is 0 off the forms' span.
        return (max(self._fourier.largest(), floor) - own) / 2

    @property
    def has_short_spectrum(self) -> bool:
        """Whether `spectrum` and `tau` are known: at most 65,536 coefficients are not zero."""
        return self.is_tractable and self._fourier.whole is not None

    @property
    def spectrum(self) -> tuple[Rows, Floats]:
        """The strings s with ĝ(s) ≠ 0, and those coefficients."""
        if self._fourier.whole is None:
            raise InputError(
                "the target has more than 65,536 nonzero Fourier coefficients, too many to list"
            )
        return self._fourier.whole

    @property
    def tau(self) -> float:
        """The smallest magnitude of a nonzero coefficient."""
        return float(np.abs(self.spectrum[1]).min())

    def to_json(self) -> dict[str, Any]:
        """Return the content of a target file."""
        content: dict[str, Any] = {"n": self.n, "forms": [list(each) for each in self._variables]}
        if len(self.forms) <= SMALL_TABLE_FORMS:
            return content | {"table": (self.table + ord("0")).tobytes().decode()}
        if isinstance(self.h, Netlist):
            return content | {"gates": [list(g) for g in self.h.gates], "output": self.h.output}
        packed = np.packbits(self.h, bitorder="little").tobytes()
        return content | {"packed_table": base64.b64encode(packed).decode()}

    @property
    def _has_table(self) -> bool:
        if not isinstance(self.h, Netlist):
            return True
        rank = len(self.forms)
        return rank <= MAX_TABLE_FORMS and len(self.h.gates) << rank <= _MAX_TABULATION

    @cached_property
    def _fourier(self) -> TableSpectrum | DiagramSpectrum:
        if diagram := self.preferred_diagram:
            return DiagramSpectrum(diagram, self._packed_forms)
        self.require_tractable()
        return TableSpectrum(self.table, self._packed_forms)

    @cached_property
    def _packed_forms(self) -> Rows:
        return bits.from_ints(self.forms, self.n)

    @cached_property
    def _variables(self) -> list[list[int]]:
        return [bits.set_bits(form) for form in self.forms]
