"""Undo flips whose rates are known: EM for how many shots began as each string.

This is Richardson-Lucy deconvolution, so no weight is negative. Left alone it would keep every
stray string, so a string stays only if the likelihood that it gains pays for naming it.
"""

import numpy as np

from shared import bits
from shared.bits import Floats, Ints, Rows
from verifier_client.rectification import naming
from verifier_client.rectification.channels import Channel, make_channel
from verifier_client.rectification.estimate import FAINT_SHOTS, TINY, Estimate, Mask, merge
from verifier_client.rectification.fitting import MAX_STEPS

_SETTLED = 0.005  # EM stops when a step is this share of the sampling error.
_MAX_DISCOUNT = 4.0  # Nats off the cost of naming a string, if all the strings are faint.


def deconvolve(
    rows: Rows, counts: Floats, flips: Floats, seeds: Estimate | None = None
) -> Estimate:
    """Share the shots among the distinct `rows`, and among `seeds`, which may never have been seen.

    `flips[b, i]` is the chance that qubit i is misread when it is b.
    """
    shots = counts
    if seeds:
        both = np.vstack([rows, seeds.rows])
        _, shots = merge(both, np.append(counts, seeds.shots))
        rows, counts = merge(both, np.append(counts, 0 * seeds.shots))
    channel = make_channel(rows, flips)
    sources, shots = _aim(channel, np.arange(len(rows)), shots)
    if seeds:
        # Drop stray strings first, or EM would leave each its own shot and give the seeds none.
        kept = ~_needless(channel, counts, sources, shots, shots == counts[sources])
        sources, shots = _aim(channel, sources[kept], shots[kept])
    shots = _settle(channel, counts, shots)
    for _ in range(MAX_STEPS):
        kept = ~_needless(channel, counts, sources, shots)
        if kept.all():
            break
        sources, shots = _aim(channel, sources[kept], shots[kept])
        shots = _settle(channel, counts, shots)
    shots *= counts.sum() / shots.sum()
    # A weight's variance comes from Fisher's information. It exceeds a plain count's, since other
    # strings could explain the same shots.
    information = channel.backward(counts / channel.forward(shots) ** 2, squared=True)
    return Estimate.of(rows[sources], shots, 1 / (information + TINY) - shots)


def _aim(channel: Channel, sources: Ints, shots: Floats) -> tuple[Ints, Floats]:
    order = np.argsort(-shots, kind="stable")
    channel.aim(sources[order], shots[order])
    return sources[order], shots[order]


def _settle(channel: Channel, counts: Floats, shots: Floats) -> Floats:
    tolerance = _SETTLED * np.sqrt(shots).sum()
    for _ in range(MAX_STEPS):
        before, shots = shots, shots * channel.backward(counts / channel.forward(shots)) + TINY
        if np.abs(shots - before).sum() < tolerance:
            break
    return shots


def _needless(
    channel: Channel, counts: Floats, sources: Ints, shots: Floats, weak: Mask | None = None
) -> Mask:
    ideal = bits.unpack(channel.rows[sources], channel.num_bits)
    # Many faint strings imply many unseen ones (Good and Turing), so each costs less to keep.
    discount = _MAX_DISCOUNT * np.sqrt(shots[shots < FAINT_SHOTS].sum() / shots.sum())
    costs = naming.given_others(ideal, shots.clip(max=1)) - discount
    if weak is None:
        weak = channel.merits(shots, counts) < costs
    weak[shots.argmax()] = False
    if not weak.any():
        return weak
    # Two weak strings may each explain the other, so drop only those that the strong explain.
    left = (channel.forward(shots * ~weak) / channel.forward(shots))[sources]
    needless: Mask = weak & (counts[sources] * (left - 1 - np.log(left)) < costs)
    return needless
