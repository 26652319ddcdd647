"""How long the readers take beside pandas and Qiskit, in CPU seconds, with results compared."""

import argparse
import json
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from qiskit.primitives import BitArray

from shared import bits
from shared.noise import Noise
from shared.sampling import draw_samples
from shared.targets.families import dense_target
from verifier_client.data import Counts
from verifier_client.readers import read_counts, read_examples

WIDTH = 64
NUM_SAMPLES = 540_458  # What the paper's Theorem 1 asks for at θ = 1/16.
DISTINCT_ROWS = 20_000  # pandas writes slowly, so a file repeats this many random rows.
NAMES = [*(f"x{index}" for index in range(WIDTH)), "y"]
# What is done to the frame, how it is written, and how pandas is told to read it.
DIALECTS = {
    "0 and 1": (lambda frame: frame, {}, {}),
    "index column, CRLF": (
        lambda frame: frame,
        {"index": True, "lineterminator": "\r\n"},
        {"index_col": 0},
    ),
    "True and False, tabs": (lambda frame: frame.astype(bool), {"sep": "\t"}, {"sep": "\t"}),
}


def timed(function, *arguments, **options):
    start = time.process_time()
    result = function(*arguments, **options)
    return result, time.process_time() - start


def write_examples(path, dialect, count, rng):
    change, writing, _ = DIALECTS[dialect]
    frame = pd.DataFrame(rng.integers(0, 2, (min(count, DISTINCT_ROWS), WIDTH + 1)), columns=NAMES)
    header, _, body = change(frame).to_csv(**{"index": False, **writing}).partition("\n")
    with path.open("w", newline="") as file:
        file.writelines([header, "\n", *[body] * (count // len(frame))])


def compare_examples(path, dialect, count, rng):
    write_examples(path, dialect, count, rng)
    examples, ours = timed(read_examples, path, minus_one_is=0)
    frame, theirs = timed(pd.read_csv, path, **DIALECTS[dialect][2])
    table = (frame == 1).to_numpy()
    if (examples.inputs != bits.pack(table[:, :-1])).any() or any(examples.labels != table[:, -1]):
        raise SystemExit(f"the readers disagree on {dialect}")
    print_row(f"{len(examples):,} examples: {dialect}", ours, "pandas.read_csv", theirs)


def compare_counts(path, flip_rate, rng):
    clean = draw_samples(*dense_target("ip4", WIDTH, rng).spectrum, NUM_SAMPLES, rng)
    rows = Noise.parse(f"readout:{flip_rate}").apply(clean, WIDTH, rng, with_y=False)
    made = Counts.from_rows(rows, WIDTH)
    keys = [bits.to_text(string, WIDTH) for string in bits.to_ints(made.rows)]
    path.write_text(json.dumps(dict(zip(keys, made.counts.tolist(), strict=True))))
    counts, ours = timed(read_counts, path)
    _, theirs = timed(lambda: BitArray.from_counts(json.loads(path.read_bytes()), WIDTH))
    if (counts.rows != made.rows).any() or (counts.counts != made.counts).any():
        raise SystemExit("the counts were misread")
    case = f"{NUM_SAMPLES:,} samples as JSON, {len(keys):,} distinct"
    print_row(case, ours, "json and BitArray.from_counts", theirs)


def print_row(case, ours, peer, theirs):
    print(f"| {case} | {ours:.2f} s | {peer} | {theirs:.2f} s | {theirs / ours:.1f} |", flush=True)


def measure_memory(path, count, rng):
    write_examples(path, "0 and 1", count, rng)
    tracemalloc.start()
    examples = read_examples(path)
    peak = tracemalloc.get_traced_memory()[1]
    packed = examples.inputs.nbytes + examples.labels.nbytes
    print(
        f"\n{len(examples):,} examples, {path.stat().st_size / 1e6:.0f} MB of text: "
        f"at most {peak / 1e6:.0f} MB allocated, for {packed / 1e6:.0f} MB of packed rows."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--examples", type=int, default=1_000_000)
    count = parser.parse_args().examples
    rng = np.random.default_rng(0)
    print("| File, n = 64 | qverify | Peer | Its time | Ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data")
        for dialect in DIALECTS:
            compare_examples(path, dialect, count, rng)
        for flip_rate in (0.02, 0.1):
            compare_counts(path, flip_rate, rng)
        measure_memory(path, 5 * count, rng)


if __name__ == "__main__":
    main()
