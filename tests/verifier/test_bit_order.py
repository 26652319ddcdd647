"""Shots that were written with qubit 0 first give what Qiskit's would, through each command."""

import json

import pytest

from tests.readers.plain import histogram
from verifier_client import InputError, as_counts, learn, rectify, verify


@pytest.fixture
def shots(job):
    """Raw shots, whose y is leftmost for Qiskit and rightmost otherwise."""
    counts = histogram(as_counts(job.reply))
    return {"qiskit": counts, "q0-first": {key[::-1]: count for key, count in counts.items()}}


@pytest.mark.parametrize("verb", ["verify", "learn", "rectify"])
def test_the_flag(qverify, job, shots, tmp_path, verb):
    def run(content, *flags):
        path = tmp_path / "shots.json"
        path.write_text(json.dumps(content))
        source = [path] if verb == "rectify" else ["--samples", path, "--examples", job.examples]
        done = qverify(verb, *source, *flags, "--json")
        assert done.status == 0
        return {name: done.json.get(name) for name in ("parity", "spectrum", "strings")}

    expected = run(shots["qiskit"], "--seed", 1)
    assert any(expected.values())
    for content in (shots["q0-first"], job.reply):
        assert run(content, "--seed", 1, "--bit-order", "q0-first") == expected


def test_the_argument(job, shots):
    assert verify(shots["q0-first"], job.examples, bit_order="q0-first")
    results = [
        (
            learn(shots[order], job.examples, seed=1, bit_order=order).to_json()["spectrum"],
            rectify(shots[order], top=4, bit_order=order).to_json(),
        )
        for order in shots
    ]
    assert results[0] == results[1]


def test_a_wrong_order_is_refused_before_any_shot_is_asked_for(job):
    with pytest.raises(InputError, match="`bit_order` must be"):
        verify(lambda **_: pytest.fail("asked"), job.examples, bit_order="big")


def test_the_command_names_flags_where_python_names_arguments(qverify, tmp_path):
    (tmp_path / "hex.json").write_text('{"0x5": 3}')
    assert "give it with --bits" in qverify("rectify", tmp_path / "hex.json").err


def test_an_output_keeps_the_saved_reply_that_had_its_name(qverify, job, tmp_path):
    reply = tmp_path / "paid.csv"
    reply.write_text(json.dumps(job.reply))
    assert qverify("examples", "--target", job.definition, "--out", reply).status == 0
    assert json.loads((tmp_path / "paid.1.csv").read_text()) == job.reply
