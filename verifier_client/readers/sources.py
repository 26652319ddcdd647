"""The first two arguments of `verify` and `learn`: data, or a prover or target to get it from."""

from typing import Any

from shared.errors import InputError
from shared.sampling import Sampler, equivalent_shots
from shared.targets.loading import as_target, is_target
from shared.targets.target import Target
from verifier_client.data import Counts, Examples
from verifier_client.readers import as_counts, as_examples
from verifier_client.readers.bit_order import check_bit_order


def examples_or_target(source: Any) -> Examples | Target:
    return as_target(source) if is_target(source) else as_examples(source)


def usual_shots(source: Any, for_example: int) -> int:
    """Return the shots to ask for, given those that the quantum example would need."""
    phase_oracle = isinstance(source, Sampler) and source.phase_oracle
    return equivalent_shots(for_example, phase_oracle=phase_oracle)


def obtain_samples(
    source: Any, *, n: int, shots: int, bit_order: str | None = None
) -> tuple[Counts, dict[str, Any]]:
    """Return n-bit samples and their provenance. Only a prover's oracle is asked for `shots`."""
    check_bit_order(bit_order)  # Before any shot is paid for.
    held = source(n=n, shots=shots) if callable(source) else source
    samples = as_counts(held, bit_order=bit_order).to_samples(n)
    if not samples.total and not callable(source):
        raise InputError(
            f"no shot has y = 1 (qubit {n}, of {n + 1}), so none is a sample: check the bit order"
        )
    return samples, getattr(held, "provenance", {})
