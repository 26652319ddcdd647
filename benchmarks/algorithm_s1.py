"""Time `qverify rectify --method paper` against plain NumPy: `python -m benchmarks.algorithm_s1`.

The product is timed as a whole process that reads a counts file. The baseline is timed on samples
that are already unpacked in memory.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from shared import bits
from shared.noise import Noise
from shared.sampling import draw_samples
from shared.targets.families import dense_target
from verifier_client.data import Counts

N, SAMPLES, THETA = 64, 540_458, 1 / 16
# An installed package has its bytecode.
ENVIRONMENT = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}


def baseline(samples, size, rng):
    """Algorithm S1, vectorised, with a running distance from every sample to every prefix."""
    strings = [0]
    distances = np.zeros((len(samples), 1), np.uint8)
    for index, column in enumerate(samples.T):
        strings = [string | bit << index for bit in (0, 1) for string in strings]
        distances = np.hstack([distances + column[:, None], distances + (1 - column)[:, None]])
        jitter = rng.random(distances.shape, np.float32)  # Below 1, so it only breaks ties.
        matched = np.bincount((distances + jitter).argmin(axis=1), minlength=len(strings))
        kept = np.argsort(-matched)[:size]
        strings, distances = [strings[k] for k in kept], distances.take(kept, axis=1)
    return strings


def run_product(path):
    """Return the listed strings and the CPU seconds of the whole process."""
    command = ["rectify", path, "--method", "paper", "--theta", str(THETA), "--json"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    python = [sys.executable, "-X", f"pycache_prefix={path.parent}", "-m", "verifier_client"]
    output = subprocess.check_output([*python, *command], env=ENVIRONMENT)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return [int(each["bits"], 2) for each in json.loads(output)["strings"]], seconds


def measure(rate, path, rng):
    strings, amplitudes = dense_target("ip4", N, rng).spectrum
    clean = draw_samples(strings, amplitudes, SAMPLES, rng)
    rows = Noise.parse(f"readout:{rate}").apply(clean, N, rng, with_y=False)
    counts = Counts.from_rows(rows, N)
    keys = (bits.to_text(string, N) for string in bits.to_ints(counts.rows))
    path.write_text(json.dumps(dict(zip(keys, counts.counts.tolist(), strict=True))))

    runs = [run_product(path) for _ in range(8)][1:]
    ours = float(np.median([seconds for _, seconds in runs]))
    unpacked = np.asfortranarray(bits.unpack(rows, N))
    start = time.process_time()
    listed = baseline(unpacked, int(2 / THETA), rng)
    theirs = time.process_time() - start
    support = set(bits.to_ints(strings))
    found = f"{len(support & set(listed))} and {len(support & set(runs[0][0]))} of {len(support)}"
    return f"{len(counts.rows):,} | {theirs:.1f} s | {ours:.3f} s | {theirs / ours:.0f}× | {found}"


def main():
    print(f"Dense ip4, n = {N}, {SAMPLES:,} samples, θ = {THETA}; CPU time.\n")
    print("| Flip rate | Distinct samples | NumPy baseline | `qverify` | Ratio | Strings found |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for rate in (THETA / 10, 0.05):
            row = measure(rate, Path(folder) / "counts.json", np.random.default_rng(0))
            print(f"| {rate:.3%} | {row} |", flush=True)


if __name__ == "__main__":
    main()
