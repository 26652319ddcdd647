"""Strings that are worth trying against the examples."""

import math
from collections.abc import Iterator

import numpy as np

from shared import bits, gf2
from shared.bits import Rows
from verifier_client.data import Counts
from verifier_client.search.decoder import Decoding
from verifier_client.search.labels import Matrix

_PLAIN, _NEIGHBOURS = 48, 256
_MAX_GUESSES = 4


def to_signs(rows: Rows, n: int) -> Matrix:
    """Unpack rows as ±1, where +1 is a 0 bit. A sum of these is a vote for each bit."""
    return 1 - 2 * bits.unpack(rows, n).astype(np.float32)


def plain_candidates(samples: Counts, shuffled: Rows, votes: Matrix) -> Rows:
    """Return all that light noise needs: frequent samples, and local and overall majorities."""
    n = samples.num_bits
    repeated = np.flatnonzero(samples.counts > 1)
    frequent = samples.rows[repeated[np.argsort(-samples.counts[repeated], kind="stable")[:_PLAIN]]]
    signs = to_signs(shuffled[:_NEIGHBOURS], n)
    centres = signs[:_PLAIN]
    for _ in range(2):
        # Unrelated strings overlap by about √n. A tie goes to the centre's own sample.
        near = (centres @ signs.T > 3 * math.sqrt(n)).astype(np.float32)
        centres = np.sign(near @ signs + signs[:_PLAIN] / 2)
    strings = np.concatenate([frequent, bits.pack(centres < 0), bits.pack(votes[None] < 0)])
    return Counts.from_rows(strings, n).rows


def short_forms(rows: Rows, centres: Rows, n: int, rng: np.random.Generator) -> Iterator[int]:
    """Yield groups of bits that leave the nearest centre together, then bits that often leave it.

    Strings that differ in a few bits are one cluster to a decoder, and look like flips of it.
    """
    agreements = to_signs(rows ^ centres[bits.distances(rows, centres).argmin(axis=1)], n)
    # A noisy shot says less, and makes all of its bits look related.
    quality = agreements.mean(axis=1, keepdims=True)
    steadiness = (quality * agreements).sum(axis=0) / ((quality**2).sum() + 1e-9)
    surprises = quality * (agreements - quality * steadiness)
    links = surprises.T @ surprises
    spreads = np.sqrt(links.diagonal() + 1e-9)
    np.fill_diagonal(links, 0)
    scores = abs(links) * math.sqrt(len(rows)) / np.outer(spreads, spreads)
    strongest, cut = scores.max(axis=1), rng.uniform(0.4, 0.8)
    taken = strongest < math.sqrt(4 * math.log(n + 1))
    for bit in np.argsort(-strongest, kind="stable").tolist():
        if not taken[bit]:
            group = scores[bit] > max(3, cut * strongest[bit])
            group[bit] = True
            taken |= group
            yield bits.to_ints(bits.pack(group[None]))[0]
    yield from (1 << bit for bit in np.argsort(abs(steadiness), kind="stable").tolist())


def promising(decoding: Decoding, forms: tuple[int, ...], rng: np.random.Generator) -> list[Matrix]:
    """Return the log-odds of a few new strings that are well populated and nearly certain."""
    doubt = np.log1p(np.exp(-abs(decoding.log_odds))).sum(axis=1)
    merit = np.log(decoding.occupancy + 0.1) - doubt / 2 + rng.gumbel(size=len(doubt))
    ranked = decoding.log_odds[np.argsort(-merit)[:32]]
    known, guesses = gf2.Basis(forms), []
    for guess, string in zip(ranked, bits.to_ints(bits.pack(ranked < 0)), strict=True):
        if string not in known:
            known.include(string)
            guesses.append(guess)
    return guesses[:_MAX_GUESSES] or [ranked[0]]
