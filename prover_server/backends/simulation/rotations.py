"""Many runs of one circuit of Clifford gates and RZ rotations, which differ in the angles' signs.

Moving a Clifford gate ahead of a rotation turns the rotation's Z into another Pauli operator. So
the circuit is all of its Clifford gates, which Aer runs once, and then one Pauli rotation for each
RZ. Those are applied to many states at a time, which is far quicker than an Aer run for each.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from qiskit.quantum_info import PauliList

from prover_server.circuits.walk import Operation
from shared import bits
from shared.bits import Bits, Ints

# The name of an RZ that is not Clifford.
ROTATION = "rotation"
_BLOCK_AMPLITUDES = 1 << 17  # 1 MB, so that the states stay in the processor's cache.
_SIGNS = np.array([1, -1], np.complex64)


def rotation_axes(gates: Sequence[Operation], qubits: Sequence[int]) -> PauliList:
    """Return each rotation's Z as it stands after the Clifford gates that follow it.

    These are Aaronson and Gottesman's rules. Bit j of each integer belongs to rotation j.
    """
    x, z = dict.fromkeys(qubits, 0), dict.fromkeys(qubits, 0)
    signs = count = 0
    for name, operands, _ in gates:
        a, b = operands[0], operands[-1]
        if name == ROTATION:
            z[a] |= 1 << count
            count += 1
        elif name in ("s", "sdg"):
            signs ^= x[a] & (z[a] if name == "s" else ~z[a])
            z[a] ^= x[a]
        elif name == "sx":
            signs ^= z[a] & ~x[a]
            x[a] ^= z[a]
        elif name == "cx":
            signs ^= x[a] & z[b] & ~(x[b] ^ z[a])
            x[b], z[a] = x[b] ^ x[a], z[a] ^ z[b]
        else:
            signs ^= x[a] & x[b] & (z[a] ^ z[b])
            z[a], z[b] = z[a] ^ x[b], z[b] ^ x[a]
    table = bits.unpack(bits.from_ints([*z.values(), *x.values(), signs], count + 1), count).T
    return PauliList.from_symplectic(*np.hsplit(table[:, :-1], 2), 2 * table[:, -1])


def measure_after_rotations(
    state: NDArray[np.complex128],
    axes: PauliList,
    angles: Sequence[float],
    reversals: Bits,
    counts: Ints,
    rng: np.random.Generator,
) -> Ints:
    """Return `counts[p]` measured basis states for each row p of `reversals`, row after row.

    `reversals[p, j]` says whether angle j changes its sign.
    """
    step, outcomes = max(1, _BLOCK_AMPLITUDES // len(state)), []
    for start in range(0, len(counts), step):
        block = slice(start, start + step)
        states = _rotated(state, axes, angles, reversals[block])
        # Each state's cumulative probabilities run from its index to the next, for one search.
        totals = np.cumsum(np.abs(states.T) ** 2, axis=1, dtype=float)
        totals = totals / totals[:, -1:] + np.arange(len(totals))[:, None]
        owners = np.repeat(np.arange(len(totals)), counts[block])
        outcomes.append(np.searchsorted(totals.ravel(), owners + 1 - rng.random(len(owners))))
    return np.concatenate(outcomes) % len(state)


def _rotated(
    state: NDArray[np.complex128], axes: PauliList, angles: Sequence[float], reversals: Bits
) -> NDArray[np.complex64]:
    """Return a column for each row of reversals. Neighbours share their work until they differ.

    Single precision will do: its errors show in fewer than one shot in a billion.
    """
    states, indices = state.astype(np.complex64)[:, None], np.arange(len(state))
    weights = 1 << np.arange(axes.num_qubits)
    # −i, times the operator's sign, times the i of each Y = iXZ.
    phases = -1j * (-1j) ** axes.phase * 1j ** (axes.x & axes.z).sum(axis=1)
    has_own_column = np.arange(len(reversals)) == 0
    for x, z, phase, angle, is_reversed in zip(
        axes.x @ weights, axes.z @ weights, phases, angles, reversals.T, strict=True
    ):
        columns = np.cumsum(has_own_column) - 1
        has_own_column[1:] |= is_reversed[1:] != is_reversed[:-1]
        if len(parents := columns[has_own_column]) > states.shape[1]:
            states = states.take(parents, axis=1)
        partners = indices ^ x
        turned = states.take(partners, axis=0)
        turned *= _SIGNS[np.bitwise_count(partners & z) & 1, None]
        turned *= np.complex64(phase * np.sin(angle / 2)) * _SIGNS[is_reversed[has_own_column]]
        states *= np.float32(np.cos(angle / 2))
        states += turned
    final: NDArray[np.complex64] = states.take(np.cumsum(has_own_column) - 1, axis=1)
    return final
