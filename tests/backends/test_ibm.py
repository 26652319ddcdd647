"""The steps of a job, by IBM's real client against the stand-in."""

import pickle

import numpy as np
import pytest

from prover_server.backends.base import (
    BackendError,
    BackendUnavailableError,
    IncompleteResultError,
    JobMissingError,
    RateLimitedError,
    UncertainSubmissionError,
)
from prover_server.backends.ibm import service
from prover_server.tasks.classification import ClassificationTask
from shared import bits
from shared.wire.classification import ClassificationRequest
from tests.backends.helpers import backend, possible_shots, sample
from tests.backends.ibm_calls import TASK, raises_plainly, submit, with_shots
from tests.ibm_stand_in.account import CRN


def test_a_parity_comes_back_as_on_aer_with_its_usage(ibm, remote):
    remote_id = submit(remote)
    assert (remote.find("tag"), remote.find("another")) == (remote_id, None)
    assert remote.status(remote_id).state == "done"
    result = remote.collect(remote_id, TASK)
    on_aer = set(bits.to_ints(sample("aer", TASK.target, 200)))
    assert set(bits.to_ints(result.outcomes[0])) == on_aer == {0, 0b1010_0001_0011}
    assert result.provenance.model_dump(exclude_none=True) == {
        "backend": "ibm_guadalupe",
        "noise": "device",
        "simulated": False,
        "remote_job_id": remote_id,
        "usage_seconds": ibm.jobs[0].seconds_billed,
    }


def test_a_submission_has_its_time_cap_tag_and_decoupling(ibm, remote):
    submit(remote)
    [job] = ibm.jobs
    assert (job.request["cost"], job.tags, job.program().shots) == (77, ["tag"], 200)
    [compiled] = TASK.circuits(remote.device(TASK))
    sent = job.program().items[0].circuit.count_ops()
    assert sent["x"] > compiled.count_ops().get("x", 0)
    assert sent["delay"]


def test_unequal_circuits_are_billed_as_run_and_cut_to_size(ibm, remote):
    model = "qubit[2] q; bit[2] c; cx q[0], q[1]; c = measure q;"
    inputs = [[0, 1, 0, 0], [0, 0, 1, 0]]
    request = ClassificationRequest(model=model, inputs=inputs, shots=3_000, angle_range=[0, 1.5])
    task = ClassificationTask.from_request(request, seed=1)
    outcomes = remote.collect(submit(remote, task), task).outcomes
    program = ibm.jobs[0].program()
    assert remote.billed_shots(task) == program.shots * len(program.items)
    assert [len(rows) for rows in outcomes] == task.shot_counts
    exact = task.reply(task.exact_outcomes())["counts"]
    assert np.array(task.reply(outcomes)["counts"]) == pytest.approx(np.array(exact), abs=150)


@pytest.mark.parametrize("fault", [500, 503, 504, 408, "drop"])
def test_a_lost_reply_leaves_exactly_one_job_to_find_by_its_tag(ibm, remote, fault):
    ibm.fail("after_accept", fault, times=6)
    raises_plainly(UncertainSubmissionError, submit, remote)
    assert ibm.submissions == 1
    assert remote.find("tag") == ibm.jobs[0].id


@pytest.mark.parametrize(
    ("point", "fault", "kind"),
    [
        ("before_accept", 429, BackendUnavailableError),
        ("before_accept", 409, BackendError),
        ("before_accept", 400, BackendError),
        ("before_accept", 401, BackendError),
        ("usage", 500, BackendUnavailableError),
        ("device", "drop", BackendUnavailableError),
        ("devices", 503, BackendUnavailableError),
        ("devices", 403, BackendError),
        ("login", 503, BackendUnavailableError),
    ],
)
def test_a_failure_that_made_no_job_says_whether_to_try_again(ibm, remote, point, fault, kind):
    prepared = remote.prepare(TASK)
    if point == "login":
        service.log_out()
    ibm.fail(point, fault)
    raises_plainly(kind, remote.submit, prepared, "tag")
    assert not ibm.jobs
    assert ibm.submissions <= 1


def test_a_stalled_submission_times_out_as_uncertain(ibm, remote):
    prepared = remote.prepare(TASK)
    ibm.hold("after_accept")
    impatient = backend("ibm", read_timeout=1.5)
    raises_plainly(UncertainSubmissionError, impatient.submit, prepared, "tag")
    assert ibm.submissions == 1


