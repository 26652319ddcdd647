"""Whether the samples came from the function that was found.

The check proves an answer from the examples, and for a simple function they lead to it whatever the
prover sent. So that an acceptance also says something about the prover, the function's spectrum
must explain the samples better than these alternatives do: an idle device, uniform bits, the same
spectrum on reordered bits, and another function. This test only ever rejects, so it cannot make a
verdict unsound. docs/evidence.md has the method.
"""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shared import bits
from shared.bits import Rows
from shared.display import Card, Displayed, brief_repr
from verifier_client.data import Counts
from verifier_client.polynomial import Polynomial
from verifier_client.rectification.mixture import thin
from verifier_client.verification.misreadings import USUAL_REORDERINGS, Reordering
from verifier_client.verification.null_models import DECISIVE, Comparison
from verifier_client.verification.qubit_counts import QubitCounts
from verifier_client.verification.sample_model import Ideal, Likelihood, Signs

# A few samples usually settle it, so more are examined only while the result is open.
_FIRST_SAMPLES, _GROWTH = 256, 8
# These keep the work within about a second.
_MOST_SAMPLES, _MOST_BITS, _MOST_DISTANCES = 1 << 14, 1 << 20, 1 << 23
# The nats a sample by which reordered bits must fit better. When a function is nearly symmetric,
# uneven noise alone can favour another order by less.
_GAIN_OF_REORDERING = 0.1
# The share of the total influence that may lie on qubits that seldom read 1. Above the first, the
# samples are another function's. Above the second, a reordering fits only a part of this one.
_SILENT_IF_OTHER, _SILENT_IF_MISMATCHED = 1 / 2, 1 / 5
_SUSPECTED_QUBITS = 3  # Each one that is tried as inverted costs a new fit.
_MOST_NAMED = 6  # Qubits, in a message.

_NOTHING = "the samples show nothing of the function"
NULL_EXPLANATIONS = {
    "idle": f"{_NOTHING}. They are what an idle device gives: all zeros, apart from noise.",
    "uniform": f"{_NOTHING}. They look like uniform random bits: the device may be too noisy.",
}


@dataclass(frozen=True, kw_only=True)
class Support(Displayed):
    """What the samples say of the function.

    Attributes:
        finding: `borne-out` if the samples support the function. `looks-idle` and `looks-uniform`
            pass too: the samples show nothing, but neither would honest ones of this function.
            The rest reject: `idle`, `uniform`, `too-few`, `other-function`, `reversed`,
            `shifted` and `label-first`.
        over_idle, over_uniform: The base-2 logarithm of how much likelier the samples are under
            the spectrum than from an idle device, and than as uniform bits. None with no spectrum.
        num_examined: The samples that those figures come from.
    """

    finding: str
    explanation: str
    over_idle: float | None = None
    over_uniform: float | None = None
    num_examined: int = 0

    @property
    def passes(self) -> bool:
        return self.finding in ("borne-out", "looks-idle", "looks-uniform")

    @property
    def is_misreading(self) -> bool:
        return self.finding in ("reversed", "shifted", "label-first")

    @property
    def sentence(self) -> str:
        return self.explanation[:1].upper() + self.explanation[1:]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def __repr__(self) -> str:
        return brief_repr(self, finding=self.finding, num_examined=self.num_examined)

    def _card(self) -> Card:
        odds = {"an idle device": self.over_idle, "uniform noise": self.over_uniform}
        facts = {
            f"Evidence against {rival}": f"{each:+z,.0f} bits"
            for rival, each in odds.items()
            if each is not None
        }
        return Card(
            "What the samples show",
            outcome=(self.finding, self.passes),
            lines=[self.sentence],
            facts=facts | {"Samples examined": self.num_examined or None},
        )


