"""The paid path in this process, on a scripted service and a clock that only pauses move."""

import json
import time

import pytest

from prover_server.backends.base import (
    BackendError,
    BackendUnavailableError,
    JobMissingError,
    RateLimitedError,
    RemoteStatus,
    UncertainSubmissionError,
)
from prover_server.jobs import paid
from prover_server.jobs.disk import DiskFullError
from prover_server.jobs.ledger import BudgetError
from prover_server.jobs.store import Store
from shared.errors import InputError
from tests.server.scripted_world import DEADLINE, OUTAGE, SHOTS, Stuck, World


@pytest.fixture
def world(tmp_path, monkeypatch):
    monkeypatch.setattr("prover_server.jobs.database.CONNECTION_OPTIONS", "PRAGMA synchronous=OFF")
    monkeypatch.setattr("prover_server.jobs.disk._RESERVE_BYTES", 0)
    world = World(tmp_path, monkeypatch)
    yield world
    world.database.engine.dispose()


def failing(monkeypatch, owner, name, errors):
    """Make a method raise each of these errors once."""
    real, errors = getattr(owner, name), list(errors)

    def call(*arguments, **options):
        if errors:
            raise errors.pop()
        return real(*arguments, **options)

    monkeypatch.setattr(owner, name, call)


def test_a_job_is_sent_once_and_charged_what_it_used(world):
    job = world.run()
    assert (job.state, job.remote_id, world.cost) == ("done", "remote-0", (1, SHOTS, 7, 0))
    assert json.loads(b"".join(world.store.reply(job)))["remote_job_id"] == "remote-0"
    assert world.service.sent[0].cap is None
    assert not world.said("waiting")
    assert job.quota_bytes == world.store.get(world.add()).quota_bytes == 0
    world.store.discard_unsent()
    assert (world.run(job.id), world.cost) == (job, (1, SHOTS, 7, 0))


def test_a_job_that_the_service_already_has_is_collected_and_not_sent(world):
    """As after the database is restored from a backup."""
    world.service.jobs[paid.tag_of(world.add())] = "earlier"
    job = world.run(world.job_id)
    assert (job.state, job.remote_id, world.cost[:2]) == ("done", "earlier", (0, SHOTS))


@pytest.mark.parametrize("point", ["prepare", "log in", "answer", "status", "collect", "usage"])
def test_a_kill_at_any_point_but_the_sending_loses_nothing(world, point):
    assert world.run(world.killed_at(point)).state == "done"
    assert world.cost == (1, SHOTS, 7, 0)


def test_a_lost_submission_is_sought_for_the_whole_lag_and_charged_all_it_held(world):
    job = world.run(world.killed_at("send"))
    assert (job.state, world.cost) == ("failed", (1, SHOTS, 50, 0))
    assert paid.tag_of(job.id) in job.detail
    assert 1200 <= job.finished_at - job.claimed_at <= 1260
    assert world.said("looking for it")


def test_without_tags_a_lost_submission_fails_at_once_with_the_providers_words(world):
    world.service.has_tags = False
    world.service.script["answer"] = [UncertainSubmissionError("too many shots")]
    job = world.run()
    assert (job.state, world.cost[:2], world.service.calls["find"]) == ("failed", (1, SHOTS), 0)
    assert "too many shots" in job.detail
    assert "2001-09-09T01:46:40" in job.detail


def test_an_unforeseen_error_in_the_sending_keeps_the_claim(world):
    world.service.script["answer"] = [KeyError()]
    with pytest.raises(KeyError):
        world.run()
    assert (world.run(world.job_id).state, world.cost[:2]) == ("done", (1, SHOTS))


@pytest.mark.parametrize(
    ("point", "error"),
    [("prepare", InputError("no")), ("log in", BackendError("no")), ("send", BackendError("no"))],
)
def test_a_refusal_is_refunded(world, point, error):
    world.service.script[point] = [error]
    job = world.run()
    assert (job.state, job.detail, world.cost[1:]) == ("failed", "no; nothing was spent", (0, 0, 0))


