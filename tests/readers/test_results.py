"""Each SDK's forms and each table's columns. Qubit 0 is 1 in the heaviest string, 001."""

import json
import zipfile
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.primitives import StatevectorSampler
from qiskit.providers.basic_provider import BasicSimulator

from shared import bits
from shared.errors import InputError
from shared.wire.bodies import SamplesReply, encode_shots
from tests.readers.plain import histogram
from verifier_client.readers import as_counts, counts_by_circuit, documents, read_counts

COUNTS = {"001": 3, "011": 1}
MIRRORED = {"100": 3, "110": 1}
ROWS = [[1, 0, 0]] * 3 + [[1, 1, 0]]
SHOTS = list(Counter(COUNTS).elements())
FRAME = pd.DataFrame({"bitstring": list(COUNTS), "counts": list(COUNTS.values())})
BIT_FRAME = pd.DataFrame(ROWS).add_prefix("q").iloc[:, ::-1]
HEADER = {"braketSchemaHeader": {"name": "braket.task_result.gate_model_task_result"}}


def braket(qubits, source, **fields):
    rows = {} if fields else {"measurements": ROWS}
    action = {"additionalMetadata": {"action": {"source": source}}}
    return (
        HEADER | {"measuredQubits": qubits, "taskMetadata": {"shots": 4}} | action | rows | fields
    )


def rest(**registers):
    encode = lambda width, *shots: {"samples": list(map(hex, shots)), "num_bits": width}  # noqa: E731
    return {"data": {name: encode(*shots) for name, shots in registers.items()}, "metadata": {}}


def column(at):
    return [[row[at]] for row in ROWS]


def azure(*outcomes):
    entries = [{"Outcome": each, "Count": n} for each, n in zip(outcomes, (3, 1), strict=True)]
    return {"DataFormat": "microsoft.quantum-results.v2", "Results": [{"Histogram": entries}]}


STATED = {
    "reply": SamplesReply(**encode_shots(bits.from_ints([1, 1, 1, 3], 3), 3)).model_dump(),
    "rest": {"results": [rest(data=(2, 1, 1, 1, 3), samples=(1, 0, 0, 0, 0))]},
    "backend.run": {
        "results": [{"data": {"counts": {"0x1": 3, "0x3": 1}}, "header": {"memory_slots": 3}}]
    },
    "own order": {"counts": MIRRORED, "bit_order": "q0-first"},
    "iqm": [{"measurement_keys": ["m_a", "m_b"], "counts": MIRRORED}],
    "iqm numbered": {"measurement_keys": ["m2", "m1", "m0"], "counts": COUNTS},
    "iqm from qiskit": {
        "measurement_keys": ["a_2_0_1", "a_2_0_0", "b_1_1_0"],
        "counts": {"010": 3, "110": 1},
    },
    "iqm, a bit unmeasured": {
        "measurement_keys": ["c_3_0_0", "c_3_0_1"],
        "counts": {"10": 3, "11": 1},
    },
    "iqm shots": [{"c_3_0_2": column(2), "c_3_0_0": column(0), "c_3_0_1": column(1)}],
    "numbered keys": {"q(2)": column(2), "q(0)": column(0), "q(1)": column(1)},
    "cirq": {
        "cirq_type": "ResultDict",
        "records": {"m": {"packed_digits": "9260", "binary": True, "shape": [4, 1, 3]}},
    },
    "pytket": {
        "qubits": [],
        "bits": [["c", [1]], ["c", [0]], ["c", [2]]],
        "shots": {"width": 3, "array": [[64], [64], [64], [192]]},
    },
    "braket": braket([7, 8, 2], "bit[3] b; b[0] = measure $7; b[2] = measure $2; b[1]=measure $8;"),
    "braket arrows": braket(
        [2, 1, 0],
        "qubit[2] q; qubit r; bit a; bit[2] b; // b[0] = measure q[0];\n"
        "measure r -> a; measure q[1] -> b[0]; measure q[0] -> b[1];",
    ),
    "braket whole register": braket([0, 1, 2], "qubit[3] q; bit[3] b; b = measure q;"),
    "braket shares": braket([0, 1, 2], "", measurementProbabilities={"100": 0.75, "110": 0.25}),
    "braket counts": {"measurement_counts": COUNTS, "measured_qubits": [2, 1, 0]},
    "heading": "q0q1q2,count\n100,3\n110,1\n",
    "bit columns with counts": "q2,q0,q1,count\n0,1,0,3\n0,1,1,1\n",
}
KEYED = {
    "json": json.dumps(COUNTS),
    "counter": repr(Counter(COUNTS)),
    "captioned": f"Total counts: {COUNTS}",
    "numpy": repr({np.str_(key): np.int64(count) for key, count in COUNTS.items()}),
    "tensors": "{'001': tensor(3, requires_grad=True), '011': array(1)}",
    "defaultdict": f"defaultdict(<class 'int'>, {COUNTS})",
    "most common": repr(Counter(COUNTS).most_common()),
    "colons": "001: 3\n011: 1\n",
    "parallel lists": json.dumps({"shots": 4, "bitstrings": list(COUNTS), "counts": [3, 1]}),
    "series of shots": pd.Series(SHOTS).to_json(),
    "constant circuit": FRAME.assign(circuit="ghz", shots=4, num_qubits=3).to_csv(),
    "shots of one job": "job,bitstring\n" + "".join(f"7,{shot}\n" for shot in SHOTS),
    "restating columns": "bitstring,count,weight,note\n001,2,1,a\n001,1,1,b\n011,1,2,c\n",
    **{form: FRAME.to_json(orient=form) for form in ("columns", "records", "split", "table")},
}
LISTED = {
    "rows": json.dumps(ROWS),
    "an array through pandas": pd.DataFrame(ROWS).to_csv(),
    "one key": json.dumps({"m": ROWS}),
    "tuples": repr(Counter(map(tuple, ROWS))),
    "lists as keys": json.dumps({"[1, 0, 0]": 3, "[1, 1, 0]": 1}),
    "lists in a table": "[1 0 0],3\n[1 1 0],1\n",
    "azure's histogram": repr(
        {str(row): {"outcome": row, "count": ROWS.count(row)} for row in ROWS}
    ),
    "azure": json.dumps(azure([1, 0, 0], [1, 1, 0])),
    "azure registers": json.dumps(
        azure({"Item1": [1, 0], "Item2": 0}, {"Item1": [1, 1], "Item2": 0})
    ),
}


