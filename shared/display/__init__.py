"""How results show themselves: in a `repr`, in Jupyter, and as a DataFrame.

A result describes itself as a `Card` of plain values. Only `html` knows how one is drawn, and it
loads with the first display.
"""

from __future__ import annotations

import reprlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from shared import bits
from shared.text import parity_name

if TYPE_CHECKING:
    import pandas

SHOWN_ROWS = 10

Columns = Mapping[str, Any]
_Record = TypeVar("_Record", bound="Record")
_BRIEF = reprlib.Repr()
_BRIEF.maxstring, _BRIEF.maxother, _BRIEF.maxlevel = 70, 120, 2


class Table(NamedTuple):
    """At least the first `SHOWN_ROWS` of `num_rows` rows. The column `bars` is also drawn."""

    columns: Columns
    num_rows: int
    bars: str | None = None

    @classmethod
    def of_text(cls, rows: Sequence[Sequence[str]], num_rows: int | None = None) -> Table:
        """Take what is printed in a terminal: a header, and rows of text."""
        columns = {name: cells for name, *cells in zip(*rows, strict=True) if name}
        return cls(columns, len(rows) - 1 if num_rows is None else num_rows)

    @classmethod
    def of_terms(cls, heaviest: Sequence[tuple[int, float]], num_terms: int) -> Table:
        """Take a spectrum's first strings and their coefficients."""
        columns = {
            "parity": [parity_name(bits.set_bits(string)) for string, _ in heaviest],
            "coefficient": [coefficient for _, coefficient in heaviest],
        }
        return cls(columns, num_terms, bars="coefficient")


class Card(NamedTuple):
    """A result at a glance. Every string in it is shown as text, never as markup.

    Attributes:
        outcome: A word or two for a badge, and whether that is good news.
        lines: Sentences, which may name arguments in backticks.
        flips: The rates of 0 → 1 and of 1 → 0 by qubit, to draw.
        notes: Sentences of less weight, shown last.
    """

    title: str
    outcome: tuple[str, bool] | None = None
    lines: Sequence[str] = ()
    facts: Mapping[str, Any] | None = None
    tables: Sequence[Table] = ()
    flips: tuple[Sequence[float], Sequence[float]] | None = None
    notes: Sequence[str] = ()


def brief_repr(result: object, /, **fields: Any) -> str:
    """Leave out the fields that are None, and cut the long ones short."""
    shown = (f"{name}={_BRIEF.repr(value)}" for name, value in fields.items() if value is not None)
    return f"{type(result).__name__}({', '.join(shown)})"


class Displayed:
    def _card(self) -> Card:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        from shared.display.html import render

        return render(self._card())


class Tabular(Displayed):
    def _columns(self) -> Columns:
        raise NotImplementedError

    def to_dataframe(self) -> pandas.DataFrame:
        """Return the whole table, with nothing rounded. This needs pandas."""
        import pandas

        return pandas.DataFrame(self._columns())


class Record(Displayed):
    """A few named values: alone, or as a row of a `Listing`."""

    def _row(self) -> dict[str, Any]:
        return dict(vars(self))

    def _shown_row(self) -> dict[str, Any]:
        return self._row()

    def _card(self) -> Card:
        return Card(type(self).__name__, facts=self._shown_row())

    def __repr__(self) -> str:
        return brief_repr(self, **self._row())


class _Records(Tabular):
    def _columns(self: Any) -> Columns:
        return _by_column([each._row() for each in self])

    def _card(self: Any) -> Card:
        columns = _by_column([each._shown_row() for each in self[:SHOWN_ROWS]])
        return Card("" if self else "The list is empty", tables=[Table(columns, len(self))])

    def __repr__(self: Any) -> str:
        shown = [*map(repr, self[:2]), *[f"… {len(self) - 2:,} more"] * (len(self) > 2)]
        return f"[{', '.join(shown)}]"


class Listing(_Records, list[_Record]):
    """A list of records that shows as a table."""


class FrozenListing(_Records, tuple[_Record, ...]):
    """A tuple of records that shows as a table."""


def _by_column(rows: Sequence[dict[str, Any]]) -> Columns:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}