def test_an_outage_before_the_sending_chooses_a_device_again(world):
    world.service.script["log in"] = [BackendUnavailableError("down")]
    assert (world.run().state, world.service.calls["prepare"]) == ("done", 2)
    assert world.said("trying again: down")


def test_a_job_that_another_server_claims_meanwhile_is_left_to_it(world):
    def rival():
        world.store.claim(world.job_id, at=world.now - 1, seconds=0)
        world.service.jobs[paid.tag_of(world.job_id)] = "theirs"

    world.service.script["log in"] = [rival]
    assert (world.run().remote_id, world.cost[:2]) == ("theirs", (0, SHOTS))
    assert not world.said("trying again")


@pytest.mark.parametrize("reason", ["refusal", "cancellation"])
def test_a_job_that_another_server_has_just_sent_is_not_ended_as_unsent(world, reason):
    def finish(*arguments, **options):
        world.store.adopt(world.job_id, "theirs")
        return Store.finish(world.store, *arguments, **options)

    world.store.finish = finish
    world.service.script["log in"] = [BackendError("no") if reason == "refusal" else world.cancel]
    assert (world.run().state, world.cost[:2]) == ("done", (0, SHOTS))


@pytest.mark.parametrize("point", ["find", "log in"])
def test_a_cancellation_before_the_claim_sends_nothing(world, point):
    world.service.script[point] = [world.cancel]
    assert (world.run().state, world.cost) == ("cancelled", (0, 0, 0, 0))


@pytest.mark.parametrize("finishes_first", [False, True])
def test_a_cancellation_reaches_the_service_and_keeps_a_result(world, finishes_first):
    world.service.state, world.service.script["status"] = "waiting", [None, None, world.cancel]
    if finishes_first:
        world.service.script["cancel"] = [lambda: setattr(world.service, "state", "done")]
    assert world.run().state == ("done" if finishes_first else "cancelled")
    assert (world.service.calls["cancel"], world.cost) == (1, (1, SHOTS, 7, 0))
    assert world.said("it is waiting")


def test_a_failed_job_and_an_unreadable_result_stay_charged(world):
    world.service.script["collect"] = [BackendError("the wrong size")]
    assert world.run().detail == "remote job remote-0: the wrong size"
    world.service.state = "failed"
    job = world.run()
    assert (job.state, job.detail) == ("failed", "remote job remote-1: it is failed")
    assert world.cost == (2, 2 * SHOTS, 14, 0)


def test_the_deadline_cancels_a_job_that_still_waits_and_counts_from_its_claim(world):
    world.service.state, world.service.script["find"] = (
        "waiting",
        [lambda: world.skip(DEADLINE / 2)],
    )
    job = world.run()
    assert (job.state, world.service.calls["cancel"], world.cost[:2]) == ("failed", 1, (1, SHOTS))
    assert "passed the deadline (it is waiting)" in job.detail
    assert DEADLINE < job.finished_at - job.claimed_at <= DEADLINE + 60
    assert world.service.calls["status"] < 50  # The pauses grow to --remote-poll.


def test_the_deadline_is_still_named_after_attempts_to_salvage_shots(world):
    service = world.service
    service.state = "waiting"
    service.status = lambda _: RemoteStatus(
        service.state, f"it is {service.state}", may_have_shots=service.state == "failed"
    )
    service.script["collect"] = [BackendUnavailableError("no result")] * 9
    assert "passed the deadline (it is waiting)" in world.run().detail


def test_the_deadline_spares_a_result_behind_an_unknown_state(world):
    world.service.state = "waiting with a result"
    world.service.status = lambda _: RemoteStatus("waiting", "meditating")
    assert (world.run().state, world.service.calls["cancel"]) == ("done", 0)


def test_an_outage_that_outlasts_the_deadline_loses_nothing(world):
    world.service.script["status"] = [BackendUnavailableError("down")] * 50
    assert world.run().state == "done"
    assert world.now > world.began + DEADLINE


@pytest.mark.parametrize("stalls", [[BackendUnavailableError("down")] * 50, "once"])
def test_a_job_that_is_not_sent_by_the_deadline_is_refunded(world, stalls):
    world.service.script["find"] = (
        [lambda: world.skip(DEADLINE + 1)] if stalls == "once" else stalls
    )
    job = world.run()
    assert (job.state, world.cost) == ("failed", (0, 0, 0, 0))
    assert f"deadline ({'queued' if stalls == 'once' else 'trying again: down'})" in job.detail


