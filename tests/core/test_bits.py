import numpy as np
import pytest
from qiskit.primitives import BitArray
from scipy.linalg import hadamard

from shared import bits, gf2, limits
from shared.errors import MalformedReplyError
from shared.wire import bodies


@pytest.mark.parametrize("width", [2, 8, 9, 63, 64, 65, 128, 129, 1025])
def test_layouts_agree_with_qiskit(width, rng):
    matrix = rng.integers(0, 2, (7, width), dtype=np.uint8)
    theirs = BitArray.from_bool_array(matrix.astype(bool), order="little")
    rows = bits.pack(matrix)
    assert (bits.to_big_endian(rows, width) == theirs.array).all()
    assert (bits.from_big_endian(theirs.array) == rows).all()
    assert [bits.to_text(s, width) for s in bits.to_ints(rows)] == theirs.get_bitstrings()
    assert (bits.unpack(rows, width) == matrix).all()
    reply = bodies.SamplesReply(**bodies.encode_shots(rows, width))
    assert (reply.rows() == rows).all()
    assert len(reply.data) == limits.encoded_size(shots=7, num_bits=width)


def test_ones_in_a_reply_s_padding_are_malformed():
    with pytest.raises(MalformedReplyError, match="beyond"):
        bodies.SamplesReply(num_bits=3, shots=1, data="CA==").rows()


@pytest.mark.parametrize("width", [5, 64, 200])
def test_parities_and_distances_match_python_integers(width, rng):
    left, right = bits.random_rows(6, width, rng), bits.random_rows(4, width, rng)
    a, b = bits.to_ints(left), bits.to_ints(right)
    assert bits.parities(left, right).tolist() == [[(s & t).bit_count() % 2 for t in b] for s in a]
    assert bits.distances(left, right).tolist() == [[(s ^ t).bit_count() for t in b] for s in a]


def test_walsh_is_the_hadamard_matrix(rng):
    values = rng.integers(-9, 9, (32, 3))
    assert (gf2.walsh(values) == hadamard(32) @ values).all()


def test_coordinates_name_the_members_of_the_span(rng):
    strings = rng.integers(0, 64, 20).tolist()
    basis = gf2.Basis()
    coordinates = [basis.include(string) for string in strings]
    members = bits.to_ints(gf2.span(bits.from_ints(basis.strings, 6)))
    assert len(set(members)) == len(members)
    assert [members[index] for index in coordinates] == strings
