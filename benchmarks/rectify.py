"""Rectify simulated counts of many families: `python -m benchmarks.rectify`.

Distances are total variation from the ideal weights, with unlisted weight spread evenly. The
comparison with a calibration needs `pip install mthree`.
"""

import argparse
import json
import time
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from benchmarks.distributions import DESIGN, HELD_OUT
from benchmarks.noisy_counts import NOISES, draw_case
from verifier_client import rectify

TOLERANCE = 0.03
MTHREE_MAX_STRINGS = 6000  # Past this, one case takes it many seconds.


def load_cases(family, seeds, cache):
    path = cache and cache / f"{family.__name__}-{seeds.start}-{seeds.stop}.json"
    if path and path.exists():
        return json.loads(path.read_bytes())
    cases = [draw_case(family, noise, seed) for noise in NOISES for seed in seeds]
    if path:
        path.write_text(json.dumps(cases))
    return cases


def distance(weights, ideal):
    floor = max(0, 1 - sum(weights.values())) / 2 ** len(next(iter(ideal)))
    return 1 - sum(min(share, weights.get(string, 0) + floor) for string, share in ideal.items())


def noiseless(ideal, shots, seed):
    """Count as many shots of a perfect device: the sampling error, which no correction removes."""
    weights = np.array(list(ideal.values()))
    counts = np.random.default_rng(seed).multinomial(shots, weights / weights.sum())
    return dict(zip(ideal, counts / shots, strict=True))


def by_mthree(counts, calibration):
    import mthree

    rates = list(zip(calibration["flips_0_to_1"], calibration["flips_1_to_0"], strict=True))
    mitigator = mthree.M3Mitigation()
    mitigator.cals_from_matrices([np.array([[1 - a, b], [a, 1 - b]], np.float32) for a, b in rates])
    start = time.process_time()
    quasi = mitigator.apply_correction(counts, list(range(len(rates))))
    nearest = quasi.nearest_probability_distribution()
    seconds = time.process_time() - start
    return {string: float(weight) for string, weight in nearest.items()}, seconds


def coverage(result, ideal):
    """Do the intervals hold the truth: of the eight heaviest strings, and of four Z strings?"""
    weights = [s.interval[0] <= ideal.get(s.bits, 0) <= s.interval[1] for s in result.strings[:8]]
    values, last = [], result.num_bits - 1
    for qubits in ({0}, {last}, {0, 1}, {1, last}):
        truth = sum(p * (-1) ** sum(s[~q] == "1" for q in qubits) for s, p in ideal.items())
        low, high = result.expectation("".join(f"Z{q}" for q in qubits)).interval
        values.append(low - 1e-9 <= truth <= high + 1e-9)
    return weights, values


def measure(case, covered):
    counts, ideal = case["counts"], case["ideal"]
    shots, blind = sum(counts.values()), rectify(counts)
    marks = {
        "name": f"{case['family']}, {case['noise']}, seed {case['seed']}",
        "device": case["noise"] == "device",
        "strings": len(counts),
        "counted": distance({string: count / shots for string, count in counts.items()}, ideal),
        "blind": distance(blind.probabilities, ideal),
        "noiseless": distance(noiseless(ideal, shots, case["seed"]), ideal),
    }
    is_of_ideal = blind.reading == "peaks" or (blind.has_peak and case["noise"] == "none")
    results = [blind] if is_of_ideal else []
    if case["noise"] != "none":
        start = time.process_time()
        results.append(rectify(counts, calibration=case["calibration"]))
        marks["seconds"] = time.process_time() - start
        marks["calibrated"] = distance(results[-1].probabilities, ideal)
        if find_spec("mthree") and len(counts) <= MTHREE_MAX_STRINGS:
            weights, marks["mthree seconds"] = by_mthree(counts, case["calibration"])
            marks["mthree"] = distance(weights, ideal)
    for result in results:
        tallies = covered[result.reading, "device" if marks["device"] else "flips"]
        for tally, hits in zip(tallies, coverage(result, ideal), strict=True):
            tally += hits
    return marks


def print_row(name, marks):
    def mean(key, chosen):
        return f"{np.mean([each[key] for each in chosen]):.3f}" if chosen else ""

    excess = [each["blind"] - each["counted"] for each in marks]
    cells = [mean("counted", marks), mean("blind", marks), f"{max(excess):+.2f}"]
    cells.append(f"{sum(each > TOLERANCE for each in excess)} of {len(marks)}")
    for device in (False, True):
        both = [each for each in marks if "mthree" in each and each["device"] == device]
        cells += [mean("mthree", both), mean("calibrated", both), mean("noiseless", both)]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=7000)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the counts between runs")
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    covered, everything = defaultdict(lambda: ([], [])), []
    print("| Family | Counting | Default | Worst excess | Over 0.03 worse ", end="")
    print("| mthree, flips | Calibrated | Noiseless ", end="")
    print("| mthree, devices | Calibrated | Noiseless |\n" + "|---" * 11 + "|")
    for name, families in (("**Design**", DESIGN), ("**Held out**", HELD_OUT)):
        group = []
        for family in families:
            marks = [measure(case, covered) for case in load_cases(family, seeds, args.cache)]
            print_row(family.__name__, marks)
            group += marks
        print_row(name, group)
        everything += group
    for each in everything:
        if each["blind"] > each["counted"] + TOLERANCE:
            print(f"{each['name']}: {each['blind']:.2f}, against {each['counted']:.2f} by counting")
    for (reading, noise), (weights, values) in sorted(covered.items()):
        print(f"Coverage, {reading}, {noise}: {np.mean(weights):.1%} of {len(weights)} ", end="")
        print(f"weights, {np.mean(values):.1%} of {len(values)} expectation values")
    for low, high in ((0, 128), (128, 512), (512, 2048), (2048, MTHREE_MAX_STRINGS)):
        timed = [each for each in everything if "mthree" in each and low < each["strings"] <= high]
        if timed:
            ours, theirs = np.median([[e["seconds"], e["mthree seconds"]] for e in timed], axis=0)
            print(f"Up to {high} strings: {ours * 1e3:.1f} CPU ms, mthree {theirs * 1e3:.1f}")


if __name__ == "__main__":
    main()
