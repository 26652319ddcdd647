import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.server.calls import (
    ALICE,
    BOB,
    ORACLE,
    PARITY,
    PARITY_SHOTS,
    bearer,
    distinct_shots,
    metric,
    post,
    refusal,
    result,
    status,
)

QASM = 'OPENQASM 2.0; include "qelib1.inc"; '


def test_an_oracle_is_listed_by_name_and_width_and_its_bits_arrive_in_place(prover):
    assert prover.http.get("/v1/oracles").json() == {"oracles": [{"name": "secret", "n": 70}]}
    parity = sum(1 << index for index in ORACLE["forms"][0])
    assert distinct_shots(post(prover, oracle="secret")) == {0, parity | 1 << 70}


def test_a_reply_names_its_job_which_can_be_listed_inspected_and_fetched_again(prover):
    reply = post(prover)
    job_id = reply.json()["job_id"]
    assert distinct_shots(reply) == PARITY_SHOTS
    assert reply.json()["format_version"] == 1
    assert (reply.json()["backend"], reply.json()["noise"]) == ("exact", "none")
    assert prover.http.get("/v1/jobs").json()["jobs"][0] == status(prover, job_id)
    assert prover.http.post(f"/v1/jobs/{job_id}/cancel").json()["state"] == "done"
    assert result(prover, job_id).content == reply.content


def test_a_seed_fixes_the_shots_and_no_seed_means_fresh_ones(prover):
    seed = (1 << 64) - 1
    assert post(prover, seed=seed).json()["data"] == post(prover, seed=seed).json()["data"]
    assert post(prover).json()["data"] != post(prover).json()["data"]


def test_a_long_job_answers_202_and_its_large_reply_arrives_whole(prover):
    accepted = post(prover, oracle="secret", shots=1_000_000, wait=0)
    assert accepted.status_code == 202
    reply = prover.http.get(accepted.headers["Location"])
    assert len(distinct_shots(reply)) == 2
    assert reply.json()["shots"] == 1_000_000


def test_one_key_makes_one_job_however_many_requests_race(prover):
    with ThreadPoolExecutor(12) as clients:
        replies = list(clients.map(lambda _: post(prover, key="race"), range(12)))
    assert {reply.status_code for reply in replies} == {200}
    assert len({reply.content for reply in replies}) == 1
    assert "Idempotency-Key" in refusal(post(prover, key="race", shots=65), 422)


def test_a_token_sees_only_its_own_jobs_and_keys(prover):
    alices = post(prover, key="mine").json()["job_id"]
    bobs = post(prover, key="mine", shots=5, headers=bearer(BOB)).json()["job_id"]
    listed = prover.http.get("/v1/jobs", headers=bearer(BOB)).json()["jobs"]
    assert [job["job_id"] for job in listed] == [bobs]
    for method, suffix in [("GET", ""), ("GET", "/result"), ("POST", "/cancel")]:
        refusal(prover.http.request(method, f"/v1/jobs/{alices}{suffix}", headers=bearer(BOB)), 404)


@pytest.mark.parametrize(
    "header", ["", "Bearer", f"Basic {ALICE}", f"Bearer {ALICE}x", f"Bearer {ALICE[:-1]}", b"\xff"]
)
def test_a_missing_or_wrong_token_gets_401_everywhere_but_the_probes(prover, header):
    headers = {"Authorization": header}
    for path in ("/v1/oracles", "/v1/jobs", "/metrics", "/nowhere"):
        refusal(prover.http.get(path, headers=headers), 401)
    reply = prover.http.post("/v1/samples", content="{not json", headers=headers)
    assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
    for path in ("/healthz", "/readyz"):
        assert prover.http.get(path, headers=headers).status_code == 200


def test_with_a_token_a_proxy_is_served_and_a_foreign_page_is_not(prover):
    proxied = {"Host": "prover.example", "X-Forwarded-For": "192.0.2.1"}
    assert post(prover, headers=proxied | {"Origin": "https://prover.example"}).status_code == 200
    for page in ({"Origin": "https://other.example"}, {"Origin": "null"}):
        refusal(post(prover, headers=proxied | page), 403)
    refusal(post(prover, headers={"Sec-Fetch-Site": "cross-site"}), 403)


