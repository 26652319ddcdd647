"""Whatever a parser is given, it returns a result or raises one of the project's own errors."""

import io
import json
from contextlib import suppress
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from qiskit.primitives.containers import BitArray, DataBin, PrimitiveResult, SamplerPubResult

from shared.errors import InputError, MalformedReplyError
from shared.targets.loading import load_target
from shared.wire.bodies import SamplesReply
from tests.readers import test_counts, test_examples, test_ibm, test_results
from tests.readers.plain import matrix
from verifier_client.readers import as_counts, bit_cells, read_counts, read_examples
from verifier_client.readers.tables import read_numbers

fuzz = settings(max_examples=200)

PIECES = st.sampled_from(
    [
        *"01201,,;\t |\n\n\r\"'#-.{}[]:()\0²٣é",
        *(
            "-1",
            "1.0",
            "True",
            "x0",
            "y",
            "0x1f",
            "1E+20",
            "9" * 5000,
            "nan",
            "inf",
            "null",
            "\n\n",
        ),
    ]
)
VALUES = st.recursive(
    st.sampled_from([None, True, 0, 1, -1, 2, 9, 2**70, 10**400, 0.5, 1e999, "", "01", "x0", "é"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(PIECES, inner, max_size=2),
    max_leaves=4,
)
SHOTS = np.eye(3, dtype=bool)
TEXTS = [
    *(text[:400] for text in test_examples.SAME_EXAMPLES.values()),
    *(text[:400] for text in (test_counts.SAME_COUNTS | test_counts.WITHOUT_WIDTH).values()),
    *(test_results.KEYED | test_results.LISTED).values(),
    *(text for text in test_results.STATED.values() if isinstance(text, str)),
    "",
]
REPLY = {"format_version": 1, "num_bits": 3, "shots": 3, "data": "AQIE", "backend": "aer"}
DOCUMENTS = [
    REPLY,
    *(document for document in test_results.STATED.values() if not isinstance(document, str)),
    {"counts": {"01": 3, "10": 4}},
    {"samples": ["0x1", "0x2"], "num_bits": 2},
    {"measurements": [[0, 1], [1, 1]], "measuredQubits": [0, 1]},
    test_ibm.executor_result({"c": SHOTS, "measurement_flips.c": SHOTS}, twirling=False),
    json.loads(
        test_ibm.encoded(
            PrimitiveResult([SamplerPubResult(DataBin(c=BitArray.from_bool_array(SHOTS)))])
        )
    ),
]
TARGETS = [
    {"n": 4, "forms": [[0, 1], [3]], "table": "0001"},
    {"n": 4, "expression": "(x0 ^ x1) & ~x3 | 0"},
    {"n": 2, "qasm": "OPENQASM 3; qubit[3] q; x q[0]; ccx q[0], q[1], q[2]; x q[0];"},
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@st.composite
def edited(draw, originals, pieces=PIECES):
    text = draw(st.sampled_from(originals))
    for _ in range(draw(st.integers(0, 4))):
        at = draw(st.integers(0, len(text)))
        text = text[:at] + draw(pieces) + text[at + draw(st.sampled_from([0, 1, 1, 5, 999])) :]
    return text


@st.composite
def mutated(draw, value):
    """Replace or remove one part of a JSON document, at any depth."""
    if not isinstance(value, dict | list) or not value or draw(st.integers(0, 9)) == 9:
        return draw(VALUES)
    copy = value.copy()
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    if draw(st.integers(0, 9)) == 9:
        del copy[key]
    else:
        copy[key] = draw(mutated(value[key]))
    return copy


def outcome(read):
    try:
        return read()
    except InputError:
        return "refused"


def read_every_way(path):
    outcome(lambda: read_counts(path))
    outcome(lambda: read_counts(path, num_bits=5))
    outcome(lambda: read_examples(path, minus_one_is=1))
    outcome(lambda: read_numbers(path))


@fuzz
@given(text=edited(TEXTS) | st.lists(PIECES).map("".join))
def test_damaged_text(folder, text):
    (folder / "text.csv").write_bytes(text.encode())
    read_every_way(folder / "text.csv")


@fuzz
@given(document=st.sampled_from(DOCUMENTS).flatmap(mutated))
def test_damaged_json(folder, document):
    (folder / "document.json").write_text(json.dumps(document))
    outcome(lambda: read_counts(folder / "document.json"))
    outcome(lambda: as_counts(document))


def numpy_file(save):
    buffer = io.BytesIO()
    save(buffer, SHOTS)
    return buffer.getvalue()


@fuzz
@given(data=st.data(), suffix=st.sampled_from([".npy", ".npz"]))
def test_damaged_numpy_files(folder, data, suffix):
    original = numpy_file(np.save if suffix == ".npy" else np.savez_compressed)
    path = folder / f"array{suffix}"
    path.write_bytes(data.draw(edited([original], st.binary(min_size=1, max_size=1))))
    read_every_way(path)


@fuzz
@given(
    text=st.sampled_from(TARGETS).flatmap(mutated).map(json.dumps)
    | edited(list(map(json.dumps, TARGETS)), PIECES | st.sampled_from([*"x~&^", "(" * 500]))
)
def test_damaged_targets(folder, text):
    (folder / "target.json").write_bytes(text.encode())
    outcome(lambda: load_target(folder / "target.json").spectrum)


@fuzz
@given(text=mutated(REPLY).map(json.dumps) | edited([json.dumps(REPLY)]))
def test_damaged_replies(text):
    # The HTTP client turns a ValidationError into a MalformedReplyError.
    with suppress(ValidationError, MalformedReplyError):
        reply = SamplesReply.model_validate_json(text)
        assert as_counts(reply).total == reply.shots


@fuzz
@given(text=edited([text[: text.find("\n", 300)] for text in test_examples.SAME_EXAMPLES.values()]))
def test_matching_in_bulk_agrees_with_the_csv_module(folder, text):
    path = folder / "examples.csv"
    path.write_bytes(text.encode())
    quick = outcome(lambda: matrix(read_examples(path, minus_one_is=1)))
    with patch.object(bit_cells, "_match_block", return_value=None):
        assert quick == outcome(lambda: matrix(read_examples(path, minus_one_is=1)))
