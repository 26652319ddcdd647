"""The requests that the server's tests share."""

import re

from shared import bits
from shared.wire.bodies import SamplesReply
from tests.servers import eventually

ALICE, BOB = "alice-token-0123456789", "bob-token-9876543210"
ORACLE = {"n": 70, "forms": [[0, 41, 63, 64, 69]], "table": "01"}
PARITY = {"n": 4, "expression": "x0 ^ x1 ^ x3"}
PARITY_SHOTS = {0, 0b11011}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def post(prover, *, key=None, wait=None, headers=None, **fields):
    """Ask for samples: by default, 64 shots of PARITY."""
    body = {"shots": 64} | ({} if "oracle" in fields else {"target": PARITY}) | fields
    headers = dict(headers or {})
    if key is not None:
        headers["Idempotency-Key"] = key
    if wait is not None:
        headers["Prefer"] = f"wait={wait}"
    return prover.http.post("/v1/samples", json=body, headers=headers)


def start(prover, **options):
    reply = post(prover, wait=0, **options)
    assert reply.status_code in (200, 202), reply.text
    return reply.json()["job_id"]


def result(prover, job_id):
    return prover.http.get(f"/v1/jobs/{job_id}/result", headers={"Prefer": "wait=60"})


def status(prover, job_id):
    return prover.http.get(f"/v1/jobs/{job_id}").json()


def wait_for_state(prover, job_id, state):
    eventually(lambda: status(prover, job_id)["state"] == state)


def distinct_shots(reply):
    assert reply.status_code == 200, reply.text
    return set(bits.to_ints(SamplesReply.model_validate_json(reply.content).rows()))


def refusal(reply, expected_status):
    """Check that a reply is a problem document, and return its detail."""
    assert reply.status_code == expected_status, reply.text
    assert reply.headers["content-type"] == "application/problem+json"
    assert reply.json()["status"] == expected_status
    return reply.json()["detail"]


def metric(prover, name):
    text = prover.http.get("/metrics").text
    return float(re.search(rf"^{re.escape(name)} (.*)$", text, re.MULTILINE)[1])
