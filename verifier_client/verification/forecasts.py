"""Predicts what the check would say on other examples. This guides choices, and proves nothing."""

from dataclasses import replace

from verifier_client import check
from verifier_client.check import Evidence
from verifier_client.hypothesis import Hypothesis
from verifier_client.verification.requirements import Requirements

UNLIMITED_EXAMPLES = 10**8  # So many that sampling error no longer matters.
# With fewer examples than this for each string, h may have memorised them.
_EXAMPLES_PER_STRING = 8


def scaled(evidence: Evidence, num_examples: int) -> Evidence:
    """Return the same rates, as if they were seen on this many examples."""
    disagreements = round(evidence.disagreements * num_examples / evidence.num_examples)
    return replace(evidence, num_examples=num_examples, disagreements=disagreements)


def choose_bound(h: Hypothesis, forecast: Evidence, needs: Requirements) -> check.Bound:
    """Return the bound that is forecast to do better.

    Only an h whose whole spectrum is listed has a forecast reliable enough to choose `gap_bound`.
    """

    def shortfall(bound: check.Bound) -> tuple[bool, float]:
        found = bound(h, forecast, needs.terms)
        return not needs.are_met_by(found), found.regret_bound

    bounds: list[check.Bound] = [check.gap_bound, check.interval_bound]
    return check.interval_bound if h.error else min(bounds, key=shortfall)


def would_pass(h: Hypothesis, forecast: Evidence, needs: Requirements) -> bool:
    return needs.are_met_by(choose_bound(h, forecast, needs)(h, forecast, needs.terms))


def is_small_table(h: Hypothesis, num_seen: int) -> bool:
    """Whether h is a table too small to have been fitted to the noise in its examples."""
    return not h.error and num_seen >= _EXAMPLES_PER_STRING * len(h.spectrum)


def is_settled(h: Hypothesis, seen: Evidence, needs: Requirements) -> bool:
    """Whether h is good enough that the remaining examples should all go to the check."""
    unlimited = scaled(seen, UNLIMITED_EXAMPLES)
    return is_small_table(h, seen.num_examples) and would_pass(h, unlimited, needs)
