"""The real IBM client against the stand-in."""

import json
import logging
import re
import runpy
import sys
from dataclasses import replace

import numpy as np
import pytest

from prover_server.backends.base import (
    BackendError,
    BackendUnavailableError,
    JobMissingError,
    RateLimitedError,
    UncertainSubmissionError,
)
from prover_server.backends.ibm import service
from prover_server.jobs.ledger import Allowance
from prover_server.settings import Settings
from prover_server.tasks.classification import ClassificationTask
from prover_server.tasks.sampling import SamplingTask
from shared import bits
from shared.targets.expressions import parse_expression
from shared.targets.families import dense_target
from shared.wire.classification import ClassificationRequest
from tests.backends.helpers import backend, possible_shots, sample
from tests.conftest import ROOT
from tests.ibm_stand_in import API_KEY, CRN, DEVICES, NIGHTHAWK, IbmStandIn

TASK = SamplingTask(parse_expression("x0 ^ x1 ^ x4 ^ x9", 11), 200, seed=0)
PARTS = ["configuration", "status", "properties"]


def with_shots(shots):
    return SamplingTask(TASK.target, shots, seed=0)


@pytest.fixture
def ibm(monkeypatch, tmp_path, caplog):
    saved = "qiskit_ibm_runtime.accounts.management._DEFAULT_ACCOUNT_CONFIG_JSON_FILE"
    monkeypatch.setattr(saved, str(tmp_path / "saved.json"))
    monkeypatch.setattr(logging.getLogger("qiskit_ibm_runtime"), "propagate", True)
    caplog.set_level(logging.INFO)
    service.log_out()
    with IbmStandIn() as stand_in:
        for name, value in stand_in.env.items():
            monkeypatch.setenv(name, value)
        yield stand_in
    logged = "".join(record.getMessage() for record in caplog.get_records("call"))
    assert API_KEY not in logged
    assert CRN not in logged


@pytest.fixture
def remote(ibm):
    return backend("ibm", max_execution_seconds=77)


def submit(remote, task=TASK):
    return remote.submit(remote.prepare(task), "tag")


def raises_plainly(kind, call, *arguments, match=None):
    with pytest.raises(kind, match=match) as caught:
        call(*arguments)
    assert API_KEY not in str(caught.value)
    assert CRN not in str(caught.value)
    assert caught.value.__cause__ is None


@pytest.mark.parametrize(
    "event",
    [
        ("socket.getaddrinfo", "example.invalid", 443, 0, 0, 0),
        ("socket.connect", None, ("192.0.2.1", 443)),
    ],
)
def test_the_guard_stops_what_the_client_could_swallow(event):
    with pytest.raises(BaseException, match="beyond loopback") as caught:
        sys.audit(*event)  # Only the event is raised: nothing is looked up or sent.
    assert not isinstance(caught.value, Exception)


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


def test_a_wide_target_goes_to_the_least_busy_device_that_fits(ibm, remote, rng):
    ibm.devices = DEVICES
    task = SamplingTask(dense_target("ip4", 128, rng), 600, seed=0)
    result = remote.collect(submit(remote, task), task)
    assert result.provenance.backend == "ibm_fez"
    assert set(bits.to_ints(result.outcomes[0])) == possible_shots(task.target)


def test_a_named_device_is_used_and_an_estimate_spends_nothing(ibm):
    ibm.devices = DEVICES
    estimate = backend("ibm_torino").estimate(TASK)
    assert (estimate.backend, estimate.qubits, estimate.shots) == ("ibm_torino", 12, 200)
    assert estimate.two_qubit_gates == 4
    assert ibm.submissions == 0
    raises_plainly(BackendError, backend("ibm_atlantis").prepare, TASK, match="no device")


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


def test_an_exhausted_instance_gets_no_submission(ibm, remote):
    ibm.usage["usage_limit_reached"] = True
    raises_plainly(BackendError, submit, remote, match="used up")
    assert ibm.submissions == 0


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


def test_submissions_are_paced_to_what_ibm_takes(ibm, remote):
    assert Allowance.of(Settings(), remote).submissions_per_minute == ibm.per_minute == 5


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


