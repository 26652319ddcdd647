"""Confirm the IBM backend with your own account. This submits one paid job of 2,048 shots.

Run as `python examples/confirm_ibm.py`.
"""

import argparse
import sys
import time
import uuid
from collections import Counter

import numpy as np

from prover_server.backends.base import BackendUnavailableError, RemoteBackend
from prover_server.backends.ibm.backend import IbmBackend
from prover_server.tasks.sampling import SamplingTask
from shared import bits
from shared.errors import QverifyError
from shared.targets.families import dense_target
from verifier_client.data import Examples
from verifier_client.verification.api import verify

WIDTH, SHOTS, NUM_EXAMPLES = 10, 2_048, 1_000
POLL_SECONDS = 10


def wait_for(backend: RemoteBackend, remote_id: str) -> None:
    while True:
        try:
            status = backend.status(remote_id)
            print(status.detail, flush=True)
            if status.state == "done":
                return
            if status.state == "failed":
                sys.exit(3)
        except BackendUnavailableError as error:
            print(error, flush=True)
        time.sleep(POLL_SECONDS)


def confirm(device: str) -> bool:
    rng, tag = np.random.default_rng(), f"qverify-confirm-{uuid.uuid4().hex[:8]}"
    task = SamplingTask(dense_target("ip4", WIDTH, rng), SHOTS, seed=0)
    backend = IbmBackend(device, max_execution_seconds=60, read_timeout=30)
    prepared = backend.prepare(task)
    print(f"Submitting {SHOTS:,} shots with the tag {tag}", flush=True)
    remote_id = backend.submit(prepared, tag)
    wait_for(backend, remote_id)
    result = backend.collect(remote_id, task)
    print(result.provenance.model_dump_json(exclude_none=True))
    print("Found by its tag:", backend.find(tag) == remote_id)
    shots = [bits.to_text(shot, task.num_qubits) for shot in bits.to_ints(result.outcomes[0])]
    verdict = verify(Counter(shots), Examples.draw(task.target, NUM_EXAMPLES, rng))
    print(verdict)
    return bool(verdict)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="ibm", help="ibm (the least busy) or ibm_DEVICE")
    try:
        sys.exit(0 if confirm(parser.parse_args().backend) else 1)
    except QverifyError as error:
        print(error, file=sys.stderr)
        sys.exit(3)


if __name__ == "__main__":
    main()
