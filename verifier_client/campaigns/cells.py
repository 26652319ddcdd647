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
from verifier_client.verification.diagnosis import with_support
from verifier_client.verification.requirements import DEFAULT_DELTA, DEFAULT_EPSILON, Requirements
from verifier_client.verification.theorem3 import tau_at_most
from verifier_client.verification.verdict import Verdict

HONEST, REMOTE = "honest", "remote"
OWN_TARGET = "own-target"  # The default protocol, given the target itself and no examples.
_WIDE_TAU = 1 / 8  # The τ from which a wide function's default shots and examples are planned.
_MAX_HELD_EXAMPLES = 10_000_000  # The default protocol keeps a run's examples in memory.

Outcome = Literal["rejected", "right", "wrong"]


@dataclass(frozen=True, kw_only=True)
class Cell:
    """The settings of a series of runs. `complete` checks them and fills in the defaults.

    Attributes:
        protocol: One of `verify`'s, or `OWN_TARGET`.
        tau: The τ that the verifier is promised, which may be false. For the paper's protocol
            the default is the true one.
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
        if needs.tau is None and len(self.sample_target.forms) > SMALL_TABLE_FORMS:
            needs = replace(needs, tau=_WIDE_TAU)
        return planning.plan(self.n, needs)

    @property
    def sample_target(self) -> Target:
        """One of the cell's random targets. All have the same h, on different parities of x."""
        return _sample_target(self.target, self.n, self._margin)

    @property
    def true_tau(self) -> float:
        return tau_at_most(self.sample_target)

    @property
    def is_guaranteed(self) -> bool:
        """Whether a proof bounds this cell's rate of wrong acceptances by δ."""
        return self.protocol != "paper" or (
            self.sample_target.has_short_spectrum
            and self.requirements.promised_tau <= self.true_tau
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
        cell = replace(self, n=self.sample_target.n, tau=tau)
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


def run_once(cell: Cell, run: int, seed: int, ask: Callable[..., Any] | None = None) -> Outcome:
    """Run a completed cell once. `ask(target, shots=...)` stands in for the local prover."""
    # Three streams, so that nothing the prover is handed reveals the verifier's examples.
    for_target, prover, verifier = (
        derive_rng(seed, repr(cell), run, party) for party in ("nature", "prover", "verifier")
    )
    target = cell.draw_target(for_target)
    try:
        shots = ask(target, shots=cell.shots) if ask else _local_shots(cell, target, prover)
    except MalformedReplyError:
        return "rejected"
    try:
        verdict = _verify(cell, target, shots, verifier)
    except InputError:  # Uniform examples fail the uniformity test about once in a million runs.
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
        lambda **_: shots,  # A function, so that the shots count as a prover's and not as a file.
        examples,
        cell.requirements,
        seed=int(rng.integers(1 << 62)),
        effort=cell.effort,
    )
    # `verify` also rejects samples that contradict the answer. A better liar could forge samples
    # that agree, so a dishonest strategy is judged without that help.
    checks_samples = verdict.accepted and cell.strategy in (HONEST, REMOTE)
    return with_support(verdict, examples) if checks_samples else verdict


@cache
def _strategy(name: str) -> Strategy:
    return exact_shots if name == HONEST else load_strategy(name)


@cache
def _sample_target(name: str, n: int, margin: float) -> Target:
    return draw_target(name, n, np.random.default_rng(0), margin=margin)
