"""Limits that hold on every backend."""

from shared import bits

MAX_WIDTH = 1024
MAX_FORMS = 16
MAX_TARGET_GATES = 100_000
MAX_TARGET_FILE_BYTES = 8_000_000
MAX_TABLE_FORMS = 24
MAX_DIAGRAM_WIDTH = 1024
MAX_DIAGRAM_AREA = 1 << 23  # The sum of the layers' squared widths. Its state takes 128 MB.
MAX_NESTING = 100
MAX_SHOTS = 10_000_000
MAX_REQUEST_BYTES = 1_000_000
MAX_REPLY_BYTES = 256_000_000


def encoded_size(*, shots: int, num_bits: int) -> int:
    """Return the length of a reply's base64 shots, to hold against `MAX_REPLY_BYTES`."""
    return 4 * -(-shots * bits.num_bytes(num_bits) // 3)