@pytest.mark.parametrize("point", ["status", "collect"])
@pytest.mark.parametrize(("misses", "state"), [(29, "done"), (30, "failed")])
def test_a_job_is_lost_only_after_many_answers_in_a_row(world, point, misses, state):
    world.configure(remote_poll=1)
    world.service.script[point] = [JobMissingError("gone")] * misses
    assert world.run().state == state


def test_sight_of_the_job_starts_the_count_of_misses_again(world):
    world.configure(remote_poll=1)
    world.service.state, misses = "waiting", [JobMissingError("gone")] * 20
    finish = [lambda: setattr(world.service, "state", "done")]
    world.service.script["status"] = [*misses, None, *misses, *finish]
    assert world.run().state == "done"


@pytest.mark.parametrize("haste", ["cancelled", "overdue", "lagged"])
def test_a_missing_job_soon_ends_once_nobody_waits_for_it(world, haste):
    world.configure(remote_lag=0.2 if haste == "lagged" else 1200)
    events = {
        "cancelled": world.cancel,
        "overdue": lambda: world.skip(DEADLINE + 1),
        "lagged": None,
    }
    world.service.script |= {"answer": [events[haste]], "status": [JobMissingError("gone")] * 3}
    job = world.run()
    assert job.state == ("cancelled" if haste == "cancelled" else "failed")
    assert (job.detail, world.service.calls["status"]) == ("remote job remote-0: gone", 3)


def test_a_moments_lag_does_not_lose_an_overdue_job(world):
    def lagging(remote_id):
        if world.now < world.began + DEADLINE + 30:
            raise JobMissingError("gone")
        return RemoteStatus("done", "")

    world.service.script["answer"] = [lambda: world.skip(DEADLINE + 1)]
    world.service.status = lagging
    assert world.run().state == "done"


def test_submissions_keep_to_the_services_pace_and_no_slower(world):
    world.service.submissions_per_minute = 5
    world.configure()
    for _ in range(11):
        world.run()
    times = [each.at for each in world.service.sent]
    assert times[4] - times[0] < 5
    assert all(60 < late - early < 63 for early, late in zip(times, times[5:], strict=False))
    assert world.service.calls["log in"] == 11
    assert world.said("waiting its turn")


@pytest.mark.parametrize(("pace", "asked", "pause"), [(3, 0, 20), (None, 0, 12), (3, 45, 45)])
def test_being_turned_away_pauses_the_sending(world, pace, asked, pause):
    world.configure(submissions_per_minute=pace)
    world.service.script["send"] = [RateLimitedError("slow down", asked)]
    assert (world.run().state, world.cost) == ("done", (2, SHOTS, 7, 0))
    first, second = world.service.sent
    assert second.at - first.at == pytest.approx(pause, abs=1)
    assert world.service.calls["prepare"] == 1


def test_a_budget_of_seconds_caps_each_job_and_is_never_passed(world):
    world.configure(shot_budget=None, seconds_budget=54, max_device_seconds=49)
    world.service.used = 22
    jobs = [world.run() for _ in range(4)]
    assert [each.cap for each in world.service.sent] == [49, 32, 10]
    assert "has 0 left; nothing was spent" in jobs[3].detail


def test_a_prover_that_sends_anothers_jobs_keeps_to_their_budget_of_seconds(world):
    """As when `qverify jobs --backend` runs beside a command that spends."""
    world.configure(seconds_budget=15)
    job_ids = [world.add() for _ in range(2)]
    world.configure(shot_budget=0)
    assert not world.store.claim(job_ids[0], at=world.now, seconds=16)
    assert [world.run(each).state for each in job_ids] == ["done", "failed"]
    assert [each.cap for each in world.service.sent] == [15]


