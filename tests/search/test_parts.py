from itertools import product

import numpy as np
import pytest

from shared import bits, gf2
from shared.targets.families import dense_target
from tests.search.cases import noisy_samples
from verifier_client.data import Examples
from verifier_client.search.decoder import decode
from verifier_client.search.repair import _likeliest_flips, repair
from verifier_client.search.signs import to_signs
from verifier_client.search.spans import Span


def members(strings, n):
    return set(bits.to_ints(gf2.span(bits.from_ints(strings, n))))


@pytest.mark.parametrize("by_samples", [False, True])
def test_the_decoder_finds_the_span_with_no_examples(by_samples, rng):
    target = dense_target("ip4", 64, rng)
    signs = to_signs(noisy_samples(target, 96, "readout:0.2", rng).rows, 64)
    decoding = decode(signs, by_samples=by_samples, max_rank=6, rng=rng)
    assert set(bits.to_ints(bits.pack(decoding.log_odds < 0))) == members(target.forms, 64)


def test_flips_come_in_the_order_of_brute_force(rng):
    costs = np.sort(rng.random(8))
    subsets = sorted(product([0, 1], repeat=8), key=lambda subset: costs @ subset)
    expected = bits.to_ints(bits.pack(np.array(subsets[:100])))
    assert _likeliest_flips(list(range(8)), costs.tolist(), 100) == expected


def test_repair_corrects_doubtful_bits_and_a_confidently_wrong_one(rng):
    target = dense_target("parity", 64, rng)
    examples = Examples.draw(target, 300, rng)
    log_odds = 20 * to_signs(bits.from_ints(target.forms, 64), 64)[0]
    log_odds[[3, 17, 40, 41]] *= -0.01
    log_odds[9] *= -1
    candidates = repair(log_odds, examples.inputs, examples.signs, breadth=256)
    assert candidates[0].string == target.forms[0]


@pytest.mark.parametrize("flipped", [0, 0.1])
def test_idle_dimensions_are_dropped_whatever_the_basis(flipped, rng):
    target = dense_target("ip4", 64, rng)
    examples = Examples.draw(target, 1000, rng).with_flipped_labels(flipped, rng)
    junk = bits.to_ints(bits.random_rows(3, 64, rng))
    mixed = [form ^ junk[index % 3] for index, form in enumerate(target.forms)] + junk
    span = Span.tally([], examples).extended(mixed, examples, per_form=6, overhead=6)
    assert members(span.forms, 64) == members(target.forms, 64)
    assert span.is_consistent == (not flipped)
    assert span.errs_evenly


def test_a_missing_form_does_not_pass_for_label_noise(rng):
    target = dense_target("addr", 64, rng)
    assert not Span.tally(list(target.forms[:5]), Examples.draw(target, 1000, rng)).errs_evenly
