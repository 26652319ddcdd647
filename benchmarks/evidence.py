"""How often `verify` accepts honest samples, and samples that do not bear out the answer."""

import argparse
from collections.abc import Callable

import numpy as np

from shared import bits
from shared.bits import Rows
from shared.errors import InputError
from shared.noise import Noise
from shared.sampling import derive_rng
from shared.targets.families import dense_target
from verifier_client import text
from verifier_client.data import Counts, Examples
from verifier_client.verification.api import verify

_TARGETS = [("sparse-maj3", 16), ("sparse-tree3", 30), ("sparse-dnf", 64), ("parity", 12)]
_SAMPLES, _EXAMPLES, _EFFORT = 256, 4000, 0.3
_NOISE = Noise.parse("readout:0.05")
_CASES = ["honest", "idle", "uniform", "another function", "reversed", "label first"]


def _accepts(family: str, n: int, case: str, rng: np.random.Generator) -> bool:
    target = dense_target(family, n, rng)
    examples = Examples.draw(target, _EXAMPLES, rng)
    senders: dict[str, Callable[[], Rows]] = {
        "idle": lambda: bits.from_ints([0] * _SAMPLES, n),
        "uniform": lambda: bits.random_rows(_SAMPLES, n, rng),
        "another function": lambda: dense_target(family, n, rng).draw_samples(_SAMPLES, rng),
    }
    sent = senders[case]() if case in senders else target.draw_samples(_SAMPLES, rng)
    samples = Counts.from_rows(_NOISE.apply(sent, n, rng, with_y=False), n)
    if case == "label first":
        columns = np.column_stack([examples.labels, bits.unpack(examples.inputs, n)])
        examples = Examples(n, bits.pack(columns[:, :-1]), columns[:, -1])
    try:
        return bool(
            verify(samples.reversed() if case == "reversed" else samples, examples, effort=_EFFORT)
        )
    except InputError:
        return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=30)
    runs = parser.parse_args().runs
    rows = [["Target", "n", *_CASES]]
    for family, n in _TARGETS:
        accepted = [
            sum(_accepts(family, n, case, derive_rng(family, case, run)) for run in range(runs))
            for case in _CASES
        ]
        rows.append([family, str(n), *(f"{count}/{runs}" for count in accepted)])
    print(text.table(rows))


if __name__ == "__main__":
    main()
