import tracemalloc

import pytest

from shared.errors import InputError
from shared.targets.families import dense_target
from tests import brute_force
from tests.verifier.cases import regret_of, shots_of
from verifier_client import Prover
from verifier_client.data import Counts, Examples
from verifier_client.verification import planning
from verifier_client.verification.api import verify
from verifier_client.verification.requirements import Requirements


def test_a_false_tau_is_refused_in_python_too(rng):
    target = dense_target("~(x0 & x1 & x2)", 8, rng)
    everything = brute_force.all_inputs(8)
    examples = Examples.draw(target, 9000, rng)
    oracle = Prover("http://127.0.0.1").oracle(target)  # It is never asked.
    for samples, source in [
        ({}, target),
        ({}, Examples(8, everything, target(everything))),
        ({}, dense_target("maj31", 40, rng)),
        (oracle, examples),
    ]:
        with pytest.raises(InputError, match="tau 1 is false"):
            verify(samples, source, protocol="paper", tau=1)


@pytest.mark.parametrize(
    ("tau", "samples", "examples"),
    [(1 / 2, 33_779, 76_221), (1 / 4, 540_458, 5_178_769), (1 / 8, 8_647_322, 377_461_461)],
)
def test_the_paper_s_sizes(tau, samples, examples):
    needs = Requirements(tau=tau, protocol="paper")
    job = planning.plan(64, needs)
    assert (planning.paper_sizes(64, needs).samples, job.examples) == (samples, examples)
    assert 2 * samples < job.shots < 2.04 * samples
    assert bool(job.past_limits) == (tau == 1 / 8)


def test_the_paper_s_protocol_streams_its_examples(rng):
    target = dense_target("ip4", 64, rng)
    shots = shots_of(target, rng, 20_000, "readout:0.006")
    tracemalloc.start()
    verdict = verify(shots, target, protocol="paper", tau=1 / 4, seed=1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (regret_of(verdict, target), verdict.num_examples) == (0, 5_178_769)
    assert peak < 20e6  # The examples alone would take 47 MB.


def test_the_paper_s_protocol_rejects_a_missing_string(rng):
    target = dense_target("maj3", 64, rng)
    examples = Examples.draw(target, 76_221, rng)
    strings = target.spectrum[0]
    settings = {"protocol": "paper", "tau": 1 / 2}
    whole = verify(Counts.from_rows(strings.repeat(99, axis=0), 64), examples, **settings)
    assert regret_of(whole, target) == 0
    assert not verify(Counts.from_rows(strings[1:].repeat(99, axis=0), 64), examples, **settings)
