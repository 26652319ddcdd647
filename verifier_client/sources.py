"""Where samples come from: something that the user holds, or a prover that is yet to be asked."""

from typing import Any

from shared.errors import InputError
from verifier_client.data import Counts
from verifier_client.readers import as_counts


def obtain_samples(source: Any, *, n: int, shots: int) -> tuple[Counts, dict[str, Any]]:
    """Return n-bit samples and their provenance. Only a prover's oracle is asked for `shots`."""
    held = source(n=n, shots=shots) if callable(source) else source
    samples = as_counts(held).to_samples(n)
    if not samples.total and not callable(source):
        raise InputError(f"no shot has y = 1 (the leftmost of {n + 1} bits), so none is a sample")
    return samples, getattr(held, "provenance", {})
