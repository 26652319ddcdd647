import csv
import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from shared import bits
from shared.errors import InputError
from tests.readers.plain import matrix
from verifier_client.readers import as_examples, read_examples, read_inputs

ARRAY = np.random.default_rng(5).integers(0, 2, (70, 12))
NAMES = [*(f"x{index}" for index in range(11)), "y"]
FRAME = pd.DataFrame(ARRAY, columns=NAMES)
CLEAN = FRAME.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CLEAN.split("\n", 1)
LABEL_FIRST = FRAME[["y", *NAMES[:-1]]].to_csv(index=False, lineterminator="\n")


def savetxt(**options):
    text = io.StringIO()
    np.savetxt(text, ARRAY, **options)
    return text.getvalue()


def with_line(number, text, file=CLEAN):
    lines = file.split("\n")
    lines[number - 1] = text
    return "\n".join(lines)


SAME_EXAMPLES = {
    "clean": CLEAN,
    "no header": BODY,
    "no final newline": CLEAN.strip(),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "csv.writer on windows": CLEAN.replace("\n", "\r\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", " | "),
    "padding": CLEAN.replace(",", ", "),
    "excel's separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "decimal commas": FRAME.astype(float).to_csv(sep=";", decimal=","),
    "quoted decimal commas": FRAME.astype(float).to_csv(decimal=","),
    "index": FRAME.to_csv(),
    "index, no header": FRAME.to_csv(header=False),
    "shuffled index, no header": FRAME.set_axis(np.arange(70)[::-1] * 7).to_csv(header=False),
    "named index": FRAME.to_csv(index_label="sample"),
    "index twice": pd.read_csv(io.StringIO(FRAME.to_csv())).to_csv(),
    "row numbers from R": FRAME.to_csv(index_label=False, quoting=csv.QUOTE_ALL),
    "default names": pd.DataFrame(ARRAY).to_csv(index=False),
    "default names and index": pd.DataFrame(ARRAY).to_csv(),
    "default names and y": pd.DataFrame(ARRAY[:, :-1]).assign(y=ARRAY[:, -1]).to_csv(),
    "label first": LABEL_FIRST,
    "label in the middle": FRAME[[*NAMES[:3], "y", *NAMES[3:-1]]].to_csv().replace("y", "Label"),
    "label by another name": LABEL_FIRST.replace("y", "parity"),
    "reversed": FRAME[NAMES[::-1]].to_csv(),
    "sorted as text": FRAME[sorted(NAMES)].to_csv(),
    "other names": FRAME.set_axis([*"abcdefghijk", "y"], axis=1).to_csv(),
    "true and false": FRAME.astype(bool).to_csv(),
    "german excel": FRAME.map(["FALSCH", "WAHR"].__getitem__).to_csv(sep=";", index=False),
    "mixed types": FRAME.astype({"x3": float, "y": bool}).to_csv(),
    "title": 'Run 3; n = 11\n\nExported,"2 Jan, 2027"\n' + LABEL_FIRST,
    "padded title, no header": "Run 3,,,,,,,,,,,\n" + BODY,
    "comments": "# note, with a comma\n" * 80 + with_line(1, HEADER + "\n# 1,2") + "# end\n",
    "empty rows": "\n\n" + CLEAN.replace("1\n", "1\n\n,,,,,,,,,,,\n  \n"),
    "margins": "".join(f",{line},,\n" for line in CLEAN.split()),
    "notes": FRAME.assign(notes=['odd, "very"', *[""] * 69]).to_csv(),
    "joined files": HEADER + "\n" + BODY[:48] + HEADER + "\n" + BODY[48:],
    "savetxt": savetxt(),
    "savetxt with a header": savetxt(header=" ".join(NAMES), fmt="%3d"),
    "header with another separator": "# " + LABEL_FIRST.replace(",", " ").replace(" ", ",", 11),
    "units in the names": FRAME[NAMES[::-1]].add_suffix(" (bit)").to_csv(),
    "savetxt with commas": savetxt(header=HEADER, delimiter=","),
}


