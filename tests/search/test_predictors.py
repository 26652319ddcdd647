"""The commands `learn` and `predict`, and the file that passes between them."""

import json

import numpy as np
import pytest

from shared import bits
from shared.errors import InputError
from shared.targets.families import dense_target
from tests.search.cases import noisy_samples, terms
from verifier_client.data import Examples
from verifier_client.predictor import Predictor


@pytest.fixture
def files(tmp_path, qverify, rng):
    """A DNF, its samples and examples, and a model learned from them."""
    target = dense_target("dnf", 20, rng)
    samples = noisy_samples(target, 500, "readout:0.05", rng)
    counts = {bits.to_text(s, 20): c for s, c in terms(samples.rows, samples.counts).items()}
    (tmp_path / "target.json").write_text(json.dumps(target.to_json()))
    (tmp_path / "samples.json").write_text(json.dumps(counts))
    sources = "--samples", tmp_path / "samples.json", "--target", tmp_path / "target.json"
    run = qverify(
        "learn", *sources, "--seed", 1, "--epsilon", 0.1, "--out", tmp_path / "model.json"
    )
    return target, sources, run


def test_the_command_says_that_it_is_not_verified(files, qverify):
    target, sources, run = files
    assert (run.status, run.out[:12]) == (0, "Not verified")
    result = qverify("learn", *sources, "--epsilon", 0.1, "--json").json
    assert result["verified"] is False
    assert target.regret(sum(1 << index for index in result["parity"])) == 0


def test_a_saved_predictor_labels_new_inputs(files, tmp_path, qverify, rng):
    model, inputs, out = tmp_path / "model.json", tmp_path / "new.csv", tmp_path / "labels.csv"
    fresh = Examples.draw(files[0], 200, rng)
    matrix, labels = bits.unpack(fresh.inputs, 20), fresh.labels.tolist()
    assert Predictor.load(model).predict(matrix).tolist() == labels
    np.savetxt(inputs, matrix, fmt="%d", delimiter=",")
    assert qverify("predict", model, inputs, "--json").json == {
        "predictions": labels,
        "error": None,
    }
    assert qverify("predict", model, inputs, "--out", out).status == 0
    assert out.read_text().split() == ["y", *map(str, labels)]
    np.savetxt(inputs, np.column_stack([matrix, fresh.labels ^ (np.arange(200) < 10)]), "%d", ",")
    assert qverify("predict", model, inputs, "--json").json["error"] == 0.05
    assert qverify("predict", model, inputs, "--out", model).status == 2
    with pytest.raises(InputError, match="19 variables"):
        Predictor.load(model).predict(matrix[:, 1:])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "version"),
        ({"format": "other"}, "format"),
        ({"n": 5000}, "1024"),
        ({"coefficients": {"1": 1}}, "2 bits"),
        ({"coefficients": {"01": "1"}}, "number"),
        ({"coefficients": {"01": float("nan")}}, "finite"),
        ({"coefficients": {"01": 10**400}}, "too large"),
    ],
)
def test_a_bad_model_is_refused_with_its_cause(change, cause, tmp_path, qverify):
    model = {"format": "qverify-predictor", "version": 1, "n": 2, "coefficients": {"01": 1}}
    (tmp_path / "model.json").write_text(json.dumps(model | change))
    run = qverify("predict", tmp_path / "model.json", tmp_path / "unread.csv")
    assert run.status == 2
    assert cause in run.err
