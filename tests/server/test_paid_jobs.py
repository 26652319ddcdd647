"""Real servers and IBM's real client, against the stand-in on loopback."""

import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.ibm_stand_in.account import API_KEY, CRN
from tests.ibm_stand_in.service import IbmStandIn
from tests.server.calls import (
    ALICE,
    PARITY_SHOTS,
    distinct_shots,
    metric,
    post,
    refusal,
    result,
    start,
    status,
    wait_for_state,
)
from tests.servers import COMMAND, QUICK_UPKEEP, eventually, running_prover

SHOTS = 64


def paid_prover(ibm, *flags, budget=10_000):
    flags = ["--backend", "ibm", "--shot-budget", budget, "--remote-poll", 0.2, *flags]
    flags += ["--submissions-per-minute", ibm.per_minute]
    env = ibm.env | {"QPROVER_TOKEN": ALICE}
    return running_prover("--workers", 1, *flags, env=env, constants=QUICK_UPKEEP)


def wait_for_detail(prover, job_id, words):
    eventually(lambda: words in (status(prover, job_id)["detail"] or ""))


@pytest.fixture
def ibm():
    with IbmStandIn() as stand_in:
        yield stand_in


@pytest.fixture(scope="module")
def shared_server():
    flags = ["--retention-hours", 1 / 3600]  # No paid result may expire.
    with IbmStandIn(per_minute=600) as ibm, paid_prover(ibm, *flags) as prover:
        yield ibm, prover


class Scene:
    """One test's view of the shared server."""

    def __init__(self, ibm, prover):
        self.ibm, self.prover = ibm, prover
        self._before = self._totals()

    def cost(self):
        """Return the submissions sent, the jobs made and the shots charged in this test."""
        return tuple(now - then for now, then in zip(self._totals(), self._before, strict=True))

    def cancel(self, job_id):
        return self.prover.http.post(f"/v1/jobs/{job_id}/cancel").json()["state"]

    def _totals(self):
        return self.ibm.submissions, len(self.ibm.jobs), metric(self.prover, "qprover_paid_shots")


@pytest.fixture
def scene(shared_server):
    ibm, prover = shared_server
    yield Scene(ibm, prover)
    ibm.final_state = {"status": "Completed"}
    shown = prover.log + prover.http.get("/v1/jobs").text
    assert not any(secret in shown for secret in (API_KEY, CRN, ALICE))


def test_a_paid_job_reports_its_usage_and_a_retry_costs_nothing(scene):
    reply = result(scene.prover, start(scene.prover, key="once"))
    assert distinct_shots(reply) == PARITY_SHOTS
    billed = scene.ibm.jobs[-1].seconds_billed
    assert (reply.json()["usage_seconds"], reply.json()["simulated"]) == (billed, False)
    eventually(lambda: metric(scene.prover, "qprover_paid_seconds") == pytest.approx(billed))
    assert post(scene.prover, key="once").content == reply.content
    assert "budget" in refusal(post(scene.prover, shots=10_000), 403)
    assert scene.cost() == (1, 1, SHOTS)


def test_a_classifier_is_charged_the_shots_that_ibm_runs_and_its_result_is_kept(scene):
    model = 'include "qelib1.inc"; qreg q[1]; creg c[1]; measure q[0] -> c[0];'
    body = {"model": f"OPENQASM 2.0; {model}", "inputs": [[1, 0], [0, 1]], "angle_range": [-1, 1]}
    refusal(scene.prover.http.post("/v1/classifications", json=body | {"shots": 5001}), 403)
    reply = scene.prover.http.post("/v1/classifications", json=body | {"shots": 101})
    assert [sum(row) for row in reply.json()["counts"]] == [101, 101]
    program = scene.ibm.jobs[-1].program()
    assert scene.cost() == (1, 1, program.shots * len(program.items))

    scene.ibm.fail("before_accept", 409)  # A job that costs nothing shows that expiry has run.
    wait_for_state(scene.prover, start(scene.prover), "expired")
    assert result(scene.prover, reply.json()["job_id"]).content == reply.content


@pytest.mark.parametrize("fault", [504, "drop"])
def test_an_unanswered_submission_is_found_by_its_tag_despite_listing_lag(scene, fault):
    scene.ibm.fail("after_accept", fault)
    scene.ibm.unlisted_for = 3
    assert distinct_shots(result(scene.prover, start(scene.prover))) == PARITY_SHOTS
    assert scene.cost() == (1, 1, SHOTS)


def test_a_rate_limited_submission_is_sent_again(scene):
    scene.ibm.fail("before_accept", 429)
    assert result(scene.prover, start(scene.prover)).status_code == 200
    assert scene.cost() == (2, 1, SHOTS)


def test_a_refused_submission_is_refunded(scene):
    scene.ibm.fail("before_accept", 409)
    assert "nothing was spent" in refusal(result(scene.prover, start(scene.prover)), 424)
    assert scene.cost() == (1, 0, 0)


def test_a_job_that_fails_at_ibm_says_why_and_stays_charged(scene):
    scene.ibm.final_state = {"status": "Failed", "reason": "the fridge warmed up"}
    assert "fridge" in refusal(result(scene.prover, start(scene.prover)), 424)
    assert scene.cost() == (1, 1, SHOTS)


