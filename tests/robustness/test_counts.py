import json

import numpy as np
import pytest
from qiskit.primitives import BitArray
from scipy.stats import binom

from verifier_client.robustness.certificates import certificate_from_counts
from verifier_client.robustness.certification import certify_counts


@pytest.fixture
def certify(qverify, tmp_path):
    def run(content, *flags, name="counts.json"):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return qverify("certify", "--counts", tmp_path / name, *flags)

    return run


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ([900, 100], (0.865225, 0.134775, 0.365225, 0.158517)),
        ([1000, 0], (0.992428, 0.007572, 0.492428, 0.413312)),
        ([700, 200, 100], (0.645874, 0.248469, 0.198703, 0.046572)),
    ],
)
def test_known_certificates(counts, expected):
    [each] = certify_counts(counts).results
    found = (each.top_probability, each.rival_probability, each.trace_radius, each.fidelity_radius)
    assert (each.label, found) == (0, pytest.approx(expected, abs=1e-6))


@pytest.mark.parametrize("counts", [[520, 480], [500, 500], [1, 0], [0, 400, 390, 210]])
def test_close_counts_abstain(certify, counts):
    run = certify(counts, "--json")
    [result] = run.json["results"]
    assert (run.status, result["label"], result["trace_radius"]) == (0, None, None)


@pytest.mark.parametrize("probability", [0.5, 0.55, 0.7, 0.97])
def test_a_false_certificate_is_never_likelier_than_alpha(probability):
    risk = 0
    for count in range(201):
        found = certificate_from_counts(np.array([count, 200 - count]), alpha=0.05)
        if found.label == 1 or (found.trace_radius or 0) > probability - 0.5:
            risk += binom.pmf(count, 200, probability)
    assert 0 < risk <= 0.05


@pytest.mark.parametrize(
    ("content", "flags", "classes"),
    [
        ({"0": 100, "1": 900}, [], [100, 900]),
        ({"1": 1000}, [], [0, 1000]),
        ({"01": 700, "10": 300}, [], [0, 700, 300, 0]),
        ({"1 0": 700, "0 0": 300}, [], [300, 0, 700, 0]),
        ({"0": 100, "1": 200, "2": 700}, [], [100, 200, 700]),
        ({"0": 100, "2": 700}, ["--bits", 2], [100, 0, 700, 0]),
        ({"0x2": 700, "0x0": 300}, ["--bits", 2], [300, 0, 700, 0]),
        ({"counts": {"0": 100, "1": 900}}, [], [100, 900]),
        ({"counts": [100, 900]}, [], [100, 900]),
        ([{"0": 100, "1": 900}], [], [100, 900]),
        ([[100, 900, 0]], [], [100, 900, 0]),
        ({"shots": 9, "angle_range": [0, 0], "counts": [[0, 9, 0, 0]]}, [], [0, 9, 0, 0]),
        ("{'0': 100, '1': 900}", [], [100, 900]),
        ('{"0": 100, "1": 400, "1": 500}', [], [100, 900]),
    ],
)
def test_counts_as_people_write_them(certify, content, flags, classes):
    found = certify(content, *flags, "--alpha", 0.1, "--json").json
    expected = certificate_from_counts(np.array(classes), alpha=0.1)
    assert found["num_classes"] == len(classes)
    assert [(each["label"], each["trace_radius"]) for each in found["results"]] == [
        (expected.label, expected.trace_radius)
    ]


def test_the_keys_of_all_inputs_are_read_in_one_way():
    found = certify_counts([{"10": 900, "11": 100}, {"3": 900, "11": 100}])
    assert (found.num_classes, [each.label for each in found.results]) == (12, [10, 3])


