import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shared import bits
from shared.errors import InputError
from shared.targets.diagram import Diagram
from shared.targets.families import dense_target
from shared.targets.loading import as_target, parse_target
from shared.targets.sifting import sift
from shared.targets.target import Target
from tests import brute_force
from tests.netlists import netlists, truth_table

N = 5
INPUTS = brute_force.all_inputs(N)


def listed(strings, coefficients):
    return dict(zip(bits.to_ints(strings), coefficients, strict=True))


@given(netlists(n=N, max_gates=12), st.integers(0, 2**N - 1), st.sampled_from([1 / 8, 1 / 4, 0.3]))
def test_a_diagram_gives_the_spectrum_of_any_netlist(definition, parity, threshold):
    values = np.array(truth_table(definition))
    expected = brute_force.spectrum(1 - 2 * values)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("shared.targets.target.SMALL_TABLE_FORMS", 0)
        target = parse_target(parse_target(definition).to_json())
        assert (target(INPUTS) == values).all()
        assert listed(*target.spectrum) == {s: c for s, c in enumerate(expected) if c}
        heavy = {s: c for s, c in enumerate(expected) if abs(c) >= threshold}
        assert listed(*target.heavy(threshold)) == heavy
        assert target.regret(parity) == brute_force.regret(1 - 2 * values, parity)
        assert target.is_zero == (not values.any())


@given(st.lists(st.integers(0, 1), min_size=32, max_size=32))
def test_a_table_has_an_equal_netlist(table):
    assert Diagram.from_table(np.array(table, np.uint8)).netlist().tabulate().tolist() == table


def number(z):
    return sum(bit << place for place, bit in enumerate(z))


def walk(z):
    middle = len(z) // 2 + 1
    return z[0] if len(z) == 1 else walk(z[middle:] if z[0] else z[1:middle])


@pytest.mark.parametrize("prefix", ["", "sparse-"])
@pytest.mark.parametrize(
    ("family", "rank", "h"),
    [
        ("maj31", 31, lambda z: sum(z) > 15),
        ("maj7", 7, lambda z: sum(z) > 3),
        ("tree5", 31, walk),
        ("addr4", 20, lambda z: z[4 + number(z[:4])]),
        ("dnf8x4", 32, lambda z: any(all(z[i : i + 4]) for i in range(0, 32, 4))),
        ("carry50", 100, lambda z: number(z[::2]) + number(z[1::2]) >> 50),
        ("greater16", 32, lambda z: number(z[::2]) > number(z[1::2])),
        ("ip20", 20, lambda z: 1 - np.dot(z[::2], z[1::2]) % 2),
        ("and4", 4, all),
    ],
)
def test_families_are_what_their_names_say(prefix, family, rank, h, rng):
    target, inputs = dense_target(prefix + family, 130, rng), bits.random_rows(300, 130, rng)
    assert len(target.forms) == rank
    assert all(form.bit_count() == 1 for form in target.forms) == bool(prefix)
    forms = [[(form & x).bit_count() % 2 for form in target.forms] for x in bits.to_ints(inputs)]
    assert target(inputs).tolist() == [int(h(z)) for z in forms]


@pytest.mark.parametrize(
    ("family", "cause"),
    [("maj4", "odd"), ("tree11", "1,024 forms"), ("tree7", "from 127"), ("forest", "treeDEPTH")],
)
def test_a_family_that_cannot_be_is_refused(family, cause, rng):
    with pytest.raises(InputError, match=cause):
        dense_target(family, 64, rng)


def test_rows_are_evaluated_alike_in_every_block(rng):
    target = dense_target("tree5", 70, rng)
    inputs = bits.random_rows(140_001, 70, rng)
    assert (target(inputs)[-300:] == target(inputs[-300:])).all()


def test_tau_is_given_only_where_it_is_true(rng):
    assert dense_target("tree5", 64, rng).tau == 1 / 16
    for family in "and100", "ip64", "maj31":  # In floats, the first looks like a constant.
        target = dense_target(family, 128, rng)
        assert not target.has_short_spectrum
        with pytest.raises(InputError, match="too many to list"):
            _ = target.tau


def test_the_order_of_a_netlists_inputs_does_not_matter(rng):
    a, b = rng.permutation(80).reshape(2, 40)
    text = " | ".join(f"x{i} & x{j}" for i, j in zip(a, b, strict=True))
    assert parse_target({"n": 80, "expression": text}).diagram.width == 3


def test_a_chain_of_clauses_is_narrow_however_it_is_shuffled(rng):
    x = rng.permutation(120)
    clauses = (f"(x{x[i]} | ~x{x[i + 1]} | x{x[i + 3]})" for i in rng.permutation(117))
    assert parse_target({"n": 120, "expression": " & ".join(clauses)}).diagram.width < 32


def test_sifting_narrows_a_diagram_and_keeps_its_function():
    text = " | ".join(f"x{i} & x{i + 11}" for i in range(11))
    table = parse_target({"n": 22, "expression": text}).table
    wide = Diagram.from_table(table)
    sifted = sift(wide)
    assert (wide.width, sifted.width) == (2048, 3)
    assert (sifted.netlist().tabulate() == table).all()


def test_a_wide_table_survives_json_in_less_than_a_request(rng):
    table = rng.integers(2, size=1 << 17, dtype=np.uint8)
    content = as_target(table).to_json()
    assert len(content["packed_table"]) < len(table) / 5
    assert (parse_target(content).table == table).all()


def test_evaluation_needs_no_diagram(monkeypatch, rng):
    monkeypatch.setattr(Target, "diagram", None)
    target = parse_target(dense_target("maj31", 64, rng).to_json())
    assert 0.4 < target(bits.random_rows(1000, 64, rng)).mean() < 0.6


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"gates": [["and", 2, 6]], "output": 6}, "gate 0 .* from 0 to 5"),
        ({"gates": [["or", 2, 4]], "output": 6}, "gate 0"),
        ({"gates": [["and", 2, True]], "output": 6}, "gate 0"),
        ({"gates": [["and", 2, 4]], "output": 8}, "from 0 to 7"),
        ({"gates": [["and", 2, 4]] * 100_001, "output": 6}, "100,000 gates"),
        ({"packed_table": "AAAA"}, r"2\^2 bits"),
        ({"packed_table": "é"}, "base64"),
        ({"forms": [[0]] * 25, "table": "01"}, "at most 24 forms"),
    ],
)
def test_a_malformed_netlist_names_its_fault(fields, cause):
    with pytest.raises(InputError, match=cause):
        parse_target({"n": 2, "forms": [[0], [1]]} | fields)
