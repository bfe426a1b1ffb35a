import numpy as np
import pytest
import scipy.io.arff
from hypothesis import given, settings
from hypothesis import strategies as st

from pyomo_drlr import InputError, read_table
from tests.tables.helpers import patients, written

HEAD = "@relation r\n@attribute 'a b' real\n@attribute c{u, 'v, w'} % why\n@attribute s string\n@data\n"


def test_a_plain_file_reads_as_in_scipy(tmp_path):
    frame = patients()[["age", "rate", "ill"]].astype(object)
    frame.iloc[3, 1] = None
    head = "@relation r\n@attribute age numeric\n@attribute rate real\n@attribute ill {no,yes}\n@data\n"
    path = written(tmp_path, head + frame.to_csv(index=False, header=False, na_rep="?"))
    expected, ours = scipy.io.arff.loadarff(path)[0], read_table(path).frame
    np.testing.assert_array_equal(ours[["age", "rate"]], expected[["age", "rate"]].tolist())
    assert ours.ill.tolist() == expected["ill"].astype(str).tolist()


def test_quotes_remarks_and_sparse_rows(tmp_path):
    rows = ["1.5 , \"v, w\", 'it\\'s' % a remark", "2,u,5%", "{1 'v, w', 2 x}", "{ }", "{0 7}"]
    frame = read_table(written(tmp_path, HEAD + "\n".join(rows))).frame
    assert frame.columns.tolist() == ["a b", "c", "s"]
    assert frame.to_numpy().tolist() == [
        [1.5, "v, w", "it's"],
        [2, "u", "5%"],
        [0, "v, w", "x"],
        [0, "u", "0"],
        [7, "u", "0"],
    ]


@pytest.mark.parametrize("row", ["1\tu\tx % why", "1 u 'x'", "1,\tu\t,x", "{0 1, 2 x} % why", "'1'\t'u'\tx"])
def test_tabs_and_spaces_part_values_too(tmp_path, row):
    assert read_table(written(tmp_path, HEAD + row)).frame.to_numpy().tolist() == [[1, "u", "x"]]


def test_attributes_have_their_declared_types(tmp_path):
    kinds = {
        "a": "numeric",
        "size": "{'1,5','2,5'}",
        "region": "{NA,EU}",
        "zip": "string",
        "d": "date yyyyMMdd",
    }
    head = (
        "@relation r\n" + "".join(f"@attribute {name} {kind}\n" for name, kind in kinds.items()) + "@data\n"
    )
    frame = read_table(written(tmp_path, head + "4.170,'1,5',NA,01,20200131\n?,'2,5',?,1,?\n")).frame
    assert frame.iloc[0, :4].tolist() == [4.17, "1,5", "NA", "01"]
    assert frame.d.iloc[0].startswith("2020-01-31")
    assert frame.iloc[1].isna().tolist() == [True, False, True, False, True]


@pytest.mark.parametrize("row", ["1,u", "1,u,x,y", "1,z,x", "1,'u,x", "{3 1}", "{0 1", "{a 1}", "1,u,x,{2}"])
def test_a_bad_row_is_named(tmp_path, row):
    with pytest.raises(InputError, match="Line 7 of the ARFF"):
        read_table(written(tmp_path, f"{HEAD}1,u,x\n{row}\n2,u,y\n"))


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.text("ab,%{}\\'\"é", max_size=8), st.sampled_from("'\""), st.booleans())
def test_any_quoted_text_comes_back(tmp_path_factory, text, quote, sparse):
    cell = quote + f"<{text}>".replace("\\", "\\\\").replace(quote, "\\" + quote) + quote
    content = HEAD + (f"{{2 {cell}}}" if sparse else f"1,u,{cell}")
    assert read_table(written(tmp_path_factory.getbasetemp(), content)).frame.s.tolist() == [f"<{text}>"]
