import json
import subprocess
import sys

from tests.server.calls import ALICE, refusal
from tests.servers import running_prover

CHECKS = "not_a_server_error,content_type_conformance,response_schema_conformance"


def without_long_lists(schema):
    """Generating lists of thousands takes most of a run, so the test sends those itself."""
    return {key: value for key, value in schema.items() if key != "maxItems" or value < 100}


def test_schemathesis_finds_no_5xx_and_no_reply_that_the_document_does_not_describe(tmp_path):
    with running_prover("--backend", "exact", env={"QPROVER_TOKEN": ALICE}) as prover:
        document = prover.http.get("/openapi.json").json(object_hook=without_long_lists)
        (tmp_path / "openapi.json").write_text(json.dumps(document))
        command = [sys.executable, "-m", "schemathesis.cli", "run", "openapi.json"]
        command += ["--url", prover.url]
        command += ["--checks", f"{CHECKS},status_code_conformance", "--phases", "coverage,fuzzing"]
        command += ["--header", f"Authorization: Bearer {ALICE}", "--seed", "1", "-n", "20"]
        run = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
        assert run.returncode == 0, run.stdout
        routes = {entry["route"] for entry in prover.events("request") if entry["status"] != 401}
        assert routes >= set(document["paths"]) - {"/healthz", "/readyz"}

        model = "qubit q; bit c; c = measure q;"
        for field in ("inputs", "imaginary", "features"):
            for rows in ([[1, 0]] * 5001, [[1] * 4097]):
                body = {"model": model, "shots": 1, field: rows}
                assert "at most" in refusal(prover.http.post("/v1/classifications", json=body), 422)
