import bz2
import gzip
import lzma
import unicodedata
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyomo_drlr import InputError, label_table, read_table
from pyomo_drlr.tables.reading import options, source
from tests.tables.helpers import binary, patients, written

FRAME = patients()
CSV = FRAME.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CSV.split("\n", 1)


def text(frame=FRAME, **keywords):
    return frame.to_csv(**{"index": False, "lineterminator": "\n", **keywords})


def zipped(buffer):
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("data.csv", CSV)


def workbook_with_notes(buffer):
    with pd.ExcelWriter(buffer) as writer:
        pd.DataFrame({"Read me": ["Made in May"]}).to_excel(writer, sheet_name="About", index=False)
        FRAME.to_excel(writer, sheet_name="Data", index=False, startrow=2, startcol=1)
        writer.sheets["Data"]["B1"] = "Patients"


def arff():
    kinds = ["integer", "REAL", "{'New York','São Paulo',Zürich}", "{True,False}", "numeric", "{no,yes}"]
    lines = [f"@ATTRIBUTE\t'{name}' {kind}" for name, kind in zip(FRAME, kinds, strict=True)]
    body = text(FRAME.assign(city="'" + FRAME.city + "'"), header=False)
    return "\r\n".join(["% a remark", "@relation 'x y'", *lines, "@data", "%", *body.split("\n")])


def restyled(style):
    return text(FRAME.assign(income=FRAME.income.map(style)), sep=";")


WAYS = {
    "semicolons": lambda: text(sep=";"),
    "tabs": lambda: text(sep="\t"),
    "pipes": lambda: text(sep="|"),
    "spaces": lambda: text(sep=" "),
    "aligned": lambda: FRAME.assign(city='"' + FRAME.city + '"').to_string(index=False),
    "spaces and decimal commas": lambda: text(sep=" ", decimal=",", header=False),
    "padded": lambda: CSV.replace(",", " , "),
    "quoted": lambda: text(quoting=1),
    "quoted and padded": lambda: text(quoting=1).replace(",", ", "),
    "no header": lambda: BODY,
    "numbered header": lambda: "0,1,2,3,4,5\n" + BODY,
    "years as header": lambda: "age,2019,city,smoker,2020,ill\n" + BODY,
    "numpy header": lambda: "# " + CSV,
    "index": lambda: text(index=True),
    "R row names": lambda: HEADER + "\n" + text(FRAME.set_axis(FRAME.index + 1), index=True, header=False),
    "crlf": lambda: CSV.replace("\n", "\r\n"),
    "cr": lambda: CSV.replace("\n", "\r"),
    "no last line end": CSV.rstrip,
    "bom": lambda: CSV.encode("utf-8-sig"),
    "utf-16": lambda: text(sep="\t", decimal=",").encode("utf-16"),
    "utf-16 without bom": lambda: CSV.encode("utf-16-le"),
    "cp1252": lambda: CSV.encode("cp1252"),
    "decomposed accents": lambda: unicodedata.normalize("NFD", CSV),
    "title": lambda: "Patients, May 2024\n\n" + CSV,
    "padded title": lambda: "Patients,,,,,\nRows:,60,,,,\n,,,,,\n" + CSV,
    "title without header": lambda: "Patients\n" + BODY,
    "comments": lambda: "# made by hand, in a hurry\n" + CSV + "# the end\n",
    "group names": lambda: "Person,,,Habits,,\n" + CSV,
    "units": lambda: f"{HEADER}\nyears,EUR,,,1/s,\n{BODY}",
    "declared separator": lambda: "sep=;\n" + text(sep=";"),
    "blank rows": lambda: CSV.replace("\n", "\n\n  \n,,,,,\n", 5) + ",,,,,\n\n",
    "trailing separators": lambda: HEADER + "\n" + BODY.replace("\n", ",\n"),
    "some trailing separators": lambda: HEADER + "\n" + BODY.replace("\n", ",\n", 55),
    "totals": lambda: CSV + "Total,123.4,,,5,\n",
    "footer": lambda: CSV + "Source: the 2024 survey\n(60 rows)\n",
    "two parts": lambda: text(FRAME[:30]) + "\nPart two\n" + text(FRAME[30:]),
    "decimal commas": lambda: text(sep=";", decimal=","),
    "quoted decimal commas": lambda: text(decimal=","),
    "thousands commas": lambda: restyled("{:,.2f}".format),
    "thousands points": lambda: restyled(lambda x: f"{x:,.2f}".translate(str.maketrans(",.", ".,"))),
    "thousands spaces": lambda: restyled(lambda x: f"{x:,.2f}".replace(",", "\u202f")),
    "currency": lambda: restyled("${:,.2f}".format),
    "typographic minus": lambda: CSV.replace("-", "\u2212"),
    "label spellings": lambda: CSV.replace("yes\n", " YES \n", 3).replace("no\n", "'No'\n", 3),
    "0 and 1 for booleans": lambda: text(FRAME.astype({"smoker": int})),
    "gzip": lambda: gzip.compress(CSV.encode()),
    "bz2": lambda: bz2.compress(CSV.encode()),
    "xz": lambda: lzma.compress(CSV.encode()),
    "zip": lambda: binary(zipped),
    "xlsx": lambda: binary(FRAME.to_excel),
    "xlsx with notes": lambda: binary(workbook_with_notes),
    "parquet": lambda: binary(FRAME.to_parquet),
    "parquet with an index": lambda: binary(FRAME.set_axis(FRAME.index**2).to_parquet),
    "arff": arff,
    "feather": lambda: binary(FRAME.to_feather),
    "json lines": lambda: FRAME.to_json(orient="records", lines=True),
    "stata": lambda: binary(lambda file: FRAME.to_stata(file, write_index=False, version=118)),
    "side remark": lambda: CSV.replace("\n", ",,\n").replace("no,,", "no,checked,ask the lab", 1),
    "side remark in the header": lambda: CSV.replace("\n", ",,\n").replace("ill,,", "ill,,by Ann"),
    "side remark without header": lambda: BODY.replace("\n", ",\n").replace("no,\n", "no,checked\n", 2),
    "remark at the left": lambda: ("," + CSV.replace("\n", "\n,")).replace("no\n,", "no\nlate,", 1)[:-1],
}


