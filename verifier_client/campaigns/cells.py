"""One combination of settings, and one run of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal, Self

import numpy as np

from shared import bits
from shared.errors import InputError, MalformedReplyError
from shared.limits import MAX_SHOTS
from shared.noise import Noise
from shared.sampling import derive_rng, exact_shots
from shared.strategies import Strategy, load_strategy
from shared.targets.target import SMALL_TABLE_FORMS, Target
from verifier_client.campaigns.targets import draw_target
from verifier_client.data import Counts, Examples
from verifier_client.verification import planning
from verifier_client.verification.api import run_protocol
from verifier_client.verification.diagnosis import hold_to_samples
from verifier_client.verification.requirements import DEFAULT_DELTA, DEFAULT_EPSILON, Requirements
from verifier_client.verification.theorem3 import tau_at_most
from verifier_client.verification.verdict import Verdict

HONEST, REMOTE = "honest", "remote"
OWN_TARGET = "own-target"  # The default protocol, given the target itself and no examples.
_WIDE_TAU = 1 / 8  # Sizes the runs on a function of more forms than a small table holds.
_MAX_HELD_EXAMPLES = 10_000_000

Outcome = Literal["rejected", "right", "wrong"]


@dataclass(frozen=True, kw_only=True)
class Cell:
    """The settings of a series of runs. `complete` checks them and fills in the defaults.

    Attributes:
        protocol: One of `verify`'s, or `OWN_TARGET`.
        tau: What the verifier is told, truly or not. The paper's protocol defaults to the truth.
        target: A name that `draw_target` knows, or a target file.
        strategy: A plugin's name, `HONEST`, or `REMOTE` for whatever a server does.
        noise: Applied to the shots of a local prover.
        label_noise: The share of the examples whose label is flipped.
        shots, examples: For each run. Zero stands for the number that `plan` recommends.
    """

    protocol: str = "tight"
    tau: float | None = None
    target: str
    n: int
    strategy: str = HONEST
    noise: str = "none"
    label_noise: float = 0.0
    shots: int = 0
    examples: int = 0
    epsilon: float = DEFAULT_EPSILON
    delta: float = DEFAULT_DELTA
    effort: float = 1.0

    @property
    def requirements(self) -> Requirements:
        protocol = "tight" if self.protocol == OWN_TARGET else self.protocol
        return Requirements(epsilon=self.epsilon, delta=self.delta, tau=self.tau, protocol=protocol)

    @property
    def plan(self) -> planning.Plan:
        needs = self.requirements
        if needs.tau is None and len(self.specimen.forms) > SMALL_TABLE_FORMS:
            needs = replace(needs, tau=_WIDE_TAU)
        return planning.plan(self.n, needs)

    @property
    def specimen(self) -> Target:
        """One of the cell's targets. They differ only in their forms."""
        return _specimen(self.target, self.n, self._margin)

    @property
    def true_tau(self) -> float:
        return tau_at_most(self.specimen)

    @property
    def is_guaranteed(self) -> bool:
        """Whether a proof bounds this cell's rate of wrong acceptances by δ."""
        return self.protocol != "paper" or (
            self.specimen.has_short_spectrum and self.requirements.promised_tau <= self.true_tau
        )

    @property
    def verifier(self) -> str:
        return self.protocol if self.is_guaranteed else f"{self.protocol}, false τ = {self.tau:g}"

    def complete(self) -> Self:
        if not 0 <= self.label_noise < 1 / 2:
            raise InputError(f"label noise must be from 0 to below 0.5, not {self.label_noise:g}")
        if self.label_noise and self.protocol in ("paper", OWN_TARGET):
            raise InputError(f"{self.protocol} takes no label noise: use `protocols='tight'`")
        if not 0 < self.effort <= 1000:
            raise InputError(f"`effort` must be above 0 and at most 1,000, not {self.effort:g}")
        if self.shots > MAX_SHOTS:
            raise InputError(f"a run takes at most {MAX_SHOTS:,} shots, not {self.shots:,}")
        if self.strategy != REMOTE:
            _strategy(self.strategy)
        is_paper = self.protocol == "paper"
        tau = self.true_tau if is_paper and self.tau is None else self.tau
        cell = replace(self, n=self.specimen.n, tau=tau)
        job = cell.plan
        # The paper's protocol draws the number that its theorem names, and no other.
        examples = job.examples if is_paper else self.examples or job.examples
        if not is_paper and not job.fewest_examples <= examples <= _MAX_HELD_EXAMPLES:
            raise InputError(
                f"a run with these settings takes from {job.fewest_examples:,} to "
                f"{_MAX_HELD_EXAMPLES:,} examples, not {examples:,}"
            )
        noise = str(Noise.parse(self.noise))
        return replace(cell, noise=noise, shots=self.shots or job.shots, examples=examples)

    def draw_target(self, rng: np.random.Generator) -> Target:
        return draw_target(self.target, self.n, rng, margin=self._margin)

    def is_wrong(self, target: Target, parity: list[int]) -> bool:
        """Flipped labels shrink every coefficient, and so every regret, by the same factor."""
        return target.regret(bits.from_set_bits(parity)) > self._margin

    @property
    def _margin(self) -> float:
        return self.requirements.epsilon / (1 - 2 * self.label_noise)


def play(cell: Cell, run: int, seed: int, ask: Callable[..., Any] | None = None) -> Outcome:
    """Run a completed cell once. `ask(target, shots=...)` stands in for the local prover."""
    # Three streams, so that nothing the prover is handed reveals the verifier's examples.
    nature, prover, verifier = (
        derive_rng(seed, repr(cell), run, party) for party in ("nature", "prover", "verifier")
    )
    target = cell.draw_target(nature)
    try:
        shots = ask(target, shots=cell.shots) if ask else _local_shots(cell, target, prover)
    except MalformedReplyError:
        return "rejected"
    try:
        verdict = _verify(cell, target, shots, verifier)
    except InputError:  # Fair examples fail the uniformity tests once in millions: draw again.
        verdict = _verify(cell, target, shots, verifier)
    if verdict.parity is None:
        return "rejected"
    return "wrong" if cell.is_wrong(target, verdict.parity) else "right"


def _local_shots(cell: Cell, target: Target, rng: np.random.Generator) -> Counts:
    rows = _strategy(cell.strategy)(target, cell.shots, rng)
    noisy = Noise.parse(cell.noise).apply(rows, target.n, rng, with_y=True)
    return Counts.from_rows(noisy, target.n + 1)


def _verify(cell: Cell, target: Target, shots: Any, rng: np.random.Generator) -> Verdict:
    examples: Examples | Target = target  # The other protocols draw their own.
    if cell.protocol == "tight":
        clean = Examples.draw(target, cell.examples, rng)
        examples = clean.with_flipped_labels(cell.label_noise, rng)
    verdict = run_protocol(
        lambda **_: shots,  # As a prover's reply, not as the user's own file.
        examples,
        cell.requirements,
        seed=int(rng.integers(1 << 62)),
        effort=cell.effort,
    )
    # A liar could forge samples that bear out its answer, so the check alone must stop it.
    is_judged_whole = verdict.accepted and cell.strategy in (HONEST, REMOTE)
    return hold_to_samples(verdict, examples) if is_judged_whole else verdict


@cache
def _strategy(name: str) -> Strategy:
    return exact_shots if name == HONEST else load_strategy(name)


@cache
def _specimen(name: str, n: int, margin: float) -> Target:
    return draw_target(name, n, np.random.default_rng(0), margin=margin)
