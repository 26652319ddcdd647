"""An acceptance needs samples that bear out the answer, and honest samples always may."""

import json
from math import comb

import numpy as np
import pytest

from shared import bits
from shared.errors import InputError
from shared.noise import Noise
from shared.sampling import exact_shots
from shared.targets.families import dense_target
from shared.targets.target import Target
from shared.wire.bodies import SamplesReply, encode_shots
from verifier_client.data import Counts, Examples
from verifier_client.polynomial import Polynomial
from verifier_client.readers import read_counts
from verifier_client.verification.api import verify
from verifier_client.verification.sample_model import Ideal, Likelihood
from verifier_client.verification.support import weigh

TWO_BAD_QUBITS = "per-bit:0.86,0.86" + ",0.05" * 29


def noisy(rows, n, noise, rng):
    return Counts.from_rows(Noise.parse(noise).apply(rows, n, rng, with_y=False), n)


def honest(target, count, noise, rng):
    return noisy(target.draw_samples(count, rng), target.n, noise, rng)


def idle(n, count, flips, rng):
    return noisy(bits.from_ints([0] * count, n), n, f"readout:{flips}", rng)


def junta(family, variables, n):
    table = dense_target(family, n, np.random.default_rng(0)).table
    return Target(n, tuple(1 << index for index in variables), table)


def parity(string, n):
    return Target(n, (string,), np.array([0, 1], np.uint8))


def support(samples, target):
    return weigh(samples, Polynomial(target.n, *target.spectrum))


def rearranged(samples, change):
    matrix = change(bits.unpack(samples.rows, samples.num_bits))
    return Counts.from_rows(bits.pack(matrix), samples.num_bits, samples.counts)


def test_the_likelihood_is_the_best_that_a_grid_search_finds(rng):
    n, strings, weights = 6, [0b000111, 0b110100], np.array([0.5, 0.2])
    tail_ones = np.array([0.9, 0.1, 0.5, 0.9, 0.9, 0.0])
    every = bits.unpack(bits.from_ints(range(64), n), n)
    clean = 0.3 * np.where(every, tail_ones, 1 - tail_ones).prod(axis=1)
    clean[strings] += weights
    distances = (every[:, None] != every).sum(axis=2)

    def chances(rate, zeros, background):
        sent = (1 - zeros) * clean + zeros * (np.arange(64) == 0)
        read = (rate**distances * (1 - rate) ** (n - distances)) @ sent
        return (1 - background) * read + background / 64

    drawn = rng.choice(64, 400, p=chances(0.06, 0.25, 0.3))
    grid = np.stack(np.mgrid[0.02:0.12:11j, 0.15:0.35:11j, 0:0.5:21j], -1).reshape(-1, 3)
    best = max(np.log(64 * chances(*point)[drawn]).sum() for point in grid)
    ideal = Ideal(n, bits.from_ints(strings, n), weights, tail_ones)
    assert Likelihood(bits.from_ints(drawn.tolist(), n), ideal).best() == pytest.approx(
        best, abs=0.4
    )
    assert ideal.ones == pytest.approx(clean @ every)


def test_the_evidence_of_clean_samples_is_their_information():
    """Each copy of one 16-bit string is 2¹⁶ times likelier than by chance."""
    found = support(Counts.from_rows(bits.from_ints([0x0F33] * 10, 16), 16), parity(0x0F33, 16))
    assert (found.over_uniform, found.over_idle) == pytest.approx((160, 160), abs=0.5)
    assert (
        "10 of them give 160 bits of evidence against an idle device, and 160 " in found.explanation
    )