@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_saving_gives_the_same_matrix(tmp_path, way):
    sample = label_table(read_table(written(tmp_path, WAYS[way](), "data")))
    numbers = FRAME[["age", "income", "smoker", "rate"]].astype(float)
    numbers = ((numbers - numbers.mean()) / numbers.std(ddof=0)).to_numpy()
    expected = np.hstack([numbers[:, :2], pd.get_dummies(FRAME.city), numbers[:, 2:]])
    np.testing.assert_allclose(sample.encoder().fit_transform(sample.X), expected, atol=1e-12)
    assert sample.y.tolist() == FRAME.ill.tolist()
    assert sample.X.iloc[:, 2].tolist() == FRAME.city.tolist()
    assert sample.unlabelled == 0


def test_rows_keep_their_line_numbers(tmp_path):
    content = 'Title\n\na,b,y\n1,"two\nlines",x\n\n2,b,z\n'
    assert read_table(written(tmp_path, content)).frame.index.tolist() == [4, 7]
    assert read_table(written(tmp_path, "a,y\n\n1,x\n\n\n2,z")).frame.index.tolist() == [3, 6]
    assert read_table(written(tmp_path, binary(workbook_with_notes))).frame.index[0] == 4
    assert read_table(written(tmp_path, arff())).frame.index[0] == 11


