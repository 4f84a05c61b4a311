"""Files as people save them: the clean file's table, or an error that names the cause."""

import ast
import re
from datetime import date, datetime, time

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import fbal
from fbal.tables import TableNote, checks, grid
from fbal.tables.reading import read_source

CLEAN = """\
id,place,mass,seen,wild,species
007,Málaga,1234.5,2024-01-31,True,None
012,Zürich,-0.25,2024-02-03,False,
013,Besançon à côté,NA,2024-12-01,True,é
020,N/A,3,?,False,?
"""
TABLE = pd.DataFrame(
    {
        "id": ["007", "012", "013", "020"],
        "place": ["Málaga", "Zürich", "Besançon à côté", None],
        "mass": [1234.5, -0.25, np.nan, 3],
        "seen": pd.to_datetime(["2024-01-31", "2024-02-03", "2024-12-01", None]),
        "wild": [True, False, True, False],
        "species": ["None", None, "é", None],
    }
)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return fbal.read_table(path, **options)

    return write_and_read


def cells(table):
    return table.astype(object).where(table.notna(), None).to_dict("list")


FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1234", "1.234"),
    "thousands spaces": EUROPEAN.replace("1234", "1\u00a0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank rows": CLEAN.replace("\n012", "\n\n  \n012") + ",,,,,\n\n",
    "title": "Field notes, 2024\n\n" + CLEAN,
    "padded title": "Field notes;;;;;\n;;;;;\n" + EUROPEAN,
    "comment as wide as the header": "# a, b, c, d, e, f\n" + CLEAN,
    "wide title": "Notes, by us, of May, in Spain\n\n" + CLEAN,
    "header repeated": CLEAN.replace("013,", CLEAN.splitlines()[0] + "\n013,"),
    "empty label left off": CLEAN.replace("False,\n", "False\n"),
    "rule under the header": CLEAN.replace("007,", "--,--,-,,,\n007,"),
    "end-of-file mark": CLEAN + "\x1a",
    "title that starts with a quotation": '"Best" nests\n\n' + CLEAN,
    "no final line end": CLEAN.rstrip(),
    "quotes after spaces": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN).replace(",", ", "),
    "separator hint": "sep=;\n" + EUROPEAN,
    "padding": CLEAN.replace("Málaga", "Málaga\0\0"),
    "spaces": CLEAN.replace(",", " , "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "separate accents": CLEAN.replace("é", "e\u0301"),
    "minus sign": CLEAN.replace("-0.25", "−0.25"),
    "brackets": CLEAN.replace("-0.25", "(0.25)"),
    "exponent": CLEAN.replace("1234.5", "1.2345E+03"),
    "currency": CLEAN.replace("1234", "$1234").replace("-0.", "-$0.").replace(",3,", ",$3,"),
    "spreadsheet error": CLEAN.replace(",NA,", ",#DIV/0!,"),
    "upper-case booleans": CLEAN.replace("True", "TRUE").replace("False", "FALSE"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_table(read, form):
    assert cells(read(FORMS[form])) == cells(TABLE)


def test_a_windows_code_page_is_read_and_named(read):
    with pytest.warns(TableNote, match="not UTF-8.*encoding="):
        assert cells(read(EUROPEAN.encode("cp1252"))) == cells(TABLE)
    assert read("a,b\nżółć,1\n".encode("cp1250"), encoding="cp1250").a[0] == "żółć"


def test_an_accent_far_down_the_file_is_read(read):
    assert read("a,b\n" + f"{'x' * 500},1\n" * 1000 + "é,2\n").a.iloc[-1] == "é"


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_typed_files(tmp_path, suffix):
    path = tmp_path / f"table.{suffix}"
    table = TABLE.assign(place=TABLE.place.fillna("N/A"))
    getattr(table, "to_excel" if suffix == "xlsx" else "to_parquet")(path, index=False)
    assert cells(fbal.read_table(path)) == cells(TABLE)


def test_a_workbook_with_a_title_notes_and_numbers_as_text(tmp_path):
    rows = [["Survey", "", ""], [""] * 3, ["a", "b", "c"]]
    rows += [[1.234, "1,5", datetime(2024, 2, 1)], [2.125, "2,5", ""]]
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as writer:
        pd.DataFrame(["Read me"]).to_excel(writer, sheet_name="notes", header=False, index=False)
        pd.DataFrame(rows).to_excel(writer, sheet_name="x", header=False, index=False, startcol=1)
    expected = {"a": [1.234, 2.125], "b": [1.5, 2.5], "c": [datetime(2024, 2, 1), None]}
    assert cells(fbal.read_table(path)) == expected


def test_two_tables_in_a_workbook_need_a_choice(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as writer:
        for year in (2023, 2024):
            pd.DataFrame({"a": [year], "b": 1}).to_excel(writer, sheet_name=str(year), index=False)
    with pytest.raises(ValueError, match="sheet=: '2023', '2024'"):
        fbal.read_table(path)
    assert fbal.read_table(path, sheet="2024").a[0] == 2024


def column(*values, separator=";"):
    return "".join(
        f"{value}{separator}{'yx'[row > 0]}\n" for row, value in enumerate(["a", *values])
    )


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        (["1.234", "2.500"], {"decimal": ","}, [1234, 2500]),
        (["1,234", "2,500"], {"decimal": ","}, [1.234, 2.5]),
        (["1,234", "2,500"], {"decimal": "."}, [1234, 2500]),
        (["+5", "5.", ".5"], {}, [5, 5, 0.5]),
        (["0,234", "2,500"], {}, [0.234, 2.5]),
        (["12%", "7.5%"], {}, [12, 7.5]),
        (["3 kg", "4.5 kg"], {}, [3, 4.5]),
        (["$1,200.00", "$-", "$ (5.00)", "($7.00)"], {}, [1200, 0, -5, -7]),
        (["1,50 €", "-   €"], {}, [1.5, 0]),
        (["R$ 1.234,50", "-R$ 5,00"], {}, [1234.5, -5]),
        (["₹1,000.50", "₹3"], {}, [1000.5, 3]),
        (["2024/01/31 3:04 PM GMT+1"], {}, [datetime(2024, 1, 31, 14, 4)]),
        (["2024-01-31 15:04 UTC-05:30"], {}, [datetime(2024, 1, 31, 20, 34)]),
        (['"A" or "B"', '""x"" y', '"a;b" '], {}, ['"A" or "B"', '""x"" y', "a;b"]),
        ([r'"a \"b\" c"', "x"], {}, [r'"a \"b\" c"', "x"]),
        (["1 Yes", "2 No"], {}, ["1 Yes", "2 No"]),
        (["1.5", "inf", "-Inf"], {}, [1.5, np.inf, -np.inf]),
        (["1,5", "Infinity"], {}, [1.5, np.inf]),
        (["inf", "INF"], {}, ["inf", "INF"]),
        (["1.5", "1.50", "1.1", "1.10"], {}, [1.5, 1.5, 1.1, 1.1]),
        (["1"] * 400 + ["007"], {}, ["1"] * 400 + ["007"]),
        (["1"] * 400 + ["0x1F"], {}, ["1"] * 400 + ["0x1F"]),
        (["1"] * 400 + ["2,5"], {}, [1] * 400 + [2.5]),
        (["2,5"] * 400 + ["1.234"], {}, [2.5] * 400 + [1234]),
        (["1e-300", "2"], {}, [1e-300, 2]),
        (["0.1234567890123456789", "2"], {}, [0.1234567890123456789, 2]),
        (
            ["12345678901234567", "12345678901234568"],
            {},
            ["12345678901234567", "12345678901234568"],
        ),
        (["1.10", "1.1"], {"text": "a"}, ["1.10", "1.1"]),
        (["None", "1", "2"], {}, ["None", "1", "2"]),
        (["Na", "null", "nan", "-", "none"], {}, ["Na", "null", "nan", "-", "none"]),
        (["NA", "EU"], {"missing": []}, ["NA", "EU"]),
        (["2", "3", "4", "5more"], {}, ["2", "3", "4", "5more"]),
        (["1", "-999"], {"missing": "-999"}, [1, None]),
        (["01/02/2024"], {"dayfirst": True}, [datetime(2024, 2, 1)]),
        (["01/02/2024"], {"dayfirst": False}, [datetime(2024, 1, 2)]),
        (["2024-01-02"], {"dayfirst": True}, [datetime(2024, 1, 2)]),
        (["01.02.2024", "31.01.2024"], {}, [datetime(2024, 2, 1), datetime(2024, 1, 31)]),
        (["1/2/24", "1/31/24 3:00 PM"], {}, [datetime(2024, 1, 2), datetime(2024, 1, 31, 15)]),
        (["2 Jan 2024", "March 3, 2024"], {}, [datetime(2024, 1, 2), datetime(2024, 3, 3)]),
        (["2024-01-02T05:30+05:30", "2024-01-02T00:00Z"], {}, [datetime(2024, 1, 2)] * 2),
        (['"two\nlines"', '"a;""b"""'], {}, ["two\nlines", 'a;"b"']),
    ],
)
def test_a_column(read, values, options, expected):
    assert cells(read(column(*values), **options))["a"] == expected


def test_other_columns_settle_a_decimal_mark(read):
    assert cells(read("a;b\n1.234;1,5\n")) == {"a": [1234], "b": [1.5]}
    assert cells(read('a,b\n"1,234",1.5\n')) == {"a": [1234], "b": [1.5]}
    assert cells(read("a,b\n1.234,x\n")) == {"a": [1.234], "b": ["x"]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (column("1.234", "12"), "'1.234' in row 2, column 'a', could be thousands.*decimal="),
        (column('"1,234"', separator=","), "could be thousands"),
        ('a,b\n1.234,"1,5"\n', "could be thousands"),
        (column("2024-13-01"), "'2024-13-01' in row 2, column 'a', is not a date"),
        (column("1.5", "2.5", "3,5"), "'3,5' in row 4"),
        (column(*range(9), "about 3"), "'about 3' in row 11, column 'a'.*text=.*missing="),
        (column("kg", *range(9)), "'kg' in row 2"),
        (column("2 m", "30 mm"), "'30 mm' in row 3, column 'a', has another unit than '2 m'"),
        (column("3 kg", "4 lb"), "another unit"),
        (column("$3", "€4"), "another unit"),
        (column("3 €", "4 $"), "another unit"),
        (column("R$3", "US$4"), "another unit"),
        (column("50%", "0.4"), "another unit"),
        (column("How tasty?", "QID1", *[1, 2] * 9), "'How tasty.' in row 2.*second header"),
        (column("01/02/2024", "03/04/2024"), "'01/02/2024' in row 2.*dayfirst="),
        (column("31/01/2024", "01/31/2024"), "'01/31/2024' in row 3.*other way round"),
        (column("2024-02-30"), "'2024-02-30' in row 2, column 'a', is not a date"),
        (column(*(f"2024-01-0{day}" for day in range(1, 9)), "soon"), "'soon' in row 10"),
        ("a,b,a\n1,2,3\n", "More than one column is called 'a'"),
        ("a,b\n1,2,3\n", "Row 2 has 3 cells"),
        ("a,b,c\n1,2,3\n1,2,3,4\n", "Row 3 has 4 cells"),
        ("a,b,y\nred,big,yes\nred,yes\n", "Row 3 has 2 cells"),
        ("a,b,y\n" + "1,2,0\n3,4,\n" * 6 + "5,1\n", "Row 14 has 2 cells"),
        ("t,v\n" + "1,2\n" * 6 + "# restart\n" + "3,4\n" * 6, "Row 8 has 1 cells"),
        ('a,b\n1,"x\ny"\n2,"Hi, you" he said\n', "quote is out of place in row 3"),
        ("1.0e+00,2.5e+00\n3.0e+00,4.0e+00\n", "Row 1 looks like data"),
        ("a,b,c,y\n1,2,3,p\n1,2", "Row 3 has 2 cells"),
        ("a,b,y\nx,2,p\nSource: us\nSee also\n", "Row 3 has 1 cells.*if it is a note"),
        ('a\tb\ty\n1\t"Hi\tp\n2\tok\tq\n3\t"Bye\tp\n', "quote is out of place in row 2"),
        ('a,b\n1,"open\n2,x\n', "quote is out of place"),
        ("5.1,3.5,setosa\n4.9,3.0,virginica\n", "Row 1 looks like data.*header=1"),
        ("red,yes\nred,no\nblue,yes\n", "Row 1 looks like data"),
        ("# made by logger, v2\na,b\nx,y\n", "Row 1 looks like data or a comment"),
        ("a,b\nx,1\ny,2\nTotal,3\n", "Row 4 is a row of totals"),
        ("a,y\n" + "good,p\n" * 9 + "Source: us\n", "Row 11 looks like a note"),
        ("a,b,y\n" + "good,1,p\n" * 9 + ",,\nSource: us,,\n", "Row 12 looks like a note"),
        (",a,b\n,x,1\n,Total,3\n", "Row 3 is a row of totals"),
        ("a,b\n", "no rows below its header"),
        ("", "empty"),
        (bytes(range(256)) * 4, "not text"),
    ],
)
def test_what_is_ambiguous_or_broken_is_refused(read, content, cause):
    with pytest.raises(ValueError, match=f"Cannot read table.csv.*{cause}"):
        read(content)


