import json
import tracemalloc

import pytest

from prover_server import LocalProver
from shared.errors import InputError
from shared.targets.families import dense_target
from tests import brute_force
from tests.verifier.cases import regret_of, shots_of
from verifier_client import Prover, as_target
from verifier_client.data import Counts, Examples
from verifier_client.verification import planning
from verifier_client.verification.api import verify
from verifier_client.verification.requirements import Requirements

NAND = {"n": 8, "expression": "~(x0 & x1 & x2)"}  # Its smallest coefficient is 1/4.


def test_a_tau_that_the_examples_source_disproves_is_refused(rng):
    target, everything = as_target(NAND), brute_force.all_inputs(8)
    for source in (
        target,
        Examples(8, everything, target(everything)),
        dense_target("maj31", 40, rng),
    ):
        with pytest.raises(InputError, match="tau 1 is false"):
            verify({}, source, protocol="paper", tau=1)


def test_a_tau_that_the_prover_s_function_disproves_is_refused_in_every_form(tmp_path, rng):
    target, path = as_target(NAND), tmp_path / "nand.json"
    path.write_text(json.dumps(NAND))
    examples = Examples.draw(target, 9000, rng)
    forms = [target, NAND, path, target(brute_force.all_inputs(8))]
    remote, local = Prover("http://127.0.0.1"), LocalProver("exact")  # Neither is ever asked.
    for oracle in *map(remote.oracle, forms), *map(local.oracle, [*forms, str(path)]):
        with pytest.raises(InputError, match="tau 1 is false"):
            verify(oracle, examples, protocol="paper", tau=1)


def test_a_target_given_beside_two_files_disproves_tau(qverify, job, tmp_path):
    (tmp_path / "shots.json").write_text(json.dumps({"0" * 64: 5}))
    files = "--samples", tmp_path / "shots.json", "--examples", job.examples
    run = qverify("verify", *files, "--target", job.definition, "--protocol", "paper", "--tau", 1)
    assert run.status == 2
    assert "tau 1 is false" in run.err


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
