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
from dataclasses import dataclass, field
from functools import cache, cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import jwt
import numpy as np
from ibm_quantum_schemas.common import CompressedTensorModel
from qiskit_ibm_runtime.quantum_program.params_converters import QUANTUM_PROGRAM_PARAMS_CONVERTERS
from qiskit_ibm_runtime.utils import validate_isa_circuits

from prover_server.backends.fake import load_device
from prover_server.backends.simulation.device_noise import run_on_device
from shared import bits

API_KEY = "stand-in-api-key-0123456789"
CRN = "crn:v1:bluemix:public:quantum-computing:us-east:a/stand-in-account:stand-in-instance::"
# Name: (qubits, jobs in the queue).
DEVICES = {"ibm_torino": (133, 40), "ibm_guadalupe": (16, 2), "ibm_fez": (156, 9)}
NIGHTHAWK = {"ibm_miami": (120, 0)}  # It rests 16 times as long between shots.


class _Fault(Exception):
    """Carries an HTTP status to answer with, or "drop" to close the connection."""


class _NoContent(Exception):
    pass


class Hold:
    def __init__(self):
        self.reached = threading.Event()
        self.released = threading.Event()
        self.dropped = False

    def wait_until_reached(self, timeout=90):
        assert self.reached.wait(timeout), "no request reached the hold point"

    def release(self, *, drop=False):
        """Let the held requests go on or, with `drop`, cut them off where they stand."""
        self.dropped = drop
        self.released.set()


@dataclass
class Job:
    id: str
    request: dict = field(repr=False)
    cancelled: bool = False
    ended: bool = False
    deleted: bool = False

    @property
    def tags(self):
        return self.request.get("tags", [])

    def program(self):
        converter = QUANTUM_PROGRAM_PARAMS_CONVERTERS[self.request["params"]["schema_version"]]
        return converter.decoder(converter.model.model_validate(self.request["params"]))[0]

    @cached_property
    def seconds_needed(self):
        program, device = self.program(), _snapshot(self.request["backend"])
        rest = _describe(self.request["backend"], "configuration")["default_rep_delay"] / 1e6
        durations = [item.circuit.estimate_duration(device.target) for item in program.items]
        return 2 + program.shots * sum(rest + duration for duration in durations)

    @property
    def seconds_billed(self):
        return 0 if self.cancelled else min(self.seconds_needed, self.request["cost"])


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
        overcount: How many more jobs a listing counts than it holds.
        per_minute: The most submissions that it takes in a minute.
    """

    def __init__(self, *, per_minute=5):
        self.per_minute = per_minute
        self.retry_after = None
        self.devices = {"ibm_guadalupe": DEVICES["ibm_guadalupe"]}
        self.faulty, self.silent, self.paused, self.offline = set(), set(), set(), set()
        self.has_results = True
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
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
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
            "PYTHONPATH": str(Path(__file__).parent / "guard"),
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
            raise _Fault(401)
        for pattern, (point, handle) in routes.items():
            if match := re.fullmatch(pattern, f"{method} {path}"):
                self._pass(point)
                return handle(*match.groups())
        raise _Fault(404)

    def _pass(self, point):
        with self._lock:
            self.requests[point] += 1
        hold = self._holds.get(point)
        if hold and not hold.released.is_set():
            hold.reached.set()
            hold.released.wait()
            if hold.dropped:
                raise _Fault("drop")
        if self._faults[point]:
            raise _Fault(self._faults[point].pop(0))

    def _accept(self, request):
        with self._lock:
            if sum(at > time.time() - 60 for at in self._accepted_at) >= self.per_minute:
                raise _Fault(429)
            self._accepted_at.append(time.time())
            job = Job(f"job-{len(self.jobs)}", request)
            self.jobs.append(job)
        self._pass("after_accept")
        return {"id": job.id, "backend": request["backend"]}

    def _job(self, name):
        for job in self.jobs:
            if job.id == name and not job.deleted:
                return job
        raise _Fault(404)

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
            raise _NoContent
        return _run(job)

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
            raise _Fault(500)
        if part == "status":
            message = "active" if self._state(device) == "online" else self._state(device)
            return {
                "state": message != "offline",
                "status": message,
                "length_queue": self.devices[device][1],
            }
        description = _describe(device, part)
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
            raise _Fault(409)
        job.cancelled = True
        return {}


def _log_in(body):
    if parse_qs(body.decode())["apikey"] != [API_KEY]:
        raise _Fault(400)
    now = int(time.time())
    return {"access_token": jwt.encode({"iat": now, "exp": now + 3600}, "stand-in" * 4)}


def _instances():
    instance = {"crn": CRN, "name": "paid", "service_plan_unique_id": "plan", "tags": []}
    return {"items": [instance | {"doc": {"extensions": {"allocations": 1}}}]}


@cache
def _describe(device, part):
    fake = _snapshot(device)
    file = {"configuration": fake.conf_filename, "properties": fake.props_filename}[part]
    return json.loads(Path(fake.dirname, file).read_bytes()) | {"backend_name": device}


def _snapshot(device):
    return load_device(device.replace("ibm_", "fake_"))


def _run(job):
    program, rng = job.program(), np.random.default_rng(list(job.id.encode()))
    circuits = [item.circuit for item in program.items]
    validate_isa_circuits(circuits, _snapshot(job.request["backend"]).target)
    data = []
    for circuit in circuits:
        values = bits.unpack(run_on_device(circuit, None, program.shots, rng), circuit.num_clbits)
        tensor = CompressedTensorModel.from_numpy(values.astype(bool)).model_dump(mode="json")
        data.append({"results": {circuit.cregs[0].name: tensor}, "metadata": {}})
    sent = job.request["params"]["quantum_program"]
    echoed = {key: sent[key] for key in ("passthrough_data", "semantic_role")}
    return {"schema_version": "v2.0", "data": data, "metadata": {"chunk_timing": []}, **echoed}


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = (self.command, url.path, parse_qs(url.query), self.headers, body)
        try:
            status, reply = 200, self.server.stand_in.answer(*request)
        except _NoContent:
            status, reply = 204, None
        except _Fault as fault:
            # Quoting the account shows whether the prover hides it in IBM's words.
            error = {"code": 1234, "message": f"Not for {API_KEY} {CRN}", "more_info": "the guide"}
            status, reply = fault.args[0], {"errors": [error], "trace": "0"}
        if status == "drop":
            return
        content = b"" if reply is None else json.dumps(reply).encode()
        try:
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            if status == 429 and (seconds := self.server.stand_in.retry_after):
                self.send_header("Retry-After", str(seconds))
            self.end_headers()
            self.wfile.write(content)
        except ConnectionError:
            pass  # The prover was killed, or gave up waiting.

    do_GET = do_POST = respond

    def log_message(self, *_):
        pass
