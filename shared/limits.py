"""Limits that hold on every backend."""

from shared import bits

MAX_WIDTH = 1024  # Variables. This is several times the qubits of the devices that it can use.
MAX_TARGET_GATES = 100_000  # These two bound the time to read a target, and to evaluate it.
MAX_TARGET_FILE_BYTES = 8_000_000
MAX_TABLE_FORMS = 24  # A truth table of 16 million entries.
MAX_DIAGRAM_WIDTH = 1024  # Nodes in a layer. A shot costs the square of this at each layer.
MAX_DIAGRAM_AREA = 1 << 23  # The sum of the layers' squared widths. Its state takes 128 MB.
MAX_NESTING = 100  # Of brackets or definitions. It keeps recursion within Python's limit.
MAX_SHOTS = 10_000_000  # IBM's limit for one job.
MAX_REQUEST_BYTES = 1_000_000  # A request is parsed whole, in memory.
MAX_REPLY_BYTES = 256_000_000  # A server needs about 1 GB of memory to make such a reply.


def encoded_size(*, shots: int, num_bits: int) -> int:
    """Return the length of a reply's base64 shots, to hold against `MAX_REPLY_BYTES`."""
    return 4 * -(-shots * bits.num_bytes(num_bits) // 3)