def test_another_separator_must_be_named(read):
    with pytest.raises(ValueError, match=r"one column.*separator="):
        read(CLEAN.replace(",", "|"))
    assert cells(read(CLEAN.replace(",", "|"), separator="|")) == cells(TABLE)


def test_header_names_the_row(read):
    assert cells(read("x,y\n2023,2024\n1,2\n", header=2)) == {"2023": [1], "2024": [2]}


@pytest.mark.parametrize("name", ["broken.xlsx", "broken.parquet"])
def test_a_damaged_file_is_named(tmp_path, name):
    (tmp_path / name).write_text(CLEAN)
    with pytest.raises(ValueError, match=f"Cannot read {name}"):
        fbal.read_table(tmp_path / name)


@pytest.mark.parametrize("label", ["setosa", 3, 3.71, True])
def test_an_empty_label_column_takes_any_label(read, label):
    table = read("x,y\n1,\n2,\n")
    table.loc[0, "y"] = label
    assert cells(table)["y"] == [label, None]


def test_a_table_that_pandas_wrote_comes_back(read):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 3)) ** 9, columns=list("abc"))
    assert_frame_equal(read(table.to_csv()).drop(columns="unnamed"), table, check_exact=True)


def test_a_long_file_with_repeats_comes_back_and_a_late_fault_has_its_row(read):
    rng, n_rows = np.random.default_rng(0), 20_100
    table = pd.DataFrame({"a": rng.normal(size=n_rows).round(2), "b": rng.integers(9, size=n_rows)})
    table["c"] = rng.choice(["x", "y", None], n_rows)
    content = "Title\n" + table.to_csv(index=False)
    assert cells(read(content)) == cells(table)
    with pytest.raises(ValueError, match="'1,5' in row 20103, column 'a'"):
        read(content + '"1,5",1,x\n' * 2)
    with pytest.raises(ValueError, match="Row 20103 has 4 cells"):
        read(content + "1,1,x,x\n")


