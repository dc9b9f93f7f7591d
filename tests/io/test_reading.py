"""Each way of saving a table gives the frame that the clean file gives."""

import gzip
import io
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import resolvent as rv

RNG = np.random.default_rng(0)
TRUTH = pd.DataFrame(
    {"Débit": RNG.normal(0, 3000, 40).round(2), "Level": RNG.normal(5, 2, 40).round(2)},
    index=pd.date_range("2021-01-20", periods=40, name="Date"),
)
CLEAN = TRUTH.to_csv(lineterminator="\n")
HEADER, *ROWS = CLEAN.splitlines()


def lines(*rows):
    return "\n".join(rows) + "\n"


def spelled(number, separator=","):
    return TRUTH.map(number).to_csv(sep=separator)


def swap_marks(text):
    return text.translate(str.maketrans(",.", ".,"))


def assert_is_truth(frame):
    assert list(frame.index) == list(TRUTH.index)
    np.testing.assert_allclose(frame.to_numpy(), TRUTH.to_numpy(), rtol=1e-14)


def saved_by(write):
    write(stream := io.BytesIO())
    return stream.getvalue()


SPELLINGS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": TRUTH.reset_index().to_string(index=False),
    "space after comma": CLEAN.replace(",", ", "),
    "quoted": TRUTH.to_csv(quoting=1),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in the data": lines(HEADER, *(row + "," for row in ROWS)),
    "decimal comma": TRUTH.to_csv(sep=";", decimal=","),
    "decimal comma, tabs": TRUTH.to_csv(sep="\t", decimal=","),
    "decimal comma, quoted": TRUTH.to_csv(decimal=","),
    "thousands commas": spelled("{:,.2f}".format),
    "thousands points": spelled(lambda x: swap_marks(f"{x:,.2f}"), ";"),
    "thousands spaces": spelled(lambda x: swap_marks(f"{x:,.2f}").replace(".", "\u00a0"), ";"),
    "thousands apostrophes": spelled(lambda x: f"{x:,.2f}".replace(",", "'"), ";"),
    "accountant": spelled(lambda x: f"(${-x:,.2f})" if x < 0 else f"${x:,.2f}"),
    "typographic minus": spelled(lambda x: str(x).replace("-", "−")),
    "exponents": spelled("{:.8E}".format),
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows encoding": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "title": "Gauge 7, daily means\nExported 2021-03-01\n\n" + CLEAN,
    "dated title": "2021-03-01,,\n,,\n" + CLEAN,
    "details": "Station,Graz\nLatitude,47.07\n" + CLEAN,
    "table of details": "latitude,longitude,height\n52.5,13.4,38\n\n" + CLEAN,
    "column formats": lines(HEADER, "20d,14n,14n", *ROWS),
    "fortran": spelled(lambda x: f"{x:.8E}".replace("E", "D")),
    "comments": '# From "the agency, 2021\n# a;b;c\n' + CLEAN,
    "comment among rows": lines(HEADER, *ROWS[:9], "# gauge cleaned", *ROWS[9:]),
    "commented header": "# " + CLEAN.replace(",", " "),
    "group names": "When,What,\n" + CLEAN,
    "units": lines(HEADER, "-,m3/s,(m)", *ROWS),
    "blank rows": lines(HEADER, "", *ROWS[:9], "  ", ",,", *ROWS[9:], "", ",,"),
    "footer": CLEAN + "Total,1,2\n\nSource: the agency\n",
    "newest first": lines(HEADER, *ROWS[::-1]),
    "time last": TRUTH.reset_index()[["Débit", "Level", "Date"]].to_csv(index=False),
    "row numbers": TRUTH.reset_index().to_csv(),
    "row numbers from R": TRUTH.reset_index().to_csv(sep=" ", index_label=False),
    "day first": TRUTH.to_csv(date_format="%d/%m/%Y"),
    "digits": TRUTH.to_csv(date_format="%Y%m%d"),
    "serial days": TRUTH.set_axis(pd.RangeIndex(44216, 44256, name="Date")).to_csv(),
    "calendar columns": TRUTH.assign(
        Year=TRUTH.index.year, Month=TRUTH.index.month, Day=TRUTH.index.day
    ).to_csv(index=False),
    "dates along the header": TRUTH.T.to_csv(index_label="Series"),
    "gzip": gzip.compress(CLEAN.encode()),
    "workbook": saved_by(lambda stream: TRUTH.to_excel(stream, startrow=2, startcol=1)),
    "parquet": saved_by(TRUTH.to_parquet),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_gives_the_same_frame(read, name):
    frame = read(SPELLINGS[name])
    assert list(frame.columns) == list(TRUTH.columns)
    assert_is_truth(frame)


