"""The paper's experiment: test accuracy against shots, for three strengths of rotation noise.

Run: python examples/iris/experiment.py PROVER_URL... [--plot FILE.svg]
"""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.stats import hypergeom

from verifier_client import Prover, Rotation, certify, certify_exact
from verifier_client.reports.charts import chart, save_chart

HERE = Path(__file__).parent
MODEL, INPUTS, LABELS = (HERE / name for name in ("model.qasm", "inputs.csv", "labels.csv"))
NOISES = {"none": Rotation()} | {
    f"2π/2^{power}": Rotation.from_tangents(0, 2 * np.pi / 2**power) for power in (16, 8, 4)
}
SHOTS = [1, 3, 7, 15, 31, 63, 127, 255]  # Odd, so that there are no ties.
TOTAL_SHOTS = 4096


def run(url, rotation):
    """Return the certificates, and the accuracy of a majority vote at each number of shots.

    The accuracy is the mean over all subsets of that size among each input's independent shots.
    """
    with TemporaryDirectory() as folder:
        reply = Path(folder, "reply.json")
        settings = {"rotation": rotation, "shots": TOTAL_SHOTS, "labels": LABELS, "seed": 0}
        result = certify(MODEL, INPUTS, Prover(url), save=reply, trust_prover=True, **settings)
        counts = np.array(json.loads(reply.read_text())["counts"])
    right = counts[np.arange(len(counts)), result.labels]
    return result, [hypergeom.sf(shots // 2, TOTAL_SHOTS, right, shots).mean() for shots in SHOTS]


def mean_radius(result):
    return np.mean(result.credited_radii(result.results))


def plot(curves, path):
    with chart(width=4 * len(curves), height=3) as figure:
        panels = figure.subplots(1, len(curves), sharey=True, squeeze=False)[0]
        for axes, (backend, by_noise) in zip(panels, curves.items(), strict=True):
            for (name, accuracies), marker in zip(by_noise.items(), "ox+s", strict=True):
                axes.plot(SHOTS, accuracies, marker=marker, linewidth=1, label=name)
            axes.set(title=backend, xlabel="shots", xscale="log")
            axes.set_xticks(SHOTS, map(str, SHOTS))
            axes.minorticks_off()
        panels[0].set_ylabel("test accuracy")
        panels[0].legend(title="h")
    save_chart(figure, path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("provers", nargs="+", metavar="PROVER_URL")
    parser.add_argument("--plot", metavar="FILE.svg")
    args = parser.parse_args()

    print("| Backend | h |", *(f"{shots} |" for shots in SHOTS), "Certified | Mean radius |")
    print("|---|---|" + "--:|" * (len(SHOTS) + 2))
    curves = {}
    for url in args.provers:
        for name, rotation in NOISES.items():
            result, accuracies = run(url, rotation)
            backend = result.provenance["backend"]
            curves.setdefault(backend, {})[name] = accuracies
            shares = [*accuracies, result.certified_accuracy()[0]["accuracy"]]
            cells = (f"{share:.1%} |" for share in shares)
            print(f"| {backend} | {name} |", *cells, f"{mean_radius(result):.4f} |")

    print("\n| h | Mean exact radius | ε a shot, at distance 0.1 |\n|---|--:|--:|")
    for name, rotation in NOISES.items():
        result = certify_exact(MODEL, INPUTS, rotation=rotation, labels=LABELS)
        print(f"| {name} | {mean_radius(result):.6f} | {result.privacy.epsilon:.1f} |")
    if args.plot:
        plot(curves, args.plot)


if __name__ == "__main__":
    main()