@pytest.mark.parametrize("what", ["rows", "columns", "cells"])
def test_a_file_past_a_limit_is_refused(read, monkeypatch, what):
    monkeypatch.setitem(checks.LIMITS, what, 3)
    with pytest.raises(ValueError, match=f"at most 3 {what}"):
        read(CLEAN)


@pytest.mark.parametrize(
    ("form", "suffix"), [("CSV file", "csv"), ("workbook", "xlsx"), ("Parquet file", "parquet")]
)
def test_a_file_of_too_many_bytes_is_refused(tmp_path, monkeypatch, form, suffix):
    path = tmp_path / f"table.{suffix}"
    getattr(TABLE, "to_excel" if suffix == "xlsx" else f"to_{suffix}")(path)
    monkeypatch.setitem(grid.MAX_MEGABYTES, form, 0.0001)
    with pytest.raises(ValueError, match=f"reads a {form} of at most"):
        fbal.read_table(path)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a,,y\n1,x,p\n2,,q\n", {"a": [1, 2], "unnamed 2": ["x", None], "y": ["p", "q"]}),
        ("a,y,\n1,p,x\n", {"a": [1], "y": ["p"], "unnamed 3": ["x"]}),
        ("a,b,y\n1,2,4\n3,4\n", {"a": [1, 3], "b": [2, 4], "y": [4, None]}),
        ("a,b,y,z\n1,2\n3,4\n", {"a": [1, 3], "b": [2, 4], "y": [None] * 2, "z": [None] * 2}),
        ('a\tb\n1\t"Hi" he said\n2\t5" disk\n', {"a": [1, 2], "b": ['"Hi" he said', '5" disk']}),
        ("# made by logger, v2\na,b\n1,x\n", {"a": [1], "b": ["x"]}),
        ("# a,b\n1.0e+00,2.5e+00\n", {"# a": [1], "b": [2.5]}),
        ("a,y\n1,p\n" + "2\n" * 20, {"a": [1] + [2] * 20, "y": ["p"] + [None] * 20}),
        (",text\n0,good\n1,bad\n", {"unnamed": [0, 1], "text": ["good", "bad"]}),
        ("# a,b\n1,x\n", {"# a": [1], "b": ["x"]}),
        ("a,b\n-,-\n+,-\n", {"a": ["-", "+"], "b": ["-", "-"]}),
        ("#,b\n1,x\n", {"#": [1], "b": ["x"]}),
        ("a,b\n\nx,NA\ny,2\n", {"a": ["x", "y"], "b": [None, 2]}),
        ("Site:,Lyon\nDay:,3\na,b,c\n1,2,x\n", {"a": [1], "b": [2], "c": ["x"]}),
        ("review text\ngood\nnot good\n", {"review text": ["good", "not good"]}),
    ],
)
def test_an_untidy_file(read, content, expected):
    assert cells(read(content)) == expected


