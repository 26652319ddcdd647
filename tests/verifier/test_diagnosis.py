"""A rejection names its cause: bits or columns out of order, or a device that shows nothing."""

import numpy as np
import pytest

from shared import bits
from shared.errors import InputError
from shared.sampling import exact_shots
from shared.targets.families import dense_target
from shared.targets.target import Target
from shared.wire.bodies import SamplesReply, encode_shots
from tests.verifier.samples import honest, idle, junta, noisy, parity, support
from verifier_client.data import Counts, Examples
from verifier_client.readers import read_counts
from verifier_client.verification.api import verify


def rearranged(samples, change):
    matrix = change(bits.unpack(samples.rows, samples.num_bits))
    return Counts.from_rows(bits.pack(matrix), samples.num_bits, samples.counts)


@pytest.mark.parametrize(
    ("family", "n", "source"),
    [("maj3", 40, "examples"), ("ip4", 64, "target"), ("sparse-tree3", 30, "examples")],
)
@pytest.mark.parametrize(
    ("change", "finding", "words"),
    [
        (lambda read: read[:, ::-1], "reversed", "bit_order='q0-first'"),
        (
            lambda read: np.roll(read, 1, axis=1),
            "shifted",
            "one place to the right. If they are raw shots, y must",
        ),
        (
            lambda read: np.roll(read, -1, axis=1),
            "label-first",
            "one place to the left. The label may be the first",
        ),
    ],
    ids=["reversed", "up", "down"],
)
def test_moved_bits_are_named(family, n, source, change, finding, words, rng):
    target = dense_target(family, n, rng)
    samples = rearranged(honest(target, 256, "readout:0.05", rng), change)
    examples = target if source == "target" else Examples.draw(target, 1000, rng)
    verdict = verify(samples, examples, effort=0.2, seed=1)
    assert (verdict.accepted, verdict.support.finding, verdict.best_found) == (False, finding, None)
    assert words in verdict.reason


def test_a_reply_that_states_its_order_is_not_told_to_change_it(tmp_path):
    shots = encode_shots(bits.from_ints([0b1_0001_0111] * 200, 9), 9)
    (tmp_path / "reply.json").write_text(SamplesReply(**shots, job_id="j").model_dump_json())
    verdict = verify(read_counts(tmp_path / "reply.json"), parity(0b1110_1000, 8))
    assert verdict.support.finding == "reversed"
    assert "bit_order" not in verdict.reason


def test_a_longer_shift_is_named(rng):
    target = dense_target("sparse-tree3", 30, rng)
    samples = rearranged(honest(target, 256, "readout:0.05", rng), lambda x: np.roll(x, 4, axis=1))
    assert "shifted 4 places to the right. Check the" in support(samples, target).explanation


def test_reversed_raw_shots_are_named_and_the_flag_mends_them(rng):
    target = Target(
        64, (*dense_target("maj3", 64, rng).forms, 1), dense_target("ip4", 4, rng).table
    )
    shots = noisy(exact_shots(target, 512, rng), 65, "readout:0.05", rng).reversed()
    counts = {
        bits.to_text(s, 65): int(k)
        for s, k in zip(bits.to_ints(shots.rows), shots.counts, strict=True)
    }
    examples = Examples.draw(target, 1000, rng)
    assert "`bit_order='q0-first'`" in verify(counts, examples, effort=0.2).reason
    assert verify(counts, examples, bit_order="q0-first").accepted


@pytest.mark.parametrize(
    ("target", "flipped"),
    [
        (parity(0b1011_1000, 8), 0),  # Misread, it is a parity two bits from the right one.
        (parity(0b1011_0111_0111_1000, 16), 0),
        (junta("maj3", [3, 17, 40], 64), 0.05),
    ],
)
def test_a_label_in_the_first_column_is_named(target, flipped, rng):
    examples = Examples.draw(target, 1000, rng).with_flipped_labels(flipped, rng)
    columns = np.column_stack([examples.labels, bits.unpack(examples.inputs, target.n)])
    try:
        message = verify(honest(target, 256, "readout:0.05", rng), columns, effort=0.2).reason
    except InputError as error:
        message = str(error)
    assert "put it last, or name it y" in message


def test_a_label_first_that_leaves_the_inputs_uniform_is_named(rng):
    """The label is unrelated to any few columns, and the last column to all the others."""
    target = dense_target("ip6", 64, rng)
    examples = Examples.draw(target, 1000, rng)
    columns = np.column_stack([examples.labels, bits.unpack(examples.inputs, 64)])
    verdict = verify(honest(target, 256, "readout:0.05", rng), columns, effort=0.2)
    assert verdict.support.finding == "label-first"


@pytest.mark.parametrize(("flips", "finding"), [(0.03, "idle"), (0.5, "uniform")])
def test_blank_samples_are_named_when_nothing_is_found(flips, finding, rng):
    examples = Examples.draw(dense_target("ip4", 64, rng), 1000, rng)
    verdict = verify(idle(64, 256, flips, rng), examples, effort=0.2)
    assert verdict.support.finding == finding
    assert "lying" not in verdict.reason


def test_a_rejection_for_want_of_examples_keeps_its_reason(rng):
    target = dense_target("ip4", 64, rng)
    examples = Examples.draw(target, 1000, rng).with_flipped_labels(0.08, rng)
    verdict = verify(honest(target, 256, "readout:0.05", rng), examples)
    assert (verdict.accepted, verdict.support.finding) == (False, "borne-out")
    assert "examples" in verdict.reason


def test_unrelated_samples_with_structure_get_no_diagnosis(rng):
    ours, theirs = (dense_target("maj3", 64, rng) for _ in range(2))
    samples = honest(theirs, 256, "readout:0.05", rng)
    verdict = verify(samples, Examples.draw(ours, 1000, rng), effort=0.2)
    assert (verdict.accepted, verdict.support) == (False, None)
