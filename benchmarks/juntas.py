"""Rectify simulated counts whose heavy strings are a few bits apart: `python -m benchmarks.juntas`.

Each case is drawn from its seed: a named family or a random table, on single variables or short
forms, as raw shots or as samples, with even or uneven flips.
"""

import argparse
from dataclasses import dataclass

import numpy as np

from shared import bits
from shared.noise import Noise
from shared.sampling import draw_samples
from shared.targets.expressions import parse_expression
from shared.targets.families import FAMILIES
from shared.targets.target import Target
from verifier_client import rectify
from verifier_client.data import Counts

THETA = 0.05
MUCH_WORSE = 0.1


@dataclass(frozen=True)
class Case:
    name: str
    counts: Counts
    truth: dict[int, float]
    spare_qubits: int
    """How many qubits are the same in every ideal string."""

    def distance(self, weights):
        """Total variation from the truth. Weight that is not listed counts as misplaced."""
        return 1 - sum(min(share, weights.get(string, 0)) for string, share in self.truth.items())

    def marks(self):
        """Is a string of weight θ missed; and the distances of `rectify` and of counting."""
        weights = {int(each.bits, 2): each.weight for each in rectify(self.counts).strings}
        missed = any(weights.get(s, 0) <= THETA / 2 for s, w in self.truth.items() if w >= THETA)
        shares = self.counts.counts / self.counts.total
        counted = dict(zip(bits.to_ints(self.counts.rows), shares, strict=True))
        return missed, self.distance(weights), self.distance(counted)


def draw_case(seed):
    rng = np.random.default_rng(seed)
    family = rng.choice([*FAMILIES, *["table"] * len(FAMILIES)])
    if family == "table":
        table = rng.integers(0, 2, 1 << rng.integers(2, 7), dtype=np.uint8)
    else:
        table = parse_expression(FAMILIES[family], 16).table
    rank = len(table).bit_length() - 1
    n = max(rank, int(rng.choice([6, 8, 12, 20, 64, 128])))
    places = rng.permutation(n).tolist()
    forms = [1 << place for place in places[:rank]]
    if n > rank and rng.random() < 0.3:
        forms = [form | 1 << int(rng.choice(places[rank:])) for form in forms]
    strings, amplitudes = Target.from_forms(n, forms, table).spectrum
    ideal, shares = bits.to_ints(strings), amplitudes**2
    if raw := bool(rng.integers(2)):
        ideal, shares = [0, *(string | 1 << n for string in ideal)], np.append(1, shares) / 2
    rate = rng.choice([0, 0.005, 0.02, 0.05, 0.1])
    uneven = ",".join(f"{each:.4f}" for each in rate * rng.uniform(0.5, 1, n + raw))
    noise = rng.choice([f"readout:{rate}", f"asymmetric:{rate / 4},{rate}", f"per-bit:{uneven}"])
    shots, width = int(rng.choice([200, 2000, 20_000], p=[0.3, 0.55, 0.15])), n + raw
    clean = draw_samples(bits.from_ints(ideal, width), np.sqrt(shares), shots, rng)
    counts = Counts.from_rows(Noise.parse(noise).apply(clean, width, rng, with_y=False), width)
    name = f"{family}({rank}), {width} bits, {noise.partition(':')[0]} {rate}, {shots} shots"
    spare = int((np.ptp(bits.unpack(bits.from_ints(ideal, width), width), axis=0) == 0).sum())
    return Case(name, counts, dict(zip(ideal, shares.tolist(), strict=True)), spare)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=150)
    parser.add_argument("--first-seed", type=int, default=1000)
    args = parser.parse_args()
    cases = [draw_case(args.first_seed + index) for index in range(args.cases)]
    marks = np.array([case.marks() for case in cases])
    spare = np.array([case.spare_qubits >= 2 for case in cases])
    print(
        f"| Constant qubits | Cases | Miss a string | Over {MUCH_WORSE} worse than counting ",
        end="",
    )
    print("| Mean distance | Counting's |\n|---|---|---|---|---|---|")
    for name, chosen in (("2 or more", spare), ("0 or 1", ~spare)):
        missed, ours, counted = marks[chosen].T
        worse = (ours > counted + MUCH_WORSE).sum()
        print(f"| {name} | {len(ours)} | {missed.sum():.0f} | {worse} ", end="")
        print(f"| {ours.mean():.3f} | {counted.mean():.3f} |")


if __name__ == "__main__":
    main()
