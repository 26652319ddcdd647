"""Recover the ideal strings of runs on real devices: `python -m benchmarks.devices FOLDER`.

Each JSON file in the folder has `counts`, the noise-free strings `ideal`, `source` and `licence`.
The methods see the counts alone. Only stepmix needs an install: `pip install stepmix`.
"""

import argparse
import json
import time
import warnings
from collections import Counter
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from shared import bits
from verifier_client.data import Counts
from verifier_client.readers import as_counts
from verifier_client.rectification.api import rectify


@dataclass(frozen=True)
class Run:
    counts: Counts
    ideal: frozenset[int]
    source: str
    licence: str

    @property
    def shortlist(self):
        return max(8, 2 * len(self.ideal))

    def marks(self, ranking):
        """Are the first K strings the ideal ones, and are all of those on the shortlist?"""
        exact = set(ranking[: len(self.ideal)]) == self.ideal
        return exact, self.ideal <= set(ranking[: self.shortlist])


def load_runs(folder):
    documents = (json.loads(path.read_bytes()) for path in sorted(Path(folder).rglob("*.json")))
    return [
        Run(
            as_counts(document["counts"]),
            frozenset(int(string, 2) for string in document["ideal"]),
            document["source"],
            document["licence"],
        )
        for document in documents
        if "ideal" in document
    ]


def counting(run, seed):
    ties = np.random.default_rng(seed).random(len(run.counts.rows))
    return bits.to_ints(run.counts.rows[np.lexsort((ties, -run.counts.counts))[: run.shortlist]])


def rectified(run, seed, method="auto"):
    result = rectify(run.counts, top=run.shortlist, method=method, seed=seed)
    return [int(string.bits, 2) for string in result.strings]


def stepmix(run, seed, *, told_k):
    from stepmix import StepMix

    size = len(run.ideal) if told_k else run.shortlist
    model = StepMix(size, measurement="binary", random_state=seed, verbose=0, progress_bar=0)
    with warnings.catch_warnings(action="ignore"):
        read = bits.unpack(run.counts.rows, run.counts.num_bits).astype(float)
        model.fit(read, sample_weight=run.counts.counts.astype(float))
    fitted = model.get_parameters()
    centres = (fitted["measurement"]["pis"] > 0.5)[np.argsort(-fitted["weights"])]
    return list(dict.fromkeys(bits.to_ints(bits.pack(centres))))


def print_row(name, totals, seconds=""):
    cells = (f"{each.mean():.1f} ({each.min():.3g} to {each.max():.3g})" for each in totals.T)
    print(f"| {name} | {' | '.join(cells)} | {seconds} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--seeds", type=int, default=2)
    args = parser.parse_args()
    runs, seeds = load_runs(args.folder), range(args.seeds)
    if not runs:
        parser.error(f"no runs in {args.folder}")
    methods = {
        "Most frequent strings": counting,
        "Algorithm S1": partial(rectified, method="paper"),
    }
    if find_spec("stepmix"):
        methods["stepmix, told K"] = partial(stepmix, told_k=True)
        methods["stepmix, max(8, 2K) classes"] = partial(stepmix, told_k=False)
    methods["`rectify`"] = rectified

    print(f"Runs recovered, of {len(runs)}: the mean of {len(seeds)} seeds, and their range.\n")
    print("| Method | First K are ideal | All in the first max(8, 2K) | CPU s a run |")
    print("|---|---|---|---|")
    for name, method in methods.items():
        start = time.process_time()
        marks = np.array([[run.marks(method(run, seed)) for run in runs] for seed in seeds])
        print_row(
            name, marks.sum(axis=1), f"{(time.process_time() - start) / marks[..., 0].size:.3f}"
        )
    print("\nData:")
    for (source, licence), count in Counter((run.source, run.licence) for run in runs).items():
        print(f"- {source} ({licence}), {count} runs")


if __name__ == "__main__":
    main()
