"""Asking a prover for a classifier's counts, in as many requests as its limits need."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from shared.classifiers.model import Classifier, States, input_qubits
from shared.classifiers.rotation import Rotation
from shared.errors import InputError, MalformedReplyError
from shared.limits import MAX_REQUEST_BYTES
from shared.outputs import writable, write_output
from shared.sampling import derive_seed
from shared.wire.classification import ClassificationReply
from verifier_client.remote.client import Prover, parse_reply
from verifier_client.text import printable

_BYTES_PER_COUNT = 32  # Room for a prover that indents its JSON.


def fetch_counts(
    prover: Prover,
    qasm: str,
    classifier: Classifier,
    states: States,
    *,
    rotation: Rotation,
    shots: int,
    seed: int | None,
    save: str | Path | None,
) -> ClassificationReply:
    """Return one checked reply for all of the inputs.

    Several replies are saved as they come, as NAME.part1.json and so on, and joined at the end.
    """
    destination = None if save is None else writable(save)
    common = {"model": qasm, "angle_range": [rotation.low, rotation.high], "shots": shots}
    most = classifier.max_inputs(
        num_input_qubits=input_qubits(states), rotation=rotation, shots=shots
    )
    batches = list(_batches(states, room=MAX_REQUEST_BYTES - _size(common) - 100, most=most))
    paths = _part_paths(destination, len(batches))
    replies: list[ClassificationReply] = []
    try:
        with prover.series():
            for index, (batch, path) in enumerate(zip(batches, paths, strict=True)):
                seeded = {} if seed is None else {"seed": derive_seed(seed, index)}
                body = common | _amplitudes(batch) | seeded
                replies.append(_run(prover, body, num_classes=classifier.num_classes, save=path))
    except BaseException as error:
        if replies:
            error.add_note(_where_kept(replies, paths))
        raise
    joined = _join(replies)
    if destination and len(replies) > 1:
        write_output(destination, joined.model_dump_json().encode())
        for path in filter(None, paths):
            path.unlink()
    return joined


def _where_kept(replies: list[ClassificationReply], paths: list[Path | None]) -> str:
    done = _join(replies)
    place = ", ".join(map(str, paths[: len(replies)]))
    if paths[0] is None:
        place = f"the jobs {printable(str(done.job_id))} (`qverify jobs JOB --save FILE` gets one)"
    return f"The counts of the first {len(done.counts):,} of the inputs are in {place}"


def _amplitudes(states: States) -> dict[str, Any]:
    imaginary = {"imaginary": states.imag.tolist()} if states.imag.any() else {}
    return {"inputs": states.real.tolist(), **imaginary}


def _size(value: Any) -> int:
    return len(json.dumps(value, separators=(",", ":")))


def _batches(states: States, *, room: int, most: int) -> Iterator[States]:
    parts = [states.real, states.imag] if states.imag.any() else [states.real]
    start = used = 0
    for row in range(len(states)):
        size = _size([part[row].tolist() for part in parts])
        if size > room:
            raise InputError(
                f"the model and row {row + 1} of the inputs are past the limit of "
                f"{MAX_REQUEST_BYTES:,} bytes a request"
            )
        if used + size > room or row - start == most:
            yield states[start:row]
            start, used = row, 0
        used += size
    yield states[start:]


def _part_paths(destination: Path | None, count: int) -> list[Path | None]:
    if destination is None or count == 1:
        return [destination] * count
    stem = destination.stem
    return [writable(destination.with_stem(f"{stem}.part{n}")) for n in range(1, count + 1)]


def _run(
    prover: Prover, body: dict[str, Any], *, num_classes: int, save: Path | None
) -> ClassificationReply:
    size = (num_classes + 1) * len(body["inputs"]) * _BYTES_PER_COUNT
    content = prover.run_job("/v1/classifications", body, max_bytes=size, save=save)
    reply = parse_reply(ClassificationReply, content)
    found = {
        "shots": (reply.shots, body["shots"]),
        "angle_range": (reply.angle_range, body["angle_range"]),
        "number of inputs": (len(reply.counts), len(body["inputs"])),
        "number of classes": (len(reply.counts[0]), num_classes),
    }
    for name, (given, asked) in found.items():
        if given != asked:
            raise MalformedReplyError(f"its {name} is {given}, not the {asked} asked for")
    return reply


def _join(replies: list[ClassificationReply]) -> ClassificationReply:
    def listed(name: str) -> str | None:
        values = dict.fromkeys(getattr(reply, name) for reply in replies)
        return ", ".join(filter(None, values)) or None

    usages = [reply.usage_seconds for reply in replies if reply.usage_seconds is not None]
    return replies[0].model_copy(
        update={name: listed(name) for name in ("job_id", "remote_job_id", "backend")}
        | {"usage_seconds": sum(usages) if usages else None}
        | {"counts": [row for reply in replies for row in reply.counts]}
    )