def test_counts_as_a_table_and_as_objects(certify):
    run = certify("bitstring,count\n0,100\n1,900\n", "--json", name="counts.csv")
    assert run.json["results"][0]["trace_radius"] == pytest.approx(0.365225, abs=1e-6)
    held = [BitArray.from_counts({"0": 100, "1": 900}), {0: 900, 1: 100}, np.array([100, 900])]
    assert [each.label for each in certify_counts(held).results] == [1, 0, 1]
    assert certify_counts(held[0]).results[0].label == 1


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        ({"0": 0.9, "1": 0.1}, [], "raw counts"),
        ([{"0": 9}, {"0": -1, "1": 5}], [], "-1, given for '0'"),
        ([[9, 1], [0, 0]], [], "input 1: the counts must add up"),
        ([{"0": 9, "1": 1}, {"10": 9}], [], "differ in width"),
        ([], [], "no shots"),
        ({}, [], "no shots"),
        ([None], [], "found None"),
        ({"0" * 40: 5}, [], "past the limit"),
        ({"0": 5, "99999999": 1}, [], "past the limit"),
        ("{", [], "not valid JSON"),
        ({"shots": 9, "angle_range": [0, 0], "counts": [[5, 3]]}, [], "input 0 has 8 shots"),
        (
            {"shots": 1, "angle_range": [0, 0], "counts": [[1, 0]], "format_version": 2},
            [],
            "version",
        ),
        (
            {"shots": 1, "angle_range": [0, 0], "counts": [[1, 0]]},
            ["--symmetric", 1],
            "was run with",
        ),
        ([9, 1], ["--alpha", "nan"], "alpha must be"),
        ([9, 1], ["--tan-range", 2, 1], "LOW ≤ HIGH"),
        ([9, 1], ["--shots", 5], "--shots goes with --prover"),
        ([9, 1], ["--exact"], "exactly one of"),
    ],
)
def test_bad_counts_name_the_cause(certify, content, flags, cause):
    run = certify(content, *flags)
    assert run.status == 2
    assert cause in run.err


def test_certified_accuracy_credits_only_right_labels(certify, tmp_path):
    (tmp_path / "labels.csv").write_text(",label\n0,0\n1,0\n2,0\n3,1\n")
    counts = [[900, 100], [100, 900], [510, 490], [300, 700]]
    run = certify(counts, "--labels", tmp_path / "labels.csv", "--json")
    accuracy = {row["radius"]: row["accuracy"] for row in run.json["certified_accuracy"]}
    assert [accuracy[radius] for radius in (0, 0.1, 0.2, 0.4)] == [0.5, 0.5, 0.25, 0]


def test_the_text_and_the_page_say_that_counts_are_trusted(certify, tmp_path):
    reply = {"shots": 99, "angle_range": [0, 1], "counts": [[99, 0]], "backend": "<b>\x1b[2J"}
    run = certify(reply, "--report", tmp_path / "run.html")
    page = (tmp_path / "run.html").read_text(encoding="utf-8")
    for text in (run.out, page):
        assert "counts are trusted" in text
        assert "\x1b" not in text
    assert "<svg" in page
    assert "<b>" not in page


def test_counts_take_a_bit_order_and_a_class_map(certify):
    counts = [{"001": 900, "011": 100}, {"110": 1000}]
    for flags, expected in [
        ([], [1, 6]),
        (["--bit-order", "q0-first"], [4, 3]),
        (["--classes", "parity"], [1, 0]),
        (["--classes", "mod 4", "--bit-order", "q0-first"], [0, 3]),
    ]:
        assert [
            each["label"] for each in certify(counts, *flags, "--json").json["results"]
        ] == expected
    assert "known width" in certify([900, 100, 0, 0], "--bit-order", "q0-first").err


def test_labels_may_stand_beside_text(certify, tmp_path):
    (tmp_path / "labels.csv").write_text("name,label\nrose,0\ntulip,0\n")
    run = certify([[900, 100], [100, 900]], "--labels", tmp_path / "labels.csv", "--json")
    assert run.json["certified_accuracy"][0]["accuracy"] == 0.5


def test_planning(qverify):
    run = qverify("plan", "--margin", 0.1, "--probability", 0.75, "--qubits", 2, "--json")
    assert run.json["shots_for_label"] == 738
    assert run.json["max_angle"] == pytest.approx(np.pi / 12)
    for flags in (["--margin", 0], ["--qubits", 2], ["--probability", 0.5, "--qubits", 1]):
        assert qverify("plan", *flags).status == 2
