import subprocess
import sys

from tests.server.calls import ALICE
from tests.servers import running_prover

CHECKS = "not_a_server_error,content_type_conformance,response_schema_conformance"


def test_schemathesis_finds_no_5xx_and_no_reply_that_the_document_does_not_describe(tmp_path):
    with running_prover("--backend", "exact", env={"QPROVER_TOKEN": ALICE}) as prover:
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{prover.url}/openapi.json"]
        command += ["--checks", f"{CHECKS},status_code_conformance", "--phases", "coverage,fuzzing"]
        command += ["--header", f"Authorization: Bearer {ALICE}", "--seed", "1", "-n", "20"]
        run = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
        assert run.returncode == 0, run.stdout
        routes = {entry["route"] for entry in prover.events("request") if entry["status"] != 401}
        assert routes >= set(prover.http.get("/openapi.json").json()["paths"]) - {
            "/healthz",
            "/readyz",
        }