@pytest.mark.parametrize("late", ["", "NA", "oops", "1,5"])
def test_a_long_file_reads_as_a_short_one(tmp_path, late):
    values = np.random.default_rng(0).normal(size=(600, 2))
    rows = [f"{a!r};w{i % 3};{b!r};{['+1', '-1'][i < 400]}" for i, (a, b) in enumerate(values.tolist())]
    table = read_table(written(tmp_path, "\n".join(["a;w;b;y", *rows, "", f"{late};w0;2.5;+1"])))
    assert table.frame.b.tolist() == [*values[:, 1], 2.5]
    if late == "oops":
        with pytest.raises(InputError, match="'oops' at line 603"):
            label_table(table)
    else:
        sample = label_table(table)
        np.testing.assert_array_equal(sample.X.a, [*values[:, 0], 1.5 if late == "1,5" else np.nan])
        assert sample.classes == ("-1", "+1")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        ("\n  \n", "empty"),
        (HEADER, "no rows"),
        (bytes(range(256)) * 9, "not a table"),
        ('[{"a": 1, "b": 2}]', "a JSON document"),
        (FRAME.to_json(), "a JSON document"),
        ('{"a": 1}\n{"a": "x"}\n', "JSON lines file cannot be read"),
        (gzip.compress(b"RDX3\nX\n\0\0\0\3"), "R data"),
        (binary(lambda file: np.save(file, np.eye(2))), "NumPy"),
        (binary(FRAME.to_pickle), "pickle"),
        (b"SQLite format 3\0" + bytes(99), "database"),
        (WAYS["stata"]()[:-900], "Stata file cannot be read"),
        (WAYS["feather"]()[:-200], "Feather file cannot be read"),
        (CSV[:-12], "Line 61 has 4 cells"),
        (CSV.replace("no\n", "no\nhalf a row\n", 1), "has 1 cell"),
        ("id,a,y\nu1,1,no\nu2,2,yes\nu3,3,no\nu", "Line 5 has 1 cell"),
        (CSV + "1,2,x,y,True,3,no\n", "Line 62 has 7 cells"),
        (CSV.replace("yes", '"yes', 1), "opens a quote"),
        (CSV.replace("New York", '"New York', 2), "opens a quote"),
        (CSV + '1,2,x,True,3,"no\n', "Line 62 opens a quote"),
        ("a,b,c,d\n1,2,3\n4,5,6\n", "Line 2 has 3 cells"),
        ("x,y\n1,5,no\n3,5,yes\n", "Line 2 has 3 cells"),
        (gzip.compress(CSV.encode())[:-20], "cut off"),
        (binary(FRAME.to_excel)[:-200], "cut off"),
        (binary(FRAME.to_parquet)[:-200], "cut off"),
        (arff().replace("True,", "Maybe,", 2).replace("{Maybe", "{True"), r"Line 1\d of the ARFF"),
        ("1 1:2\n-1 3:1\n# remark\n1 2:x\n", "Line 4 is not valid LIBSVM"),
        ("1 1:2\n-1 3:1e300\n", "Line 2 is not valid LIBSVM"),
        ("1 1:2\n-1 2000000000:1\n", "Line 2 is not valid LIBSVM"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_broken_file_gets_a_message_with_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_table(written(tmp_path, content))


def test_flags_override_what_is_inferred(tmp_path):
    path = written(tmp_path, "x~y\njunk~junk\n1.234~да\n-999~нет\n".encode("cp1251"))
    flags = {"separator": "~", "encoding": "cp1251", "decimal": ",", "missing": ["-999"]}
    frame = read_table(path, skip_lines=2, header=False, **flags).frame
    np.testing.assert_array_equal(frame.column1, [1234, np.nan])
    assert frame.column2.tolist() == ["да", "нет"]
    assert read_table(written(tmp_path, "3,1\n1,2\n2,1\n"), header=True).frame.columns.tolist() == ["3", "1"]
    book = written(tmp_path, binary(workbook_with_notes))
    assert read_table(book, sheet="about").frame.columns.tolist() == ["Read me"]
    with pytest.raises(InputError, match="'About', 'Data'"):
        read_table(book, sheet="3")


@pytest.mark.parametrize(
    "flags",
    [{"separator": "ab"}, {"decimal": ";"}, {"encoding": "nope"}, {"format": "x"}, {"skip_lines": -1}],
)
def test_a_bad_flag_is_refused(tmp_path, flags):
    with pytest.raises(InputError):
        read_table(written(tmp_path, CSV), **flags)


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    for path in (tmp_path, tmp_path / "absent.csv"):
        with pytest.raises(InputError, match=f"{path.name}: Cannot read"):
            read_table(path)


def test_a_line_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MAX_LINE_BYTES", 20)
    with pytest.raises(InputError, match="Line 1 is longer than the limit"):
        read_table(written(tmp_path, CSV))


@pytest.mark.parametrize(
    "limit", [(options, "MAX_ROWS"), (options, "MAX_CELLS"), (options, "MAX_COLUMNS"), (options, "MAX_BYTES")]
)
@pytest.mark.parametrize("way", ["gzip", "xlsx", "parquet", "arff", "stata", "feather"])
def test_a_table_past_a_limit_is_refused(tmp_path, monkeypatch, limit, way):
    monkeypatch.setattr(*limit, 5)
    with pytest.raises(InputError, match="limit"):
        read_table(written(tmp_path, WAYS[way]()))


def test_merged_cells_count_in_each_row_and_a_far_cell_adds_few_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in (
        [],
        [None, "site", "dose", "y"],
        [None, "North", 1, "a"],
        [None, None, 2, "b"],
        [None, "West", 3, "a"],
    ):
        book.active.append(row)
    book.active.merge_cells("B3:B4")
    book.active["B50000"] = "checked"
    table = read_table(written(tmp_path, binary(book.save)))
    assert label_table(table).X.site.tolist() == ["North", "North", "West"]
    assert (len(table.frame), table.frame.index[-1]) == (1004, 50000)


def test_parquet_decimals_are_numbers_whatever_the_other_columns_hold(tmp_path):
    frame = pd.DataFrame({"a": [Decimal("1.234"), Decimal("2.675")], "b": ["1,5", "2,5"]})
    assert read_table(written(tmp_path, binary(frame.to_parquet))).frame.a.tolist() == [1.234, 2.675]


def test_libsvm_that_stops_in_mid_line_is_pointed_out(tmp_path):
    assert "cut off" in label_table(read_table(written(tmp_path, "1 1:2\n-1 2:1"))).notes[0]


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", "Größe Zürich Malmö"),
        ("cp1251", "город Москва Казань"),
        ("cp1254", "şehir İzmir Aydın"),  # noqa: RUF001
        ("cp932", "解約の理由 あります ありません"),
        ("cp949", "지역 서울 부산"),
        ("gbk", "城市 北京 上海"),
    ],
)
def test_a_code_page_is_guessed_with_a_note(tmp_path, encoding, words):
    name, *cities = words.split()
    content = f"{name},y\n" + f"{cities[0]},1\n{cities[1]},0\n" * 10
    table = read_table(written(tmp_path, content.encode(encoding)))
    assert table.frame[name].tolist() == cities * 10
    assert all(part in table.notes[0] for part in (table.encoding, name, "encoding="))
    assert not read_table(tmp_path / "data.csv", encoding=encoding).notes
    assert not read_table(written(tmp_path, content.encode("utf-16"))).notes