@pytest.mark.parametrize(
    ("family", "n", "count", "noise"),
    [
        ("ip4", 64, 8, "readout:0.02"),
        ("ip6", 64, 384, "readout:0.3"),
        ("ip4", 8, 32, "readout:0.1"),
        ("ip4", 9, 256, "per-bit:0.9" + ",0.05" * 8),
        ("ip4", 64, 384, "burst:0.9,0.5+readout:0.1"),
        ("parity", 64, 1024, "readout:0.45"),
        ("parity", 12, 100_000, "burst:0.99,0.5"),
        ("parity", 31, 1024, TWO_BAD_QUBITS),
        ("sparse-ip6", 64, 64, "readout:0.2"),
        ("sparse-dnf", 1024, 128, "readout:0.1"),
        ("sparse-dnf", 30, 1024, "per-bit:0.01,0.03,0.1"),
        ("sparse-tree3", 30, 256, "asymmetric:0.1,0.3"),
        ("sparse-maj9", 9, 256, "readout:0.1"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_honest_samples_bear_out_their_function(family, n, count, noise, rng):
    for _ in range(3):
        target = dense_target(family, n, rng)
        assert support(honest(target, count, noise, rng), target).finding == "borne-out"


@pytest.mark.parametrize(
    ("family", "n", "count", "noise", "finding"),
    [
        ("0", 64, 1, "none", "looks-idle"),
        ("1", 64, 8, "readout:0.1", "looks-idle"),
        ("0", 16, 256, "readout:0.35", "looks-idle"),
        ("sparse-and10", 30, 256, "readout:0.1", "looks-idle"),
        ("sparse-and3", 3, 2048, "readout:0.02", "looks-idle"),
        ("ip4", 4, 256, "readout:0.1", "looks-uniform"),
        ("ip4", 4, 2048, "asymmetric:0.02,0.2", "looks-idle"),
    ],
)
def test_a_spectrum_that_looks_blank_passes_and_says_so(family, n, count, noise, finding, rng):
    target = dense_target(family, n, rng)
    verdict = verify(
        honest(target, count, noise, rng), Examples.draw(target, 2000, rng), effort=0.2
    )
    assert verdict.accepted
    assert verdict.to_json()["support"]["finding"] == finding
    assert "say little about the prover" in str(verdict)


@pytest.mark.parametrize(
    ("family", "n"), [("sparse-tree3", 30), ("sparse-maj3", 8), ("parity", 10)]
)
@pytest.mark.parametrize(
    ("count", "flips", "finding"),
    [(1, 0, "too-few"), (256, 0.05, "idle"), (1024, 0.44, "idle"), (256, 0.5, "uniform")],
)
def test_blank_samples_are_told_apart(family, n, count, flips, finding, rng):
    assert support(idle(n, count, flips, rng), dense_target(family, n, rng)).finding == finding


def test_a_rare_string_is_excused_even_when_many_samples_lack_it(rng):
    """An idle device's lead is decisive here, but within what uneven noise could cause."""
    found = support(idle(16, 2048, 0.03, rng), junta("and8", range(8), 16))
    assert found.over_idle < -np.log2(1000)
    assert found.finding == "looks-idle"


@pytest.mark.parametrize("qubit", [2, 8])
def test_one_inverted_qubit_does_not_hide_a_crowded_spectrum(qubit, rng):
    noise = "per-bit:" + ",".join("0.9" if each == qubit else "0.01" for each in range(9))
    for _ in range(6):
        target = dense_target("ip4", 9, rng)
        assert support(honest(target, 256, noise, rng), target).passes


@pytest.mark.parametrize(("name", "error"), [("ip24", 0.008), ("sparse-maj31", 0.03)])
def test_the_tail_has_the_variables_influences(name, error, rng):
    """Each variable of a dense bent function has an influence of 1/2, which shrinkage finds."""
    target = dense_target(name, 64, rng)
    ideal = Ideal.of(Polynomial(64, *target.heavy(1 / 16)), lambda rows: 1.0 - 2 * target(rows))
    used = bits.unpack(bits.from_ints(target.forms, 64), 64).any(axis=0)
    exact = 0.5 if name == "ip24" else comb(30, 15) / 2**30
    assert ideal.ones == pytest.approx(exact * used, abs=error)


def test_uniform_samples_do_not_pass_for_a_constant(rng):
    assert support(idle(16, 256, 0.5, rng), dense_target("0", 16, rng)).finding == "uniform"


@pytest.mark.parametrize(
    ("ours", "theirs", "cause"),
    [
        (("maj3", [2, 9, 20]), ("ip4", [4, 5, 13, 29]), "qubits 2, 9, 20 are 1 far too seldom"),
        (("maj3", [2, 9, 20]), ("maj3", [2, 5, 29]), "qubits 9, 20 are 1 far too seldom"),
        (("maj9", range(9)), ("maj3", [12, 20, 29]), "qubits 0, 1, 2, 3, 4, 5 and 3 more are"),
    ],
)
def test_another_junta_s_samples_are_rejected(ours, theirs, cause, rng):
    found = support(honest(junta(*theirs, 30), 512, "readout:0.02", rng), junta(*ours, 30))
    assert found.finding == "other-function"
    assert cause in found.explanation


@pytest.mark.parametrize("qubit", [0, 3])
def test_a_parity_one_variable_off_is_another_function(qubit, rng):
    string = 0b1011_0010_0110_0001
    samples = honest(parity(string ^ 1 << qubit, 16), 256, "readout:0.01", rng)
    assert f"qubit {qubit} is wrong in most" in support(samples, parity(string, 16)).explanation


@pytest.mark.parametrize(
    ("rates", "passes"),
    [("0.9,0.9", True), ("0.96,0.96", False), ("0.6,0.6,0.6", True), ("0.85,0.85,0.85", False)],
)
def test_inverted_qubits_are_forgiven_as_far_as_real_devices_have_them(rates, passes, rng):
    target = dense_target("parity", 40, rng)
    samples = honest(target, 256, f"per-bit:{rates}" + ",0.03" * 38, rng)
    assert support(samples, target).passes == passes


def test_a_junta_of_faint_variables_is_not_borne_out_by_a_lively_one(rng):
    samples = honest(junta("ip4", [10, 15, 21, 29], 30), 1024, "readout:0.05", rng)
    found = support(samples, junta("and5", range(5), 30))
    assert "qubits 10, 15, 21, 29 are 1 far too often" in found.explanation


def test_qubits_that_are_quieter_than_the_unused_ones_are_not_silent(rng):
    target = junta("and5", range(5), 12)
    samples = honest(target, 8192, "per-bit:0,0,0,0,0" + ",0.06" * 7, rng)
    assert support(samples, target).finding == "borne-out"


def test_another_dense_function_s_samples_are_rejected_at_a_small_width(rng):
    for _ in range(5):
        ours, theirs = (dense_target("ip4", 14, rng) for _ in range(2))
        assert not support(honest(theirs, 512, "readout:0.02", rng), ours).passes


@pytest.mark.parametrize(
    "name", ["maj31", "sparse-maj31", "sparse-carry16", "dnf8x4", "sparse-ip24"]
)
def test_a_partial_spectrum_is_completed_from_the_function(name, rng):
    target = dense_target(name, 64, rng)
    listed = Polynomial(64, *target.heavy(1 / 32))

    def finding(samples):
        return weigh(samples, listed, lambda rows: 1.0 - 2 * target(rows)).finding

    assert finding(honest(target, 512, "readout:0.05", rng)) == "borne-out"
    assert finding(idle(64, 512, 0.01, rng)) == "idle"
    assert finding(idle(64, 512, 0.5, rng)) == "uniform"


@pytest.mark.parametrize("source", ["examples", "target", "table"])
def test_the_examples_alone_earn_no_acceptance(source, rng):
    target = junta("maj3", [1, 4, 6], 10)
    inputs = bits.from_ints(range(1024), 10)
    examples = {
        "examples": Examples.draw(target, 1000, rng),
        "target": target,
        "table": Examples(10, inputs, target(inputs)),
    }[source]
    verdict = verify(idle(10, 256, 0.05, rng), examples)
    assert (verdict.parity, verdict.regret_bound, verdict.audit) == (None, None, None)
    assert str(verdict).startswith("REJECTED: the samples show nothing of the function. They are")
    verdict = verify(honest(target, 256, "readout:0.05", rng), examples)
    assert verdict.accepted
    assert "The samples bear out the function" in str(verdict)
    assert json.loads(json.dumps(verdict.to_json(), allow_nan=False))["support"]["over_idle"] > 50


def test_the_paper_s_protocol_is_held_to_its_samples(rng):
    """At this width the paper's list is long enough to hold every string, whatever was sent."""
    target, settings = junta("maj3", range(3), 3), {"protocol": "paper", "tau": 0.5, "seed": 1}
    assert verify(honest(target, 2000, "readout:0.05", rng), target, **settings).accepted
    verdict = verify(idle(3, 2000, 0.15, rng), target, **settings)
    assert (verdict.accepted, verdict.support.finding) == (False, "idle")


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
