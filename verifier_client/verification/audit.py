"""How the samples fit a certified spectrum. It describes the prover; no verdict rests on it.

Two mixtures of noisy copies of the spectrum's strings are fitted. In the honest one, each string
has the share that its squared coefficient gives. In the free one, it may have any share. A string
is flagged if its count is too far from the honest one's for chance, and its free share is far off.

The spectrum may lack some of the function's strings. Where strings lie far apart, the samples of
those show as background. Where they lie close together, such samples would be mistaken for flips,
so the samples farthest from the listed strings are set aside first.
"""

import math
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shared import bits
from shared.bits import Floats, Ints, Rows
from shared.display import Card, Columns, FrozenListing, Record, Table, Tabular, brief_repr
from verifier_client.data import Counts
from verifier_client.polynomial import Polynomial
from verifier_client.rectification.mixture import Mixture, SufficientStatistics, thin
from verifier_client.verification.sample_model import MOST_ZEROS

_FALSE_ALARM_RATE = 1e-3  # The chance that any string of an honest prover is flagged.
_TOLERATED_FACTOR = 2.0  # Gate errors on real devices change a string's share by less than this.
_MAX_LISTED = 256  # Keeps the record small.
_NEARLY_UNIFORM = 0.05  # Flip rates this close to 1/2 mean that the fit found nothing.
_LIGHT_TAIL = 0.05  # Unlisted weight that hardly moves any share.
_TOO_FLAT = 0.9  # With more weight unlisted, too few samples are of listed strings to fit.
# A share of the bits. Strings this close can be mistaken for noisy copies of each other.
_CROWDED = 1 / 8
_DEVIATIONS = 3  # The margin for chance, in standard deviations.
# EM stops after this many steps, or once a step gains this many nats for each fitted number. Chance
# alone is worth half a nat each.
_STEPS, _SETTLED = 25, 0.005
# Samples are thinned to keep each EM step, and the distances, to some tens of milliseconds.
_MAX_CELLS, _MAX_COMPARISONS = 1 << 21, 1 << 27


@dataclass(frozen=True, repr=False)
class StringShare(Record):
    """One string's share of the samples, leaving aside the background and the excess near zero."""

    bits: str
    expected: float
    observed: float
    flag: str | None
    """`missing`, `over-represented` or None."""


