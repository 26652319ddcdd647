"""The parts of a feature radius's proof: gradients, intervals, bounds and interpolants."""

import numpy as np
import pytest

from shared.classifiers.evolution import Evolution
from shared.classifiers.model import Classifier, parse_model
from shared.qasm.expressions import evaluate_all
from tests.robustness.feature_cases import NORMS, TWO_FEATURES, ball, evolution_of
from tests.robustness.references import feature_probabilities, random_feature_model
from verifier_client.readers.classifiers.problem import load_problem
from verifier_client.robustness.features.interpolant import Interpolant, is_multilinear, plan_grid
from verifier_client.robustness.features.margin import Margin
from verifier_client.robustness.features.ranges import enclose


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
