"""One run of a benchmark: a fresh target goes to a device, and its shots are judged."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from shared import bits
from shared.bits import Rows
from shared.errors import InputError, MalformedReplyError
from shared.sampling import derive_rng, derive_seed, with_y
from shared.targets.families import dense_target
from shared.targets.target import Target
from verifier_client.data import Counts
from verifier_client.intervals import lower_rate
from verifier_client.remote.client import Prover
from verifier_client.remote.waiting import JobEndedError
from verifier_client.verification.api import verify
from verifier_client.verification.null_models import DECISIVE
from verifier_client.verification.support import Support
from verifier_client.verification.verdict import Verdict

# Opens a prover, given the idempotency key of its next job. It is picklable.
Connect = Callable[[str], Prover]

_Outcome = Literal["passed", "rejected", "wrong", "error"]

_MOST_EXAMINED = 4096  # These give the clean share to about a percentage point.
# The search's effort on a subset of the shots. It is low because a search that fails spends all of
# it.
_PART_EFFORT = 0.3


@dataclass(frozen=True)
class Cell:
    backend: str
    function: str
    n: int

    def draw_target(self, seed: int, run: int) -> Target:
        """Every device gets the same targets, so that none is lucky with easier ones."""
        return dense_target(self.function, self.n, derive_rng(seed, self.function, self.n, run))


@dataclass(frozen=True, kw_only=True)
class Terms:
    """What every run is given and asked for."""

    shots: int
    epsilon: float
    delta: float
    phase_oracle: bool = False

    @property
    def request(self) -> dict[str, Any]:
        return {"shots": self.shots, "phase_oracle": self.phase_oracle}


@dataclass(frozen=True)
class Quote:
    """The most that a job should cost. A device may run more shots than it is asked for."""

    shots: int
    seconds: float | None


@dataclass(frozen=True, kw_only=True)
class Trial:
    """The outcome of one run. `error` means that the prover gave no shots.

    Attributes:
        fewest_shots: The size of the smallest random subset of its shots that also passed.
        fit: By the audit, the share of the samples that are noisy copies of the spectrum.
        two_qubit_gates, estimated_seconds: By the prover's estimate, for a cell's first run.
        billed_seconds, device, simulated: By the prover's own account.
        num_jobs: The jobs that it may have been charged for, failed attempts included.
        quote: The assumed cost of each job, where nothing more exact is known.
    """

    outcome: _Outcome
    reason: str = ""
    fewest_shots: int | None = None
    clean_share: float | None = None
    fit: float | None = None
    two_qubit_gates: int | None = None
    estimated_seconds: float | None = None
    billed_seconds: float | None = None
    device: str | None = None
    simulated: bool | None = None
    num_jobs: int = 1
    quote: Quote | None = None


def run_trial(
    cell: Cell, run: int, terms: Terms, *, seed: int, connect: Connect, key: str, quote: Quote
) -> Trial:
    return replace(_sample_and_judge(cell, run, terms, seed, connect(key)), quote=quote)


def _sample_and_judge(cell: Cell, run: int, terms: Terms, seed: int, prover: Prover) -> Trial:
    target = cell.draw_target(seed, run)
    # Separate streams, so that nothing the prover is handed reveals the verifier's examples.
    prover_seed, own_seed = (derive_seed(seed, repr(cell), run, who) for who in ("prover", "own"))
    try:
        cost = None if run else prover.estimate(target, **terms.request)
    except (InputError, JobEndedError, MalformedReplyError) as error:
        return Trial(outcome="error", reason=str(error), num_jobs=0)
    try:
        reply = prover.sample(target, seed=prover_seed, **terms.request)
    except MalformedReplyError as error:
        return Trial(outcome="rejected", reason=str(error))
    except (InputError, JobEndedError) as error:
        was_refused = isinstance(error, InputError)
        return Trial(outcome="error", reason=str(error), num_jobs=0 if was_refused else 1)
    return replace(
        judge(target, reply.rows(), terms, np.random.default_rng(own_seed)),
        two_qubit_gates=cost.two_qubit_gates if cost else None,
        estimated_seconds=cost.seconds if cost else None,
        billed_seconds=reply.usage_seconds,
        device=reply.backend,
        simulated=reply.simulated,
    )


def judge(target: Target, shots: Rows, terms: Terms, rng: np.random.Generator) -> Trial:
    """Verify the shots as a user would, and then compare the answer with the true best one."""
    shuffled = rng.permutation(shots)
    if terms.phase_oracle:  # Its shots are distributed like the usual circuit's shots with y = 1.
        shuffled = with_y(shuffled, target.n)

    def try_first(count: int, effort: float) -> tuple[_Outcome, str, Verdict]:
        part = shuffled[:count]
        verdict = verify(
            lambda **_: Counts.from_rows(part, target.n + 1),  # Counts as a prover's reply.
            target,
            epsilon=terms.epsilon,
            delta=terms.delta,
            seed=int(rng.integers(1 << 62)),
            effort=effort,
        )
        if verdict.parity is None or verdict.support is None:
            return "rejected", verdict.reason, verdict
        if target.regret(bits.from_set_bits(verdict.parity)) > terms.epsilon:
            return "wrong", f"a wrong answer was accepted: {verdict.reason}", verdict
        if not _samples_support_answer(verdict.support, target, part, terms):
            return "rejected", verdict.support.explanation, verdict
        return "passed", "", verdict

    outcome, reason, verdict = try_first(len(shots), effort=1)
    clean = _num_clean(target, shuffled) / min(len(shots), _MOST_EXAMINED)
    trial = Trial(outcome=outcome, reason=reason, clean_share=clean)
    if outcome != "passed":
        return trial
    fewest = fewest_that_suffice(len(shots), lambda k: try_first(k, _PART_EFFORT)[0] == "passed")
    return replace(trial, fewest_shots=fewest, fit=verdict.audit.fit if verdict.audit else None)


def _samples_support_answer(support: Support, target: Target, shots: Rows, terms: Terms) -> bool:
    """Be stricter than `verify`, which also accepts samples that are no evidence either way.

    If the spectrum is flat over all n bits, even perfect samples are uniform. Then only the shots
    with y = 0, which should be all zeros, tell a working device from a noisy one. A phase oracle
    has no such shots.
    """
    if support.finding != "looks-uniform" or len(target.forms) < target.n or terms.phase_oracle:
        return support.finding == "borne-out"
    by_chance = 1 / 2 + 2.0 ** -(target.n + 1)
    examined = min(len(shots), _MOST_EXAMINED)
    return lower_rate(_num_clean(target, shots), examined, risk=math.exp(-DECISIVE)) > by_chance


def _num_clean(target: Target, shots: Rows) -> int:
    """A noiseless shot is all zeros, or has y = 1 and a string whose coefficient is not zero."""
    y = 1 << target.n
    counts = Counter(bits.to_ints(shots[:_MOST_EXAMINED]))
    in_spectrum = sum(k for shot, k in counts.items() if shot & y and target.coefficient(shot ^ y))
    return counts[0] + in_spectrum


def fewest_that_suffice(enough: int, suffices: Callable[[int], bool]) -> int:
    """Halve the shots until a run fails, then try halfway back.

    A full bisection would be more exact, but failures are slow, and this has at most two.
    """
    while enough > 1 and suffices(enough // 2):
        enough //= 2
    between = enough * 3 // 4
    return between if between > enough // 2 and suffices(between) else enough
