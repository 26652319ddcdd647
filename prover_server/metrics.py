"""What GET /metrics reports, beside the process's own memory and CPU time."""

from prometheus_client import Counter, Gauge, Histogram

REQUESTS = Counter("qprover_requests", "HTTP requests answered", ["route", "status"])
REQUEST_SECONDS = Histogram("qprover_request_seconds", "Time to answer a request", ["route"])
JOBS = Counter("qprover_jobs", "Jobs that this server brought to an end", ["state"])
UNFINISHED_JOBS = Gauge("qprover_unfinished_jobs", "Jobs queued or running, on all servers")
AWAITING_WORKER = Gauge("qprover_jobs_awaiting_a_worker", "Jobs next in line on this server")
PAID_SHOTS = Gauge("qprover_paid_shots", "Paid shots spent or reserved, on all servers")
SHOT_BUDGET = Gauge("qprover_shot_budget", "The most paid shots allowed")
PAID_SECONDS = Gauge("qprover_paid_seconds", "Device seconds spent or held, on all servers")
SECONDS_BUDGET = Gauge("qprover_seconds_budget", "The most device seconds allowed")
REMOTE_FAULTS = Counter("qprover_remote_faults", "Calls to the paid service that failed")