def test_a_job_waits_while_others_hold_the_seconds(world):
    world.configure(seconds_budget=99)
    first = world.killed_at("status")
    with pytest.raises(Stuck):
        world.service.script["log in"] = [Stuck()]
        world.began -= 3 * DEADLINE - 100
        world.run()
    assert (world.said("have reserved"), world.cost) == (True, (1, 2 * SHOTS, 0, 50))
    world.began, world.service.script["log in"] = world.now, []
    assert [world.run(each).state for each in (first, world.job_id)] == ["done", "done"]


def test_a_backend_that_cannot_tell_its_seconds_needs_a_budget_of_shots(world):
    world.service.seconds = None
    assert (world.run().state, world.cost) == ("done", (1, SHOTS, 0, 0))
    assert not world.service.calls["usage"]
    world.configure(seconds_budget=100)
    assert "`shot_budget`" in world.run().detail
    world.configure(shot_budget=None)
    with pytest.raises(BudgetError):
        world.add()


def test_a_bill_that_never_comes_is_charged_in_full_after_the_lag(world):
    world.service.used = None
    job = world.run()
    assert (job.state, world.cost) == ("done", (1, SHOTS, 50, 0))
    assert 1200 <= world.now - job.finished_at <= 1260


@pytest.mark.parametrize(
    ("error", "words"), [(DiskFullError("full"), "full"), (OUTAGE, "database")]
)
def test_a_result_and_a_remote_id_wait_for_the_database(world, monkeypatch, error, words):
    world.service.has_tags, reasons = False, []
    monkeypatch.setattr(time, "sleep", lambda _: reasons.extend(world.runner.stalled.values()))
    for name in ("adopt", "finish"):
        failing(monkeypatch, world.store, name, [error] * 3)
    assert (world.run().state, world.service.calls["collect"]) == ("done", 1)
    assert [words in reason for reason in reasons] == [True] * 6
    assert not world.runner.stalled


@pytest.mark.parametrize("error", [DiskFullError("full"), OUTAGE])
@pytest.mark.parametrize("was_written", [False, True])
def test_a_claim_that_fails_is_not_blamed_on_the_service(world, monkeypatch, error, was_written):
    def claim(*arguments, **options):
        if was_written:
            Store.claim(world.store, *arguments, **options)
        raise error

    world.store.claim = claim
    with pytest.raises(type(error)):
        world.run()
    del world.store.claim
    assert (world.run(world.job_id).state, world.cost) == ("done", (1, SHOTS, 7, 0))
    assert not world.said("trying again")


def test_one_key_is_one_job_without_a_server_too(world):
    run = world.run_inline
    world.service.script |= {"status": [Stuck()], "prepare": [None, BackendError("too wide")]}
    with pytest.raises(Stuck):
        run("first")
    assert run("first") == run("first")
    with pytest.raises(BackendError, match="too wide"):
        run("second")
    assert world.cost == (1, SHOTS, 7, 0)


def test_without_a_server_each_owner_has_its_seconds_and_none_waits_for_them(world):
    world.configure(seconds_budget=16)
    world.service.script["status"] = [Stuck()]
    with pytest.raises(Stuck):
        world.run_inline("interrupted", owner="first")
    with pytest.raises(BackendError, match="have reserved"):
        world.run_inline("blocked", owner="first")
    world.run_inline("free", owner="second")
    with pytest.raises(BackendError, match="has 9 left"):
        world.run_inline("too much", owner="second")
    assert world.cost == (2, 2 * SHOTS, 7, 16)


def test_an_unsent_job_is_not_sent_on_the_budget_of_a_killed_process(world, monkeypatch):
    world.service.script["prepare"] = [Stuck()]
    with monkeypatch.context() as patch, pytest.raises(Stuck):
        patch.setattr(Store, "discard_unsent", lambda *_: None)
        world.run_inline("key", owner="killed")
    world.configure(shot_budget=0)
    with pytest.raises(BudgetError):
        world.run_inline("key", owner="next")
    assert world.cost == (0, 0, 0, 0)


def test_discarding_spares_the_jobs_that_were_sent(world):
    sent, unsent = world.killed_at("status"), world.add()
    world.store.discard_unsent()
    assert [world.run(each).state for each in (sent, unsent)] == ["done", "cancelled"]
    assert world.cost[:2] == (1, SHOTS)
