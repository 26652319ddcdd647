"""The files and objects that people have, turned into `Counts` and `Examples`."""

from verifier_client.readers.counts import as_counts, counts_by_circuit, read_counts
from verifier_client.readers.examples import as_examples, read_examples, read_inputs

__all__ = [
    "as_counts",
    "as_examples",
    "counts_by_circuit",
    "read_counts",
    "read_examples",
    "read_inputs",
]