def test_the_note_on_a_wrong_guess_shows_the_garbled_letters(tmp_path):
    content = "a,y\n" + "x,1\n" * 50 + "w" * 99 + " spłacił,0\n"
    assert "sp³aci³" in read_table(written(tmp_path, content.encode("cp1250"))).notes[0]
    with pytest.raises(InputError, match="encoding="):
        label_table(read_table(written(tmp_path, "a,spłacił\n1,0\n2,1\n".encode("cp1250"))), "spłacił")


@pytest.mark.parametrize("header", [None, True])
@pytest.mark.parametrize("line", [0, 1, 12])
def test_remarks_beside_a_table_of_words_are_no_header(tmp_path, header, line):
    rows = ["outcome,colour,,,", *(f"{['left', 'kept'][i % 2]},{'rgb'[i % 3]},,," for i in range(20))]
    rows[line] = (
        rows[line][:-1] + "rang twice,no answer" if line == 0 else rows[line][:-2] + "rang,twice,more"
    )
    table = read_table(written(tmp_path, "\n".join(rows)), header=header)
    assert (table.frame.columns.tolist(), len(table.frame)) == (["outcome", "colour"], 20)
    assert f"beside the table on line {line + 1}" in table.notes[0]


def test_a_column_that_is_named_or_mostly_filled_is_no_remark(tmp_path):
    frame = read_table(written(tmp_path, "a,,rare\n" + "1,x,\n2,y,\n" * 5 + "3,x,z\n")).frame
    assert frame.columns.tolist() == ["a", "column2", "rare"]


