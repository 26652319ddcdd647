"""Which of IBM's devices gets a job, and whether the job fits its time cap there."""

import re
from dataclasses import replace

import pytest

from prover_server.backends.base import (
    BackendError,
    BackendUnavailableError,
)
from prover_server.tasks.sampling import SamplingTask
from shared import bits
from shared.targets.families import dense_target
from tests.backends.helpers import backend, possible_shots
from tests.backends.ibm_calls import TASK, raises_plainly, submit, with_shots
from tests.ibm_stand_in.devices import DEVICES, NIGHTHAWK

PARTS = ["configuration", "status", "properties"]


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
