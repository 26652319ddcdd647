"""Upgrades a job database from version 1. It must not change along with the rest of the code."""

import json
import math
from typing import Any

import numpy as np
import sqlalchemy as sa

from shared.sampling import derive_rng

_requests = sa.table("qprover_requests", sa.column("job_id"), sa.column("layout", sa.JSON))


def migrate(connection: sa.Connection) -> None:
    connection.exec_driver_sql("ALTER TABLE qprover_requests ADD COLUMN layout JSON")
    unfinished = connection.exec_driver_sql(
        "SELECT id, request FROM qprover_jobs JOIN qprover_requests ON job_id = id "
        "WHERE kind = 'classifications'"
    )
    for job_id, request in unfinished.all():
        change = _requests.update().where(_requests.c.job_id == job_id)
        connection.execute(change.values(layout=_layout(json.loads(request))))


def _layout(request: dict[str, Any]) -> dict[str, list[int]]:
    """Repeat the draw that version 1 made from the seed, whenever it needed the layout."""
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
