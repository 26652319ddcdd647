"""The search's result, a truth table or the user's own target, as a hypothesis for the check."""

import math

import numpy as np

from shared import bits, gf2
from shared.bits import Floats, Ints, Rows
from verifier_client import hypothesis
from verifier_client.data import Examples
from verifier_client.hypothesis import Hypothesis, Signs
from verifier_client.polynomial import Polynomial
from verifier_client.verification.requirements import Requirements

# The share of δ that is spent on bounding h's own spectrum. It is small, since evaluating h more
# often is cheap, while the rest of δ is paid for in examples.
_RISK_SHARE = 0.05
# The bounds on ĥ are about six standard errors wide. This keeps that to a quarter of ε.
_STANDARD_ERRORS_IN_EPSILON = 25
# The range of the random subspaces' dimension. The default ε needs 18, and 22 takes seconds.
_DIMENSIONS = (18, 22)
# Decoding takes a transform for each basis string, so its subspace is smaller. It finds the strings
# with |ĥ(s)| above about 0.04.
_DECODING_DIMENSION = 14
_DECODING_THRESHOLD = 4  # In standard errors: below it, some bit would be read wrongly.
_BLOCK_DIMENSION = 16  # A target is evaluated on 2¹⁶ inputs at a time, to bound the memory.


def sign_of(scores: Polynomial, needs: Requirements, rng: np.random.Generator) -> Hypothesis:
    """Return h = sign(scores), with +1 at zero. The scores must be `on_grid`."""
    if scores.table is not None:
        forms, values = scores.table
        return hypothesis.tabulated(scores.n, forms, _sign(values))

    def on_subspace(basis: Rows) -> Floats:
        bins = gf2.cells(scores.strings, basis)
        return _tabulate_sign(bins, scores.coefficients, 1 << len(basis))

    candidates = heavy_strings(scores, rng)
    return _estimated(scores.n, lambda x: _sign(scores(x)), on_subspace, candidates, needs, rng)


def of_function(
    n: int, signs: Signs, candidates: Rows, needs: Requirements, rng: np.random.Generator
) -> Hypothesis:
    """Make a hypothesis of a function that has no table. It lists the heavy `candidates`."""

    def on_subspace(basis: Rows) -> Floats:
        block, offsets = gf2.span(basis[:_BLOCK_DIMENSION]), gf2.span(basis[_BLOCK_DIMENSION:])
        return np.concatenate([signs(block ^ offset) for offset in offsets])

    return _estimated(n, signs, on_subspace, candidates, needs, rng)


def table_of(truth_table: Examples) -> tuple[Rows, Floats]:
    """Return the variables as forms, and g at each input."""
    n, table = truth_table.n, np.zeros(len(truth_table))
    table[truth_table.inputs[:, 0]] = truth_table.signs
    return bits.from_ints((1 << index for index in range(n)), n), table


def _estimated(
    n: int,
    signs: Signs,
    on_subspace: hypothesis.OnSubspace,
    candidates: Rows,
    needs: Requirements,
    rng: np.random.Generator,
) -> Hypothesis:
    wanted = math.ceil(2 * math.log2(_STANDARD_ERRORS_IN_EPSILON / needs.epsilon))
    dimension, risk = int(np.clip(wanted, *_DIMENSIONS)), _RISK_SHARE * needs.delta
    return hypothesis.estimated(
        n, signs, on_subspace, candidates, dimension=dimension, risk=risk, rng=rng
    )


def heavy_strings(scores: Polynomial, rng: np.random.Generator) -> Rows:
    """Return the scores' strings, and the other heavy strings of their sign."""
    if scores.table is None:
        return np.concatenate([scores.strings, _decode_heavy_strings(scores, rng)])
    if not len(scores):
        return scores.strings
    forms, values = scores.table
    found = hypothesis.tabulated(scores.n, forms, _sign(values)).spectrum.without_zeros()
    return np.concatenate([scores.strings, found.strings])


def _decode_heavy_strings(scores: Polynomial, rng: np.random.Generator) -> Rows:
    """Read the heavy strings of sign(scores) bit by bit, as Goldreich and Levin do.

    Each lies in the scores' span, and alone in its bin of a random subspace's transform. Shifting
    the subspace along x_i changes that bin's sign exactly if the string has bit i.
    """
    size = 1 << _DECODING_DIMENSION
    bins = gf2.cells(scores.strings, bits.random_rows(_DECODING_DIMENSION, scores.n, rng))

    def transform(coefficients: Floats) -> Floats:
        return gf2.walsh(_tabulate_sign(bins, coefficients, size))

    unshifted = transform(scores.coefficients)
    heavy = np.flatnonzero(abs(unshifted) > _DECODING_THRESHOLD * math.sqrt(size))
    strings = np.zeros((len(heavy), scores.strings.shape[1]), np.uint64)
    for pivot, string in gf2.reduced_basis(bits.to_ints(scores.strings)).items():
        shifted = transform(scores.coefficients * (1 - 2.0 * bits.column(scores.strings, pivot)))
        strings[shifted[heavy] * unshifted[heavy] < 0] ^= bits.from_ints([string], scores.n)
    return strings


def _tabulate_sign(bins: Ints, coefficients: Floats, size: int) -> Floats:
    """On a subspace, each χ_s is the character of its bin, so one transform gives every value."""
    return _sign(gf2.walsh(np.bincount(bins, coefficients, size).astype(np.float64, copy=False)))


def _sign(values: Floats) -> Floats:
    return np.where(values < 0, -1.0, 1.0)
