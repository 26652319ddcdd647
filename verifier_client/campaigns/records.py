"""A campaign's results as JSON and CSV: one flat record for each cell."""

import csv
import io
import json
from pathlib import Path
from typing import Any

from shared.outputs import write_output
from shared.text import printable
from verifier_client.campaigns.cells import Cell
from verifier_client.campaigns.tallies import CONFIDENCE, Results, Tally, interval

_VERSION = 1


def to_json(results: Results, *, seed: int) -> dict[str, Any]:
    cells = [_record(cell, tally) for cell, tally in results.items()]
    return {"version": _VERSION, "seed": seed, "confidence": CONFIDENCE, "cells": cells}


def write(path: Path, document: dict[str, Any]) -> None:
    """Write what `to_json` returned, in the format that the path's suffix names."""
    if path.suffix.lower() == ".json":
        write_output(path, json.dumps(document, indent=1) + "\n")
        return
    common = {name: document[name] for name in ("seed", "version")}
    rows = [record | common for record in document["cells"]]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(rows[0])
    writer.writerows(map(_spreadsheet_safe, row.values()) for row in rows)
    write_output(path, text.getvalue())


def _record(cell: Cell, tally: Tally) -> dict[str, Any]:
    record = vars(cell) | {"guaranteed": cell.is_guaranteed, "runs": tally.runs} | vars(tally)
    for name in ("accepted", "wrong"):
        low, high = interval(getattr(tally, name), tally.runs)
        record |= {f"{name}_low": float(f"{low:.4g}"), f"{name}_high": float(f"{high:.4g}")}
    return record


def _spreadsheet_safe(value: Any) -> Any:
    """Keep a spreadsheet from taking a plugin's or a file's name for a formula."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
