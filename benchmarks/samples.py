"""The samples that `verify` needs, beside counting, Algorithm S1 and stepmix (pip install it)."""

import argparse
import time
import warnings
from dataclasses import dataclass, replace

import numpy as np

from shared import bits
from shared.noise import Noise
from shared.targets.families import dense_target
from shared.targets.target import Target
from verifier_client.data import Counts, Examples
from verifier_client.rectification.algorithm_s1 import algorithm_s1, list_size
from verifier_client.verification.api import verify

LADDER = sorted(base << power for base in (2, 3) for power in range(1, 13))
PEER_LADDER = [1 << power for power in range(4, 15)]


@dataclass(frozen=True)
class Case:
    """`family` is a name or expression for h, "random R" for a random table, or "junta NAME"."""

    family: str
    noise: str
    samples: int
    examples: int = 1000
    n: int = 64
    flipped_labels: float = 0

    @property
    def examples_text(self):
        flips = f", {self.flipped_labels:.0%} flipped" if self.flipped_labels else ""
        return f"{self.examples:,}{flips}"

    def draw(self, rng):
        kind, _, name = self.family.partition(" ")
        if kind == "random":
            forms = dense_target("&".join(f"x{i}" for i in range(int(name))), self.n, rng).forms
            target = Target(self.n, forms, rng.integers(2, size=1 << len(forms), dtype=np.uint8))
        elif kind == "junta":
            inner = dense_target(name, self.n, rng)
            variables = rng.choice(self.n, len(inner.forms), replace=False).tolist()
            target = Target(self.n, tuple(1 << index for index in variables), inner.table)
        else:
            target = dense_target(self.family, self.n, rng)
        clean = target.draw_samples(self.samples, rng)
        noisy = Noise.parse(self.noise).apply(clean, self.n, rng, with_y=False)
        return target, Counts.from_rows(noisy, self.n)

    def run(self, rng):
        """Return whether `verify` accepted, and its CPU seconds. A wrong answer ends the run."""
        target, samples = self.draw(rng)
        examples = Examples.draw(target, self.examples, rng)
        examples = examples.with_flipped_labels(self.flipped_labels, rng)
        start = time.process_time()
        verdict = verify(samples, examples)
        seconds = time.process_time() - start
        if verdict:
            regret = target.regret(sum(1 << index for index in verdict.parity))
            if regret * (1 - 2 * self.flipped_labels) > verdict.requirements.epsilon:
                raise SystemExit(f"a wrong answer was accepted for {self}")
        return bool(verdict), seconds

    def summary(self, runs, rng):
        accepted, seconds = np.array([self.run(rng) for _ in range(runs)]).T
        return f"{accepted.sum():.0f}/{runs}", np.median(seconds), seconds.max()


MAIN = [
    Case("maj3", "readout:0.1", 24),
    Case("ip4", "readout:0.02", 16),
    Case("ip4", "readout:0.1", 32),
    Case("ip4", "readout:0.2", 64),
    Case("ip4", "readout:0.3", 256),
    Case("addr", "readout:0.1", 64),
    Case("maj5", "readout:0.1", 128, 4000),
    Case("ip6", "readout:0.1", 64, 4000),
    Case("ip6", "readout:0.2", 128, 4000),
    Case("ip6", "readout:0.3", 1024, 4000),
]
OTHERS = [
    Case("1", "readout:0.1", 8),
    Case("~x0", "readout:0.1", 8),
    Case("and3", "readout:0.1", 48),
    Case("x0 | x1 | x2 | x3 | x4", "readout:0.1", 256),
    Case("dnf", "readout:0.1", 128, 4000),
    Case("maj9", "readout:0.1", 128, 4000),
    Case("maj9", "readout:0.1", 128),
    Case("random 3", "readout:0.1", 24),
    Case("random 6", "readout:0.1", 32, 4000),
    Case("random 8", "readout:0.1", 64, 4000),
    Case("junta ip6", "readout:0.2", 64, 4000),
    Case("junta dnf", "readout:0.1", 128, 4000, n=1024),
    Case("ip4", "readout:0.1", 32, 300),
    Case("ip6", "readout:0.1", 64, 600),
    Case("random 4", "readout:0.05", 64, n=4),
    Case("ip4", "readout:0.1", 32, n=8),
    Case("ip4", "readout:0.2", 64, n=16),
    Case("ip6", "readout:0.2", 256, 4000, n=32),
    Case("ip4", "readout:0.2", 48, n=256),
    Case("ip6", "readout:0.1", 48, 4000, n=1024),
    Case("ip4", "readout:0.3", 192, n=1024),
    Case("ip4", "readout:0.35", 512),
    Case("ip4", "readout:0.38", 8192),
    Case("parity", "readout:0.45", 1024),
    Case("ip4", "per-bit:0.02,0.1,0.2,0.4", 64),
    Case("ip4", "per-bit:0.9" + ",0.1" * 63, 32),
    Case("ip4", "asymmetric:0.1,0.3", 48),
    Case("ip4", "correlated:0.2+readout:0.1", 32),
    Case("ip4", "burst:0.3,0.4+readout:0.1", 32),
    Case("ip4", "burst:0.9,0.5+readout:0.1", 384),
    Case("ip4", "readout:0.1", 24, 15000, flipped_labels=0.1),
    Case("ip4", "readout:0.2", 1_000_000),
]