def test_a_header_that_was_asked_for_is_taken(tmp_path):
    rows = "1,2,3,no\n4,5,6,yes\n" * 2 + "7,8,9,no\n"
    frame = read_table(written(tmp_path, ",,,y\n" + rows), header=True).frame
    assert (frame.columns[-1], len(frame)) == ("y", 5)
    frame = read_table(written(tmp_path, "Title\na,,,\nb,c,d,e\n" + rows), header=True, skip_lines=1).frame
    assert frame.columns[0] == "a"


@pytest.mark.parametrize(
    ("heading", "expected"),
    [
        ("old,old,new,new,result\nkg,bpm,kg,bpm,y", "old kg,old bpm,new kg,new bpm,y"),
        ("old,,new,,y\nkg,bpm,kg,bpm,", "old kg,old bpm,new kg,new bpm,y"),
        ("Title\nage,pressure,,dose,y\n,upper,lower,,", "age,pressure upper,pressure lower,dose,y"),
        ("2019,2019,2020,2020,\nkg,bpm,kg,bpm,y", "2019 kg,2019 bpm,2020 kg,2020 bpm,y"),
        ("age,pay,,,y\n,2019,2020,2021,", "age,pay 2019,pay 2020,pay 2021,y"),
        ("From,Ann,,,\n,b,c,d,y", "column1,b,c,d,y"),
        ("Person,,Habits,,\na,b,c,d,y", "a,b,c,d,y"),
        ("a,b,c,d,y\nkg,cm,s,m,", "a,b,c,d,y"),
    ],
)
def test_two_rows_name_the_columns_where_one_does_not(tmp_path, heading, expected):
    lines = (heading + "\n1,2,3,4,no\n5,6,7,9,yes\n2,2,1,4,no\n8,6,7,1,yes").split("\n")
    book = openpyxl.Workbook()
    for line in lines:
        book.active.append(line.split(","))
    for content in ("\n".join(lines), binary(book.save)):
        frame = read_table(written(tmp_path, content)).frame
        assert (frame.columns.tolist(), frame.iloc[:, 0].tolist()) == (expected.split(","), [1, 5, 2, 8])


def test_formulas_without_values_are_named(tmp_path):
    book = openpyxl.Workbook()
    book.active.append([None, "a", "double", "some", "empty", "y"])
    for row in range(2, 8):
        book.active.append([None, row, f"=2*B{row}", "=1+1" if row == 4 else 3, None, row % 2])
    table = read_table(written(tmp_path, binary(book.save)))
    assert "'double', 'some', the sheet has formulas with no stored values" in table.notes[0]
    assert list(table.unusable) == ["double"]
    assert label_table(table).left_out["double"] == "formulas with no stored values"


def test_row_names_are_marked(tmp_path):
    named = FRAME.rename_axis("case").set_axis(pd.Index(FRAME.index**2, name="case"))
    for content, expected in [
        (WAYS["index"](), "column1"),
        (WAYS["R row names"](), "column1"),
        (binary(named.to_parquet), "case"),
        (BODY, None),
        (text(FRAME.set_index("rate").rename_axis(None), index=True), None),
        (text(FRAME.set_index("city").rename_axis(None), index=True), None),
        (CSV, None),
    ]:
        assert read_table(written(tmp_path, content)).row_names == expected