def test_a_job_that_falls_short_fails_and_its_shots_can_be_fetched(scene, monkeypatch):
    monkeypatch.setattr(scene.ibm, "lost_shots", 4)
    job_id = start(scene.prover)
    assert "only 60 of its 64 shots" in refusal(result(scene.prover, job_id), 424)
    kept = scene.prover.http.get(f"/v1/jobs/{job_id}/result?partial=true")
    assert (distinct_shots(kept), kept.json()["shots"]) == (PARITY_SHOTS, 60)
    assert scene.cost() == (1, 1, SHOTS)


def test_outages_while_polling_and_fetching_lose_nothing(scene):
    for point, fault in [("status", 500), ("status", 401), ("status", 404), ("results", "drop")]:
        scene.ibm.fail(point, fault)
    assert distinct_shots(result(scene.prover, start(scene.prover))) == PARITY_SHOTS
    assert scene.cost() == (1, 1, SHOTS)


@pytest.mark.parametrize("point", ["list", "usage"])
def test_cancelling_before_the_submission_sends_nothing(scene, point):
    looking = scene.ibm.hold(point)
    job_id = start(scene.prover)
    looking.wait_until_reached()
    assert scene.cancel(job_id) == "cancelled"
    looking.release()
    assert result(scene.prover, start(scene.prover)).status_code == 200
    assert scene.cost() == (1, 1, SHOTS)


def test_a_cancellation_that_races_the_submission_reaches_ibm_through_an_outage(scene):
    queued, sending = scene.ibm.hold("queued"), scene.ibm.hold("before_accept")
    scene.ibm.fail("after_accept", "drop")
    scene.ibm.fail("cancel", 503)
    job_id = start(scene.prover)
    sending.wait_until_reached()
    with ThreadPoolExecutor() as clients:
        clients.submit(scene.cancel, job_id)
        wait_for_detail(scene.prover, job_id, "cancelling")
        sending.release()
    refusal(result(scene.prover, job_id), 409)
    queued.release()
    assert scene.ibm.jobs[-1].cancelled
    assert scene.cost() == (1, 1, SHOTS)


def test_a_job_that_is_deleted_at_ibm_ends_when_it_is_cancelled(scene):
    queued = scene.ibm.hold("queued")
    job_id = start(scene.prover)
    queued.wait_until_reached()
    scene.ibm.jobs[-1].deleted = True
    queued.release()
    scene.cancel(job_id)
    assert "deleted" in refusal(result(scene.prover, job_id), 409)


def test_kills_before_during_and_after_the_submission_lose_nothing(ibm, tmp_path):
    def serve():
        return paid_prover(ibm, "--state", tmp_path, budget=3 * SHOTS)

    with serve() as prover:
        queued = ibm.hold("queued")
        job_ids = {"after": start(prover, key="after")}
        wait_for_detail(prover, job_ids["after"], "queued")
        accepted = ibm.hold("after_accept")
        job_ids["during"] = start(prover, key="during")
        accepted.wait_until_reached()
        job_ids["before"] = start(prover, key="before")  # It waits behind that submission.
        wait_for_state(prover, job_ids["before"], "running")
        prover.kill()
    assert ibm.submissions == 2
    for hold in (queued, accepted):
        hold.release(drop=True)
    with serve() as prover:
        for key, job_id in job_ids.items():
            assert start(prover, key=key) == job_id
            assert distinct_shots(result(prover, job_id)) == PARITY_SHOTS
        assert "0 left" in refusal(post(prover, shots=1), 403)
    assert ibm.submissions == len(ibm.jobs) == 3


def test_a_shutdown_awaits_a_submission(ibm):
    with paid_prover(ibm) as prover:
        sending = ibm.hold("before_accept")
        start(prover)
        sending.wait_until_reached()
        prover.process.terminate()
        eventually(lambda: prover.events("stopping"))
        sending.release()
        assert prover.process.wait(60) == 0
        assert len(prover.events("job submitted")) == 1


def test_two_hosts_share_jobs_and_budget_and_take_over_from_each_other(ibm, postgres):
    def recover(*arguments):
        command = [*COMMAND, "recover", *arguments, "--database", postgres]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    accepted, queued = ibm.hold("after_accept"), ibm.hold("queued")
    with paid_prover(ibm, "--database", postgres, budget=SHOTS) as first:
        job_id = start(first, key="one")
        accepted.wait_until_reached()
        with paid_prover(ibm, "--database", postgres, budget=SHOTS) as second:
            assert start(second, key="one") == job_id
            refusal(post(second, shots=1), 403)

            first.process.send_signal(signal.SIGSTOP)  # Frozen, it keeps its lock.
            executor = first.events("started")[0]["executor"]
            assert recover().split() == [executor, "holds", "1", "job(s)"]
            recover(executor)
            wait_for_detail(second, job_id, "queued")

            first.process.send_signal(signal.SIGCONT)  # Both now follow the one job.
            accepted.release()
            second.kill()
        eventually(lambda: first.events("jobs recovered"))
        queued.release()
        assert distinct_shots(result(first, job_id)) == PARITY_SHOTS
        wait_for_state(first, job_id, "done")
    assert ibm.submissions == len(ibm.jobs) == 1
