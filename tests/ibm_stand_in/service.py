"""A stand-in for IBM Quantum Platform on loopback, for the real client to talk to.

    with IbmStandIn() as ibm, running_prover("--backend", "ibm", env=ibm.env | ...) as prover:
        hold = ibm.hold("after_accept")
        ...                          # send a request
        hold.wait_until_reached()    # the job exists, and the prover has not been told
        ...                          # kill -9, restart
        hold.release()
        assert ibm.submissions == len(ibm.jobs) == 1

It checks the submitted circuits against the device and runs them, without noise. Its replies are
shaped after the client's parsers, and its rules follow IBM's guides and REST specification: it
bills 2 s and each shot's rest and duration, cancels and charges a job that passes its cap, takes
five submissions a minute, lists `errors` in a refusal, and may lose a job or its result.

`hold` and `fail` take a point:
    before_accept   POST /jobs has arrived, and no job exists yet
    after_accept    the job exists, and the reply has not been sent
    queued          (`hold` only) jobs stay queued; reached when a poll has seen that
    login, search, plan, devices, device, usage, list, status, results, metrics, cancel
"""

import json
import os
import re
import threading
import time
from collections import Counter, defaultdict
from http.server import ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs

import jwt

from tests.ibm_stand_in.account import API_KEY, CRN
from tests.ibm_stand_in.devices import DEVICES, Job, describe, run
from tests.ibm_stand_in.transport import Fault, Handler, Hold, NoContent


