"""What `verify` takes as settings, what it refuses, and how it prints a bound."""

import json
from fractions import Fraction

import numpy as np
import pytest

from shared import bits
from shared.errors import InputError
from shared.targets.families import dense_target
from tests.verifier.cases import shots_of
from verifier_client import text
from verifier_client.data import Counts, Examples
from verifier_client.verification.api import verify
from verifier_client.verification.requirements import Requirements


def test_settings_may_be_any_kind_of_number(rng):
    target = dense_target("ip4", 64, rng)
    verdict = verify(shots_of(target, rng), target, delta=np.float64(0.01), tau=Fraction(1, 4))
    assert json.loads(json.dumps(verdict.to_json()))["tau"] == 0.25


@pytest.mark.parametrize("settings", [{}, {"protocol": "paper", "tau": 0.5}])
def test_too_few_examples_are_refused_before_any_shot(settings, rng):
    examples = Examples.draw(dense_target("maj3", 64, rng), 150, rng)
    with pytest.raises(InputError, match=r"246|76,221"):
        verify(lambda **_: pytest.fail("a shot was paid for"), examples, **settings)


@pytest.mark.parametrize("name", ["epsilon", "delta", "tau", "min_weight"])
@pytest.mark.parametrize("value", [0, -1, 1.5, float("nan"), float("inf")])
def test_no_setting_can_be_vacuous(name, value):
    with pytest.raises(InputError, match=name):
        Requirements(**{name: value})


@pytest.mark.parametrize("effort", [-1, float("nan"), float("inf")])
def test_an_effort_with_no_end_is_refused(effort):
    with pytest.raises(InputError, match="effort"):
        verify({"1": 9}, {"n": 1, "expression": "x0"}, effort=effort)


def test_raw_shots_keep_only_those_with_y():
    shots = Counts.from_rows(bits.from_ints([0b101, 0b001, 0b110, 0b101], 3), 3).to_samples(2)
    assert (bits.to_ints(shots.rows), shots.counts.tolist()) == ([1, 2], [2, 1])


def test_printed_figures_never_claim_more():
    assert text.at_most(0.045526) == "0.046"
    assert text.at_least(0.9999) == "0.999"
    assert [text.confidence(risk) for risk in (0.01, 0.001, 0.1)] == ["99%", "99.9%", "90%"]
    assert text.confidence(1e-30) != "100%"
