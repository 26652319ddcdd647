"""Whether the samples bear out a spectrum.

The check proves an answer from the examples, which can lead to it by themselves. So that an
acceptance also says something of the prover, the spectrum must explain the samples better than its
rivals do: an idle device, uniform bits, itself on moved bits, and another function. Nothing here
can make a verdict unsound, for it only ever rejects. docs/evidence.md has the method.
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
from verifier_client.verification.contest import DECISIVE, Contest
from verifier_client.verification.misreadings import USUAL_MOVES, Move
from verifier_client.verification.qubit_counts import QubitCounts
from verifier_client.verification.sample_model import Ideal, Likelihood, Signs

# A few samples usually settle it. The caps keep the rest within about a second.
_FIRST_SAMPLES, _GROWTH = 256, 8
_MOST_SAMPLES, _MOST_BITS, _MOST_DISTANCES = 1 << 14, 1 << 20, 1 << 23
_GAIN_OF_A_MOVE = 0.1  # In nats a sample. Uneven noise can favour a near-symmetry by less.
# The share of the influence that may lie on qubits that seldom read 1. Past the first, the samples
# are another function's. Past the second, moving their bits has matched only a part of this one.
_SILENT_IF_OTHER, _SILENT_IF_MISMATCHED = 1 / 2, 1 / 5
_SUSPECTED_QUBITS = 3
_MOST_NAMED = 6

_NOTHING = "the samples show nothing of the function"
BLANKS = {
    "idle": f"{_NOTHING}. They are what an idle device gives: all zeros, apart from noise.",
    "uniform": f"{_NOTHING}. They look like uniform random bits: the device may be too noisy.",
}


@dataclass(frozen=True, kw_only=True)
class Support(Displayed):
    """What the samples say of the function.

    Attributes:
        finding: `borne-out`; or `looks-idle` or `looks-uniform`, where honest samples of this
            function would look so. The rest reject: `idle`, `uniform`, `too-few`,
            `other-function`, `reversed`, `shifted` and `label-first`.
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


def weigh(samples: Counts, spectrum: Polynomial, signs: Signs | None = None) -> Support:
    """Judge n-bit samples. `signs` is the ±1 function, for the weight that is not listed."""
    ideal = Ideal.of(spectrum, signs)
    pool = draw_rows(samples, _MOST_DISTANCES // max(len(ideal.strings), 1))
    contest = Contest(pool[:_FIRST_SAMPLES], ideal)
    while not contest.is_won and len(contest.rows) < len(pool):
        contest = Contest(pool[: _GROWTH * len(contest.rows)], ideal)
    finding, explanation = _objection(contest, pool) or _approval(contest)
    return Support(
        finding=finding,
        explanation=explanation,
        over_idle=contest.over_idle / math.log(2),
        over_uniform=contest.over_uniform / math.log(2),
        num_examined=len(contest.rows),
    )


def draw_rows(samples: Counts, most: int = _MOST_SAMPLES) -> Rows:
    """Return single samples in a random but fixed order, so that any prefix is a fair draw."""
    count = min(samples.total, most, _MOST_SAMPLES, _MOST_BITS // samples.num_bits)
    rng = np.random.default_rng(0)
    few = thin(samples, count, rng, max_shots=count)
    return rng.permutation(np.repeat(few.rows, few.counts, axis=0))


def _objection(contest: Contest, pool: Rows) -> tuple[str, str] | None:
    if move := _better_move(contest):
        return move.finding, str(move)
    if contest.misses_strings:
        if not (mended := _with_a_qubit_inverted(contest)):
            return _other_function("they gather at strings that it does not have")
        contest = mended
    qubits = QubitCounts(pool, contest.ideal.ones)
    if contest.is_lost and not (contest.seems_idle and qubits.lively.any()):
        device = "idle" if contest.seems_idle else "uniform"
        return device, BLANKS[device]
    for is_so, which, how in (
        (qubits.wrong.any(), qubits.wrong, "wrong in most of them"),
        (qubits.silent_share >= _SILENT_IF_OTHER, qubits.silent, "1 far too seldom"),
        (contest.is_lost, qubits.lively, "1 far too often"),
    ):
        if is_so:
            return _other_function(f"{_name(which)} {how}")
    if contest.needs_more_samples:
        count = "One is" if len(pool) == 1 else f"{len(pool)} are"
        return "too-few", f"{_NOTHING}. {count} too few to tell from an idle or uniform device's."
    return None


def _approval(contest: Contest) -> tuple[str, str]:
    if contest.is_won:
        return "borne-out", (
            f"the samples bear out the function: {len(contest.rows):,} of them give "
            f"{contest.over_idle / math.log(2):,.0f} bits of evidence against an idle device, and "
            f"{contest.over_uniform / math.log(2):,.0f} against uniform noise."
        )
    article, device = ("an", "idle") if contest.seems_idle else ("a", "uniform")
    return f"looks-{device}", (
        f"the samples look like those of {article} {device} device, but so may honest samples of "
        "this function. They say little about the prover."
    )


def _other_function(cause: str) -> tuple[str, str]:
    return "other-function", (
        f"the samples do not bear out this function: {cause}. Check that the prover ran the same "
        "function on the same qubits, and the examples' column order."
    )


def _better_move(contest: Contest) -> Move | None:
    """Try the usual misreadings, and the rotation that best matches the ones to the influences."""
    ideal, rows, n = contest.ideal, contest.rows, contest.ideal.n
    shift = int(np.correlate(np.tile(ideal.ones, 2), contest.ones)[:n].argmax())
    rotations = [Move(reverse=False, shift=shift - n * (2 * shift > n))] if shift else []
    best, bar = None, contest.best_score + _GAIN_OF_A_MOVE * len(rows)
    for move in dict.fromkeys([*USUAL_MOVES, *rotations]):
        moved = move(rows, n)
        score = Likelihood(moved, ideal).best()
        is_better = score > bar + DECISIVE
        if is_better and QubitCounts(moved, ideal.ones).silent_share < _SILENT_IF_MISMATCHED:
            best, bar = move, score
    return best


def _with_a_qubit_inverted(contest: Contest) -> Contest | None:
    """In a narrow string, one qubit that is mostly wrong is enough to hide a crowded spectrum."""
    ideal, rows = contest.ideal, contest.rows[:_FIRST_SAMPLES]
    nearest = ideal.strings[bits.distances(rows, ideal.strings).argmin(axis=1)]
    errors = bits.unpack(rows ^ nearest, ideal.n).mean(axis=0)
    for qubit in np.argsort(-errors, kind="stable")[:_SUSPECTED_QUBITS].tolist():
        mended = Contest(rows ^ bits.from_ints([1 << qubit], ideal.n), ideal)
        if mended.is_won and not mended.misses_strings:
            return mended
    return None


def _name(qubits: NDArray[np.bool]) -> str:
    indices = np.flatnonzero(qubits).tolist()
    if len(indices) == 1:
        return f"qubit {indices[0]} is"
    more = f" and {len(indices) - _MOST_NAMED} more" if len(indices) > _MOST_NAMED else ""
    return f"qubits {', '.join(map(str, indices[:_MOST_NAMED]))}{more} are"