@pytest.mark.parametrize("name", STATED)
def test_a_result_that_states_its_order_is_read_by_it(saved, name):
    content = STATED[name]
    path = saved(content if isinstance(content, str) else json.dumps(content))
    for source in [path] if isinstance(content, str) else [path, content]:
        for order in (None, "qiskit", "q0-first"):
            assert histogram(as_counts(source, bit_order=order)) == COUNTS


def test_an_order_that_was_not_applied_is_reported(caplog):
    as_counts(STATED["reply"], bit_order="qiskit")
    assert not caplog.text
    as_counts(STATED["reply"], bit_order="q0-first")
    assert "state their own bit order, qiskit" in caplog.text


@pytest.mark.parametrize("name", KEYED | LISTED)
def test_other_results_take_an_order(saved, name):
    path = saved((KEYED | LISTED)[name])
    usual, other = ("qiskit", "q0-first") if name in KEYED else ("q0-first", "qiskit")
    assert histogram(read_counts(path)) == histogram(read_counts(path, bit_order=usual)) == COUNTS
    assert histogram(read_counts(path, bit_order=other)) == MIRRORED


def test_integers_are_reversed_at_their_width():
    assert histogram(as_counts({4: 3, 6: 1}, num_bits=3, bit_order="q0-first")) == COUNTS
    assert histogram(as_counts({1: 1}, num_bits=70, bit_order="q0-first")) == {"1" + "0" * 69: 1}
    with pytest.raises(InputError, match="`bit_order` must be"):
        as_counts(COUNTS, bit_order="little")


def test_a_frames_row_numbers_are_never_its_keys():
    frames = [
        *(FRAME, FRAME[::-1], FRAME.iloc[:, ::-1], FRAME.set_index("bitstring")),
        *(pd.DataFrame(COUNTS.items()), pd.DataFrame.from_dict(COUNTS, orient="index")),
        *(pd.Series(SHOTS), pd.Series(SHOTS).value_counts(), pd.DataFrame({"shot": SHOTS})),
        pd.DataFrame([COUNTS]),
        *(BIT_FRAME, BIT_FRAME.value_counts(), pd.Series([2, 1, 1], ["001", "001", "011"])),
        *(FRAME.to_dict(form) for form in ("dict", "list", "records", "split")),
    ]
    for frame in frames:
        assert histogram(as_counts(frame, num_bits=3)) == COUNTS
    for unclear in (FRAME["counts"], FRAME[["counts"]], {"counts": [3, 1]}):
        with pytest.raises(InputError, match="bitstrings"):
            as_counts(unclear, num_bits=3)


