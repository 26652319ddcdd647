"""Whole commands: start-up against `import numpy`, and the cost of ten times the input."""

import json
import statistics
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from shared.noise import Noise
from shared.sampling import exact_shots
from shared.targets.families import dense_target
from shared.wire import bodies

QVERIFY = str(Path(sys.executable).with_name("qverify"))
NOISE = Noise.parse("depolarizing:0.05")
# Width, shots and examples, then the same with one of them ten times larger.
PAIRS = {
    "shots": ((64, 100_000, 4000), (64, 1_000_000, 4000)),
    "examples": ((64, 2048, 100_000), (64, 2048, 1_000_000)),
    "width": ((102, 2048, 4000), (1024, 2048, 4000)),
}
# Linux counts a parent's memory in its child's peak, so a small process does the launching.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024)
sys.exit(bool(status))
"""


def cost(*command):
    """Return the seconds and peak megabytes of a command that must succeed."""
    report = subprocess.check_output([sys.executable, "-S", "-c", LAUNCHER, *map(str, command)])
    return tuple(map(float, report.split()))


def write_job(folder, n, shots, examples, rng):
    target = dense_target("ip4", n, rng)
    definition, reply, table = folder / "f.json", folder / "shots.json", folder / "examples.csv"
    definition.write_text(json.dumps(target.to_json()))
    rows = NOISE.apply(exact_shots(target, shots, rng), n, rng, with_y=True)
    reply.write_text(json.dumps(bodies.encode_shots(rows, n + 1)))
    cost(QVERIFY, "examples", "--target", definition, "--count", examples, "--out", table)
    sources = ["--samples", reply, "--examples", table]
    return {
        "verify": [QVERIFY, "verify", *sources],
        "learn": [QVERIFY, "learn", *sources],
        "rectify": [QVERIFY, "rectify", reply],
    }


def start_up(folder, rng):
    small = write_job(folder, 64, 512, 1000, rng)
    commands = {
        '`python -c "import numpy"`': [sys.executable, "-c", "import numpy"],
        "`qverify --help`": [QVERIFY, "--help"],
        "`verify`, 512 saved shots and 1,000 examples": small["verify"],
    }
    rounds = [[cost(*command)[0] for command in commands.values()] for _ in range(21)]
    medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
    print("| Command | Median | Against NumPy's import |\n|---|---|---|")
    for name, median in zip(commands, medians, strict=True):
        print(f"| {name} | {1000 * median:.0f} ms | {median / medians[0]:.1f}× |")


def tenfold(folder, rng):
    print("\n| Command | Ten times the | Seconds | Ratio | Peak MB | Ratio |\n" + "|---" * 6 + "|")
    for index, (axis, sizes) in enumerate(PAIRS.items()):
        small, large = (
            {verb: cost(*command) for verb, command in write_job(folder, *size, rng).items()}
            for size in sizes
        )
        for verb in small:
            if (verb, axis) == ("rectify", "examples"):
                continue
            (time_1, memory_1), (time_2, memory_2) = small[verb], large[verb]
            before, after = (size[(1, 2, 0)[index]] for size in sizes)
            print(
                f"| `{verb}` | {axis}: {before:,} → {after:,} | {time_1:.2f} → {time_2:.2f} | "
                f"{time_2 / time_1:.1f} | {memory_1:.0f} → {memory_2:.0f} | "
                f"{memory_2 / memory_1:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        start_up(Path(name), np.random.default_rng())
        tenfold(Path(name), np.random.default_rng())
