"""The readers' results as plain Python values."""

from shared import bits


def histogram(counts):
    keys = (bits.to_text(string, counts.num_bits) for string in bits.to_ints(counts.rows))
    return dict(zip(keys, counts.counts.tolist(), strict=True))


def matrix(examples):
    rows = bits.unpack(examples.inputs, examples.n).tolist()
    return [[*row, label] for row, label in zip(rows, examples.labels.tolist(), strict=True)]