def advice(read, content, keyword):
    """The first value that the error proposes for a keyword."""
    with pytest.raises(ValueError, match=f"{keyword}=") as error:
        read(content)
    value = re.search(rf"""{keyword}=(\[.*?]|'.*?'|".*?"|\w+)""", str(error.value))[1]
    return {keyword: ast.literal_eval(value)}


@pytest.mark.parametrize(
    ("content", "keyword", "expected"),
    [
        (column("1.234", "12"), "decimal", [1.234, 12]),
        (column("1.1", "1.2", "1.10"), "decimal", [1.1, 1.2, 1.1]),
        (column("1.1", "1.2", "1.10"), "text", ["1.1", "1.2", "1.10"]),
        (column("01/02/2024"), "dayfirst", [datetime(2024, 2, 1)]),
        (column("2 m", "30 mm"), "text", ["2 m", "30 mm"]),
        (column("none", *[1, 2] * 9), "text", ["none", *["1", "2"] * 9]),
        (column(*range(9), "lost"), "missing", [*range(9), None]),
        (column("EU", "NA", ""), "missing", ["EU", "NA", None]),
        ("2023,2024\n1,2\n", "header", [1]),
        ("Device,X1\nSerial,12\n\nt,v\n" + "1,2\n" * 12, "header", [1] * 12),
        ("a|b\n1|x\n", "separator", [1]),
        ("a b\n1 x\n", "separator", [1]),
    ],
)
def test_following_an_errors_advice_gives_the_table(read, content, keyword, expected):
    table = read(content, **advice(read, content, keyword))
    assert next(iter(cells(table).values())) == expected


