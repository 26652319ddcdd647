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
def test_names_numbers_and_lines(saved, options):
    names, numbers, lines = read_numbers(saved("Inputs\n\n" + FRAME.to_csv(**options)))
    assert (names, numbers.tolist(), lines.tolist()) == (["a", "b", "c"], ARRAY.tolist(), [4, 5, 6])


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


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n3,n/a\n", "line 3, column 'b': 'n/a' is not a number"),
        ("1,2\n(3.5),4\n", "line 2, column 1"),
        ("1.5;2\n1,5;2\n", "line 1 has '1.5' and line 2 has '1,5'"),
        ('"1,234",5\n6,7\n', "could mark thousands"),
        ("0,1,2,3\n4,5,6,7\n", "header or data"),
        ("".join(f"{row},0.5\n" for row in range(9)), "row numbers or data"),
    ],
)
def test_an_unclear_table_is_refused(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_numbers(saved(text))
