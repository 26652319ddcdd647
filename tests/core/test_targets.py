import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shared import bits
from shared.errors import InputError
from shared.targets.families import dense_target
from shared.targets.loading import load_target, parse_target
from tests import brute_force

N = 5
INPUTS = brute_force.all_inputs(N)


@st.composite
def definitions(draw):
    forms = draw(st.lists(st.lists(st.integers(0, N - 1), max_size=N), max_size=6))
    table = draw(st.text("01", min_size=1 << len(forms), max_size=1 << len(forms)))
    return {"n": N, "forms": forms, "table": table}


expressions = st.recursive(
    st.sampled_from(["0", "1", *(f"x{index}" for index in range(N))]),
    lambda inner: (
        st.builds("~{}".format, inner)
        | st.builds("({})".format, inner)
        | st.builds("{} {} {}".format, inner, st.sampled_from("&|^"), inner)
    ),
    max_leaves=25,
)


@given(definitions(), st.integers(0, 2**N - 1))
def test_forms_give_the_defined_function_spectrum_and_regret(definition, parity):
    values = np.array([brute_force.evaluate(definition, x) for x in range(1 << N)])
    target = parse_target(definition)
    assert (target(INPUTS) == values).all()
    assert (parse_target(target.to_json())(INPUTS) == values).all()
    expected = brute_force.spectrum(1 - 2 * values)
    found = dict(zip(bits.to_ints(target.spectrum[0]), target.spectrum[1], strict=True))
    assert found == {s: c for s, c in enumerate(expected) if c}
    assert target.regret(parity) == brute_force.regret(1 - 2 * values, parity)


@given(expressions)
def test_expressions_mean_what_they_do_in_python(text):
    expected = [eval(text, {f"x{i}": x >> i & 1 for i in range(N)}) & 1 for x in range(1 << N)]
    assert parse_target({"n": N, "expression": text})(INPUTS).tolist() == expected


def test_a_key_given_twice_is_refused(tmp_path):
    (tmp_path / "f.json").write_text('{"n": 2, "expression": "x0", "expression": "x1"}')
    with pytest.raises(InputError, match="'expression' appears twice"):
        load_target(tmp_path / "f.json")


def test_a_wide_xor_is_one_form():
    wide = " ^ ".join(f"x{index}" for index in range(1024))
    assert len(parse_target({"n": 1024, "expression": f"({wide}) & x7"}).forms) == 2


@pytest.mark.parametrize(
    ("definition", "cause"),
    [
        ({"n": 0, "expression": "1"}, "from 1 to 1024"),
        ({"n": 1025, "expression": "1"}, "from 1 to 1024"),
        ({"n": True, "expression": "1"}, "whole number"),
        ({"n": 4, "expression": "x4"}, "x0 to x3"),
        ({"n": 4, "expression": "x0 &"}, "ends"),
        ({"n": 4, "expression": "(x0"}, "ends"),
        ({"n": 4, "expression": "x0 x1"}, "character 4"),
        ({"n": 4, "expression": "__import__('os')"}, "character 1"),
        ({"n": 4, "expression": "(" * 101 + "x0" + ")" * 101}, "100 deep"),
        ({"n": 4, "forms": [[0]], "table": "0110"}, r"2\^1"),
        ({"n": 4, "forms": [[0], [1]], "table": "0210"}, "0 or 1"),
        ({"n": 4, "forms": [[4]], "table": "01"}, "form 0"),
        ({"n": 4, "forms": [[0]], "table": "01", "expression": "x0"}, "exactly one"),
        ([], "an object"),
    ],
)
def test_a_malformed_target_names_its_fault(definition, cause):
    with pytest.raises(InputError, match=cause):
        parse_target(definition)


@pytest.mark.parametrize(
    ("family", "size", "tau"),
    [("maj3", 4, 2), ("maj5", 16, 8), ("ip4", 16, 4), ("ip6", 64, 8), ("addr", 16, 4)],
)
def test_families_have_their_known_spectra(family, size, tau, rng):
    target = dense_target(family, 64, rng)
    assert (len(target.spectrum[1]), target.tau) == (size, 1 / tau)
    assert target.regret(0) > 0.05