@pytest.mark.parametrize("name", SAME_EXAMPLES)
def test_each_dialect_gives_the_clean_examples(saved, name):
    assert matrix(read_examples(saved(SAME_EXAMPLES[name]))) == ARRAY.tolist()


def test_columns_numbered_from_one_are_renumbered_with_a_note(saved, caplog):
    frame = FRAME.set_axis([*(f"X{index}" for index in range(1, 12)), "Y"], axis=1)
    assert matrix(read_examples(saved(frame.iloc[:, ::-1].to_csv()))) == ARRAY.tolist()
    assert "'X1' x0" in caplog.text


ROW = "0,1," * 5
REFUSED = {
    "it is empty": "\n",
    "no rows of numbers; line 1": HEADER,
    "line 9, column 'x10': '2' is not a bit": with_line(9, ROW + "2,0"),
    "line 2, column 'y': an empty cell": with_line(2, ROW + "1,"),
    "line 1, column 11: '\\?' is not a bit": with_line(1, ROW + "?,0", BODY),
    "line 2, column 'x0': 'NA'": with_line(2, ",".join(["NA"] * 12), LABEL_FIRST),
    "line 2 does not fit": with_line(2, "all values are bits", LABEL_FIRST),
    "line 3, column 'x0': '#REF!'": with_line(3, "#REF!," + ROW + "1"),
    "line 4, column 'x0': '\\(1\\)'": with_line(4, "(1)," + ROW + "1"),
    "line 66 does not fit the table's 12 columns: it has 11": with_line(66, ROW + "1"),
    "line 2 does not fit the table's 12 columns: it has 13": with_line(2, ROW + "1,1,1"),
    "line 5 is not a row": with_line(5, '"' + ROW + "1,1"),
    "line 1 names 11 columns, but the rows have 12": CLEAN.replace("x4,", ""),
    "column 'x10': an empty cell": FRAME.assign(x10="").to_csv(),
    "line 1, column 3: an empty cell": FRAME.assign(x2="").to_csv(index=False, header=False),
    "'x5', but none numbered 4": FRAME.drop(columns="x4").to_csv(),
    "two columns are named 'x3'": CLEAN.replace("x4", "x3"),
    "'xx10' is neither a numbered variable nor the label": CLEAN.replace("x10", "xx10"),
    "no column holds the label": FRAME.drop(columns="y").to_csv(),
    "label could be any of": FRAME.assign(label=1).to_csv(),
    "give each variable a column": "x,y\n0110,1\n1010,0\n",
    "1,025 variables": ("1," * 1025 + "0\n") * 2,
    "inputs are ±1 \\(line 2 has -1\\).*`minus_one_is`": "x0,x1,y\n1,-1,1\n",
    "labels mix -1 \\(line 3\\) with 0 \\(line 2\\)": "x0,y\n1,0\n0,-1\n",
}


@pytest.mark.parametrize("message", REFUSED)
def test_an_unclear_file_gets_a_message_with_the_cause(saved, message):
    with pytest.raises(InputError, match=f"data.csv: .*{message}"):
        read_examples(saved(REFUSED[message]))


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_told_how_to_save(saved, encoding):
    with pytest.raises(InputError, match="CSV UTF-8"):
        read_examples(saved("Données\n" + CLEAN, encoding=encoding))


@pytest.mark.parametrize("minus_one_is", [0, 1])
@pytest.mark.parametrize("signed", [NAMES, NAMES[:-1], ["y"]])
def test_the_flag_applies_to_whichever_part_is_signed(saved, signed, minus_one_is):
    frame = FRAME.copy()
    frame[signed] = np.where(FRAME[signed] == minus_one_is, -1, 1)
    for source in (saved(frame.to_csv()), frame, frame.to_numpy()):
        assert matrix(as_examples(source, minus_one_is=minus_one_is)) == ARRAY.tolist()
        with pytest.raises(InputError, match="`minus_one_is`"):
            as_examples(source)


def test_labels_that_are_all_plus_one_follow_the_flag(saved):
    assert matrix(read_examples(saved("0,1\n1,1\n"), minus_one_is=1)) == [[0, 0], [1, 0]]


