"""The usual mistakes of bit and column order, which make good samples and examples disagree."""

from dataclasses import dataclass

import numpy as np

from shared import bits
from shared.bits import Rows

LABEL_FIRST = (
    "The label may be the first column of the examples, which shifts the column order: put it "
    "last, or name it y in a header."
)
Q0_FIRST = "If qubit 0 is leftmost in them, pass `bit_order='q0-first'`. "
_FIT = "the samples fit the function when their bits are"
_COLUMNS = "Check the examples' column order (x0 first, the label last) and which qubit is which."


@dataclass(frozen=True)
class Reordering:
    """Reverse the bits of a sample or not, then rotate them `shift` places to the left."""

    reverse: bool
    shift: int

    def __call__(self, rows: Rows, n: int) -> Rows:
        read = bits.unpack(rows, n)
        return bits.pack(np.roll(read[:, ::-1] if self.reverse else read, self.shift, axis=1))

    @property
    def finding(self) -> str:
        if self.reverse:
            return "reversed"
        return "label-first" if self.shift == 1 else "shifted"

    def __str__(self) -> str:
        if self.reverse:
            return f"{_FIT} reversed. {Q0_FIRST}{_COLUMNS}"
        places = "one place" if abs(self.shift) == 1 else f"{abs(self.shift)} places"
        side = "left" if self.shift > 0 else "right"
        advice = {1: LABEL_FIRST, -1: f"If they are raw shots, y must be leftmost. {_COLUMNS}"}
        return f"{_FIT} shifted {places} to the {side}. {advice.get(self.shift, _COLUMNS)}"


USUAL_REORDERINGS = (
    Reordering(reverse=True, shift=0),
    # In reversed raw shots, x0 was taken for y. So the samples have y, which is 1, in its place.
    Reordering(reverse=True, shift=1),
    # With the label first, the last variable is taken for the label and the rest move up.
    Reordering(reverse=False, shift=1),
    Reordering(reverse=False, shift=-1),
)
