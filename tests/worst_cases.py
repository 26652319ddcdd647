"""Hypotheses chosen to mislead the check, which get to it with no search in between.

A run fails if any claim of its certificate is false: the regret, the weight or the coefficients.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shared import bits, gf2
from shared.targets.target import Target
from verifier_client import check, hypothesis
from verifier_client.data import Examples

BOUNDS = {"gap": check.gap_bound, "interval": check.interval_bound}
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Case:
    """The signs g and h on the first variables of n. h lists only `listed`, if that is given."""

    g: np.ndarray
    h: np.ndarray
    label_noise: float = 0.0
    promise: float = 0.0
    listed: tuple[int, ...] | None = None
    dimension: int | None = None  # Of the subspaces that estimate ĥ. None computes it exactly.
    allow_negation: bool = False
    n: int = 24
    examples: int = 2000


class Failures(NamedTuple):
    any_claim: int
    regret: int


def cases():
    """In each, h leads to a wrong answer and errs wholly in that answer's favour."""
    x = np.arange(1 << 11)
    decoy, best, third = (1.0 - 2 * (x >> index & 1) for index in range(3))
    counter = (x >> 3) / (1 << 8)
    majority = np.sign(decoy + best + third)
    near_tie = np.where(counter < 0.1, best, majority)
    close_race = np.where(counter < 0.55, best, decoy)
    mostly_decoy = np.where(counter < 0.45, best, decoy)
    one_bit = np.array([1.0, -1.0])
    return {
        "a tie that g breaks the other way": Case(near_tie, majority),
        "the same, with all 2ⁿ coefficients measured": Case(near_tie, majority, n=11),
        "the same, negated": Case(-near_tie, -majority, allow_negation=True),
        "the same, with ĥ estimated coarsely": Case(near_tie, majority, dimension=8),
        "a parity that comes a close second": Case(close_race, decoy),
        "the same, with 2% flipped labels": Case(close_race, decoy, label_noise=0.02),
        "the same, with 30% flipped, as promised": Case(close_race, decoy, 0.3, promise=0.3),
        "g itself, with its best string unlisted": Case(close_race, close_race, listed=(1,)),
        "the same, with ĥ estimated": Case(close_race, close_race, listed=(1,), dimension=12),
        "g itself, with 20% flipped labels": Case(mostly_decoy, mostly_decoy, label_noise=0.2),
        "two strings in all, 48% flipped labels": Case(one_bit, np.ones(2), 0.48, n=1),
    }


def make_hypothesis(case, *, risk, rng):
    rank = len(case.h).bit_length() - 1
    forms = bits.from_ints([1 << index for index in range(rank)], case.n)
    listed = None if case.listed is None else bits.from_ints(case.listed, case.n)
    exact = hypothesis.tabulated(case.n, forms, case.h, listed)
    if case.dimension is None:
        return exact
    return hypothesis.estimated(
        case.n,
        exact,
        lambda basis: exact(gf2.span(basis)),
        exact.spectrum.strings,
        dimension=case.dimension,
        risk=risk,
        rng=rng,
    )


def failures(case, bound, *, delta, runs, rng):
    """Count the certificates that the true spectrum of the labels contradicts."""
    rank = len(case.g).bit_length() - 1
    target = Target(case.n, tuple(1 << j for j in range(rank)), (case.g < 0).astype(np.uint8))
    truth = (1 - 2 * case.label_noise) * gf2.walsh(case.g) / len(case.g)
    best = abs(truth).max() if case.allow_negation else truth.max()
    terms = check.Terms(
        delta=delta, allow_negation=case.allow_negation, min_label_noise=case.promise
    )
    h, false = None, []
    for _ in range(runs):
        if h is None or h.risk:
            h = make_hypothesis(case, risk=delta / 4, rng=rng)
        examples = Examples.draw(target, case.examples, rng)
        evidence = check.measure(h, examples.with_flipped_labels(case.label_noise, rng))
        claim = bound(h, evidence, terms)
        listed, errors = bits.to_ints(h.spectrum.strings), truth.copy()
        errors[listed] -= (1 - 2 * case.promise) * h.spectrum.coefficients
        overclaims = (
            (best - (-1) ** claim.negated * truth[claim.parity]) / 2 - claim.regret_bound,
            claim.weight_bound - (truth[listed] ** 2).sum(),
            abs(errors).max() - claim.coefficient_error,
        )
        false.append([excess > _ROUNDING for excess in overclaims])
    false = np.array(false)
    return Failures(int(false.any(axis=1).sum()), int(false[:, 0].sum()))
