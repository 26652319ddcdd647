"""Whole commands: start-up against `import numpy`, and the CPU time of ten times the input."""

import json
import statistics
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from shared import bits
from shared.noise import Noise
from shared.sampling import exact_shots
from shared.targets.families import dense_target
from shared.wire import bodies

QVERIFY = str(Path(sys.executable).with_name("qverify"))
NOISE = Noise.parse("depolarizing:0.05")
USUAL = {"family": "ip4", "n": 64, "shots": 2048, "examples": 4000}
# What is scaled, from what size, with which other settings, for which commands.
CASES = [
    ("shots", 100_000, {}, ["verify", "learn", "rectify"]),
    ("examples", 100_000, {}, ["examples", "verify", "learn", "predict"]),
    ("n", 102, {}, ["verify", "learn", "rectify"]),
    ("n", 48, {"family": "greater12"}, ["verify --target", "plan"]),
    ("n", 48, {"family": "greater12", "is_honest": False}, ["verify --target"]),
]
# Linux counts a parent's memory in its child's peak, so a small process does the launching.
LAUNCHER = """
import os, sys
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def cost(*command, status=0):
    """Return the CPU seconds and peak megabytes of a command that must end with this status."""
    launch = [sys.executable, "-S", "-c", LAUNCHER, *map(str, command)]
    done = subprocess.run(launch, capture_output=True, check=False)
    assert done.returncode == status, (command, done.stderr)
    return tuple(map(float, done.stdout.split()))


def write_job(folder, rng, *, family, n, shots, examples, is_honest=True):
    target = dense_target(family, n, rng)
    definition, reply, table = folder / "f.json", folder / "shots.json", folder / "examples.csv"
    model = folder / "model.json"
    definition.write_text(json.dumps(target.to_json()))
    rows = NOISE.apply(exact_shots(target, shots, rng), n, rng, with_y=True)
    rows = rows if is_honest else bits.random_rows(shots, n + 1, rng)
    reply.write_text(json.dumps(bodies.encode_shots(rows, n + 1)))
    draw = [QVERIFY, "examples", "--target", definition, "--count", examples, "--out"]
    cost(*draw, table)
    sources = ["--samples", reply, "--examples", table]
    return {
        "examples": [*draw, folder / "drawn.csv"],
        "verify": [QVERIFY, "verify", *sources],
        "verify --target": [QVERIFY, "verify", "--samples", reply, "--target", definition],
        "learn": [QVERIFY, "learn", *sources, "--out", model],
        "predict": [QVERIFY, "predict", model, table, "--out", folder / "predicted.csv"],
        "plan": [QVERIFY, "plan", "--target", definition],
        "rectify": [QVERIFY, "rectify", reply],
    }


def start_up(folder, rng):
    small = write_job(folder, rng, **USUAL | {"shots": 512, "examples": 1000})
    commands = {
        '`python -c "import numpy"`': [sys.executable, "-c", "import numpy"],
        "`qverify --help`": [QVERIFY, "--help"],
        "`verify`, 512 saved shots and 1,000 examples": small["verify"],
        "`verify`, 512 saved shots and a target": small["verify --target"],
    }
    rounds = [[cost(*command)[0] for command in commands.values()] for _ in range(11)]
    medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
    print("| Command | Median | Against NumPy's import |\n|---|---|---|")
    for name, median in zip(commands, medians, strict=True):
        print(f"| {name} | {1000 * median:.0f} ms | {median / medians[0]:.1f}× |")


def tenfold(folder, rng):
    print("\n| Command | Function | Ten times the | Seconds | Peak MB |\n" + "|---" * 5 + "|")
    for axis, size, settings, verbs in CASES:
        job, status = USUAL | settings, 0 if settings.get("is_honest", True) else 1
        costs = []
        for scale in 1, 10:
            commands = write_job(folder, rng, **job | {axis: scale * size})
            costs.append([cost(*commands[verb], status=status) for verb in verbs])
        for verb, (time_1, memory_1), (time_2, memory_2) in zip(verbs, *costs, strict=True):
            print(
                f"| `{verb}`{status * ', rejecting uniform shots'} | {job['family']} | "
                f"{axis}: {size:,} → {10 * size:,} | {time_1:.2f} → {time_2:.2f} | "
                f"{memory_1:.0f} → {memory_2:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        start_up(Path(name), np.random.default_rng())
        tenfold(Path(name), np.random.default_rng())
