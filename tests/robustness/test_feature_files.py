"""`qverify certify --features`."""

import numpy as np
import pytest
from qiskit import qasm3
from qiskit.circuit.library import real_amplitudes, zz_feature_map

from tests.robustness.feature_cases import TWO_FEATURES
from tests.robustness.references import feature_probabilities


@pytest.fixture
def certify(qverify, tmp_path):
    def run(table, *flags, model=None):
        (tmp_path / "model.qasm").write_text(model or TWO_FEATURES.format("ry(a - 2 * b) q;"))
        (tmp_path / "rows.csv").write_text(table)
        files = ["--model", tmp_path / "model.qasm", "--features", tmp_path / "rows.csv"]
        return qverify("certify", *files, *flags)

    return run


@pytest.mark.parametrize(
    "table",
    [
        "0.5,0.125\n",
        "0.5\n0.125\n",
        "width,height\n0.5,0.125\n",
        "b,a\n0.125,0.5\n",
        "B;A\n0,125;0,5\n",
        ",name,b,label,a\n0,rose,0.125,1,0.5\n",
    ],
)
def test_columns_are_matched_by_name_or_else_in_order(certify, table):
    [result] = certify(table, "--json").json["results"]
    assert result["feature_radius"] == pytest.approx((np.pi / 2 - 0.25) / 3, rel=0.02)


@pytest.mark.parametrize(
    ("table", "model", "cause"),
    [
        ("1,2,3\n", None, "has 2 features (a, b)"),
        ("b,other\n1,2\n", None, "but is column 1"),
        ("width,label\n0.5,1\n", None, "holds labels"),
        ("1,2\nnan,2\n", None, "row 2"),
        ("name,a,b\nrose,1.5,2.5\nTotal,1.5,2.5\n", None, "line 3 sums up"),
        ("1,2j\n", None, "features are real"),
        ("1,2\n", "qubit q; bit c; c = measure q;", "so it takes amplitudes"),
        ("1,2\n", TWO_FEATURES.format("qubit r; rx(a * b) r;"), "no gate that uses a feature"),
    ],
)
def test_bad_features_name_the_cause(certify, table, model, cause):
    run = certify(table, model=model)
    assert (run.status, cause in run.err) == (2, True), run.err


def test_qiskits_export_is_certified_with_parity_a_report_and_witnesses(certify, tmp_path, rng):
    model = zz_feature_map(2).compose(real_amplitudes(2).assign_parameters(rng.uniform(-3, 3, 8)))
    points, measured = rng.uniform(0, 1, (6, 2)), model.measure_all(inplace=False)
    odd = feature_probabilities(measured, points)[:, 1:3].sum(axis=1) > 0.5
    np.savetxt(tmp_path / "labels.csv", odd, "%d")
    table = "x[1],x[0]\n" + "".join(f"{b},{a}\n" for a, b in points)
    outputs = ["--report", tmp_path / "page.html", "--witnesses", tmp_path / "changes.npz"]
    flags = ["--classes", "parity", "--labels", tmp_path / "labels.csv", "--norm", 2, *outputs]
    found = certify(table, *flags, "--json", model=qasm3.dumps(model)).json
    assert [each["label"] for each in found["results"]] == odd.tolist()
    radii = np.array([each["feature_radius"] for each in found["results"]])
    for row in found["certified_accuracy"]:
        assert np.mean(radii > row["radius"]) == row["accuracy"] <= row["accuracy_under_attack"]
    assert "L2 feature radius" in (tmp_path / "page.html").read_text(encoding="utf-8")
    with np.load(tmp_path / "changes.npz") as saved:
        changed = feature_probabilities(measured, saved["features"])[:, 1:3].sum(axis=1) > 0.5
    assert (changed != odd).all()
