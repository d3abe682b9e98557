"""A workbook's cells are what its user sees. LibreOffice shows the same, but for whole dates."""

import tracemalloc
import zipfile
from datetime import datetime

import openpyxl
import pytest

from skipthought import UserError
from skipthought.documents.document import Reading
from skipthought.documents.number_formats import shown_number
from skipthought.documents.reading import read
from tests import toy

CASES = toy.ROOT / "tests" / "cases" / "workbooks"


def rows_of(path):
    return list(read(path, Reading(label_field="label"), is_logged=False))


def cells_of(path):
    return [[value for _, value in row.cells] for row in rows_of(path)]


def sheet_of(*rows):
    sheet = openpyxl.Workbook().active
    for row in rows:
        sheet.append(row)
    return sheet


def saved(sheet, folder):
    sheet.parent.save(folder / "a.xlsx")
    return folder / "a.xlsx"


@pytest.mark.parametrize(
    "name, expected",
    [
        ("hidden-sheet", ["1|My parcel is late"]),
        ("types", ["1.234|line1\nline2|2024-01-31|1.234|TRUE|01234-5678|25.00%|1E+21|30:00|0.3"]),
        ("merged", ["1|a|billing", "2|b|billing", "3|c|billing"]),
        ("strict", ["one|a"]),
        ("stray-XFD1048576", ["1|My invoice is wrong."]),
    ],
)
def test_a_workbook_gives_the_rows_that_it_shows(name, expected):
    assert list(map("|".join, cells_of(CASES / f"{name}.xlsx"))) == expected


@pytest.mark.parametrize(
    "name, field, expected",
    [
        ("formats", "value", ["45%", "12.5%", "00123", "0.3", "2024-01-31", "1234567890123450000"]),
        ("currency", "price", ["€900.00", "¥1,500", "$1,100.00"]),
        ("formatted-tail", "id", ["t0", "t1", "t2"]),
        ("types", "id", ["1.234"]),
    ],
)
def test_a_column_holds_what_it_shows(name, field, expected):
    assert [row.cell(field) for row in rows_of(CASES / f"{name}.xlsx")] == expected


@pytest.mark.parametrize(
    "number, layout, shown",
    [
        ("1234567.891", "#,##0.00", "1,234,567.89"),
        ("-1234.5", "#,##0.00_);[Red](#,##0.00)", "(1,234.50)"),
        ("-250", "$#,##0.00;[Red]$#,##0.00", "-$250.00"),  # where only the colour shows the sign
        ("-1234.5", r"#,##0.00\ [$€-407]", "-1,234.50 €"),
        ("-0.004", "0.00", "0.00"),
        ("2.5", "0", "3"),
        ("0", '0;-0;"none"', "none"),
        ("7", ";;;", ""),
        ("42", '"INV-"0000', "INV-0042"),
        ("2125550123", "[<=9999999]###-####;(###) ###-####", "(212) 555-0123"),
        ("1234567", '0.0,,"M"', "1.2M"),
        ("12.5", '0.0# "days"', "12.5 days"),
        ("0.00001234", "0.00E+00", "1.23E-05"),
        ("12.5", "# ?/?", "12 1/2"),
        ("0.5", "# ?/8", "4/8"),
        ("123456789012", "General", "123456789012"),
        ("45322.75", "m/d/yy h:mm AM/PM", "2024-01-31 18:00"),
        ("45322.75", "h:mm AM/PM", "6:00 PM"),
        ("45322", "mmm-yy", "Jan-24"),
        ("45322", "dddd", "Wednesday"),
        ("0.00145", "mm:ss.0", "02:05.3"),
    ],
)
def test_a_number_is_shown_by_its_format(number, layout, shown):
    assert shown_number(number, layout, datetime(1899, 12, 30)) == shown


def test_an_error_is_neither_a_label_nor_a_text_but_stays_in_its_cell():
    rows = rows_of(CASES / "errors.xlsx")
    found = [(row.text, row.labels) for row in rows]
    assert found == [("one", None), ("two", None), ("three", None), ("", ["billing"])]
    assert rows[1].cells[1] == ("label", "#REF!")


def test_a_formula_needs_its_saved_value(tmp_path):
    with pytest.raises(UserError, match="formula in B2 has no saved value"):
        rows_of(CASES / "formula.xlsx")
    with zipfile.ZipFile(CASES / "formula.xlsx") as source:
        parts = {name: source.read(name) for name in source.namelist()}
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w") as archive:
        for name, part in parts.items():
            part = part.replace(b'r="B2"', b'r="B2" t="str"').replace(b"<v />", b"<v>ab</v>")
            archive.writestr(name, part)
    assert cells_of(tmp_path / "a.xlsx") == [["1", "ab"], ["2", "c"]]


def test_what_is_hidden_is_left_out_and_what_is_only_filtered_or_folded_is_read(tmp_path, capsys):
    sheet = sheet_of(["id", "salary", "text"], *([at, 91000, f"row {at}"] for at in range(2, 7)))
    sheet.column_dimensions["B"].hidden = True
    sheet.auto_filter.ref = "A1:C3"
    sheet.auto_filter.add_filter_column(0, ["2"])
    sheet.row_dimensions[3].hidden = sheet.row_dimensions[4].hidden = True
    sheet.row_dimensions.group(5, hidden=True)
    assert cells_of(saved(sheet, tmp_path)) == [[at, f"row {at}"] for at in "2356"]
    log = capsys.readouterr().err
    assert "hidden column: B" in log and "hidden row: 4" in log


def test_a_title_and_a_heading_may_be_merged(tmp_path):
    sheet = sheet_of(["Text"], [], ["id", "text", "who"], [None, None, "name"], [1, "a", "Ann"])
    for cells in ("A1:C2", "A3:A4", "B3:B4"):
        sheet.merge_cells(cells)
    assert [(row.line, row.text) for row in rows_of(saved(sheet, tmp_path))] == [(5, "a")]


def test_a_heading_may_be_wrapped_and_a_note_may_stand_beside_the_table(tmp_path):
    sheet = sheet_of(["text", "Due\ndate"], ["A gnu.", "soon", None, "a note"])
    (row,) = rows_of(saved(sheet, tmp_path))
    assert (row.cell("due date"), row.cells[-1]) == ("soon", ("", "a note"))


def test_a_number_that_could_be_read_two_ways_keeps_its_value(tmp_path):
    sheet = sheet_of(["text", "count", "share"], ["a", 1500, 1.234])
    sheet["B2"].number_format = "#,##0"
    (row,) = rows_of(saved(sheet, tmp_path))
    assert row.cells[1:] == [("count", "1,500"), ("share", "1.234")]
    assert (row.fields["count"], row.fields["share"]) == ("1500", 1.234)


def test_empty_cells_take_no_memory(tmp_path, monkeypatch):
    monkeypatch.setattr("skipthought.documents.whole_files.MAX_FILE_BYTES", 1_000_000)
    sheet = sheet_of(["id", "text"], *([at, "a"] for at in range(2000)))
    sheet["XFD1"] = "far"
    sheet["B1048576"] = "last"
    path = saved(sheet, tmp_path)
    tracemalloc.start()
    rows = rows_of(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (len(rows), rows[-1].line) == (2001, 1_048_576)
    assert peak < 20_000_000