def show(*cells):
    print("| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |", flush=True)


def show_header(*titles):
    print()
    show(*titles)
    print("|---" * len(titles) + "|")


def nine_in_ten(trial, runs):
    """Return how many runs succeeded, or 0 as soon as more than a tenth have failed."""
    failures = 0
    for _ in range(runs):
        failures += not trial()
        if 10 * failures > runs:
            return 0
    return runs - failures


def goals(runs, rng):
    show_header("Target", "Noise", "Samples", "Accepted", "Median", "Random samples", "Slowest")
    for case in MAIN:
        accepted, median, slowest = case.summary(runs, rng)
        control, _, rejection = replace(case, noise="readout:0.5").summary(-(-runs // 10), rng)
        times = f"{1000 * median:.0f} ms", f"{max(slowest, rejection):.1f} s"
        show(case.family, case.noise, case.samples, accepted, times[0], control, times[1])


def fewest_samples(case, ladder, runs, rng):
    """Step down from the case's samples. Return the last count that passed, and its score."""
    lowest = f"over {case.samples:,}", ""
    for size in (size for size in ladder[::-1] if size <= case.samples):
        smaller = replace(case, samples=size)
        if not (accepted := nine_in_ten(lambda case=smaller: case.run(rng)[0], runs)):
            break
        lowest = f"{size:,}", f"{accepted}/{runs}"
    return lowest


def fewest(runs, rng):
    show_header("Target", "Noise", "Fewest samples", "Accepted")
    for case in MAIN:
        show(case.family, case.noise, *fewest_samples(case, LADDER, runs, rng))


def others(runs, rng):
    show_header("Function", "n", "Noise", "Samples", "Examples", "Accepted", "Median")
    for case in OTHERS:
        accepted, median, _ = case.summary(-(-runs // 3), rng)
        noise = case.noise if len(case.noise) < 40 else f"{case.noise[:19]},…"
        cells = noise, f"{case.samples:,}", case.examples_text, accepted, f"{1000 * median:.0f} ms"
        show(case.family, case.n, *cells)


def counting(samples, target, rng):
    return samples.rows[np.argsort(-samples.counts)[: list_size(target.tau**2)]]


def paper(samples, target, rng):
    return algorithm_s1(samples, theta=target.tau**2, rng=rng)[0]


def stepmix(samples, target, rng):
    from stepmix import StepMix

    size = min(2 * len(target.spectrum[1]), samples.total)
    seed = int(rng.integers(1 << 31))
    model = StepMix(size, measurement="binary", random_state=seed, verbose=0, progress_bar=0)
    with warnings.catch_warnings(action="ignore"):
        model.fit(bits.unpack(samples.rows.repeat(samples.counts, axis=0), target.n))
    return bits.pack(model.get_parameters()["measurement"]["pis"] > 0.5)


def peer_needs(method, case, rng):
    """Return the samples that recover the whole support in 9 of 10 runs, and a run's seconds."""
    for size in PEER_LADDER:
        seconds = []

        def recovers(size=size, seconds=seconds):
            target, samples = replace(case, samples=size).draw(rng)
            start = time.process_time()
            found = method(samples, target, rng)
            seconds.append(time.process_time() - start)
            return set(bits.to_ints(target.spectrum[0])) <= set(bits.to_ints(found))

        if nine_in_ten(recovers, 10):
            return f"{size:,}", np.median(seconds)
    return f"over {size:,}", np.median(seconds)


def peers(runs, rng):
    show_header("Target", "Noise", "Counting", "Algorithm S1", "stepmix", "Its fit")
    for case in MAIN:
        sizes, seconds = zip(
            *(peer_needs(m, case, rng) for m in (counting, paper, stepmix)), strict=True
        )
        show(case.family, case.noise, *sizes, f"{1000 * seconds[-1]:,.0f} ms")


def main(description, parts, *, default, runs):
    parts = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--parts", nargs="+", choices=[*parts, "all"], default=default)
    parser.add_argument("--runs", type=int, default=runs)
    parser.add_argument("--seed", type=int, help="(default: a fresh one)")
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    for name in parts if "all" in args.parts else args.parts:
        parts[name](args.runs, rng)


if __name__ == "__main__":
    main(__doc__, [goals, fewest, others, peers], default=["goals", "others"], runs=30)