def test_advice_on_a_missing_word_keeps_the_usual_ones(read):
    content = "a,y\n" + "".join(f"{number},NA\n" for number in range(9)) + "lost,p\n"
    assert read(content, **advice(read, content, "missing")).y.dropna().tolist() == ["p"]


def test_one_column_with_spaces_can_be_kept_whole(read):
    content = "review text\nvery good\nnot good\n"
    with pytest.raises(ValueError, match='separator="," to keep it whole'):
        read(content)
    assert read(content, separator=",").shape == (2, 1)


def test_a_wrong_encoding_is_named(read):
    with pytest.raises(ValueError, match="not text in latin-99"):
        read(CLEAN, encoding="latin-99")


def test_the_source_has_its_sheet_and_its_cells_as_written(tmp_path):
    pd.DataFrame({"a": ["1,50"], "b": ["NA"]}).to_excel(tmp_path / "book.xlsx", index=False)
    source = read_source(tmp_path / "book.xlsx")
    assert source.sheet == "Sheet1"
    assert source.cells.to_dict("index") == {2: {"a": "1,50", "b": "NA"}}


def test_any_text_that_pandas_wrote_comes_back(read):
    rng = np.random.default_rng(0)
    letters = rng.choice(
        list('ab ,;\t"\n'), (600, 6), p=[0.3, 0.1, 0.15, 0.1, 0.05, 0.05, 0.15, 0.1]
    )
    texts = np.array([f"x{''.join(cell)}".strip() for cell in letters]).reshape(-1, 3)
    table = pd.DataFrame(texts, columns=list("abc"))
    for separator in ",;\t":
        assert cells(read(table.to_csv(index=False, sep=separator))) == cells(table)


def test_a_sheets_cells_keep_their_values(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["n", "day", "at", "flag"])
    book.active.append([3, date(2024, 2, 1), time(9, 30), True])
    book.active.append([4, datetime(2024, 2, 1, 6), time(10), False])
    book.create_sheet("empty")
    book.save(tmp_path / "book.xlsx")
    assert cells(fbal.read_table(tmp_path / "book.xlsx")) == {
        "n": [3, 4],
        "day": [datetime(2024, 2, 1), datetime(2024, 2, 1, 6)],
        "at": ["09:30:00", "10:00:00"],
        "flag": [True, False],
    }
    with pytest.raises(ValueError, match="It is empty"):
        fbal.read_table(tmp_path / "book.xlsx", sheet="empty")


def test_a_stray_cell_far_from_the_table_is_named(tmp_path):
    book = openpyxl.Workbook()
    book.active["T500000"] = "x"
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(ValueError, match="row 500,000, column 20"):
        fbal.read_table(tmp_path / "book.xlsx")
