"""The sign of a polynomial as a predictor, and the file that holds one."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from shared import bits
from shared.bits import Bits, Rows
from shared.display import Card, Columns, Tabular
from shared.errors import InputError
from shared.limits import MAX_WIDTH
from shared.outputs import write_output
from shared.progress import working
from verifier_client.polynomial import Polynomial
from verifier_client.readers import as_examples
from verifier_client.text import at_most, confidence

_FORMAT, _VERSION = "qverify-predictor", 1


@dataclass(frozen=True, eq=False)
class Predictor(Tabular):
    """Predicts f(x) = 1 where the polynomial is negative, and 0 elsewhere.

    Attributes:
        error_bound: It errs on at most this share of uniform inputs, except with probability
            `delta`. Both are None if its file gave no bound.
    """

    polynomial: Polynomial
    error_bound: float | None = None
    delta: float | None = None

    def __repr__(self) -> str:
        p = self.polynomial
        return f"Predictor(n={p.n}, terms={len(p)}, error_bound={self.error_bound})"

    def _columns(self) -> Columns:
        return self.polynomial._columns()

    def _card(self) -> Card:
        lines = ["It predicts 1 where the sum of these terms is negative."]
        if self.error_bound is not None:
            surety = f", with {confidence(self.delta)} confidence" if self.delta else ""
            lines.append(f"Its rate of errors is at most {at_most(self.error_bound)}{surety}.")
        title = f"A predictor of {self.polynomial.n:,} variables"
        return Card(title, lines=lines, tables=[self.polynomial.shown_terms()])

    def __call__(self, inputs: Rows) -> Bits:
        with working("predicting"):
            return (self.polynomial(inputs) < 0).astype(np.uint8)

    def predict(self, inputs: Any) -> Bits:
        """Return a label for each row of a 0/1 array or DataFrame whose column i is x_i."""
        examples = as_examples((inputs, np.zeros(len(inputs), np.uint8)))
        if examples.n != self.polynomial.n:
            raise InputError(
                f"the inputs have {examples.n} variables, but the predictor has {self.polynomial.n}"
            )
        return self(examples.inputs)

    def save(self, path: str | Path) -> None:
        p = self.polynomial
        terms = {bits.to_text(string, p.n): coefficient for string, coefficient in p.terms()}
        document: dict[str, Any] = {"format": _FORMAT, "version": _VERSION, "n": p.n}
        document |= {"error_bound": self.error_bound, "delta": self.delta, "coefficients": terms}
        write_output(path, json.dumps(document, indent=1) + "\n")

    @classmethod
    def load(cls, path: str | Path) -> Self:
        try:
            document = json.loads(Path(path).read_bytes())
            return cls(_parse(document), _rate(document, "error_bound"), _rate(document, "delta"))
        except (ValueError, OverflowError, RecursionError) as error:
            raise InputError(f"{path} is not a predictor that qverify saved: {error}") from None


def _rate(document: dict[str, Any], key: str) -> float | None:
    value: float | None = document.get(key)
    if value is not None and not (type(value) in (int, float) and 0 <= value <= 1):
        raise ValueError(f"its {key} must be a number from 0 to 1")
    return value


def _parse(document: Any) -> Polynomial:
    match document:
        case {"format": name, "version": version} if name == _FORMAT and version != _VERSION:
            raise ValueError(f"its version is not {_VERSION}, the one that this qverify reads")
        case {"format": name, "version": _, "n": int(n), "coefficients": dict(terms)} if (
            name == _FORMAT and 1 <= n <= MAX_WIDTH
        ):
            for text, coefficient in terms.items():
                if not re.fullmatch(f"[01]{{{n:d}}}", text) or type(coefficient) not in (
                    int,
                    float,
                ):
                    raise ValueError(f"each coefficient must map a string of {n} bits to a number")
            strings = bits.from_ints((int(text, 2) for text in terms), n)
            return Polynomial(n, strings, np.array(list(terms.values()), float))
    raise ValueError(f"it needs format, version, coefficients, and an n from 1 to {MAX_WIDTH}")
