"""Inputs that are read in bulk give what they give a cell at a time."""

import numpy as np
import pandas as pd
import pytest

from shared import bits
from shared.errors import InputError
from verifier_client.data import Counts
from verifier_client.readers import as_counts, as_examples, bit_cells, read_examples

NAMES = ["x0", "x1", "x2", "y"]


@pytest.fixture
def cells(rng):
    return rng.integers(2, size=(300, 4))


def as_matrix(examples):
    return np.column_stack([bits.unpack(examples.inputs, examples.n), examples.labels])


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize(("inputs", "label"), [(bool, bool), (bool, int), (float, bool)])
def test_other_spellings_need_no_csv_module(inputs, label, index, cells, tmp_path, monkeypatch):
    monkeypatch.setattr(bit_cells, "_parse_block", lambda *_: pytest.fail("it was read slowly"))
    frame = pd.DataFrame(cells, columns=NAMES).astype(inputs).astype({"y": label})
    frame.to_csv(tmp_path / "e.csv", index=index)
    assert (as_matrix(read_examples(tmp_path / "e.csv")) == cells).all()
    assert (as_matrix(as_examples(frame)) == cells).all()


@pytest.mark.parametrize("cell", ["1.0.0", "0.01.0", "11.0", "1.00.0", "ÿ"])
def test_a_cell_made_of_spellings_is_no_bit(cell, cells, tmp_path):
    text = pd.DataFrame(cells, columns=NAMES).astype(float).to_csv(index=False)
    (tmp_path / "e.csv").write_text(f"{text}0.0,{cell},1.0,1.0\n", encoding="utf-8")
    with pytest.raises(InputError, match="line 302, column 'x1'"):
        read_examples(tmp_path / "e.csv")


@pytest.mark.parametrize("kind", [int, bool, float])
def test_a_frame_with_a_column_for_each_bit(kind, cells):
    frame = pd.DataFrame(cells, columns=NAMES).astype(kind)[["y", "x2", "x0", "x1"]]
    found, expected = as_counts(frame), Counts.from_rows(bits.pack(cells), 4)
    assert (found.rows == expected.rows).all()
    assert (found.counts == expected.counts).all()
