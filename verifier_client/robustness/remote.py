"""Asking a prover for a classifier's counts, in as many requests as its limits need."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from shared.classifiers.amplitudes import input_qubits
from shared.classifiers.classes import OutcomeClasses
from shared.classifiers.costs import max_amplitude_inputs, max_feature_inputs
from shared.classifiers.rotation import NO_ROTATION
from shared.errors import InputError, MalformedReplyError
from shared.limits import MAX_REQUEST_BYTES
from shared.outputs import writable, write_output
from shared.progress import with_progress
from shared.sampling import derive_seed
from shared.text import printable
from shared.wire.classification import ClassificationReply
from verifier_client.readers.classifiers.problem import FeatureProblem, Problem
from verifier_client.remote.client import Prover, parse_reply
from verifier_client.robustness.question import Question

_BYTES_PER_COUNT = 32  # Room for a prover that indents its JSON.


@dataclass(frozen=True)
class Requests:
    """Several replies are saved as they come, as NAME.part1.json and so on, and then joined."""

    bodies: list[dict[str, Any]]
    paths: list[Path | None]
    destination: Path | None
    num_classes: int


class JobRunner(Protocol):
    """What `certify` needs of a `Prover` or a `LocalProver`."""

    def run_job(
        self, path: str, body: dict[str, Any], *, max_bytes: int, save: Path | None
    ) -> bytes: ...

    def series(self) -> AbstractContextManager[None]: ...


def plan_requests(
    problem: Problem, question: Question, *, shots: int, seed: int | None, save: str | Path | None
) -> Requests:
    """Check every limit, and send nothing."""
    destination = None if save is None else writable(save)
    classifier, rotation = problem.model.classifier, question.rotation or NO_ROTATION
    common = problem.model.request_fields()
    common |= {"angle_range": [rotation.low, rotation.high], "shots": shots}
    if isinstance(problem, FeatureProblem):
        common["sigma"] = sigma = question.sigma or 0.0
        tables, most = (
            {"features": problem.inputs},
            max_feature_inputs(classifier, sigma=sigma, shots=shots),
        )
        # With noise, one input alone can reach a simulator's limit for a job.
        most = 1 if sigma else most
    elif problem.inputs.shape[1] > 1:
        raise InputError("a prover prepares pure states: certify mixed ones exactly")
    else:
        states = problem.inputs[:, 0]
        tables = {"inputs": states.real} | ({"imaginary": states.imag} if states.imag.any() else {})
        n = input_qubits(states)
        most = max_amplitude_inputs(classifier, num_input_qubits=n, rotation=rotation, shots=shots)
    batches = _batches([*tables.values()], room=MAX_REQUEST_BYTES - _size(common) - 100, most=most)
    bodies = [
        common
        | {name: rows[batch].tolist() for name, rows in tables.items()}
        | ({} if seed is None else {"seed": derive_seed(seed, index)})
        for index, batch in enumerate(batches)
    ]
    # The reply has only the classes that its rule can give. A trained model may name more.
    told = OutcomeClasses.from_rule(common.get("classes", "value"), classifier.num_class_bits)
    return Requests(bodies, _part_paths(destination, len(bodies)), destination, len(told.names))


def fetch_counts(prover: JobRunner, requests: Requests) -> ClassificationReply:
    """Return one reply for all of the inputs, whose shape is that of the requests."""
    replies: list[ClassificationReply] = []
    try:
        with prover.series():
            for body, path in zip(
                with_progress(requests.bodies, "job"), requests.paths, strict=True
            ):
                replies.append(_run(prover, body, num_classes=requests.num_classes, save=path))
    except BaseException as error:
        # Other provers' jobs cannot be fetched by id. If they were paid for, `series` has a hint.
        if replies and (requests.destination or (isinstance(prover, Prover) and prover.keeps_jobs)):
            error.add_note(_where_kept(replies, requests.paths))
        raise
    joined = _join(replies)
    if requests.destination and len(replies) > 1:
        write_output(requests.destination, joined.model_dump_json().encode())
        for path in filter(None, requests.paths):
            path.unlink()
    return joined


def _where_kept(replies: list[ClassificationReply], paths: list[Path | None]) -> str:
    done = _join(replies)
    place = ", ".join(map(str, paths[: len(replies)]))
    if paths[0] is None:
        place = f"the jobs {printable(str(done.job_id))} (`qverify jobs JOB --save FILE` gets one)"
    return f"The counts of the first {len(done.counts):,} of the inputs are in {place}"


def _size(value: Any) -> int:
    return len(json.dumps(value, separators=(",", ":")))


def _batches(parts: list[Any], *, room: int, most: int) -> Iterator[slice]:
    start = used = 0
    for row in range(len(parts[0])):
        size = _size([part[row].tolist() for part in parts])
        if size > room:
            raise InputError(
                f"the model and row {row + 1} of the inputs are past the limit of "
                f"{MAX_REQUEST_BYTES:,} bytes a request"
            )
        if used + size > room or row - start == most:
            yield slice(start, row)
            start, used = row, 0
        used += size
    yield slice(start, None)


def _part_paths(destination: Path | None, count: int) -> list[Path | None]:
    if destination is None or count == 1:
        return [destination] * count
    stem = destination.stem
    return [writable(destination.with_stem(f"{stem}.part{n}")) for n in range(1, count + 1)]


def _run(
    prover: JobRunner, body: dict[str, Any], *, num_classes: int, save: Path | None
) -> ClassificationReply:
    num_inputs = len(body.get("inputs") or body["features"])
    size = (num_classes + 1) * num_inputs * _BYTES_PER_COUNT
    content = prover.run_job("/v1/classifications", body, max_bytes=size, save=save)
    reply = parse_reply(ClassificationReply, content)
    found = {
        "shots": (reply.shots, body["shots"]),
        "angle_range": (reply.angle_range, body["angle_range"]),
        "sigma": (reply.sigma, body.get("sigma")),
        "number of inputs": (len(reply.counts), num_inputs),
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
