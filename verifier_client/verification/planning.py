"""How many shots and examples each protocol needs."""

import math
from dataclasses import dataclass, replace

from shared.errors import InputError
from shared.limits import MAX_REPLY_BYTES, MAX_SHOTS, MAX_WIDTH, encoded_size
from shared.targets.target import SMALL_TABLE_FORMS, Target
from verifier_client.verification.requirements import DEFAULT_EPSILON, Requirements

MAX_EXAMPLES = 1_000_000_000
MAX_SEARCH_EXAMPLES = 50_000  # More would slow the search, and serve the check better.

# A spectrum whose smallest coefficient is τ has at most 1/τ² strings, and the sizes are for each of
# those. They are empirical, and trade cost against rejections: the samples allow for heavy noise,
# and a job is refused below the fewest examples, while the ample number leaves a wide margin.
_SAMPLES_PER_STRING = 16
_FEWEST_SEARCH_EXAMPLES_PER_STRING = 8
_AMPLE_SEARCH_EXAMPLES_PER_STRING = 48
# Even a single string needs enough examples to tell it from a fluke, and samples to outvote noise.
_FEWEST_SEARCH_EXAMPLES = 64
_FEWEST_SHOTS = 256
# Lighter strings than this are found as XORs of heavier ones, not by sampling each.
_FINEST_SAMPLED_TAU = 1 / 16
# With fewer examples than this, only functions of a few forms can be learned and checked.
_EXAMPLES_FOR_WIDE_FUNCTIONS = 3000


@dataclass(frozen=True)
class Plan:
    """`examples` is the recommended number; below `fewest_examples` a job is refused."""

    protocol: str
    n: int
    shots: int
    examples: int
    fewest_examples: int

    @property
    def past_limits(self) -> list[str]:
        reply_bytes = encoded_size(shots=self.shots, num_bits=self.n + 1)
        sizes = [
            (self.shots, MAX_SHOTS, "shots a request"),
            (reply_bytes, MAX_REPLY_BYTES, "bytes a reply"),
            (self.examples, MAX_EXAMPLES, "examples"),
        ]
        return [f"the limit of {limit:,} {unit}" for size, limit, unit in sizes if size > limit]


@dataclass(frozen=True)
class PaperSizes:
    """The counts of Theorem 3's three steps."""

    samples: int
    weight_examples: int
    selection_examples: int


def paper_sizes(n: int, needs: Requirements) -> PaperSizes:
    tau = needs.promised_tau
    logarithm = math.log(6 * math.floor(round(2 / tau**2, 9)) / needs.delta)
    return PaperSizes(
        samples=math.ceil(200 * math.log(6 * n / needs.delta) / tau**4),
        weight_examples=math.ceil(2 * logarithm / (tau**3 / 8) ** 2),
        selection_examples=math.ceil(2 * logarithm / needs.epsilon**2),
    )


def plan(n: int, needs: Requirements) -> Plan:
    """Size a job. Without τ, the tight protocol is sized for τ = 1/4."""
    if not 1 <= n <= MAX_WIDTH:
        raise InputError(f"n must be from 1 to {MAX_WIDTH}, not {n}")
    if needs.protocol == "paper":
        sizes = paper_sizes(n, needs)
        # Half of the shots have y = 1. By Hoeffding, this margin is too small with chance δ/100.
        margin = math.sqrt(2 * math.log(100 / needs.delta))
        shots = math.ceil((margin / 2 + math.sqrt(2 * sizes.samples + margin**2 / 4)) ** 2)
        examples = sizes.weight_examples + sizes.selection_examples
        return Plan("paper", n, shots, examples, examples)
    tau = needs.tau or 1 / 4
    check = fewest_check_examples(needs)
    search = _search_size(_FEWEST_SEARCH_EXAMPLES_PER_STRING, needs.tau or 1)
    ample = ample_search_examples(tau)
    # The check is sized without τ: even at τ = 1, f may be a negated parity, whose best answers
    # tie.
    recommended = max(ample + fewest_check_examples(replace(needs, tau=None)), ample * 5 // 4)
    return Plan("tight", n, shots_for(tau), recommended, search + check)


def shots_for(tau: float) -> int:
    samples = _SAMPLES_PER_STRING / max(tau, _FINEST_SAMPLED_TAU) ** 2
    return max(_FEWEST_SHOTS, 2 * math.ceil(samples))


def default_shots(num_examples: int, needs: Requirements) -> int:
    """Without τ, go by the examples: shots for strings that they cannot confirm are wasted."""
    if needs.tau:
        return shots_for(needs.tau)
    if num_examples < _EXAMPLES_FOR_WIDE_FUNCTIONS:
        return shots_for(1 / 4)
    return min(1 << math.ceil(math.log2(num_examples / 2)), shots_for(_FINEST_SAMPLED_TAU))


def sizing_tau(target: Target, needs: Requirements) -> float:
    """Return the τ that sizes the work on the user's own target."""
    is_small = len(target.forms) <= SMALL_TABLE_FORMS
    tau = needs.tau or (target.tau if is_small else _FINEST_SAMPLED_TAU)
    # At most 1/2, since at τ = 1 f may be a negated parity, whose best answers tie.
    return min(max(tau, _FINEST_SAMPLED_TAU), 1 / 2)


def fewest_check_examples(needs: Requirements) -> int:
    """Return how many fresh examples the check needs if the hypothesis never errs.

    Its largest coefficients may be tied, unless τ = 1: then one is 1, and all others are 0.
    """
    lead = 1 if needs.tau == 1 else 0
    disagreement = min(needs.epsilon + lead / 2, 1 - math.sqrt(needs.min_weight or 0)) / 2
    return math.ceil(math.log(needs.delta) / math.log1p(-disagreement))


def search_shares(num_examples: int, needs: Requirements) -> tuple[int, int]:
    """Return the examples that the search gets at first, and at most. The check keeps the rest."""
    reserved = fewest_check_examples(needs)
    # Split as for the default ε. A rejection quotes the ε that it could prove, and a rerun with
    # that ε must check the same examples.
    if needs.epsilon > DEFAULT_EPSILON:
        usual = fewest_check_examples(replace(needs, epsilon=DEFAULT_EPSILON))
        reserved = max(reserved, min(usual, num_examples - _FEWEST_SEARCH_EXAMPLES))
    most = min(num_examples * 2 // 3, num_examples - reserved, MAX_SEARCH_EXAMPLES)
    return min(most, max(ample_search_examples(needs.tau or 1 / 8), num_examples // 4)), most


def ample_search_examples(tau: float) -> int:
    return _search_size(_AMPLE_SEARCH_EXAMPLES_PER_STRING, tau)


def _search_size(per_string: int, tau: float) -> int:
    return min(max(_FEWEST_SEARCH_EXAMPLES, math.ceil(per_string / tau**2)), MAX_SEARCH_EXAMPLES)