@dataclass(frozen=True)
class Audit(Tabular):
    num_samples: int
    num_examined: int
    """Large inputs are audited on a random part."""
    fit: float
    """The share of samples that are noisy copies of the spectrum, in its proportions."""
    background: float
    zero_excess: float
    """The share of the samples that are all-zero shots in which y flipped to 1."""
    mean_flip_rate: float
    flips_0_to_1: tuple[float, ...]
    flips_1_to_0: tuple[float, ...]
    """By qubit. Where no string has the bit to flip, the rate is the mean."""
    strings: tuple[StringShare, ...]
    """At most 256: the flagged ones first, then the heaviest."""
    num_missing: int
    num_over_represented: int
    unlisted_weight: float = 0.0
    """The Fourier weight that the spectrum leaves out. Its samples count as background."""
    is_crowded: bool = False
    """Many unlisted strings look like flips. No qubit or string is then singled out."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "strings", FrozenListing(self.strings))

    def __repr__(self) -> str:
        fit, rate = round(self.fit, 3), round(self.mean_flip_rate, 4)
        return brief_repr(self, num_samples=self.num_samples, fit=fit, mean_flip_rate=rate)

    def _columns(self) -> Columns:
        return FrozenListing(self.strings)._columns()

    def _card(self) -> Card:
        has_rates = bool(self.strings) and not self.is_crowded
        return Card(
            f"How {self.num_samples:,} samples fit the spectrum",
            lines=self.summary(),
            tables=[Table(self._columns(), len(self.strings), bars="observed")],
            flips=(self.flips_0_to_1, self.flips_1_to_0) if has_rates else None,
        )

    def to_json(self) -> dict[str, Any]:
        fields = {**vars(self), "strings": tuple(map(asdict, self.strings))}
        return {key: list(each) if type(each) is tuple else each for key, each in fields.items()}

    def summary(self) -> list[str]:
        if self.unlisted_weight > _TOO_FLAT:
            return ["The listed strings carry too little weight for flip rates to be fitted."]
        if not self.strings:
            return ["The samples are too noisy for flip rates to be fitted."]
        worst = np.maximum(self.flips_0_to_1, self.flips_1_to_0)
        if self.is_crowded:
            return [
                f"In the samples nearest to the listed strings, {self.mean_flip_rate:.1%} of the "
                "bits are flipped.",
                f"The other {self.background:.0%} may be unlisted strings, which look like flips.",
            ]
        unlisted = ""
        if self.unlisted_weight > _LIGHT_TAIL:
            unlisted = f" (unlisted strings may give {self.unlisted_weight:.0%})"
        return [
            f"{self.fit:.0%} of the samples fit the spectrum; {self.background:.0%} are background"
            f"{unlisted}, and {self.zero_excess:.0%} are all-zero shots in which y flipped.",
            f"Bits flip at {self.mean_flip_rate:.1%} on average, and at worst at "
            f"{worst.max():.1%} (qubit {worst.argmax()}).",
            f"Strings that noise does not explain: {self.num_missing} missing, "
            f"{self.num_over_represented} over-represented."
            if self.num_missing or self.num_over_represented
            else "No string is significantly missing or over-represented.",
        ]


def audit(samples: Counts, spectrum: Polynomial, *, least_weight: float | None = None) -> Audit:
    """Compare n-bit samples with the distribution c² that an honest prover draws from.

    `least_weight` bounds the listed strings' weight, if the coefficients are only estimates.
    """
    unlisted = max(0.0, 1 - float(spectrum.coefficients @ spectrum.coefficients))
    most_unlisted = max(unlisted, 0 if least_weight is None else 1 - least_weight)
    if unlisted > _TOO_FLAT:
        return replace(_unrelated(samples), unlisted_weight=unlisted)
    strings = spectrum.heaviest().strings[: np.count_nonzero(spectrum.coefficients)]
    if most_unlisted * samples.total < 1 / 2 or not _are_crowded(strings, spectrum.n):
        return replace(_audit_as_whole(samples, spectrum), unlisted_weight=unlisted)
    most = _affordable_rows(strings, spectrum.n)
    examined = thin(samples, most, np.random.default_rng(0), max_shots=most)
    nearest = _without_farthest(examined, strings, most_unlisted)
    of_nearest, kept = _audit_as_whole(nearest, spectrum), nearest.total / examined.total
    if unlisted <= _LIGHT_TAIL and most_unlisted <= _DEVIATIONS * _LIGHT_TAIL:
        return replace(
            _audit_as_whole(samples, spectrum),
            flips_0_to_1=of_nearest.flips_0_to_1,
            flips_1_to_0=of_nearest.flips_1_to_0,
            mean_flip_rate=of_nearest.mean_flip_rate,
            unlisted_weight=unlisted,
        )
    pooled = (of_nearest.mean_flip_rate,) * spectrum.n
    return replace(
        of_nearest,
        num_samples=samples.total,
        num_examined=examined.total,
        flips_0_to_1=pooled,
        flips_1_to_0=pooled,
        fit=kept * of_nearest.fit,
        zero_excess=kept * of_nearest.zero_excess,
        background=1 - kept * (1 - of_nearest.background),
        strings=tuple(replace(each, flag=None) for each in of_nearest.strings),
        num_missing=0,
        num_over_represented=0,
        unlisted_weight=unlisted,
        is_crowded=True,
    )


def _unrelated(samples: Counts) -> Audit:
    none = (0.0,) * samples.num_bits
    return Audit(samples.total, 0, 0.0, 1.0, 0.0, 0.0, none, none, (), 0, 0)


def _are_crowded(strings: Rows, n: int) -> bool:
    """Unlisted strings are mostly XORs of listed ones, and so lie about as close together."""
    if len(strings) < 2:
        return not strings.any()  # A constant may stand for an AND, whose strings are all short.
    distances = np.sort(bits.distances(strings[:_MAX_LISTED], strings[:_MAX_LISTED]))
    return bool(np.median(distances[:, 1]) <= max(2, _CROWDED * n))


def _without_farthest(samples: Counts, strings: Rows, share: float) -> Counts:
    """Drop the samples farthest from the strings: as many as unlisted weight `share` may give."""
    rows = np.repeat(samples.rows, samples.counts, axis=0)
    distances = bits.distances(rows, strings).min(axis=1)
    order = np.lexsort((np.random.default_rng(0).random(len(rows)), distances))
    mean = share * len(rows)
    count = len(rows) - math.ceil(mean + _DEVIATIONS * math.sqrt(mean * (1 - share)))
    return Counts.from_rows(rows[order[: max(count, np.sum(distances == 0))]], samples.num_bits)


def _audit_as_whole(samples: Counts, spectrum: Polynomial) -> Audit:
    """Audit as if the spectrum lacked no string."""
    n, squares = spectrum.n, spectrum.coefficients**2
    unrelated = _unrelated(samples)
    if not samples.total or not squares.any():
        return unrelated
    strings, ideal = spectrum.strings[squares > 0], squares[squares > 0] / squares.sum()
    examined = thin(samples, _affordable_rows(strings, n), np.random.default_rng(0))
    kept, flip_rate = _survey(examined, strings, ideal)
    strings, expected = strings[kept], ideal[kept]
    free, departures = _compare(examined, strings, expected, flip_rate, num_tests=2 * len(ideal))
    if abs(free.flips - 0.5).mean() < _NEARLY_UNIFORM:
        return replace(unrelated, num_examined=examined.total)

    shares, zero_excess = _split_zero(free.weights, expected, ~strings.any(axis=1), examined.total)
    observed = shares / max(shares.sum(), 1 / examined.total)
    # Errors inside the oracle move weight between strings, towards equal shares.
    missing = (departures < 0) & (observed < expected / _TOLERATED_FACTOR)
    over = (departures > 0) & (observed > _TOLERATED_FACTOR * expected.clip(1 / len(ideal)))
    flags = np.select([missing, over], ["missing", "over-represented"], "").tolist()
    listed = np.lexsort((-expected, ~(missing | over)))[:_MAX_LISTED]
    misplaced = (observed - expected).clip(0).sum()
    misplaced -= _misplaced_by_chance(ideal, shares.sum() * examined.total)
    return Audit(
        num_samples=samples.total,
        num_examined=examined.total,
        fit=float(shares.sum() * np.clip(1 - misplaced, 0, 1)),
        background=free.background,
        zero_excess=zero_excess,
        mean_flip_rate=float(free.mean_rates.mean()),
        flips_0_to_1=tuple(free.flips[0].tolist()),
        flips_1_to_0=tuple(free.flips[1].tolist()),
        strings=tuple(
            StringShare(
                bits.to_text(string, n), float(expected[k]), float(observed[k]), flags[k] or None
            )
            for k, string in zip(listed, bits.to_ints(strings[listed]), strict=True)
        ),
        num_missing=int(missing.sum()),
        num_over_represented=int(over.sum()),
    )


def _affordable_rows(strings: Rows, n: int) -> int:
    by_centres = max(_MAX_CELLS // len(strings), math.isqrt(_MAX_CELLS // 4))
    return min(_MAX_CELLS // max(n, 128), _MAX_COMPARISONS // strings.size, by_centres)


def _survey(samples: Counts, strings: Rows, expected: Floats) -> tuple[Ints, float]:
    """Pick the strings that are heavy or nearest to a sample, and guess the flip rate."""
    distances = bits.distances(samples.rows, strings)
    heaviest = np.argsort(-expected, kind="stable")[:_MAX_LISTED]
    mean_distance = np.average(distances.min(axis=1), weights=samples.counts)
    flip_rate = float(np.clip(mean_distance / samples.num_bits, 0.01, 0.35))
    return np.union1d(heaviest, distances.argmin(axis=1)), flip_rate


def _compare(
    samples: Counts, strings: Rows, expected: Floats, flip_rate: float, *, num_tests: int
) -> tuple[Mixture, Floats]:
    """Return the free mixture, and +1 or −1 for each string that is too common or too rare."""
    # The last centre is the y = 0 branch, which a flip of y turns into samples.
    centres = np.pad(bits.unpack(strings, samples.num_bits), ((0, 1), (0, 0)))
    start = Mixture.around(centres, flip_rate=flip_rate)
    # Any start will do that gives some weight to the strings, to zero and to the background.
    start = replace(start, weights=np.append(0.85 * expected, 0.05))
    honest, honest_tally = _fit(start, samples, expected, _STEPS)
    free, free_tally = _fit(start, samples, None, _STEPS)
    limit = math.log(num_tests / _FALSE_ALARM_RATE)
    # For an honest prover, twice the gain is χ² with a degree of freedom for each string.
    if free_tally.log_likelihood - honest_tally.log_likelihood < len(strings) + 1.5 * limit:
        tally = honest_tally
        free, _ = _fit(honest, samples, None, _STEPS)
    else:
        free, tally = _fit(free, samples, None, 4 * _STEPS)  # EM is slow among close strings.
    seen, mean = tally.shots[0, :-1], expected * _spectrum_samples(tally)
    # The exponent of Chernoff's bound for a Poisson count.
    surprise = seen * np.log((seen + 1e-30) / (mean + 1e-30)) - seen + mean
    return free, np.sign(seen - mean) * (surprise > limit)


def _spectrum_samples(tally: SufficientStatistics) -> float:
    """Count the samples that come from the spectrum: not background, and not from flips of y."""
    return float(tally.shots.sum() - min(tally.shots[0, -1], MOST_ZEROS * tally.total))


def _fit(
    mixture: Mixture, samples: Counts, proportions: Floats | None, steps: int
) -> tuple[Mixture, SufficientStatistics]:
    """Run EM until it settles, keeping all but the last centre in `proportions` if given."""
    previous, tolerance = -math.inf, _SETTLED * (len(mixture.weights) + 2 * samples.num_bits)
    for _ in range(steps):
        tally = mixture.tally(samples)
        mixture = mixture.refit(tally)
        if proportions is not None:
            share = _spectrum_samples(tally) / tally.total
            weights = np.append(share * proportions, (mixture.weights.sum() - share).clip(0))
            mixture = replace(mixture, weights=weights)
        if abs(tally.log_likelihood - previous) < tolerance:
            break
        previous = tally.log_likelihood
    return mixture, tally


def _split_zero(
    weights: Floats, expected: Floats, is_zero: NDArray[np.bool_] | np.bool_, total: int
) -> tuple[Floats, float]:
    """Split the samples near zero between the spectrum's own zero string and flips of y."""
    shares, near_zero = weights[:-1].copy(), weights[-1] + weights[:-1][is_zero].sum()
    zero_share = expected[is_zero].sum()
    # Where the other strings are rare, chance alone can make them few.
    others = shares[~is_zero].sum()
    others += _DEVIATIONS * math.sqrt((others * (1 - others) + 1 / total) / total) * zero_share
    own = others * zero_share / (1 - zero_share) if zero_share < 1 else 1.0
    excess = float(np.clip(near_zero - own, 0, MOST_ZEROS))
    shares[is_zero] = near_zero - excess
    return shares, excess


def _misplaced_by_chance(ideal: Floats, num_samples: float) -> float:
    """About the total variation distance that sampling leaves, from Poisson's mean deviation."""
    means = ideal * num_samples
    return float(ideal @ np.maximum(np.exp(-means), 1 / np.sqrt(1 + 2 * np.pi * means)))
