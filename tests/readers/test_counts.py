import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from shared import bits
from shared.errors import InputError, MalformedReplyError
from shared.wire.bodies import SamplesReply, encode_shots
from tests.readers.plain import histogram
from verifier_client.readers import as_counts, read_counts

COUNTS = {"00001": 1500, "00110": 3, "10000": 1, "11011": 12}
SHOTS = list(Counter(COUNTS).elements())
MATRIX = np.array([[int(bit) for bit in reversed(shot)] for shot in SHOTS])
SERIES = pd.Series(COUNTS)
FRAME = SERIES.rename_axis("bitstring").reset_index(name="count")
ROWS = bits.from_ints([int(shot, 2) for shot in SHOTS], 5)
REPLY = SamplesReply(**encode_shots(ROWS, 5), backend="aer")


def lines(form):
    return "".join(form.format(k=k, n=n, i=int(k, 2)) + "\n" for k, n in COUNTS.items())


def keyed(spell):
    return json.dumps({spell(key): count for key, count in COUNTS.items()})


SAME_COUNTS = {
    "json": json.dumps(COUNTS),
    "json from windows": "\ufeff" + json.dumps(COUNTS, indent=2).replace("\n", "\r\n"),
    "spaced keys": keyed(lambda key: f"{key[0]} {key[1:]}"),
    "kets": keyed(lambda key: f"|{key}⟩"),
    "under counts": json.dumps({"device": "fez", "ideal": ["00001"], "counts": COUNTS}),
    "in a list": json.dumps([COUNTS]),
    "whole floats": json.dumps({key: float(count) for key, count in COUNTS.items()}),
    "a zero count": json.dumps({**COUNTS, "11111": 0}),
    "repeated keys": json.dumps(COUNTS).replace("1500", '1000, "00001": 500'),
    "nested repeated keys": json.dumps({"counts": COUNTS}).replace("1500", '1000, "00001": 500'),
    "printed dict": repr(COUNTS),
    "json shots": json.dumps(SHOTS),
    "json matrix": json.dumps(MATRIX.tolist()),
    "hex with its width": json.dumps(
        {"results": [{"data": {"c": {"samples": [hex(int(s, 2)) for s in SHOTS], "num_bits": 5}}}]}
    ),
    "saved reply": REPLY.model_dump_json(),
    "csv": lines("{k},{n}"),
    "series": SERIES.to_csv(),
    "series with a named index": SERIES.rename_axis("outcome").to_csv(),
    "frame": FRAME.to_csv(),
    "frame, no header": FRAME.to_csv(header=False),
    "count first": FRAME[["count", "bitstring"]].to_csv(index=False),
    "count first, no header": lines("{n},{k}"),
    "with probabilities": FRAME.assign(probability=0.25).to_csv(sep=";", decimal=","),
    "title": "GHZ run\nDevice,fez\n\nBitstring,Count\n" + lines("'{k}',{n}\r"),
    "text for excel": lines('="{k}";{n}'),
    "thousands": lines('{k},"{n:,}"'),
    "german thousands": lines("{k};{n:,}").replace(",", "."),
    "spaces": lines("{k} {n}"),
    "spaced keys in csv": lines("{k[0]} {k[1]}{k[2]}{k[3]}{k[4]},{n}"),
    "one shot a line": "\r\n".join(SHOTS),
    "shots under a heading": "shot\n" + "\n".join(SHOTS),
    "spaced shots": "Measured bits\n" + "\n".join(f"{shot[:2]} {shot[2:]}" for shot in SHOTS),
    "numbered shots": pd.Series(SHOTS).to_csv(),
    "a column a bit": pd.DataFrame(MATRIX).add_prefix("q").iloc[:, ::-1].to_csv(),
}
WITHOUT_WIDTH = {
    "hex": keyed(lambda key: hex(int(key, 2))),
    "bin": keyed(lambda key: bin(int(key, 2))),
    "decimal": keyed(lambda key: int(key, 2)),
    "hex csv": '"Measurement outcome","Frequency"\n' + lines('"0x{i:X}","{n}"'),
    "decimal csv": lines("{i},{n}"),
    "dropped zeros": lines("{i:b},{n}"),
}


@pytest.mark.parametrize("name", SAME_COUNTS)
def test_each_format_gives_the_clean_counts(saved, name):
    path = saved(SAME_COUNTS[name], "counts.txt")
    assert histogram(read_counts(path)) == histogram(read_counts(path, num_bits=5)) == COUNTS


@pytest.mark.parametrize("name", WITHOUT_WIDTH)
def test_keys_without_a_width_ask_for_it(saved, name):
    path = saved(WITHOUT_WIDTH[name])
    with pytest.raises(InputError, match="with `num_bits`"):
        read_counts(path)
    with pytest.raises(InputError, match="needs 5 bits, but `num_bits` is 4"):
        read_counts(path, num_bits=4)
    assert histogram(read_counts(path, num_bits=6)) == {"0" + k: n for k, n in COUNTS.items()}