@pytest.mark.parametrize(("one", "end"), [("1", "\n"), ("True", "\r\n"), ("1", "\n\n")])
def test_a_file_of_many_blocks_is_read_and_its_lines_counted(saved, one, end):
    text = (BODY * 400).replace("1", one).replace("\n", end)
    assert matrix(read_examples(saved(text))) == ARRAY.tolist() * 400
    line = text.count("\n") + 1
    with pytest.raises(InputError, match=f"line {line}, column 12: '7'"):
        read_examples(saved(text + ROW + "1,7"))
    with pytest.raises(InputError, match=f"mix -1 \\(line {line}\\)"):
        read_examples(saved(text + ROW + "1,-1"), minus_one_is=1)


def test_memory_stays_near_the_packed_size(saved):
    path = saved(("0,1," * 32 + "1\n") * 200_000)
    tracemalloc.start()
    try:
        examples = read_examples(path)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(examples) == 200_000
    assert peak < examples.inputs.nbytes + 4e6 < path.stat().st_size / 4


@pytest.mark.parametrize("n", [1, 8, 63, 64, 65, 1024])
def test_every_width_is_packed_with_clear_high_bits(saved, rng, n):
    array = rng.integers(0, 2, (20, n + 1))
    text = pd.DataFrame(1 - 2 * array).to_csv(index=False, header=False)
    examples = read_examples(saved(text), minus_one_is=1)
    assert np.array_equal(examples.inputs, bits.pack(array[:, :-1]))


def test_numpy_files(tmp_path):
    inputs, labels = ARRAY[:, :-1], ARRAY[:, -1]
    np.save(tmp_path / "0.npy", np.asfortranarray(ARRAY, ">f4"))
    np.savez(tmp_path / "1.npz", y=labels, X=inputs.astype(bool), seed=3)
    np.savez_compressed(tmp_path / "2.npz", labels[:, None], inputs)
    np.savez(tmp_path / "3.npz", data=ARRAY)
    for path in tmp_path.iterdir():
        assert matrix(read_examples(path)) == ARRAY.tolist()


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        read_examples(tmp_path / "absent.csv")


def test_a_pickle_is_never_loaded(tmp_path):
    np.save(tmp_path / "objects.npy", ARRAY.astype(object))
    np.savez(tmp_path / "objects.npz", ARRAY.astype(object))
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="not a NumPy file of plain numbers"):
            read_examples(path)


def test_objects_in_memory():
    reordered = FRAME[NAMES[::-1]]
    for value in (
        ARRAY,
        ARRAY.tolist(),
        (ARRAY[:, :-1], ARRAY[:, -1]),
        (reordered.drop(columns="y"), FRAME["y"]),
        reordered.astype({"y": bool}).assign(notes="fine"),
        pd.DataFrame(ARRAY),
        as_examples(ARRAY),
    ):
        assert matrix(as_examples(value)) == ARRAY.tolist()


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ((ARRAY, ARRAY[1:, 0]), "each row of inputs needs one label"),
        ((FRAME, FRAME["y"]), "column 'y' is no variable"),
        ([[0, 1], [0.5, 1]], "index 1 of the inputs holds '0.5'"),
        ([[0, 1], [1, 257]], "index 1 of the labels holds '257'"),
        ([[0, 1], [1]], "differ in length"),
        (None, "shape"),
    ],
)
def test_unfit_objects(value, message):
    with pytest.raises(InputError, match=message):
        as_examples(value)


@pytest.mark.parametrize("header", [True, False])
def test_inputs_may_lack_labels(saved, header):
    rows, labels = read_inputs(saved(FRAME.drop(columns="y").to_csv(header=header)), n=11)
    assert np.array_equal(rows, bits.pack(ARRAY[:, :-1]))
    assert labels is None
    path = saved(FRAME.to_csv(header=header))
    assert read_inputs(path, n=11)[1].tolist() == ARRAY[:, -1].tolist()
    with pytest.raises(InputError, match="11 variables and a label, but 9 variables are needed"):
        read_inputs(path, n=9)


def test_a_named_label_is_never_taken_for_an_input(saved):
    with pytest.raises(InputError, match="but 12 variables are needed"):
        read_inputs(saved(CLEAN), n=12)
