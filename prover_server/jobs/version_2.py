"""Upgrades a job database from version 1. It is frozen, so it uses none of the live schema."""

import json
import math
from typing import Any

import numpy as np
import sqlalchemy as sa

from shared.sampling import derive_rng

_requests = sa.table("qprover_requests", sa.column("job_id"), sa.column("layout", sa.JSON))

# Earlier results count towards no quota, since nothing shows which of them were fetched.
_STATEMENTS = """
ALTER TABLE qprover_requests ADD COLUMN layout JSON;
ALTER TABLE qprover_ledger ADD COLUMN spent_seconds DOUBLE PRECISION NOT NULL DEFAULT 0;
ALTER TABLE qprover_ledger ADD COLUMN held_seconds BIGINT NOT NULL DEFAULT 0;
ALTER TABLE qprover_ledger ADD COLUMN paused_until DOUBLE PRECISION NOT NULL DEFAULT 0;
ALTER TABLE qprover_jobs ADD COLUMN held_seconds BIGINT NOT NULL DEFAULT 0;
ALTER TABLE qprover_jobs ADD COLUMN spent_seconds DOUBLE PRECISION NOT NULL DEFAULT 0;
ALTER TABLE qprover_jobs ADD COLUMN seconds_budget BIGINT;
ALTER TABLE qprover_jobs ADD COLUMN quota_bytes BIGINT NOT NULL DEFAULT 0;
ALTER TABLE qprover_jobs ADD COLUMN fetched BOOLEAN NOT NULL DEFAULT false;
CREATE TABLE qprover_submissions (sent_at DOUBLE PRECISION NOT NULL);
CREATE TABLE qprover_storage (owner TEXT NOT NULL PRIMARY KEY, bytes BIGINT NOT NULL);
CREATE TABLE qprover_discards (job_id TEXT NOT NULL PRIMARY KEY)
"""


def migrate(connection: sa.Connection) -> None:
    for statement in _STATEMENTS.split(";"):
        connection.exec_driver_sql(statement)
    unfinished = connection.exec_driver_sql(
        "SELECT id, request FROM qprover_jobs JOIN qprover_requests ON job_id = id "
        "WHERE kind = 'classifications'"
    )
    for job_id, request in unfinished.all():
        change = _requests.update().where(_requests.c.job_id == job_id)
        connection.execute(change.values(layout=_layout(json.loads(request))))


def _layout(request: dict[str, Any]) -> dict[str, list[int]]:
    """Version 1 stored no layout, but drew it from the seed each time. Draw it the same way."""
    low, high = request["angle_range"]
    num_settings = len(request["inputs"][0])
    rate = float(1 - np.sinc((high - low) / math.tau)) / 2
    flipped = np.bitwise_count(np.arange(num_settings)).astype(np.int64)
    rates = rate**flipped * (1 - rate) ** (num_settings.bit_length() - 1 - flipped)
    rng = derive_rng(request["seed"], "rotation")
    drawn = rng.multinomial(request["shots"], rates, size=len(request["inputs"]))
    owners, flips = np.nonzero(drawn)
    counts = drawn[owners, flips]
    return {"owners": owners.tolist(), "flips": flips.tolist(), "shot_counts": counts.tolist()}