REFUSED = {
    "it is empty": "",
    "no shots": "{}",
    "between 1 and": '{"01": 0}',
    "add up to": '{"01": 1e300}',
    "not valid JSON.*line 2": '{"01": 5,\n}',
    "not valid JSON": '{"01":"10": 1, 2}',
    "quasi-probabilities cannot be used": '[{"01": 1.01, "10": -0.01}]',
    "quasi-probabilities are not shots": '{"quasi_dists": [{"1": 1.0}]}',
    "holds probabilities": "state,probability\n01,1\n",
    "-2, given for '10', is not a number of shots": '{"01": 5, "10": -2}',
    "True, given for '01'": '{"01": true}',
    "line 2: 'many'": "01,5\n10,many\n11,3\n",
    "'1.000' has two readings": "01;1.000\n10;2.500\n",
    "'counts' appears twice": '{"counts": {"0": 1}, "counts": {"1": 1}}',
    "results of 2 circuits": json.dumps([COUNTS, COUNTS]),
    'no key "counts"': json.dumps({"a": COUNTS, "b": COUNTS}),
    "line 3: '011' has 3 bits, but other strings have 4": "0001\n0010\n011\n",
    "line 2: '0120' is not a bitstring": "0001\n0120\n",
    "line 2: 'O110' is not a bitstring": "key,count\nO110,4\n0101,2\n",
    "line 3: 'Total'": "01,4\n10,2\nTotal,6\n",
    "line 2: '1.0101E\\+17' is a bitstring that a spreadsheet rounded": "101,3\n1.0101E+17,2\n",
    "cut to 15 digits": "101101011010111000,3\n1101011010111100,2\n",
    "could be a count or more bits": "0101 1\n0110 1\n",
    "both its columns hold bitstrings": "01,10\n11,00\n",
    "their order is not stated": "0,1,1\n1,0,0\n",
    "1 to 1,025 bits": "0" * 1026,
    "not 7 shots of 5 bits": REPLY.model_copy(update={"shots": 7}).model_dump_json(),
    "format_version: Input should be 1": REPLY.model_dump_json().replace(
        'version":1', 'version":3'
    ),
    'no "measurements"': '{"measuredQubits": [0], "measurementProbabilities": {"0": 1.0}}',
}


@pytest.mark.parametrize("message", REFUSED)
def test_an_unclear_file_gets_a_message_with_the_cause(saved, message):
    with pytest.raises(InputError, match=f"data.csv: .*{message}"):
        read_counts(saved(REFUSED[message]))


def test_a_width_that_contradicts_the_keys_is_refused():
    with pytest.raises(InputError, match="have 5 bits, but `num_bits` is 6"):
        as_counts(COUNTS, num_bits=6)


def test_keys_that_fit_as_decimal_and_as_binary_are_refused():
    with pytest.raises(InputError, match="decimal or binary"):
        as_counts({"1": 4, "10": 2}, num_bits=4)


@pytest.mark.parametrize("width", [1, 7, 8, 9, 63, 64, 65, 1025])
def test_keys_are_decoded_at_every_width(rng, width):
    shots = [bits.to_text(s, width) for s in bits.to_ints(bits.random_rows(600, width, rng))]
    assert histogram(as_counts(shots)) == Counter(shots)


def test_braket_columns_follow_the_measured_qubits(saved):
    result = {"measurements": [[1, 0, 0], [1, 0, 0], [0, 1, 0]], "measuredQubits": [7, 2, 4]}
    assert histogram(read_counts(saved(json.dumps(result)))) == {"100": 2, "001": 1}


def test_objects_in_memory(tmp_path):
    np.save(tmp_path / "shots.npy", MATRIX.astype(bool))
    numpy_counts = {np.str_(key): np.int64(count) for key, count in COUNTS.items()}
    for value in (COUNTS, numpy_counts, SERIES, SHOTS, np.array(SHOTS), MATRIX, REPLY):
        assert histogram(as_counts(value)) == COUNTS
    assert histogram(as_counts(as_counts(tmp_path / "shots.npy"))) == COUNTS
    assert histogram(as_counts({int(k, 2): n for k, n in COUNTS.items()}, num_bits=5)) == COUNTS


@pytest.mark.parametrize(
    "value", [None, 3, b"01", [[0, 2]], [[1, -1]], {(0, 2): 3}, {(0, 10): 3}, []]
)
def test_unfit_objects(value):
    with pytest.raises(InputError):
        as_counts(value)


def test_a_provers_own_malformed_reply_is_not_the_users_fault():
    with pytest.raises(MalformedReplyError):
        as_counts(REPLY.model_copy(update={"shots": 7}))


def test_a_saved_reply_keeps_its_provenance(saved):
    assert read_counts(saved(REPLY.model_dump_json())).provenance == {"backend": "aer"}


def test_files_as_their_owners_saved_them(public_data):
    folder = public_data / "formats"
    assert histogram(read_counts(folder / "counts_quoted_bitstrings.csv"))["0000000010"] == 118
    assert histogram(read_counts(folder / "ibm_composer_hex.csv", num_bits=10))["0000010000"] == 20
    shots = json.loads((folder / "braket_task_result.json").read_text())["measurements"]
    expected = Counter(f"{high}{low}" for low, high in shots)
    assert histogram(read_counts(folder / "braket_task_result.json")) == expected
    with pytest.raises(InputError, match="quasi-probabilities"):
        read_counts(folder / "ibm_quasi_probabilities.txt")
    for path in (public_data / "device-runs").iterdir():
        assert histogram(read_counts(path)) == json.loads(path.read_text())["counts"]