REFUSED = [
    ("'circuit' varies", "circuit,bitstring,count\na,001,9\nb,110,8\n"),
    ("'kind' varies", "kind,bitstring,count\na,001,9\na,011,1\nb,110,8\nb,100,2\n"),
    ("'id' varies", "id,bitstring,count\n1,001,9\n1,011,1\n2,110,8\n2,100,2\n"),
    ("'circuit' varies", "circuit,bitstring\n1,001\n1,011\n2,110\n2,100\n"),
    ("'run' varies", "run,q0,q1\na,0,1\na,1,1\nb,0,0\n"),
    ("'job' varies", "job bitstring count\n1 001 9\n1 011 1\n2 110 8\n"),
    ("'circuitId' varies", "circuitId,outcome,count\n1,00,5\n2,11,4\n"),
    ("'x' varies", "x,bitstring,count\nA,00,500\nA,11,500\nB,01,400\nB,10,400\n"),
    ("no name varies", "a,001,9\na,011,1\nb,110,8\n"),
    ("no name varies", pd.concat([FRAME, FRAME]).to_csv()),
    ("second column of counts", "bitstring,count,count_2\n00,5,4\n11,6,3\n"),
    ("'y' may or may not", "bitstring,y\n001,1\n000,0\n"),
    ("line 3: 'x', under 'q0'", "q0,q1,count\n0,1,5\nx,1,3\n1,1,2\n"),
    ("holds bitstrings", {"counts": ["01", "10"], "y": ["1", "0"]}),
    ("not shots", {"probabilities": {"01": 1}}),
    ("'valid' holds bits", "q0,q1,valid\n0,1,1\n1,1,1\n0,0,1\n"),
    ("'label' may or may not hold counts", "bitstring,label\n01,3\n01,3\n10,4\n"),
    ("add up to 1.0", '{"0101": 1.0}'),
    ("add up to 1.0", "01,1.0\n10,0.0\n"),
    ("holds probabilities", "bitstring,shots,probability\n01,100,0.9\n10,100,0.1\n"),
    ("not shots", {"Histogram": ["[0, 1]", 1.0]}),
    ("not shares of its 4", braket([0], "", measurementProbabilities={"0": 0.6, "1": 0.4})),
    ("other qubits", braket([0, 1, 2], "bit[1] b; b[0] = measure $5;")),
    ("order of the measurements", {"data": ROWS, "y": column(0)}),
    ("could hold the shots", {"data": SHOTS, "y": ["1"] * 4, "shots": 4}),
    ("bit_order is 'little'", {"counts": COUNTS, "bit_order": "little"}),
    ("results of 2 circuits", {"results": [rest(c=(1, 0)), rest(c=(1, 1))]}),
    ('no key "counts"', {"id": "example", "backend": "example"}),
    ("whole number, not True", {"results": [rest(c=(True, 1))]}),
    ("not valid JSON", "{'01': print(5)}"),
]


@pytest.mark.parametrize(("message", "content"), REFUSED)
def test_where_two_readings_remain_the_cause_is_named(saved, message, content):
    with pytest.raises(InputError, match=message):
        read_counts(saved(content if isinstance(content, str) else json.dumps(content)))


@pytest.mark.parametrize("name", ["data", "counts", "samples", "results", "num_bits", "memory"])
def test_a_registers_name_decides_nothing(name):
    circuit = QuantumCircuit(QuantumRegister(4), ClassicalRegister(3, name), ClassicalRegister(1))
    circuit.x([0, 3])
    circuit.measure(range(4), range(4))
    sampled = StatevectorSampler().run([circuit], shots=2).result()
    run = BasicSimulator().run(circuit, shots=2).result()
    for result in (sampled, sampled[0], sampled[0].data, run, run.to_dict()):
        assert histogram(as_counts(result)) == {"1001": 2}


def test_a_circuit_and_a_register_are_chosen_in_any_format(saved):
    path = saved(json.dumps({"results": [rest(c=(2, 1), y=(1, 0)), rest(c=(2, 2), y=(1, 1))]}))
    assert [histogram(each) for each in counts_by_circuit(path)] == [{"001": 1}, {"110": 1}]
    assert histogram(read_counts(f"{path}#1")) == {"110": 1}
    assert histogram(read_counts(f"{path}#1.c")) == {"10": 1}
    assert histogram(read_counts(f"{saved(json.dumps([COUNTS, MIRRORED]))}#1")) == MIRRORED


def test_a_zip_is_read_if_it_holds_one_result(tmp_path, monkeypatch):
    def zipped(*names):
        with zipfile.ZipFile(tmp_path / "job.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for name in names:
                archive.writestr(name, json.dumps(STATED["rest"] if "result" in name else {}))
        return tmp_path / "job.zip"

    path = zipped("job/a-info.json", "job/a-result.json", "__MACOSX/job/._a-result.json")
    assert histogram(read_counts(path)) == COUNTS
    assert histogram(read_counts(f"{path}#samples")) == {"0": 4}
    with pytest.raises(InputError, match=r"a-result.json.*b-result.json.*unpack"):
        read_counts(zipped("a-result.json", "b-result.json"))
    with pytest.raises(InputError, match="CSV UTF-8"):
        read_counts(zipped("[Content_Types].xml"))
    monkeypatch.setattr(documents, "_MAX_UNZIPPED_BYTES", 10)
    with pytest.raises(InputError, match="unpacks to more than 10 bytes"):
        read_counts(zipped("a-result.json"))


def test_histograms_that_were_stacked_are_not_pooled():
    with pytest.raises(InputError, match="different circuits"):
        as_counts(pd.concat([FRAME, FRAME]))
    assert as_counts(pd.concat([FRAME[["bitstring"]]] * 2)).total == 4
