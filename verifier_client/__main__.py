"""The `qverify` program. It changes process-wide settings, which `cli.main` must leave alone."""

import gc
import os
import sys

from verifier_client.cli.main import main as run_command


def main() -> int:
    # Only `certify` has matrices large enough to repay the start of BLAS's threads.
    if sys.argv[1:2] != ["certify"]:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Garbage collection during imports and at exit takes a tenth of a small job, and frees nothing.
    gc.set_threshold(200_000)
    status = run_command()
    gc.freeze()
    return status


if __name__ == "__main__":
    raise SystemExit(main())
