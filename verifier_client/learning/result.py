"""What `learn` returns, as a record, as text and as JSON."""

from dataclasses import dataclass
from typing import Any

from shared import bits
from shared.display import SHOWN_ROWS, Card, Columns, Tabular
from shared.text import parity_name, variable_lines
from verifier_client import text
from verifier_client.polynomial import Polynomial
from verifier_client.predictor import Predictor
from verifier_client.text import table


@dataclass(frozen=True, eq=False, kw_only=True)
class Learned(Tabular):
    """What `learn` found. It holds only if the samples are honest.

    Attributes:
        spectrum: Estimates of ĝ, heaviest first. Those below `resolution` are left out.
        parity: The variables of the parity with the largest estimate.
        held_out_error: How often the predictor errs on `num_held_out` unseen examples, or, if that
            is zero, on the whole truth table.
        error_bound: The predictor errs at most this often, except with probability `delta`.
    """

    spectrum: Polynomial
    resolution: float
    parity: list[int]
    parity_error: float
    predictor: Predictor
    held_out_error: float
    error_bound: float
    num_held_out: int
    delta: float

    def to_json(self) -> dict[str, Any]:
        return {
            "verified": False,
            "n": self.spectrum.n,
            "parity": self.parity,
            "parity_error": self.parity_error,
            "spectrum": self.spectrum.to_json(),
            "resolution": self.resolution,
            "held_out_error": self.held_out_error,
            "error_bound": self.error_bound,
            "num_held_out": self.num_held_out,
        }

    def __repr__(self) -> str:
        return f"Learned(n={self.spectrum.n}, terms={len(self.spectrum)}, {self.predictor!r})"

    def _parity_lines(self) -> list[str]:
        if 1 - 2 * self.parity_error < self.resolution:
            return ["No parity was found that predicts the labels clearly better than a coin."]
        name, error = parity_name(self.parity), self.parity_error
        found = f"Best parity found: {name}. It errs on about {error:.1%} of inputs."
        return [found, *variable_lines(self.parity)]

    def _predictor_line(self) -> str:
        if not self.num_held_out:
            return (
                f"Predictor: wrong on {self.held_out_error:.1%} of the truth table's rows. Nothing "
                "was held out, so this is exact for these labels alone: any noise in them may "
                "have been learned too."
            )
        return (
            f"Predictor: wrong on {self.held_out_error:.1%} of {self.num_held_out:,} held-out "
            f"examples (a rate of at most {text.at_most(self.error_bound)}, with "
            f"{text.confidence(self.delta)} confidence)."
        )

    def _findings(self) -> list[str]:
        if len(self.spectrum):
            weight = min(1.0, float((self.spectrum.coefficients**2).sum()))
            found = (
                f"Coefficients of size {self.resolution:.2g} or more: {len(self.spectrum):,}, with "
                f"about {weight:.0%} of the Fourier weight. The heaviest:"
            )
        else:
            found = (
                "No string from the samples fits the examples. Check that both are of the same "
                "function, or try more shots or examples."
            )
        return [
            "Not verified: this trusts the prover. For a certified parity, use `verify`.",
            *self._parity_lines(),
            self._predictor_line(),
            found,
        ]

    def __str__(self) -> str:
        terms = self.spectrum.terms()[:SHOWN_ROWS]
        rows = [[f"{c:+.4f}", parity_name(bits.set_bits(s))] for s, c in terms]
        listing = [table([["coefficient", "parity"], *rows])] if rows else []
        return "\n".join([*self._findings(), *listing])

    def _columns(self) -> Columns:
        return self.spectrum._columns()

    def _card(self) -> Card:
        title = f"Learned: a function of {self.spectrum.n:,} variables"
        return Card(title, lines=self._findings(), tables=[self.spectrum.shown_terms()])
