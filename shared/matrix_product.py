"""Real matrix product states: one tensor of shape (left, 2, right) for each qubit, or *site*.

They are kept right-canonical, so the probability of the first sites' outcomes is the squared norm
of the product of their matrices. Each site has a bit mask, and a shot's string is the XOR of the
masks of the sites that gave 1. That applies any linear map to the outcomes at no cost.
"""

from collections.abc import Sequence

import numpy as np

from shared.bits import Floats, Ints, Rows

Tensors = list[Floats]

_BLOCK_AMPLITUDES = 1 << 20  # 8 MB for the prefixes that are followed together.


def from_transitions(layers: Sequence[Ints], final: Floats) -> Tensors:
    """Return Σ_z |z⟩·final[node that z leads to]/√2^r. The rows of `final` are unit vectors."""
    tensors, remainder = [], final
    for layer in reversed(layers):
        orthonormal, triangular = np.linalg.qr(remainder[layer].reshape(len(layer), -1).T)
        tensors.append(orthonormal.T.reshape(orthonormal.shape[1], 2, -1))
        remainder = triangular.T / np.sqrt(2)
    tensors[-1] = tensors[-1] * remainder.item()
    return tensors[::-1]


def hadamard(tensors: Tensors) -> Tensors:
    gate = np.array([[1, 1], [1, -1]]) / np.sqrt(2)
    return [gate @ tensor for tensor in tensors]


def draw(tensors: Tensors, masks: Rows, shots: int, rng: np.random.Generator) -> Rows:
    """Measure every site. Shots with the same outcomes so far share their arithmetic."""
    step = _block_size(tensors)
    sizes = [min(step, shots - start) for start in range(0, shots, step)]
    return np.concatenate([masks[:0], *(_draw_block(tensors, masks, k, rng) for k in sizes)])


def _draw_block(tensors: Tensors, masks: Rows, shots: int, rng: np.random.Generator) -> Rows:
    branches, strings, counts = np.ones((1, 1)), np.zeros_like(masks[:1]), np.array([shots])
    for tensor, mask in zip(tensors, masks, strict=True):
        branches, weights = _extend(branches, tensor)
        ones = rng.binomial(counts, weights[1::2] / (weights[0::2] + weights[1::2]))
        counts = np.column_stack([counts - ones, ones]).ravel()
        kept = np.flatnonzero(counts)
        # Renormalise, since the probability of a long prefix would underflow.
        branches = branches[kept] / np.sqrt(weights[kept, None])
        strings, counts = _extend_strings(strings, kept, mask), counts[kept]
    return np.repeat(strings, counts, axis=0)[rng.permutation(shots)]


def likely_strings(tensors: Tensors, masks: Rows, probability: float, *, limit: int) -> Rows | None:
    """Return the strings that are at least this likely, or None if over `limit` prefixes are."""
    step, found, num_prefixes = _block_size(tensors), [masks[:0]], [0] * len(tensors)
    pending = [(0, np.ones((1, 1)), np.zeros_like(masks[:1]))]
    while pending:
        site, branches, strings = pending.pop()
        if site == len(tensors):
            found.append(strings)
            continue
        branches, weights = _extend(branches, tensors[site])
        likely = np.flatnonzero(weights >= probability)
        num_prefixes[site] += len(likely)
        if num_prefixes[site] > limit:
            return None
        for start in range(0, len(likely), step):
            kept = likely[start : start + step]
            pending.append((site + 1, branches[kept], _extend_strings(strings, kept, masks[site])))
    return np.concatenate(found)


def _block_size(tensors: Tensors) -> int:
    return _BLOCK_AMPLITUDES // max(map(len, tensors))


def _extend(branches: Floats, tensor: Floats) -> tuple[Floats, Floats]:
    """Row 2k + b of the result is branch k followed by the outcome b."""
    extended = (branches @ tensor.reshape(len(tensor), -1)).reshape(2 * len(branches), -1)
    return extended, np.einsum("ij,ij->i", extended, extended)


def _extend_strings(strings: Rows, kept: Ints, mask: Rows) -> Rows:
    extended: Rows = strings[kept >> 1] ^ (kept & 1).astype(np.uint64)[:, None] * mask
    return extended
