import numpy as np
import pandas as pd
import pytest

from shared.errors import InputError
from verifier_client.readers.tables import read_numbers

ARRAY = np.array([[0.5, -1.25, 3e-7], [2.0, 0.0, -1.125], [1.5, 4.0, 0.75]])
FRAME = pd.DataFrame(ARRAY, columns=["a", "b", "c"])


@pytest.mark.parametrize(
    "options", [{}, {"index": False}, {"sep": ";", "decimal": ","}, {"sep": "\t", "decimal": ","}]
)
def test_names_and_numbers(saved, options):
    names, numbers = read_numbers(saved("Inputs\n\n" + FRAME.to_csv(**options)))
    assert (names, numbers.tolist()) == (["a", "b", "c"], ARRAY.tolist())


def test_complex_numbers_as_numpy_pandas_and_matlab_write_them(saved, tmp_path):
    array = ARRAY + 1j * ARRAY.T
    np.savetxt(tmp_path / "numpy.csv", array, delimiter=",")
    np.save(tmp_path / "array.npy", array)
    for path in (
        tmp_path / "numpy.csv",
        tmp_path / "array.npy",
        saved(pd.DataFrame(array).to_csv()),
    ):
        assert read_numbers(path)[1].tolist() == array.tolist()
    assert read_numbers(saved("1 + 2i,0\n3,-0.5i\n"))[1].tolist() == [[1 + 2j, 0], [3, -0.5j]]


def test_a_list_of_labels_is_one_column(saved, tmp_path):
    np.save(tmp_path / "labels.npy", [0, 1, 2, 1])
    for path in (tmp_path / "labels.npy", saved(pd.Series([0, 1, 2, 1]).to_csv())):
        assert read_numbers(path)[1].tolist() == [[0], [1], [2], [1]]


@pytest.mark.parametrize("rows", [[[0]], [[0], [1]], [[0, 1]], [[0, 1], [0.6, 0.8]], [[0, 1, 2]]])
def test_a_short_count_from_zero_is_data(saved, rows):
    text = "".join(",".join(map(str, row)) + "\n" for row in rows)
    assert read_numbers(saved(text))[1].tolist() == rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n3,n/a\n", "line 3, column 'b': 'n/a' is not a number"),
        ("1,2\n(3.5),4\n", "line 2, column 1"),
        ("1.5;2\n1,5;2\n", "line 1 has '1.5' and line 2 has '1,5'"),
        ('"1,234",5\n6,7\n', "could mark thousands"),
        ("0,1,2,3\n4,5,6,7\n", "header or data"),
        ("0,1,2,3\n.5,.5,.5,.5\n", "header or data"),
        ("00,01,10,11\n.5,.5,.5,.5\n", "header or data"),
        ("0.5,x,y,z\n.5,.5,.5,.5\n", "header or data"),
        ("#N/A,#N/A\n.6,.8\n", "header or data"),
        (",0\n.6,.8\n.8,.6\n", "header or data"),
        ("1,0\n" + "1,0,0,0,0,0,0,0\n" * 2, "line 1 does not fit"),
        ("1,,,\n" + ".5,.5,.5,.5\n" * 2, "line 1, column 2"),
        ("".join(f"{row},0.5\n" for row in range(9)), "row numbers or data"),
    ],
)
def test_an_unclear_table_is_refused(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_numbers(saved(text))
