"""The check's failure rate on the worst polynomials, handed to it with no search in between.

A run fails if any claim of its certificate is false: the regret, the weight or the coefficients.
Run as `python -m benchmarks.worst_cases`.
"""

import argparse
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from benchmarks.soundness import markdown
from shared import bits, gf2
from shared.bits import Floats
from shared.targets.table import Target
from verifier_client import check
from verifier_client.data import Examples
from verifier_client.polynomial import Polynomial

BOUNDS: dict[str, check.Bound] = {"gap": check.gap_bound, "interval": check.interval_bound}
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Case:
    """The signs g and the polynomial p, as their values on all 2ⁿ inputs."""

    g: Floats
    p: Floats
    label_noise: float = 0.0
    examples: int = 2000


class Failures(NamedTuple):
    any_claim: int
    regret: int


def cases() -> dict[str, Case]:
    """In each, p leads to a wrong answer and errs wholly in that answer's favour."""
    x = np.arange(1 << 11)
    decoy, best, third = (1.0 - 2 * (x >> index & 1) for index in range(3))
    counter = (x >> 3) / (1 << 8)
    majority = np.sign(decoy + best + third)
    near_tie = np.where(counter < 0.1, best, majority)
    close_race = np.where(counter < 0.55, best, decoy)
    mostly_decoy = np.where(counter < 0.45, best, decoy)
    spike = 80.0 * (counter == 0) * (decoy - best)
    one_bit = np.array([1.0, -1.0])
    return {
        "a tie that g breaks the other way": Case(near_tie, majority),
        "a parity that comes a close second": Case(close_race, decoy),
        "the same, with 2% flipped labels": Case(close_race, decoy, label_noise=0.02),
        "a tie, scaled just off ±1": Case(near_tie, majority * (1 - 2**-12)),
        "g with its best two swapped": Case(close_race, close_race + 0.11 * (decoy - best)),
        "g with its best left out": Case(
            close_race, close_race - best * (close_race @ best) / len(x)
        ),
        "g with a rare spike": Case(close_race, close_race + spike, examples=1650),
        "g itself, with 20% flipped labels": Case(mostly_decoy, mostly_decoy, label_noise=0.2),
        "two strings in all, 48% flipped labels": Case(one_bit, np.ones(2), label_noise=0.48),
    }


def polynomial(case: Case) -> Polynomial:
    coefficients = gf2.walsh(case.p) / len(case.p)
    strings = np.flatnonzero(abs(coefficients) > _ROUNDING)
    n = len(case.p).bit_length() - 1
    return Polynomial(n, strings.astype(np.uint64)[:, None], coefficients[strings])


def failures(
    case: Case, bound: check.Bound, *, delta: float, runs: int, rng: np.random.Generator
) -> Failures:
    """Count the certificates that the true spectrum of the labels contradicts."""
    p = polynomial(case)
    target = Target(p.n, tuple(1 << index for index in range(p.n)), (case.g < 0).astype(np.uint8))
    truth = (1 - 2 * case.label_noise) * gf2.walsh(case.g) / len(case.g)
    weight = (truth[bits.to_ints(p.strings)] ** 2).sum()
    error = abs(truth - gf2.walsh(case.p) / len(case.p)).max()

    def false_claims() -> list[bool]:
        examples = Examples.draw(target, case.examples, rng)
        evidence = check.measure(p, examples.with_flipped_labels(case.label_noise, rng))
        claim = bound(p, evidence, delta)
        overclaims = (
            (truth.max() - truth[claim.parity]) / 2 - claim.regret_bound,
            claim.weight_bound - weight,
            error - claim.coefficient_error,
        )
        return [excess > _ROUNDING for excess in overclaims]

    false = np.array([false_claims() for _ in range(runs)])
    return Failures(int(false.any(axis=1).sum()), int(false[:, 0].sum()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--delta", type=float, default=0.25)
    parser.add_argument("--runs", type=int, default=5000)
    args = parser.parse_args()
    rng = np.random.default_rng(1)
    rows = [
        ["p", "Boolean", *(f"{name}: {claim}" for name in BOUNDS for claim in ("any", "regret"))]
    ]
    for name, case in cases().items():
        counts = (
            failures(case, bound, delta=args.delta, runs=args.runs, rng=rng)
            for bound in BOUNDS.values()
        )
        kind = "yes" if polynomial(case).is_boolean else "no"
        rows.append(
            [name, kind, *(f"{count / args.runs:.1%}" for pair in counts for count in pair)]
        )
    print(f"False claims at δ = {args.delta}, {args.runs:,} runs each\n\n{markdown(rows)}")


if __name__ == "__main__":
    main()