def test_a_job_that_cannot_fit_its_cap_is_refused_and_the_most_that_fits_runs(ibm):
    ibm.devices = NIGHTHAWK
    remote = backend("ibm_miami", max_execution_seconds=10)
    with pytest.raises(BackendError, match=r"about 40,0.. s on ibm_miami") as caught:
        remote.prepare(with_shots(10_000_000))
    most = with_shots(
        int(re.search("holds about ([0-9,]+)", str(caught.value))[1].replace(",", ""))
    )
    assert remote.status(submit(remote, most)).state == "done"
    assert remote.estimate(most).seconds == pytest.approx(ibm.jobs[0].seconds_billed, rel=0.01)
    assert 9 < ibm.jobs[0].seconds_billed < 10
    stopped = remote.status(remote.submit(replace(remote.prepare(most), max_seconds=5), "tag"))
    assert (stopped.state, "execution time" in stopped.detail) == ("failed", True)


def test_an_instance_with_too_little_time_left_gets_no_submission(ibm, remote):
    ibm.usage |= {"usage_limit_seconds": 600, "usage_consumed_seconds": 599}
    raises_plainly(BackendError, submit, remote, match="has 1 left")
    assert ibm.submissions == 0


@pytest.mark.parametrize(
    ("shots", "troubles", "chosen"),
    [
        (10_000, {}, "ibm_guadalupe"),
        (10, {}, "ibm_miami"),  # Its queue is the shortest, and it costs 2% more.
        (10_000, {"paused": {"ibm_guadalupe"}}, "ibm_hanoi"),
        (10_000, {"paused": {"ibm_guadalupe", "ibm_hanoi"}}, "ibm_guadalupe"),
        (10_000, {"offline": {"ibm_guadalupe", "ibm_hanoi"}}, "ibm_miami"),
        (10_000, {"faulty": {"ibm_guadalupe"}}, "ibm_hanoi"),
        *[(10_000, {"silent": {("ibm_guadalupe", part)}}, "ibm_hanoi") for part in PARTS],
    ],
)
def test_the_least_busy_of_the_cheapest_devices_is_chosen(ibm, remote, shots, troubles, chosen):
    ibm.devices = NIGHTHAWK | {"ibm_guadalupe": (16, 2), "ibm_hanoi": (27, 5)}
    vars(ibm).update(troubles)
    assert remote.device(with_shots(shots)).name == chosen


@pytest.mark.parametrize("part", PARTS)
def test_an_outage_never_sends_a_job_to_a_dearer_device(ibm, remote, part):
    ibm.devices, ibm.silent = NIGHTHAWK | {"ibm_guadalupe": (16, 2)}, {("ibm_guadalupe", part)}
    raises_plainly(BackendUnavailableError, remote.prepare, with_shots(10_000))


def test_a_named_device_that_cannot_be_loaded_is_no_outage(ibm):
    ibm.faulty = {"ibm_guadalupe"}
    raises_plainly(BackendError, backend("ibm_guadalupe").prepare, TASK, match="cannot load")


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


def test_a_result_of_the_wrong_size_is_refused(remote):
    larger = SamplingTask(TASK.target, TASK.shots + 1, seed=0)
    raises_plainly(BackendError, remote.collect, submit(remote), larger, match="asked for")


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("QISKIT_IBM_INSTANCE", "", "does not choose who pays"),
        ("QISKIT_IBM_INSTANCE", "auto", "does not choose who pays"),
        ("QISKIT_IBM_INSTANCE", "unheard-of", "no such instance"),
        ("QISKIT_IBM_TOKEN", "", "no IBM account"),
        ("QISKIT_IBM_TOKEN", "wrong", "refused the prover's credentials"),
    ],
)
def test_account_faults_are_named(ibm, remote, monkeypatch, variable, value, message):
    monkeypatch.setenv(variable, value)
    raises_plainly(BackendError, remote.prepare, TASK, match=message)
    assert not ibm.requests["devices"]


def test_the_command_that_confirms_an_account(ibm, capsys):
    assert runpy.run_path(str(ROOT / "examples" / "confirm_ibm.py"))["confirm"]("ibm")
    assert "Found by its tag: True" in capsys.readouterr().out
    assert ibm.submissions == 1


def test_a_saved_account_may_name_its_instance(ibm, remote, monkeypatch, tmp_path):
    monkeypatch.delenv("QISKIT_IBM_TOKEN")
    account = {"token": API_KEY, "instance": "paid", "url": ibm.env["QISKIT_IBM_URL"]}
    saved = {"mine": account | {"channel": "ibm_quantum_platform"}}
    (tmp_path / "saved.json").write_text(json.dumps(saved))
    assert submit(remote) == ibm.jobs[0].id
