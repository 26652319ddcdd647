"""Faults that users of Aer and IBM's client have reported, through real server processes."""

import pytest

from shared import bits
from shared.targets.families import dense_target
from shared.wire.bodies import SamplesReply
from tests.backends.helpers import possible_shots
from tests.ibm_stand_in.service import IbmStandIn
from tests.server.calls import (
    ALICE,
    PARITY_SHOTS,
    distinct_shots,
    post,
    refusal,
    result,
    start,
    status,
)
from tests.servers import COMMAND, eventually, running_prover
from verifier_client.verification.api import verify


@pytest.fixture(scope="module")
def aer():
    with running_prover("--backend", "aer", "--workers", 1) as prover:
        yield prover


def test_bits_0_63_64_and_128_arrive_in_place(aer):
    reply = post(aer, target={"n": 130, "expression": "x0 ^ x63 ^ x64 ^ x128"})
    assert distinct_shots(reply) == {0, 1 | 1 << 63 | 1 << 64 | 1 << 128 | 1 << 130}


def test_a_128_bit_target_passes_the_whole_pipeline(aer, rng):
    target = dense_target("ip4", 128, rng)
    reply = post(aer, target=target.to_json(), shots=1_000, seed=1)
    assert distinct_shots(reply) == possible_shots(target)
    assert reply.json()["note"].startswith("Aer simulated")
    rows = SamplesReply.model_validate_json(reply.content).rows()
    assert verify([bits.to_text(shot, 129) for shot in bits.to_ints(rows)], target, seed=1)


def test_a_costly_target_is_refused_and_makes_no_job(aer, rng):
    before = aer.http.get("/v1/jobs").json()
    reply = post(aer, target=dense_target("addr7", 256, rng).to_json(), shots=5_000_000)
    assert "limit on simulation cost" in refusal(reply, 422)
    assert aer.http.get("/v1/jobs").json() == before


def test_a_stalled_read_and_a_status_that_the_client_never_ends():
    flags = ["--backend", "ibm", "--shot-budget", 500, "--remote-timeout", 2, "--remote-poll", 0.2]
    # Not a fork, since it matters which of the server's threads imports Qiskit.
    with (
        IbmStandIn() as ibm,
        running_prover(
            *flags, "--workers", 1, env=ibm.env | {"QPROVER_TOKEN": ALICE}, command=COMMAND
        ) as prover,
    ):
        hold = ibm.hold("results")
        job_id = start(prover)
        hold.wait_until_reached()
        assert prover.http.get("/healthz").status_code == 200
        eventually(lambda: "Time" in (status(prover, job_id)["detail"] or ""))
        hold.release(drop=True)
        assert distinct_shots(result(prover, job_id)) == PARITY_SHOTS

        ibm.final_state = {"status": "Cancelled - Ran too long"}
        assert "ran too long" in refusal(result(prover, start(prover)), 424)
        assert ibm.submissions == 2