@pytest.mark.parametrize("separator", ",;\t ")
def test_no_header(read, separator):
    assert_is_truth(read(lines(*ROWS).replace(",", separator)))


def test_no_header_and_one_decimal_comma_a_row(read):
    frame = read(TRUTH[["Level"]].to_csv(sep=";", decimal=",", header=False))
    np.testing.assert_allclose(frame.iloc[:, 0], TRUTH["Level"])


@pytest.mark.parametrize("header", ["", "Sea level\n", "NO\n"])
def test_one_column(read, header):
    frame = read(header + '1.5\n2\n\nNA\n""\n-3\n')
    np.testing.assert_array_equal(frame.iloc[:, 0], [1.5, 2, np.nan, np.nan, -3])
    assert frame.index.name is None


def test_one_column_with_decimal_commas(read):
    assert read("x\n1,5\n2,25\n3,5\n-4,75\n")["x"].tolist() == [1.5, 2.25, 3.5, -4.75]


@pytest.mark.parametrize(
    "grid", [range(2), range(6), [3, 6, 12, 60], [0, 0.25, 0.5, 0.75], ["00:00", "00:30"]]
)
@pytest.mark.parametrize("labels", [None, [f"day {i}" for i in range(12)]])
def test_a_header_of_numbers_is_not_data(read, grid, labels):
    truth = pd.DataFrame(np.random.default_rng(1).normal(size=(12, len(grid))), labels, grid)
    frame = read(truth.to_csv(index=labels is not None)).select_dtypes("number")
    np.testing.assert_allclose(frame, truth)
    assert list(frame.columns) == [f"{point}".removesuffix(".0") for point in truth.columns]


def test_a_series_called_total_is_not_a_footer(read):
    rows = [f"{year},{name},1.5" for name in ("North", "Total") for year in range(2000, 2012)]
    assert len(read(lines("year,region,x", *rows))) == 24


def test_a_grid_has_one_spelling(read):
    assert list(read("year;0,50;1;2e0\n2000;1,5;2;3\n2001;1;2;3\n").columns) == ["0.5", "1", "2"]
    months = list(pd.period_range("2000-01", periods=12, freq="M").strftime("%b"))
    assert list(read(lines(",".join(months).upper(), ",".join("1" * 12))).columns) == months


def test_arrays_and_standard_input(read, monkeypatch):
    values = TRUTH.to_numpy()
    np.testing.assert_array_equal(read(saved_by(lambda stream: np.save(stream, values))), values)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(SPELLINGS["gzip"])))
    assert_is_truth(rv.read("-"))


def test_the_largest_sheet_unless_one_is_named(read):
    def write(stream):
        with pd.ExcelWriter(stream) as book:
            pd.DataFrame({"x": [1, 5]}).to_excel(book, sheet_name="About", index=False)
            TRUTH.to_excel(book, sheet_name="Data")

    assert_is_truth(read(book := saved_by(write)))
    assert read(book, sheet="About")["x"].tolist() == [1, 5]
    with pytest.raises(rv.DataError, match="no sheet 'Other'"):
        read(book, sheet="Other")


@pytest.mark.parametrize("mark", ["", ".", "NA", "n/a", "#N/A", "null", "-", "-999", "-99.99"])
def test_marks_for_a_missing_value(read, mark):
    frame = read(lines(HEADER, *ROWS[:5], f"2021-01-25,1,{mark}", *ROWS[6:]))
    assert np.flatnonzero(frame["Level"].isna()).tolist() == [5]


def test_a_code_among_ordinary_values_is_a_value_until_it_is_named(read):
    text = lines(HEADER, *ROWS[:5], "2021-01-25,-999,gone", *ROWS[6:])
    assert read(text, columns="débit")["Débit"].iloc[5] == -999
    assert read(text, missing=["gone", "-999"]).iloc[5].isna().all()


@pytest.mark.parametrize("row", [0, 20, 39])
@pytest.mark.parametrize("cell", ["about 5", "#DIV/0!", "<0.1", "1.2.3", "inf"])
def test_a_bad_value_is_reported_with_its_row_in_the_file(read, row, cell):
    rows = [*ROWS[:row], "", f"{ROWS[row][:10]},1,{cell}", *ROWS[row + 1 :]]
    with pytest.raises(rv.DataError, match=f"Row {row + 4} of column 'Level'"):
        read(lines("# a comment", HEADER, *rows))


