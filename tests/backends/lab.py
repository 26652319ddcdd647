"""A provider that qverify has never heard of. Its jobs are files in the folder $LAB.

A job stays queued while the file `hold` exists. With `refuse`, a submission makes its job and then
raises.
"""

import json
import os
from pathlib import Path

from qiskit.providers import BackendV2, JobStatus, JobV1, Options
from qiskit.providers.basic_provider import BasicSimulator
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.result import Result

SECRET = "lab-api-key-1234"

print("The lab says hello, with no newline", end="")


def folder():
    return Path(os.environ["LAB"])


def submissions():
    return sorted(folder().glob("job-*"))


class Job(JobV1):
    def submit(self):
        raise NotImplementedError

    def status(self):
        return JobStatus.QUEUED if (folder() / "hold").exists() else JobStatus.DONE

    def counts(self):
        return json.loads((folder() / self.job_id()).read_text())

    def result(self):
        runs = [{"shots": 0, "success": True, "data": {"counts": each}} for each in self.counts()]
        return Result.from_dict({"results": runs, "success": True})


class IonTrap(BackendV2):
    """Fully connected, with RXX, and with no way to find a job again."""

    max_circuits = 8

    def __init__(self):
        super().__init__(name="ion_trap")
        gates = ["rx", "ry", "rz", "rxx"]
        self._target = GenericBackendV2(8, basis_gates=gates, noise_info=False).target

    @property
    def target(self):
        return self._target

    @classmethod
    def _default_options(cls):
        options = Options(shots=100)
        options.set_validator("shots", (1, 200))
        return options

    def run(self, circuits, *, shots):
        assert shots <= 200
        assert len(circuits) <= self.max_circuits
        assert all(each.count_ops().keys() <= {*self.target, "barrier"} for each in circuits)
        result = BasicSimulator().run(circuits, shots=shots).result()
        name = f"job-{len(submissions())}"
        counts = [result.get_counts(index) for index in range(len(circuits))]
        (folder() / name).write_text(json.dumps(counts))
        if (folder() / "refuse").exists():
            raise ConnectionError(f"no answer to {SECRET}")
        return Job(self, name)


class Cloud(IonTrap):
    def retrieve_job(self, job_id):
        return Job(self, job_id)


class Disguised(GenericBackendV2):
    def run(self, circuits, **options):
        return Cloud().run(circuits, **options)