@pytest.mark.parametrize(
    ("fields", "expected_status", "cause"),
    [
        ({"shots": 0}, 422, "shots"),
        ({"shots": "64"}, 422, "shots"),
        ({"shots": 10_000_001}, 422, "10000000"),
        ({"seed": -1}, 422, "seed"),
        ({"oracle": "secret", "target": PARITY}, 422, "exactly one"),
        ({"oracle": "../secret"}, 404, "no such oracle"),
        ({"target": {"n": 1025, "expression": "x0"}}, 422, "1024"),
        ({"target": {"n": 4, "expression": "(" * 5000 + "x0"}}, 422, "nests"),
        ({"target": {"n": 1024, "expression": "x0"}, "shots": 1_500_000}, 422, "256 MB"),
        ({"target": {"n": 1, "qasm": "nonsense"}}, 422, "QASM"),
        ({"headers": {"Expected-Width": "5"}}, 422, "4 variables"),
        ({"headers": {"Expected-Width": "wide"}}, 422, "Expected-Width"),
        ({"key": "k" * 256}, 422, "255"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause_and_makes_no_job(
    prover, fields, expected_status, cause
):
    before = prover.http.get("/v1/jobs").json()
    assert cause in refusal(post(prover, **fields), expected_status)
    assert prover.http.get("/v1/jobs").json() == before


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"\xff\xfe",
        b"[" * 100_000,
        b'{"shots": 1, "target": {"n": ' + b"[" * 900 + b"]" * 900 + b"}}",
        b'{"shots": 1, "target": {"n": ' + b"[" * 190 + b"]" * 190 + b"}}",
        b'{"shots": 1, "target": {"n": NaN, "expression": "x0"}}',
        b'{"shots": 1, "target": {"n": ' + b"9" * 5000 + b', "expression": "x0"}}',
        b'{"shots": 1, "oracle": "\\ud800"}',
    ],
    ids=range(8),
)
def test_malformed_json_gets_422(prover, body):
    refusal(prover.http.post("/v1/samples", content=body), 422)


def test_an_oversized_body_gets_413_with_or_without_a_length(prover):
    for body in (b" " * 1_000_001, iter([b" " * 600_000] * 2)):
        assert "1,000,000" in refusal(prover.http.post("/v1/samples", content=body), 413)


def test_a_circuit_may_be_the_target(prover):
    target = {"n": 2, "qasm": QASM + "qreg q[3]; cx q[1], q[2];"}
    assert distinct_shots(post(prover, target=target)) == {0, 0b110}


def test_a_large_body_is_refused_and_retried_as_a_small_one_is(prover):
    def padded(**fields):
        content = json.dumps({"shots": 64} | fields) + " " * 100_000
        return prover.http.post("/v1/samples", content=content, headers={"Idempotency-Key": "pad"})

    assert "no such oracle" in refusal(padded(oracle="absent"), 404)
    assert "shots" in refusal(padded(target=PARITY, shots=0), 422)
    assert padded(target=PARITY).content == post(prover, key="pad").content
    assert "Idempotency-Key" in refusal(padded(target=PARITY, shots=65), 422)


def test_a_classifier_goes_through_the_same_jobs_and_keys(prover):
    body = {
        "model": QASM + "qreg q[1]; creg c[1]; x q[0]; measure q[0] -> c[0];",
        "inputs": [[1, 0], [0, 1]],
        "angle_range": [0, 0],
        "shots": 20,
    }
    headers = {"Idempotency-Key": "classify"}
    reply = prover.http.post("/v1/classifications", json=body, headers=headers).json()
    assert reply["counts"] == [[0, 20], [20, 0]]
    assert status(prover, reply["job_id"])["kind"] == "classifications"
    refusal(post(prover, key="classify"), 422)
    refusal(prover.http.post("/v1/classifications", json=body | {"inputs": [[0, 0]]}), 422)


def test_an_estimate_makes_no_job(prover):
    before = prover.http.get("/v1/jobs").json()
    estimate = prover.http.post("/v1/estimate", json={"oracle": "secret", "shots": 9}).json()
    assert (estimate["backend"], estimate["shots"]) == ("exact", 9)
    assert prover.http.get("/v1/jobs").json() == before


def test_metrics_count_requests_and_jobs(prover):
    names = ['qprover_requests_total{route="/v1/samples",status="422"}', "qprover_unfinished_jobs"]
    post(prover, shots=0)
    before = metric(prover, names[0])
    post(prover, shots=0)
    assert [metric(prover, name) for name in names] == [before + 1, 0]


def test_logs_are_json_and_neither_they_nor_errors_quote_targets_or_tokens(prover):
    replies = [
        post(prover, oracle="secret"),
        post(prover, target=ORACLE, shots="many"),
        post(prover, target=ORACLE, oracle="secret"),
        post(prover, target=ORACLE | {"table": ALICE}),
        post(prover, headers=bearer("mistyped-token")),
        prover.http.get(f"/v1/jobs/{ALICE}?token={BOB}"),
        prover.http.get("/v1/jobs"),
        prover.http.get("/metrics"),
    ]
    shown = "".join([prover.log, *(reply.text for reply in replies)]).replace(" ", "")
    for private in (ALICE, BOB, "mistyped-token", "41,63,64"):
        assert private not in shown
    entries = [json.loads(line) for line in prover.log.splitlines()]
    assert {"started", "job accepted", "job ended", "request"} <= {e["event"] for e in entries}