@pytest.mark.parametrize("row", [0, 3, 6])
def test_a_bad_value_in_a_lone_column_is_not_a_header_or_a_note(read, row):
    cells = ["1.5"] * 6
    cells.insert(row, "about 5")
    with pytest.raises(rv.DataError, match=f"Row {row + 2} of column 'x'"):
        read(lines("x", *cells))


def test_a_mark_that_could_part_thousands_is_asked_about(read):
    text = "a;b\n22.262;21.756\n21.759;22.549\n"
    with pytest.raises(rv.DataError, match=r"'22\.262'.*--decimal"):
        read(text)
    assert read(text, decimal=",")["a"].tolist() == [22262, 21759]
    assert read(text, decimal=".")["a"].tolist() == [22.262, 21.759]


def test_a_workbook_is_in_doubt_only_about_numbers_stored_as_text(read):
    numbers = pd.DataFrame({"a": [22.262, 21.759]})
    assert read(saved_by(numbers.to_excel))["a"].tolist() == [22.262, 21.759]
    with pytest.raises(rv.DataError, match="--decimal"):
        read(saved_by(numbers.astype(str).to_excel))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (HEADER, "no rows of numbers"),
        (bytes(range(256)) * 9, "not text"),
        (SPELLINGS["gzip"][:-30], "not a whole gzip"),
        (SPELLINGS["workbook"][:-30], "not a whole workbook"),
        (SPELLINGS["parquet"][:-30], "not a whole Parquet"),
        (saved_by(lambda stream: np.save(stream, np.ones(99)))[:-30], "not a whole .npy"),
        (saved_by(lambda stream: np.save(stream, np.array([{}]))), "not a whole .npy"),
        (saved_by(lambda stream: np.save(stream, np.ones((2, 2, 2)))), "shape"),
        (CLEAN + "2021-03-01,1,234,5\n", "Row 42 has more cells"),
        (lines(HEADER, "2021-01-19,1,2,3,4,5", *ROWS), "more cells"),
        (CLEAN + "2021-03-01,1,2,3,4,5\n", "Row 42 has more cells"),
        (CLEAN + '2021-03-01,"1,2\n', "quotation mark"),
        (lines(HEADER, *(row.replace(".", ",") for row in ROWS)), "Row 2 has more cells"),
        (CLEAN + ",1,2\n", "Row 42 has values but no time"),
        (lines(HEADER, *ROWS[:9], "soon,1,2", *ROWS[9:]), "'soon'"),
    ],
    ids=lambda item: item if isinstance(item, str) and len(item) < 32 else "file",
)
def test_a_bad_file_gets_its_cause(read, content, message):
    with pytest.raises(rv.DataError, match=re.escape(message)):
        read(content)


def test_a_missing_file(tmp_path):
    with pytest.raises(rv.DataError, match="Cannot read"):
        rv.read(tmp_path / "absent.csv")


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(
    values=st.lists(st.floats(-1e150, 1e150, allow_subnormal=False), min_size=1, max_size=12),
    dialect=st.sampled_from([(",", "."), (";", "."), (";", ","), ("\t", ","), (" ", ".")]),
)
def test_any_numbers_survive_any_dialect(tmp_path_factory, values, dialect):
    truth = pd.DataFrame({"x": values, "y": 0.5}, index=TRUTH.index[: len(values)])
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    truth.to_csv(path, sep=dialect[0], decimal=dialect[1])
    np.testing.assert_allclose(rv.read(path), truth, rtol=1e-12, atol=1e-15)


def test_a_row_of_groups_tells_repeated_names_apart(read):
    frame = read(lines(",North,", "Date,Level,Level", *ROWS).replace("North,", "North,South"))
    assert list(frame) == ["North / Level", "South / Level"]
    merged = read(lines(",A,,B,", "Date,x,y,x,y", *(row + ",1,2" for row in ROWS)), columns="y")
    assert list(merged) == ["A / y", "B / y"]
    np.testing.assert_array_equal(merged["A / y"], TRUTH["Level"])


def test_a_detection_limit_is_named_as_one(read):
    with pytest.raises(rv.DataError, match=r"Row 3 .* detection limit"):
        read(lines(HEADER, ROWS[0], "2021-01-21,5,<15", *ROWS[2:]))