def assess_support(samples: Counts, spectrum: Polynomial, signs: Signs | None = None) -> Support:
    """Judge n-bit samples. `signs` is the ±1 function, for the weight that is not listed."""
    ideal = Ideal.of(spectrum, signs)
    pool = draw_rows(samples, _MOST_DISTANCES // max(len(ideal.strings), 1))
    comparison = Comparison(pool[:_FIRST_SAMPLES], ideal)
    while not comparison.is_confirmed and len(comparison.rows) < len(pool):
        comparison = Comparison(pool[: _GROWTH * len(comparison.rows)], ideal)
    qubits = QubitCounts(pool, ideal.ones)
    finding, explanation = _failure(comparison, qubits, len(pool)) or _success(comparison, qubits)
    return Support(
        finding=finding,
        explanation=explanation,
        over_idle=comparison.over_idle / math.log(2),
        over_uniform=comparison.over_uniform / math.log(2),
        num_examined=len(comparison.rows),
    )


def draw_rows(samples: Counts, most: int = _MOST_SAMPLES) -> Rows:
    """Return single samples in a random but fixed order, so that any prefix is a random subset."""
    count = min(samples.total, most, _MOST_SAMPLES, _MOST_BITS // samples.num_bits)
    rng = np.random.default_rng(0)
    few = thin(samples, count, rng, max_shots=count)
    return rng.permutation(np.repeat(few.rows, few.counts, axis=0))


def _failure(comparison: Comparison, qubits: QubitCounts, count: int) -> tuple[str, str] | None:
    """Return the finding and explanation of the first test that the `count` samples fail."""
    if reordering := _better_order(comparison):
        return reordering.finding, str(reordering)
    if comparison.misses_strings:
        if not (corrected := _with_a_qubit_inverted(comparison)):
            return _other_function("they cluster around strings that are not in its spectrum")
        comparison = corrected
    if comparison.is_refuted and not (comparison.seems_idle and qubits.busy.any()):
        device = "idle" if comparison.seems_idle else "uniform"
        return device, NULL_EXPLANATIONS[device]
    for fails, which, how in (
        (qubits.wrong.any(), qubits.wrong, "wrong in most of them"),
        (qubits.silent_share >= _SILENT_IF_OTHER, qubits.silent, "1 far too seldom"),
        (comparison.is_refuted, qubits.busy, "1 far too often"),
        (qubits.substitutes.any(), qubits.substitutes, "often 1, in place of qubits that it uses"),
    ):
        if fails:
            return _other_function(f"{_name(which)} {how}")
    if comparison.needs_more_samples:
        few = "One is" if count == 1 else f"{count} are"
        return "too-few", f"{_NOTHING}. {few} too few to tell from an idle or uniform device's."
    return None


def _success(comparison: Comparison, qubits: QubitCounts) -> tuple[str, str]:
    caveat = ""
    if (excused := qubits.inverted | qubits.silent).any():
        caveat = (
            f" However, {_name(excused)} far from what the function predicts. That may be a fault "
            "of the device, or the prover may have run a slightly different function."
        )
    if comparison.is_confirmed:
        return "borne-out", (
            f"the samples bear out the function: {len(comparison.rows):,} of them give "
            f"{comparison.over_idle / math.log(2):,.0f} bits of evidence against an idle device, "
            f"and {comparison.over_uniform / math.log(2):,.0f} against uniform noise.{caveat}"
        )
    article, device = ("an", "idle") if comparison.seems_idle else ("a", "uniform")
    return f"looks-{device}", (
        f"the samples look like those of {article} {device} device, but so may honest samples of "
        "this function. They say little about the prover."
    )


def _other_function(cause: str) -> tuple[str, str]:
    return "other-function", (
        f"the samples do not bear out this function: {cause}. Check that the prover ran the same "
        "function on the same qubits, and the examples' column order."
    )


def _better_order(comparison: Comparison) -> Reordering | None:
    """Try the usual misreadings, and the rotation that best aligns the ones with the influences."""
    ideal, rows, n = comparison.ideal, comparison.rows, comparison.ideal.n
    shift = int(np.correlate(np.tile(ideal.ones, 2), comparison.ones)[:n].argmax())
    rotations = [Reordering(reverse=False, shift=shift - n * (2 * shift > n))] if shift else []
    best, score_to_beat = None, comparison.best_score + _GAIN_OF_REORDERING * len(rows)
    for reordering in dict.fromkeys([*USUAL_REORDERINGS, *rotations]):
        reordered = reordering(rows, n)
        score = Likelihood(reordered, ideal).best()
        is_better = score > score_to_beat + DECISIVE
        if is_better and QubitCounts(reordered, ideal.ones).silent_share < _SILENT_IF_MISMATCHED:
            best, score_to_beat = reordering, score
    return best


def _with_a_qubit_inverted(comparison: Comparison) -> Comparison | None:
    """Return a comparison that succeeds once one qubit is inverted in every sample, if any does.

    With few bits and many strings, one mostly wrong qubit makes the samples fit another spectrum.
    """
    ideal, rows = comparison.ideal, comparison.rows[:_FIRST_SAMPLES]
    nearest = ideal.strings[bits.distances(rows, ideal.strings).argmin(axis=1)]
    errors = bits.unpack(rows ^ nearest, ideal.n).mean(axis=0)
    for qubit in np.argsort(-errors, kind="stable")[:_SUSPECTED_QUBITS].tolist():
        corrected = Comparison(rows ^ bits.from_ints([1 << qubit], ideal.n), ideal)
        if corrected.is_confirmed and not corrected.misses_strings:
            return corrected
    return None


def _name(qubits: NDArray[np.bool]) -> str:
    indices = np.flatnonzero(qubits).tolist()
    if len(indices) == 1:
        return f"qubit {indices[0]} is"
    more = f" and {len(indices) - _MOST_NAMED} more" if len(indices) > _MOST_NAMED else ""
    return f"qubits {', '.join(map(str, indices[:_MOST_NAMED]))}{more} are"
