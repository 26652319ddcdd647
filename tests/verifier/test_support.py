"""An acceptance needs samples that bear out the answer, and honest samples always may."""

import json

import numpy as np
import pytest

from shared import bits
from shared.targets.families import dense_target
from tests.verifier.samples import honest, idle, junta, support
from verifier_client.data import Examples
from verifier_client.polynomial import Polynomial
from verifier_client.verification.api import verify
from verifier_client.verification.support import assess_support

TWO_BAD_QUBITS = "per-bit:0.86,0.86" + ",0.05" * 29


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


def test_uniform_samples_do_not_pass_for_a_constant(rng):
    assert support(idle(16, 256, 0.5, rng), dense_target("0", 16, rng)).finding == "uniform"


@pytest.mark.parametrize(
    "name", ["maj31", "sparse-maj31", "sparse-carry16", "dnf8x4", "sparse-ip24"]
)
def test_a_partial_spectrum_is_completed_from_the_function(name, rng):
    target = dense_target(name, 64, rng)
    listed = Polynomial(64, *target.heavy(1 / 32))

    def finding(samples):
        return assess_support(samples, listed, lambda rows: 1.0 - 2 * target(rows)).finding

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
