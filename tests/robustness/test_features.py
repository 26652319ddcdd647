"""Radii in feature space, against Qiskit's own states."""

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm3
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import real_amplitudes, zz_feature_map
from scipy.optimize import minimize

from shared.classifiers.evolution import Evolution
from shared.classifiers.model import Classifier, parse_model
from shared.errors import InputError
from shared.qasm.expressions import evaluate_all
from tests.robustness.references import feature_probabilities, random_feature_model
from verifier_client import Rotation, certify_exact
from verifier_client.readers.classifiers.problem import load_problem
from verifier_client.robustness.features import radius
from verifier_client.robustness.features.interpolant import Interpolant, is_multilinear, plan_grid
from verifier_client.robustness.features.margin import Margin
from verifier_client.robustness.features.ranges import enclose

NORMS = pytest.mark.parametrize("norm", [np.inf, 2])
TWO_FEATURES = "input float a; input float b; qubit q; bit c; {} c = measure q;"


def evolution_of(circuit):
    return load_problem(circuit, np.zeros((1, circuit.num_parameters)), {}).evolution


def ball(rng, count, dimension, norm):
    """Points of the unit ball: half inside, and half on its surface or at its corners."""
    points = rng.normal(size=(count, dimension))
    points[::4] = np.sign(points[::4])
    points /= np.linalg.norm(points, norm, axis=1, keepdims=True)
    points[1::2] *= rng.uniform(size=(count // 2, 1)) ** (1 / dimension)
    return points


@pytest.mark.parametrize(
    ("gates", "point", "by_inf", "by_2"),
    [
        ("ry(a + 2 * b) q;", [0.2, 0.1], (np.pi / 2 - 0.4) / 3, (np.pi / 2 - 0.4) / 5**0.5),
        ("rx(a * 1e-6) q;", [0, 5], np.pi / 2e-6, np.pi / 2e-6),
        ("ry(a * 1e6) q; ry(b * 1e6) q;", [0, 0], np.pi / 4e6, np.pi / 2e6 / 2**0.5),
        ("ry(a * a + b * b) q;", [0, 0], np.pi**0.5 / 2, (np.pi / 2) ** 0.5),
        ("ry(2 * arcsin(a)) q; p(b) q;", [0.3, 0], 0.5**0.5 - 0.3, 0.5**0.5 - 0.3),
        ("ry(abs(a) + abs(b)) q;", [0, 0], np.pi / 4, np.pi / 2 / 2**0.5),
    ],
)
def test_known_radii(gates, point, by_inf, by_2):
    for norm, truth in (("inf", by_inf), (2, by_2)):
        [found] = certify_exact(TWO_FEATURES.format(gates), point, norm=norm).results
        assert (found.label, found.feature_witness.label) == (0, 1)
        assert 0.98 * truth < found.feature_radius < truth < found.feature_witness.distance
        assert found.feature_witness.distance < 1.01 * truth


def test_the_simulation_and_its_gradients_agree_with_qiskit(rng):
    for noisy in (False, False, False, False, True, True):
        model = random_feature_model(rng, 3, 3, num_class_bits=2, noisy=noisy)
        points = rng.uniform(-1, 1, (3, 3))
        expected = feature_probabilities(model, points)
        evolution = load_problem(model, points, {}).evolution
        assert evolution.probabilities_at(points) == pytest.approx(expected, abs=1e-10)
        rivals = np.array([0, 2, 3])
        margins, gradients = Margin(evolution, points[0], 1, 2).with_gradients(points, rivals)
        assert margins == pytest.approx(expected[:, 1] - expected[range(3), rivals], abs=1e-10)
        step = 1e-6 * rng.normal(size=3)
        moved = feature_probabilities(model, points + step)
        change = moved[:, 1] - moved[range(3), rivals] - margins
        assert gradients @ step == pytest.approx(change, abs=1e-9)


FORMULAS = (
    "a*b-a; (pi-a)*(pi-b); a/b; 2.5/(a+b); a/-3; a**2; a**3; (a+b)**-2; a**0.5; a**1.5; 2**a; "
    "sin(3*a); cos(a*b); tan(a); exp(-a*b); log(a); sqrt(a*a+b); asin(a/2); acos(a*b); atan(a-b); "
    "abs(a-b); -a*b*b; a**b"
)


@pytest.mark.parametrize("formula", FORMULAS.split("; "))
def test_ranges_hold_every_value_and_slope(rng, formula):
    [angle] = parse_model(TWO_FEATURES.format(f"rx({formula}) q;")).instructions[0].angles
    centres, halves = rng.uniform(-2, 2, (300, 2)), 2 ** rng.uniform(-9, 1, (300, 2))
    [found] = enclose([angle], centres, halves)
    known = ~np.isnan(found.value.size)
    assert known.sum() > 60
    for _ in range(30):
        steps = halves * np.clip(rng.uniform(-1.2, 1.2, (300, 2)), -1, 1)
        start, end = (evaluate_all([angle], centres + each)[0] for each in (0, steps))
        slack = 1e-9 * (1 + np.abs(end))
        assert ((found.value.low - slack <= end) & (end <= found.value.high + slack))[known].all()
        ends = [[r.low * steps[:, at], r.high * steps[:, at]] for at, r in found.slopes.items()]
        low, high = np.min(ends, axis=1).sum(axis=0), np.max(ends, axis=1).sum(axis=0)
        assert not ((end - start < low - slack) | (end - start > high + slack))[known].any()
    narrow = enclose([angle], centres, 1e-9 + 0 * halves)[0]
    widths = [each.high - each.low for each in (narrow.value, *narrow.slopes.values())]
    assert max(map(np.nanmedian, widths)) < 1e-6


@NORMS
def test_no_margin_falls_below_the_bound_on_its_box(rng, norm):
    """One rotation is as curved as any circuit can be, so there each bound is nearly met."""
    models = [TWO_FEATURES.format(g) for g in ("ry(a + b) q;", "ry(a * b) q;", "ry(a * a - b) q;")]
    evolutions = [Evolution(Classifier.parse(each)) for each in models]
    for evolution in [*evolutions, evolution_of(random_feature_model(rng, 2, 2))]:
        margin = Margin(evolution, rng.uniform(-1, 1, 2), 0, norm)
        centres = margin.origin + rng.uniform(-1, 1, (400, 2))
        halves, rivals = 2 ** rng.uniform(-5, 0.5, (400, 2)), np.ones(400, int)
        bounds = margin.bound(centres, halves, rivals, 1.0).over_boxes
        least = np.full(400, np.inf)
        for step in ball(rng, 60, 2, np.inf):
            points = centres + step * halves
            inside = margin.distance(points) <= 1
            least[inside] = np.minimum(least, margin.least(points)[0])[inside]
        assert (bounds <= least + 1e-12).all()
        assert evolution not in evolutions or np.quantile(least - bounds, 0.1) < 0.03


@NORMS
@pytest.mark.parametrize("half", [0.02, 0.07, 0.5])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_bounds_have_their_closed_form(norm, half, sign):
    """The margin is 2/3 · cos(ab). The RZ changes nothing, but triples the bound u on the turn."""
    model = TWO_FEATURES.format("ry(a * b) q; rz(2 * a * b) q;")
    evolution = load_problem(model, [0, 0], {"classes": "Z, -Z, 0Z"}).evolution
    centre, halves = np.array([0.5, 0.6 * sign]), np.array([half, half / 2])
    margin, reach = Margin(evolution, centre - halves / 2, 0, norm), 0.3 * half
    [[value], [bound], _] = margin.bound(centre[None], halves[None], np.array([1]), reach)

    gradient = -np.sin(0.3 * sign) * centre[::-1]
    turn, drop = 3 * (np.prod(abs(centre) + halves) - 0.3), abs(gradient) @ halves
    if norm == 2:
        length = np.linalg.norm
        turn = min(turn, 3 * length(abs(centre) + halves) * (length(halves) / 2 + reach))
        drop = min(drop, gradient @ halves / 2 + length(gradient) * reach)
    by_slope = np.cos(0.3) - drop - 2 * np.sin(0.3) * np.prod(halves) - turn**2 / 2
    assert value == pytest.approx(2 / 3 * np.cos(0.3))
    assert bound == pytest.approx(2 / 3 * max(by_slope, np.cos(0.3 + turn)), abs=1e-8)
    assert margin.least(centre[None]) == (pytest.approx([value / 2]), [2])


@pytest.mark.parametrize("tolerance", [0.3, 1e-2, 1e-5])
def test_an_interpolant_stays_within_its_error_and_its_bounds_hold(rng, tolerance):
    for gates in ("ry(2 * a) q;", "ry(a * b - a) q; rx(b / 2) q; rz(a) q; h q;", "ry(a + b) q;"):
        evolution = Evolution(Classifier.parse(TWO_FEATURES.format(gates)))
        margin, rivals = Margin(evolution, np.array([0.1, 0.7]), 0, np.inf), np.ones(500, int)
        grid = plan_grid(margin, 0.8, tolerance=tolerance)
        interpolant = Interpolant.fit(margin, grid, rivals[:1])
        steps = 0.8 * ball(rng, 500, 2, np.inf)
        centres, halves = margin.origin + steps, (0.8 - np.abs(steps)) * rng.uniform(size=(500, 1))
        bounds = interpolant.bound(centres, halves, rivals, 0.8)
        gaps = margin.least(centres)[0] - bounds.at_centres
        assert 0 < gaps.min() <= gaps.max() < 2 * grid.error + 1e-8 < 2.1 * tolerance
        assert gaps.min() < 0.95 * grid.error or "*" in gates[5:]
        for step in ball(rng, 20, 2, np.inf):
            assert (bounds.over_boxes < margin.least(centres + step * halves)[0]).all()


def test_only_angles_that_are_affine_in_each_feature_are_interpolated():
    def passes(formula):
        return is_multilinear(
            parse_model(TWO_FEATURES.format(f"rx({formula}) q;")).instructions[0].angles
        )

    assert all(map(passes, ["a", "(pi - a) * (pi - b) * 2", "a * b / 3 + a"]))
    assert not any(
        map(passes, ["a * a", "(a + b) * b", "a / b", "1 / a", "a ** 2", "b + sin(a)", "abs(a)"])
    )


@NORMS
def test_no_sample_or_gradient_attack_changes_a_label_inside_its_radius(rng, norm):
    for trial in range(8):
        dimension = int(rng.integers(1, 5)) if trial else 9
        model = random_feature_model(
            rng, 3, dimension, num_class_bits=1 + trial % 2, affine=trial > 3
        )
        point, evolution = rng.uniform(-1, 1, dimension), evolution_of(model)
        [found] = certify_exact(model, [point], norm=norm, effort=0.03).results
        assert found.feature_radius > 0

        def margins(steps, found=found, point=point, evolution=evolution):
            steps = steps / np.maximum(1, np.linalg.norm(steps, norm, axis=-1, keepdims=True))
            rates = evolution.probabilities_at(point + found.feature_radius * np.atleast_2d(steps))
            return rates[:, found.label] - np.delete(rates, found.label, axis=1).max(axis=1)

        steps = ball(rng, 4000, dimension, norm)
        worst = steps[margins(steps).argmin()]
        attack = minimize(lambda step: margins(step)[0], worst, options={"maxiter": 10})
        assert min(attack.fun, *margins(worst)) > 0
        if witness := found.feature_witness:
            labels = feature_probabilities(model, [point, witness.features]).argmax(axis=1)
            assert labels.tolist() == [found.label, witness.label] != [found.label] * 2
            assert np.linalg.norm(witness.features - point, norm) == pytest.approx(witness.distance)
            assert found.feature_radius < witness.distance


@NORMS
def test_the_proof_finds_a_narrow_island_that_the_attack_misses(norm):
    bump = "3 * exp(-(1000 * (a - 5.3)) ** 2 - (1000 * (b + 3.2)) ** 2)"
    model = TWO_FEATURES.format(f"ry({bump}) q; ry(a - 5) q;")
    [found] = certify_exact(model, [5, -3], norm=norm).results
    island = np.linalg.norm([0.3, 0.2], norm)
    assert 0.98 * island < found.feature_radius < found.feature_witness.distance < island


@NORMS
@pytest.mark.parametrize("angle", ["a", "a * a / 7"])
def test_the_proof_alone_stops_at_the_nearest_of_several_rivals(monkeypatch, norm, angle):
    monkeypatch.setattr(radius, "attack", lambda *_, **__: None)
    if angle != "a":
        monkeypatch.delattr(Interpolant, "fit")  # Its error bound would not hold.
    model = f"input float a; input float b; qubit[2] q; ry({angle} - 7) q[0]; ry(b + 4) q[1];"
    [found] = certify_exact(model, [7, -2.7], classes="value", norm=norm).results
    assert (found.label, found.feature_witness.label) == (0, 2)
    assert 0.97 < found.feature_radius / (np.pi / 2 - 1.3) < 1


def test_interpolation_reaches_what_the_circuits_own_bound_cannot():
    """Rotations that cancel add to the bound on the curvature, but not to the curvature."""
    model = TWO_FEATURES.format("ry(3 * a + 2 * b) q; ry(-2.9 * a - 1.9 * b) q; ry(1.5) q;")
    [found] = certify_exact(model, [0.1, 0.2], effort=0.004).results
    assert 0.97 < found.feature_radius / ((np.pi / 2 - 1.53) / 0.2) < 1


def test_the_work_for_one_input_is_bounded(monkeypatch):
    evaluated, margins = [], Evolution.margins

    def counted(self, points, *rest):
        evaluated.append(len(points))
        assert sum(evaluated) < 20_000
        return margins(self, points, *rest)

    monkeypatch.setattr(Evolution, "margins", counted)
    model = "input array[float, 9] x; qubit q;" + "".join(f"rz(x[{i}]) q;" for i in range(9))
    [found] = certify_exact(
        model + "ry(x[0] ** 3) q;", np.ones(9), classes="Z", effort=0.005
    ).results
    assert 0 < found.feature_radius < found.feature_witness.distance


def test_four_features_come_within_a_tenth_of_their_witness(rng):
    ansatz = real_amplitudes(4)
    model = zz_feature_map(4).compose(ansatz.assign_parameters(rng.uniform(-3, 3, 16)))
    results = certify_exact(model, rng.uniform(0, 1, (5, 4)), classes="parity").results
    assert np.median([e.feature_radius / e.feature_witness.distance for e in results]) > 0.9


@NORMS
def test_many_features_get_a_sound_radius_from_bounded_work(norm):
    x, model = ParameterVector("x", 60), QuantumCircuit(1)
    for each in x:
        model.ry(each, 0)
    [found] = certify_exact(model, np.zeros(60), classes="Z", norm=norm, effort=0.01).results
    truth = np.pi / 2 / (60 if norm == np.inf else 60**0.5)
    assert 0.95 * truth < found.feature_radius < truth < found.feature_witness.distance


def test_a_radius_stops_where_the_model_is_undefined():
    model = TWO_FEATURES.format("ry(sqrt(a) / 1000) q; rz(b) q;")
    assert 0.2 < certify_exact(model, [0.25, 0], effort=0.02).results[0].feature_radius <= 0.25
    with pytest.raises(InputError, match=r"row 2 .* not a finite number"):
        certify_exact(model, [[1, 0], [-1, 0]])


def test_a_tie_abstains_and_a_label_that_never_changes_has_no_witness():
    [tie] = certify_exact(TWO_FEATURES.format("ry(a + b) q;"), [np.pi / 2, 0]).results
    assert (tie.label, tie.feature_radius) == (None, None)
    [kept] = certify_exact(TWO_FEATURES.format("ry(sin(a) * cos(b) / 2) q;"), [0, 1]).results
    assert (kept.label, kept.feature_witness) == (0, None)
    assert kept.feature_radius > 100


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"rotation": Rotation.symmetric(0.1)}, "rotation noise acts on an input state"),
        ({"norm": 1}, "the norm must be"),
        ({"effort": 0}, "`effort` must be"),
        ({"input_qubits": [0]}, "takes features"),
        ({"weights": [1]}, "`weights` go with"),
    ],
)
def test_settings_that_do_not_suit_features_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        certify_exact(TWO_FEATURES.format("ry(a + b) q;"), [0, 0], **settings)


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