@pytest.mark.parametrize("point", ["status", "results"])
def test_a_stalled_read_times_out_and_a_later_one_collects(ibm, remote, point):
    remote_id, hold = submit(remote), ibm.hold(point)
    impatient = backend("ibm", read_timeout=0.3)
    raises_plainly(BackendUnavailableError, impatient.collect, remote_id, TASK, match="Time")
    hold.release(drop=True)
    assert len(remote.collect(remote_id, TASK).outcomes[0]) == TASK.shots


@pytest.mark.parametrize("fault", [401, 404, 500])
def test_no_failure_to_ask_gives_up_a_paid_job(ibm, remote, fault):
    remote_id = submit(remote)
    ibm.fail("status", fault)
    raises_plainly(BackendUnavailableError, remote.status, remote_id)
    assert remote.status(remote_id).state == "done"


@pytest.mark.parametrize(
    ("status", "state"),
    [
        ("Queued", "waiting"),
        ("Running", "waiting"),
        ("Pondering", "waiting"),
        ("Failed", "failed"),
        ("Cancelled", "failed"),
        ("Cancelled - Ran too long", "failed"),
    ],
)
def test_states(ibm, remote, status, state):
    ibm.final_state = {"status": status, "reason": f"see {CRN}"}
    found = remote.status(submit(remote))
    assert found.state == state
    assert found.detail.startswith(f"IBM reports the job as {status.lower()}")
    assert found.detail.endswith("see …") == (status == "Failed")


def test_a_failed_job_ends_even_if_its_result_cannot_be_read(ibm, remote):
    ibm.final_state = {"status": "Failed"}
    ibm.fail("results", 404)
    assert remote.status(submit(remote)).state == "failed"


def test_a_deleted_job_and_a_missing_result_are_told_from_an_outage(ibm, remote):
    remote_id = submit(remote)
    ibm.has_results = False
    raises_plainly(JobMissingError, remote.collect, remote_id, TASK, match="no result")
    ibm.jobs[0].deleted = True
    for call in (remote.status, remote.cancel):
        raises_plainly(JobMissingError, call, remote_id, match="deleted")
    assert remote.usage_seconds(remote_id) is None
    ibm.fail("status", 500)
    with pytest.raises(BackendUnavailableError, match="HTTP 500: 1234") as caught:
        remote.status(remote_id)
    assert not isinstance(caught.value, JobMissingError)


def test_a_listing_that_counts_more_than_it_holds_is_no_answer(ibm, remote):
    ibm.overcount = 1
    raises_plainly(BackendUnavailableError, remote.find, "tag")
    assert ibm.requests["list"] <= 3


def test_a_refusal_gives_ibms_reason_and_costs_no_login(ibm, remote):
    prepared = remote.prepare(TASK)
    remote.find("tag")
    logins, ibm.retry_after = ibm.requests["login"], 40
    ibm.fail("before_accept", 400)
    words = "HTTP 400: 1234 Not for … … the guide"
    raises_plainly(BackendError, remote.submit, prepared, "tag", match=words)
    ibm.fail("before_accept", 429)
    with pytest.raises(RateLimitedError) as caught:
        remote.submit(prepared, "tag")
    assert (caught.value.seconds, ibm.requests["login"]) == (40, logins)


def test_cancelling_stops_a_waiting_job_and_leaves_an_ended_one(ibm, remote):
    ended = submit(remote)
    assert remote.status(ended).state == "done"
    ibm.hold("queued")
    waiting = submit(remote)
    for remote_id in ended, waiting:
        remote.cancel(remote_id)
    assert [remote.status(each).state for each in (ended, waiting)] == ["done", "failed"]


def test_a_result_behind_an_unknown_status_can_be_collected(ibm, remote):
    ibm.final_state = {"status": "Archived"}
    assert len(remote.collect(submit(remote), TASK).outcomes[0]) == TASK.shots


def test_shots_do_not_wait_for_their_usage(ibm, remote):
    remote_id = submit(remote)
    ibm.usage_pending = True
    assert remote.collect(remote_id, TASK).provenance.usage_seconds is None
    ibm.fail("metrics", 500)
    assert remote.collect(remote_id, TASK).provenance.usage_seconds is None


def test_a_result_with_too_few_shots_is_kept_as_incomplete(remote):
    with pytest.raises(IncompleteResultError, match="only 200 of its 201") as caught:
        remote.collect(submit(remote), with_shots(TASK.shots + 1))
    assert set(
        bits.to_ints(pickle.loads(pickle.dumps(caught.value)).result.outcomes[0])
    ) == possible_shots(TASK.target)