class IbmStandIn:
    """The server, its records and its switches.

    Attributes:
        env: What a process needs to use the stand-in as its IBM account.
        jobs: The jobs that were accepted.
        requests: How many requests have come to each point.
        final_state: The state in which jobs end, such as {"status": "Failed", "reason": "..."}.
        unlisted_for: The number of coming searches by tag that will find nothing.
        devices: Some of `DEVICES` and `NIGHTHAWK`. At first only the smallest, which loads fast.
        faulty: The devices whose qubit 0 is out of order.
        silent: The (device, part) pairs that are answered with 500.
        paused, offline: The devices in those states.
        has_results: If false, a completed job's result is answered with 204.
        lost_shots: How many shots each circuit's result lacks.
        overcount: How many more jobs a listing counts than it holds.
        per_minute: The most submissions that it takes in a minute.
    """

    def __init__(self, *, per_minute=5):
        self.per_minute = per_minute
        self.retry_after = None
        self.devices = {"ibm_guadalupe": DEVICES["ibm_guadalupe"]}
        self.faulty, self.silent, self.paused, self.offline = set(), set(), set(), set()
        self.has_results = True
        self.lost_shots = 0
        self.overcount = 0
        self.usage = {"usage_limit_reached": False}
        self._accepted_at = []
        self.jobs = []
        self.requests = Counter()
        self.final_state = {"status": "Completed"}
        self.unlisted_for = 0
        self.usage_pending = False
        self._holds = {}
        self._faults = defaultdict(list)
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.stand_in = self
        url = f"http://127.0.0.1:{self._server.server_port}"
        self.env = {
            "QISKIT_IBM_TOKEN": API_KEY,
            "QISKIT_IBM_INSTANCE": CRN,
            "QISKIT_IBM_URL": f"{url}/api",
            "IAM_URL": url,
            "GLOBAL_SEARCH_URL": url,
            "GLOBAL_CATALOG_URL": f"{url}/catalog",
            "IBM_CREDENTIALS_FILE": os.devnull,
            "USAGE_DATA_OPT_OUT": "True",  # Or the client reads its callers' source at each call.
            "PYTHONPATH": str(Path(__file__).parents[1] / "guard"),
        }

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        for hold in self._holds.values():
            hold.release(drop=True)
        self._server.shutdown()
        self._server.server_close()

    @property
    def submissions(self):
        """Every POST /jobs, whether or not it made a job."""
        return self.requests["before_accept"]

    def hold(self, point):
        """Stall every request at this point until the hold is released."""
        self._holds[point] = Hold()
        return self._holds[point]

    def fail(self, point, fault, times=1):
        """Answer the next requests at this point with an HTTP status, or "drop" the line."""
        self._faults[point] += [fault] * times

    def answer(self, method, path, query, headers, body):
        routes = {
            "POST /identity/token": ("login", lambda: _log_in(body)),
            "POST /v3/resources/search": ("search", _instances),
            "GET /catalog/plan": ("plan", lambda: {"metadata": {"pricing": {"type": "paygo"}}}),
            "GET /api/backends": ("devices", self._devices),
            r"GET /api/backends/(\w+)/(\w+)": ("device", self._device),
            "GET /api/instances/usage": ("usage", lambda: self.usage),
            "POST /api/jobs": ("before_accept", lambda: self._accept(json.loads(body))),
            "GET /api/jobs": ("list", lambda: self._list(query["tags"])),
            r"GET /api/jobs/([\w-]+)": ("status", lambda name: self._summary(self._job(name))),
            r"GET /api/jobs/([\w-]+)/results": ("results", self._results),
            r"GET /api/jobs/([\w-]+)/metrics": ("metrics", self._metrics),
            r"POST /api/jobs/([\w-]+)/cancel": ("cancel", self._cancel),
        }
        if path.startswith("/api") and headers["Service-CRN"] != CRN:
            raise Fault(401)
        for pattern, (point, handle) in routes.items():
            if match := re.fullmatch(pattern, f"{method} {path}"):
                self._pass(point)
                return handle(*match.groups())
        raise Fault(404)

    def _pass(self, point):
        with self._lock:
            self.requests[point] += 1
        hold = self._holds.get(point)
        if hold and not hold.released.is_set():
            hold.reached.set()
            hold.released.wait()
            if hold.dropped:
                raise Fault("drop")
        if self._faults[point]:
            raise Fault(self._faults[point].pop(0))

    def _accept(self, request):
        with self._lock:
            if sum(at > time.time() - 60 for at in self._accepted_at) >= self.per_minute:
                raise Fault(429)
            self._accepted_at.append(time.time())
            job = Job(f"job-{len(self.jobs)}", request)
            self.jobs.append(job)
        self._pass("after_accept")
        return {"id": job.id, "backend": request["backend"]}

    def _job(self, name):
        for job in self.jobs:
            if job.id == name and not job.deleted:
                return job
        raise Fault(404)

    def _summary(self, job):
        hold = self._holds.get("queued")
        if job.cancelled:
            state = {"status": "Cancelled"}
        elif hold and not hold.released.is_set() and not job.ended:
            hold.reached.set()
            state = {"status": "Queued"}
        else:
            state = self.final_state
            if job.seconds_needed > job.request["cost"]:
                state = {"status": "Cancelled", "reason": "Ran too long", "reason_code": 1305}
            job.ended = state["status"].startswith(("Completed", "Failed", "Cancelled"))
        where = {"backend": job.request["backend"], "program": {"id": job.request["program_id"]}}
        return {"id": job.id, "tags": job.tags, "state": state, **where}

    def _list(self, tags):
        found = [
            self._summary(job)
            for job in self.jobs
            if set(tags) <= set(job.tags) and not job.deleted
        ]
        if self.unlisted_for:
            self.unlisted_for -= 1
            found = []
        return {"jobs": found, "count": len(found) + self.overcount}

    def _results(self, name):
        job = self._job(name)
        if not self.has_results or job.cancelled or job.seconds_needed > job.request["cost"]:
            raise NoContent
        return run(job, lost_shots=self.lost_shots)

    def _devices(self):
        return {
            "devices": [
                {
                    "name": name,
                    "qubits": qubits,
                    "queue_length": queue,
                    "status": {"name": self._state(name)},
                }
                for name, (qubits, queue) in self.devices.items()
            ]
        }

    def _state(self, device):
        return (
            "offline" if device in self.offline else "paused" if device in self.paused else "online"
        )

    def _device(self, device, part):
        if (device, part) in self.silent:
            raise Fault(500)
        if part == "status":
            message = "active" if self._state(device) == "online" else self._state(device)
            return {
                "state": message != "offline",
                "status": message,
                "length_queue": self.devices[device][1],
            }
        description = describe(device, part)
        if part == "properties" and device in self.faulty:
            first, *others = description["qubits"]
            broken = [*first, first[0] | {"name": "operational", "unit": "", "value": 0}]
            return description | {"qubits": [broken, *others]}
        return description

    def _metrics(self, name):
        billed = self._job(name).seconds_billed
        status, seconds = ("pending", 0) if self.usage_pending else ("complete", billed)
        return {"usage": {"status": status, "qpu_charge_time_seconds": seconds}}

    def _cancel(self, name):
        job = self._job(name)
        if job.ended or job.cancelled:
            raise Fault(409)
        job.cancelled = True
        return {}


def _log_in(body):
    if parse_qs(body.decode())["apikey"] != [API_KEY]:
        raise Fault(400)
    now = int(time.time())
    return {"access_token": jwt.encode({"iat": now, "exp": now + 3600}, "stand-in" * 4)}


def _instances():
    instance = {"crn": CRN, "name": "paid", "service_plan_unique_id": "plan", "tags": []}
    return {"items": [instance | {"doc": {"extensions": {"allocations": 1}}}]}
