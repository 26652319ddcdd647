"""A ±1 function h that the verifier can evaluate, and what it can prove about h's own spectrum.

No example is spent here. docs/protocol.md proves the bounds.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

import numpy as np

from shared import bits, gf2
from shared.bits import Floats, Ints, Rows
from shared.display import Card, Displayed, brief_repr
from verifier_client.polynomial import Polynomial

Signs = Callable[[Rows], Floats]
# Given the basis V, returns h(Vu) for every u, in the order of `gf2.span`.
OnSubspace = Callable[[Rows], Floats]

# Each listed string costs a pass over the examples, and the lightest ones hardly affect a bound.
MAX_LISTED = 4096
# On a random subspace, a light string may fall in a heavy one's bin and so look heavy. The median
# of three subspaces seldom does.
_PILOT_DRAWS = 3
# In standard errors. A string of coefficient zero passes less than once in a million.
_LISTING_THRESHOLD = 5
# By Chebyshev, an estimate is two standard deviations out at most one time in four.
_DEVIATIONS = 2
_NUM_CLAIMS = 4  # They share the risk: `listed_error`, both ends of `unlisted`, and `weight`.


@dataclass(frozen=True, eq=False)
class Hypothesis(Displayed):
    """h, and claims about ĥ that hold together except with probability `risk`.

    Attributes:
        spectrum: The listed strings, and an estimate c_s of each ĥ(s).
        listed_error: λ ≥ |ĥ(s) − c_s| for every listed string.
        unlisted: The range of ĥ(s) over all other strings. It is (∞, −∞) if there is none.
        weight: At most Σ ĥ(s)² over the listed strings.
    """

    signs: Signs
    spectrum: Polynomial
    listed_error: float
    unlisted: tuple[float, float]
    weight: float
    risk: float

    def __repr__(self) -> str:
        return brief_repr(self, spectrum=self.spectrum)

    def _card(self) -> Card:
        return Card("The function that was checked", tables=[self.spectrum.shown_terms()])

    def __call__(self, inputs: Rows) -> Floats:
        return self.signs(inputs)

    @property
    def error(self) -> float:
        """μ ≥ |ĥ(s) − c_s| for all 2ⁿ strings, where an unlisted string has c_s = 0."""
        return max(self.listed_error, -self.unlisted[0], self.unlisted[1])


def tabulated(n: int, forms: Rows, table: Floats, candidates: Rows | None = None) -> Hypothesis:
    """Compute the spectrum of a ±1 table over independent forms, exactly.

    It lists the heaviest strings, or with `candidates` the heaviest among those.
    """
    basis, coefficients = gf2.Basis(bits.to_ints(forms)), gf2.walsh(table) / len(table)

    def indices(strings: Rows) -> Ints:
        """Locate in `coefficients` those of the strings that the forms span."""
        found = map(basis.coordinates, bits.to_ints(strings))
        return np.array([index for index in found if index is not None], np.int64)

    offered = np.arange(len(table)) if candidates is None else np.unique(indices(candidates))
    offered = offered[coefficients[offered] != 0]
    kept = offered[np.argsort(-abs(coefficients[offered]), kind="stable")[:MAX_LISTED]]
    listed = _with_spare(gf2.combine(forms, kept), n)
    spare = indices(listed[len(kept) :])
    values = np.append(coefficients[kept], coefficients[spare].sum())[: len(listed)]
    spectrum = Polynomial(n, listed, values)
    rest = np.delete(coefficients, np.append(kept, spare))
    if len(rest) + len(spectrum) < 1 << n:
        rest = np.append(rest, 0.0)
    return Hypothesis(
        lambda inputs: table[gf2.cells(inputs, forms)],
        spectrum.heaviest(),
        listed_error=0.0,
        unlisted=(float(rest.min(initial=math.inf)), float(rest.max(initial=-math.inf))),
        weight=float(spectrum.coefficients @ spectrum.coefficients),
        risk=0.0,
    )


def estimated(
    n: int,
    signs: Signs,
    on_subspace: OnSubspace,
    candidates: Rows,
    *,
    dimension: int,
    risk: float,
    rng: np.random.Generator,
) -> Hypothesis:
    """Estimate h's heavy candidates, then bound all of its spectrum on fresh random subspaces."""
    size = (1 << dimension) - 1

    def transform() -> tuple[Rows, Floats]:
        """Draw V. At index Vᵀs is the mean of h·χ_s over the points Vu with u ≠ 0."""
        basis = bits.random_rows(dimension, n, rng)
        values = on_subspace(basis)
        return basis, (gf2.walsh(values) - values[0]) / size

    pilots = [transform() for _ in range(_PILOT_DRAWS)]

    def estimate(strings: Rows) -> Polynomial:
        found = [means[gf2.cells(strings, basis)] for basis, means in pilots]
        return Polynomial(n, strings, np.median(found, axis=0))

    threshold = _LISTING_THRESHOLD / math.sqrt(size)
    heavy = estimate(np.unique(candidates, axis=0)).heaviest(MAX_LISTED, smallest=threshold)
    p = estimate(_with_spare(heavy.strings, n)).heaviest()
    norm = float(np.linalg.norm(p.coefficients))

    low, high, listed_error, overlap = math.inf, -math.inf, 0.0, math.inf
    # A claim fails only if every one of the draws is far out.
    for _ in range(math.ceil(math.log(_NUM_CLAIMS / risk, _DEVIATIONS**2))):
        basis, means = transform()
        bins = gf2.cells(p.strings, basis)
        overlap = min(overlap, float(p.coefficients @ means[bins]))
        # The same means for p itself, which leaves those of the residual h − p.
        own = np.bincount(bins, p.coefficients, size + 1) * (size + 1) - p.coefficients.sum()
        means -= own / size
        low, high = min(low, float(means.min())), max(high, float(means.max()))
        listed_error = max(listed_error, float(abs(means[bins]).max()))
    overlap -= _DEVIATIONS * norm / math.sqrt(size)  # Now at most E[h·p].
    margin = _DEVIATIONS * math.sqrt(max(0.0, 1 - 2 * overlap + norm**2) / size)
    return Hypothesis(
        signs,
        p,
        listed_error=listed_error + margin,
        unlisted=(low - margin, high + margin),
        weight=min(1.0, overlap / norm) ** 2 if overlap > 0 else 0.0,
        risk=risk,
    )


def _with_spare(strings: Rows, n: int) -> Rows:
    """Add the first string that is not listed.

    If every listed coefficient is negative, as for a negated parity, this one is a better answer.
    """
    listed = set(bits.to_ints(strings))
    spare = next(string for string in count() if string not in listed)
    return np.concatenate([strings, bits.from_ints([spare], n)]) if spare < 1 << n else strings
