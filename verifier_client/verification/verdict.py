"""The outcome of a verification."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from shared.display import Card, Columns, Tabular
from shared.text import parity_name, printable, variable_lines
from verifier_client.data import Counts
from verifier_client.hypothesis import Hypothesis
from verifier_client.polynomial import Polynomial
from verifier_client.predictor import Predictor
from verifier_client.text import describe_provenance
from verifier_client.verification.audit import Audit, audit
from verifier_client.verification.requirements import Requirements
from verifier_client.verification.support import Support

FLUKE_RISK = 1e-3
"""How often a rejection may name a parity that is no better than a coin."""

_MOST_LISTED_STRINGS = 256  # Keeps the JSON readable. `Verdict.spectrum` has them all.


@dataclass(frozen=True, kw_only=True, eq=False)
class Verdict(Tabular):
    """An acceptance, with the certified parity, or a rejection. It is true only if accepted.

    Attributes:
        reason: What was certified, or why not and what to try, in plain words.
        parity: The sorted indices of the answer's variables; None on a rejection.
        negated: The answer is the parity's negation. Only `allow_negation` allows it.
        best_found: The best parity that was found. On a rejection it is not proven best, and is
            None unless it clearly predicts the labels better than a coin does.
        parity_error: About how often that parity, or its negation if `negated`, errs.
        regret_bound: How much more often the answer can err than the best parity.
        weight_bound: The least Fourier weight that lies on the strings of `spectrum`.
        coefficient_error: How far any Fourier coefficient can be from `spectrum`'s.
        spectrum: The strings found and their coefficients. It is certified only if accepted.
        hypothesis: The ±1 function that was checked, on packed rows.
        known_spectrum: If f is known, its heaviest terms, found without the samples.
        support: What the samples say of the function. None if a rejection left that unknown.
        assumption: What the guarantee takes on trust.
        provenance: The job, by the prover's own account. It is untrusted text.
    """

    requirements: Requirements
    n: int
    reason: str
    parity: list[int] | None = None
    negated: bool = False
    best_found: list[int] | None = None
    parity_error: float | None = None
    regret_bound: float | None = None
    weight_bound: float | None = None
    coefficient_error: float | None = None
    spectrum: Polynomial | None = field(default=None, repr=False)
    checked_predictor: Predictor | None = field(default=None, repr=False)
    hypothesis: Hypothesis | None = field(default=None, repr=False)
    known_spectrum: Polynomial | None = field(default=None, repr=False)
    samples: Counts | None = field(default=None, repr=False)
    support: Support | None = field(default=None, repr=False)
    num_examples: int = 0
    num_check_examples: int = 0
    assumption: str = "The guarantee assumes that the examples' inputs are independent and uniform."
    provenance: dict[str, Any] = field(default_factory=dict)

    @property
    def accepted(self) -> bool:
        return self.parity is not None

    def __bool__(self) -> bool:
        return self.accepted

    @property
    def predictor(self) -> Predictor | None:
        """A model of f itself, with its certified `error_bound`. None on a rejection."""
        return self.checked_predictor if self.accepted else None

    @property
    def num_samples(self) -> int:
        return self.samples.total if self.samples else 0

    @property
    def sampled_spectrum(self) -> Polynomial | None:
        """The most complete spectrum that is known, to compare the samples with."""
        own = self.spectrum if self.hypothesis is None else self.hypothesis.spectrum
        spectra = [each.without_zeros() for each in (self.known_spectrum, own) if each]
        return max(spectra, key=lambda each: (each.coefficients**2).sum(), default=None) or None

    @cached_property
    def audit(self) -> Audit | None:
        """How the samples fit the certified spectrum. It has no bearing on the verdict."""
        spectrum = self.sampled_spectrum
        if not (self.accepted and spectrum and self.samples and self.num_samples):
            return None
        least_weight = None if self.known_spectrum else self.weight_bound
        return audit(self.samples, spectrum, least_weight=least_weight)

    @property
    def shows_noise(self) -> bool:
        """Whether the audit's flip rates mean anything: uniform samples look alike at any rate."""
        return self.support is None or self.support.finding != "looks-uniform"

    def without_best_found(self) -> Verdict:
        return replace(self, best_found=None, parity_error=None, negated=False)

    def without_fluke(self, chance_level: float) -> Verdict:
        """Drop a rejection's best parity if its coefficient is no higher than chance explains."""
        if self.accepted or self.parity_error is None or 1 - 2 * self.parity_error > chance_level:
            return self
        return self.without_best_found()

    def __repr__(self) -> str:
        if self.parity is None:
            return f"Verdict(rejected, n={self.n}: {printable(self.reason, 80)})"
        return f"Verdict(accepted, n={self.n}: {parity_name(self.parity, negated=self.negated)})"

    def __str__(self) -> str:
        lines = "\n".join([*self._findings(), *self._circumstances()])
        return f"{'ACCEPTED' if self.accepted else 'REJECTED'}: {lines}"

    def _findings(self) -> list[str]:
        lines = [self.reason]
        if not self.accepted and self.best_found is not None:
            lines.append(
                f"The best parity found is {parity_name(self.best_found, negated=self.negated)}, "
                f"which errs on about {self.parity_error:.1%} of inputs. It is not proven best."
            )
        return lines + variable_lines(self.best_found or [])

    def _circumstances(self) -> list[str]:
        lines = [self.assumption] if self.accepted else []
        if self.num_examples:
            samples = "1 sample" if self.num_samples == 1 else f"{self.num_samples:,} samples"
            # With no examples for the check, it was made against the user's own target.
            used = f"{self.num_examples:,} examples" if self.num_check_examples else "the target"
            lines.append(f"Used {samples} and {used}.")
        if self.support and self.support.passes:
            lines.append(self.support.sentence)
        if self.audit and self.shows_noise:
            lines += self.audit.summary()
        if self.provenance:
            lines.append(describe_provenance(self.provenance))
        return lines

    def _columns(self) -> Columns:
        """The certified spectrum. A rejection has none."""
        if self.accepted and self.spectrum:
            return self.spectrum._columns()
        return {"bits": [], "parity": [], "coefficient": []}

    def _card(self) -> Card:
        reason, *findings = self._findings()
        return Card(
            f"A function of {self.n:,} variables",
            outcome=("Accepted" if self.accepted else "Rejected", self.accepted),
            lines=[reason if self.accepted else reason[:1].upper() + reason[1:], *findings],
            tables=[self.spectrum.shown_terms()] if self.accepted and self.spectrum else [],
            notes=self._circumstances(),
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "verdict": "accepted" if self.accepted else "rejected",
            "parity": self.parity,
            "negated": self.negated,
            "reason": self.reason,
            "best_found": self.best_found,
            "parity_error": self.parity_error,
            "predictor_error_bound": self.predictor.error_bound if self.predictor else None,
            "regret_bound": self.regret_bound,
            "weight_bound": self.weight_bound,
            "coefficient_error": self.coefficient_error,
            "assumption": self.assumption,
            "n": self.n,
            **vars(self.requirements),
            "num_samples": self.num_samples,
            "num_examples": self.num_examples,
            "num_check_examples": self.num_check_examples,
            **_spectrum_json(self.spectrum if self.accepted else None),
            "support": self.support.to_json() if self.support else None,
            "audit": self.audit.to_json() if self.audit else None,
            "provenance": self.provenance,
        }


def _spectrum_json(spectrum: Polynomial | None) -> dict[str, Any]:
    if not spectrum:
        return dict.fromkeys(["spectrum", "num_terms", "bounds_cover"])
    shown = spectrum.heaviest(_MOST_LISTED_STRINGS)
    cover = "the terms in `spectrum`"
    if len(shown) < len(spectrum):
        cover = f"all {len(spectrum):,} terms, of which `spectrum` has the {len(shown)} heaviest"
    return {"spectrum": shown.to_json(), "num_terms": len(spectrum), "bounds_cover": cover}
