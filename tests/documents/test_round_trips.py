"""A table that is written reads back the same, here and in a spreadsheet."""

import csv
import shutil
import subprocess

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skipthought import UserError
from skipthought.documents.document import Reading
from skipthought.documents.reading import read
from skipthought.documents.writing import write_table

FORMULAS = ["=1+1", "+1+1", "-2+3", "@SUM(A1)", "- late", "+++ urgent", " =A1", "-1 +cmd|x!A0"]
OTHERS = ["-1,234.50", "-5%", "-$5", "+44 20 7946 0958", "+1 (555) 010-9999", "-", "-5 kg", "007"]
PIECES = [*"'=+-@,;\t\n\" a1é😀&<\x1b", "_x000D_", "007", "1,5", "#REF!", "\ufeff"]
KINDS = [("t.csv", ","), ("t.csv", ";"), ("t.tsv", ","), ("t.xlsx", ",")]


def cells_of(path, encoding="utf-8"):
    return [row.cells for row in read(path, Reading(encoding=encoding), is_logged=False)]


def numbered(texts):
    return [[("id", f"r{at}"), ("text", text)] for at, text in enumerate(texts)]


cell = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)


@given(
    st.lists(st.tuples(cell, cell), min_size=1, max_size=4),
    st.lists(st.sampled_from(KINDS), min_size=1, max_size=4),
)
def test_every_cell_is_the_same_after_any_trips(tmp_path_factory, pairs, trips):
    rows = [[("id", "r"), ("text", text), ("=a, b\nc", other)] for text, other in pairs]
    found = rows
    for name, delimiter in trips:
        path = tmp_path_factory.getbasetemp() / name
        write_table(path, found, delimiter=delimiter)
        found = cells_of(path)
        assert found == rows


def test_a_csv_file_has_the_mark_and_guards_only_what_could_run(tmp_path):
    write_table(tmp_path / "t.csv", numbered([*FORMULAS, *OTHERS, "a;=1+1"]))
    assert (tmp_path / "t.csv").read_bytes().startswith(b"\xef\xbb\xbfid,text\r\n")
    assert (tmp_path / "t.csv").read_bytes().endswith(b',"a;=1+1"\r\n')
    with open(tmp_path / "t.csv", encoding="utf-8-sig", newline="") as stream:
        found = [row["text"] for row in csv.DictReader(stream)]
    assert found[:-1] == [*(f"'{text}" for text in FORMULAS), *OTHERS]


def test_a_written_table_reads_back_beside_a_corpus_in_another_encoding(tmp_path):
    write_table(tmp_path / "t.csv", numbered(["facturé"]))
    assert cells_of(tmp_path / "t.csv", "cp1252") == numbered(["facturé"])


def test_a_workbook_holds_only_text_and_is_the_same_each_time(tmp_path):
    for name in ("a.xlsx", "b.xlsx"):
        write_table(tmp_path / name, numbered([*FORMULAS, *OTHERS, 0.5, None]))
    assert (tmp_path / "a.xlsx").read_bytes() == (tmp_path / "b.xlsx").read_bytes()
    _, *cells, empty = openpyxl.load_workbook(tmp_path / "a.xlsx").active["B"]
    assert [each.value for each in cells] == [*FORMULAS, *OTHERS, "0.5"]
    assert {(each.data_type, each.number_format) for each in cells} == {("s", "@")}
    assert empty.number_format == "@"


def test_a_text_that_excel_would_cut_short_is_refused(tmp_path):
    with pytest.raises(UserError, match="32,767 characters in a cell, at B2. Write it as .csv"):
        write_table(tmp_path / "t.xlsx", numbered(["a" * 32_768]))
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_a_table_comes_back_from_libreoffice(tmp_path):
    rows = numbered([*FORMULAS, "facturé", "+44 20 7946 0958", "two\nlines", "a;=1+1", "'=x"])
    write_table(tmp_path / "a.csv", rows)
    write_table(tmp_path / "b.xlsx", [*rows, *numbered(OTHERS)])
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "saved"]
    # Without a window it does not look at the mark, so it is told: commas, quotes and UTF-8.
    for arguments in (["--infilter=CSV:44,34,76", "a.csv"], ["b.xlsx"]):
        subprocess.run([*command, *arguments], cwd=tmp_path, check=True)
    assert cells_of(tmp_path / "saved" / "a.xlsx") == rows
    assert cells_of(tmp_path / "saved" / "b.xlsx") == [*rows, *numbered(OTHERS)]