def test_kept_columns_come_as_written(tmp_path):
    ids = ["007", "NA", "12345678901234567890", "1.50", ""]
    path = written(tmp_path, "Case No,y\n" + "".join(f"{cell},{at % 2}\n" for at, cell in enumerate(ids)))
    assert read_table(path, keep=["case_no"]).verbatim == {"Case No": ids}
    with pytest.raises(InputError, match="no column 'z'"):
        read_table(path, keep=["z"])
    path = written(tmp_path, binary(pd.DataFrame({"id": [2**60 + 1], "y": [0]}).to_parquet))
    assert read_table(path, keep="id").verbatim == {"id": [str(2**60 + 1)]}


def test_repeated_names_are_numbered(tmp_path):
    table = read_table(written(tmp_path, "a,a,a (2),y\n1,2,3,u\n4,5,6,v\n"))
    assert table.frame.columns.tolist() == ["a", "a (3)", "a (2)", "y"]
    assert "a (3)" in table.notes[0]


def test_libsvm_keeps_indices_labels_and_empty_rows(tmp_path):
    sample = label_table(read_table(written(tmp_path, "# x\n+1 1:2 3:0.5\n-1\n\n-1 2:1 # y\n")))
    assert sample.X.toarray().tolist() == [[2, 0, 0.5], [0, 0, 0], [0, 1, 0]]
    assert (sample.y.tolist(), sample.lines.tolist()) == (["+1", "-1", "-1"], [2, 3, 5])
    assert sample.encoder().fit(sample.X).get_feature_names_out().tolist() == ["x1", "x2", "x3"]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.tuples(*[st.floats(-1e100, 1e100)] * 3), min_size=2, max_size=8),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), (" ", ".")]),
    st.booleans(),
)
def test_unscaled_numbers_arrive_exactly(tmp_path_factory, rows, marks, header):
    frame = pd.DataFrame(rows * 2, columns=list("abc")).assign(y=[0] * len(rows) + [1] * len(rows))
    content = text(frame, sep=marks[0], decimal=marks[1], header=header)
    sample = label_table(read_table(written(tmp_path_factory.getbasetemp(), content), decimal=marks[1]))
    assert sample.encoder("none").fit_transform(sample.X).tolist() == list(map(list, rows * 2))


TOKENS = [*',;\t "\n\r#-.:%?{}(01', "\0", "é", "NA", "1e999", "\n\n", "@data\n", "yes", ""]
SEEDS = [text(FRAME[:6]), text(FRAME[:3], sep=" ", header=False), arff()[:500], "1 1:2 3:4\n-1 2:1\n1 1:1\n"]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.sampled_from(SEEDS),
    st.lists(st.tuples(st.integers(0, 500), st.integers(0, 20), st.sampled_from(TOKENS)), max_size=6),
)
def test_a_mangled_file_gives_finite_numbers_or_a_message(tmp_path_factory, content, edits):
    for at, length, token in edits:
        at %= len(content) + 1
        content = content[:at] + token + content[at + length :]
    try:
        sample = label_table(read_table(written(tmp_path_factory.getbasetemp(), content)))
    except InputError:
        return
    matrix = sample.encoder().fit_transform(sample.X)
    assert matrix.shape[0] == len(sample.y)
    assert np.isfinite(matrix.sum())


@pytest.mark.parametrize("word", ["café", "€", "€€€", "°C", "m²", "Größe", "ação", "“ok”", "Þór", "Žilina"])
def test_a_few_western_letters_are_no_other_script(tmp_path, word):
    for content in (f"a,{word}\n" + "1,0\n3,1\n" * 10, "a,b\n" + f"1,{word}\n3,tea\n" * 10):
        assert word in read_table(written(tmp_path, content.encode("cp1252"))).frame.to_csv()


def test_a_kept_number_of_a_sheet_is_as_the_sheet_shows_it(tmp_path):
    frame = pd.DataFrame({"id": [1.234, "1.2340", 7], "y": [0, 1, 0]})
    path = written(tmp_path, binary(lambda file: frame.to_excel(file, index=False, startrow=2, startcol=1)))
    assert read_table(path, keep="id").verbatim == {"id": ["1.234", "1.2340", "7"]}
