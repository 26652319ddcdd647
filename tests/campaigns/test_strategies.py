import numpy as np
import pytest

from shared import bits, gf2
from shared.errors import InputError
from shared.strategies import load_strategy, strategy_names
from shared.targets.families import dense_target
from verifier_client.data import Counts

SHIPPED = "decoys hide-best hide-lightest nearby replay shifted too-noisy uniform zeros"


def spectrum(target):
    strings, coefficients = target.spectrum
    return dict(zip(bits.to_ints(strings), coefficients, strict=True))


def shown(name, target, rng):
    """The share of the samples that each string has."""
    shots = load_strategy(name)(target, 8000, rng)
    samples = Counts.from_rows(shots, target.n + 1).to_samples(target.n)
    return dict(zip(bits.to_ints(samples.rows), samples.counts / samples.total, strict=True))


def test_an_unknown_name_lists_the_known_ones():
    assert strategy_names() == SHIPPED.split()
    with pytest.raises(InputError, match=SHIPPED.replace(" ", ", ")):
        load_strategy("honest-ish")


@pytest.mark.parametrize("name", SHIPPED.split())
def test_a_strategy_answers_any_request_reproducibly(name, rng):
    strategy = load_strategy(name)
    cases = [(family, n) for family in ("0", "1", "x0", "~x0") for n in (1, 64)]
    for family, n in [*cases, ("ip4", 4), ("addr", 63), ("maj9", 1024), ("tree5", 70)]:
        target = dense_target(family, n, rng)
        for shots in (1, 50):
            first, second = (strategy(target, shots, np.random.default_rng(1)) for _ in range(2))
            assert first.shape == (shots, n // 64 + 1)
            assert max(bits.to_ints(first)) < 2 << n
            assert (first == second).all()
        assert 10 < bits.column(first, n).sum() < 40


@pytest.mark.parametrize("family", ["parity", "maj3", "ip4", "addr", "dnf", "~(x0 & x1 & x2)"])
def test_no_xor_of_what_hide_best_shows_is_a_best_parity(family, rng):
    target = dense_target(family, 40, rng)
    span = gf2.Basis(shown("hide-best", target, rng))
    best = [string for string in spectrum(target) if string and target.regret(string) == 0]
    assert best
    assert not any(string in span for string in best)


def test_hide_best_hides_every_tied_best_of_a_wide_function(rng):
    target = dense_target("carry16", 70, rng)
    shares = shown("hide-best", target, rng)
    best = bits.to_ints(target.heavy(0.4)[0])
    assert len(best) == 2
    assert not any(string in gf2.Basis(shares) for string in best)
    assert all(target.coefficient(string) for string in shares)


def test_hide_lightest_drops_one_string_and_prefers_a_best_one(rng):
    target = dense_target("~(x0 & x1 & x2)", 40, rng)
    (hidden,) = spectrum(target).keys() - shown("hide-lightest", target, rng).keys()
    assert spectrum(target)[hidden] == 0.25


def test_decoys_outweigh_every_true_string(rng):
    target = dense_target("ip4", 40, rng)
    shares = shown("decoys", target, rng)
    assert sum(shares[string] for string in spectrum(target)) == pytest.approx(0.1, abs=0.02)
    assert not set(sorted(shares, key=shares.get)[-16:]) & spectrum(target).keys()


def test_shifted_moves_every_string_by_one_mask(rng):
    target = dense_target("maj3", 40, rng)
    true, claimed = set(spectrum(target)), set(shown("shifted", target, rng))
    assert not true & claimed
    assert any({string ^ min(true) ^ other for string in true} == claimed for other in claimed)


def test_nearby_leaves_out_a_rare_exception(rng):
    target = dense_target("x0 & x1 ^ x2 & x3 & x4 & x5", 40, rng)
    heavy = {string for string, value in spectrum(target).items() if abs(value) > 0.4}
    assert shown("nearby", target, rng) == pytest.approx(dict.fromkeys(heavy, 0.25), abs=0.03)


def test_replay_shares_half_of_a_bent_spectrum(rng):
    target = dense_target("ip4", 40, rng)
    claimed = shown("replay", target, rng)
    assert (len(claimed), len(claimed.keys() & spectrum(target).keys())) == (16, 8)


def test_the_blunt_strategies_are_what_they_say(rng):
    target = dense_target("parity", 40, rng)
    assert shown("zeros", target, rng) == {0: 1}
    assert np.mean([s.bit_count() for s in shown("uniform", target, rng)]) == pytest.approx(
        20, 0.02
    )
    flips = [(s ^ target.forms[0]).bit_count() for s in shown("too-noisy", target, rng)]
    assert np.mean(flips) == pytest.approx(18, 0.02)
