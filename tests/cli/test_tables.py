"""The tables that commands write keep the user's cells, and read back."""

import csv

import openpyxl
import pytest

import skipthought
from tests import toy
from tests.apps.classify import pile
from tests.apps.classify.test_labels import train

ROWS = pile.rows(90, 1)
HEADER = ["_id", "id", "text", "guess", "topic", "input_topic", "note"]
CELLS = [
    [f"m{at}", f"00{at}", f"+++ {text}", "mine", "-5%", "+44 20 7946 0958", "  a;=1+1"]
    for at, (text, _) in enumerate(ROWS)
]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    rows = pile.rows(90, 0)
    train(folder, [(rows[0][0], "bee"), *rows[1:]], **pile.SETTINGS)
    return folder / "run"


@pytest.fixture
def given(tmp_path):
    with open(tmp_path / "in.csv", "w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, delimiter=";").writerows([HEADER, *CELLS])
    return tmp_path / "in.csv"


def rows_in(path):
    if path.suffix == ".xlsx":
        return [[cell or "" for cell in row] for row in openpyxl.load_workbook(path).active.values]
    with open(path, encoding="utf-8-sig", newline="") as stream:
        rows = csv.reader(stream, delimiter=";")
        return [[cell.replace("'+++", "+++") for cell in row] for row in rows]


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_classify_gives_back_each_cell_and_may_write_over_its_answers(run, given, name):
    output = given.with_name(name)
    for _ in range(2):
        toy.run_command("classify", run, given, "--output", output, check=True)
    assert [row[: len(HEADER)] for row in rows_in(output)] == [HEADER, *CELLS]
    assert {path.name for path in given.parent.iterdir()} == {"in.csv", name}


def test_classify_does_not_write_over_another_workbook(run, given):
    book = openpyxl.Workbook()
    book.active.append(["text", "label"])
    book.save(given.with_name("mine.xlsx"))
    done = toy.run_command("classify", run, given, "--output", given.with_name("mine.xlsx"))
    assert "may hold your labels" in done.stderr


def test_audit_writes_a_workbook(run, tmp_path):
    place = "rows.csv, row 2"
    toy.run_command("audit", run, "--count=1", "--output", tmp_path / "out.xlsx", check=True)
    assert rows_in(tmp_path / "out.xlsx")[1] == ["1", pile.rows(1, 0)[0][0], "bee", "ant", place]


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_no_cell_is_lost_on_the_way_from_topics_to_a_classifier(given, tmp_path, kind):
    found = tmp_path / "found"
    options = ["--count=3", "--table-format", kind, "--output", found]
    toy.run_command("topics", given, *options, check=True)
    documents, round_1 = found / f"documents.{kind}", tmp_path / f"round-1.{kind}"
    toy.run_command("suggest", found, documents, "--count=90", "--output", round_1, check=True)
    header, *rows = rows_in(round_1)
    moved = ["input_guess", "input_topic", "input_input_topic"]
    assert header == ["id", "topic", "_id", "text", *moved, "note", "guess", "label"]
    assert sorted([row[2], row[0], *row[3:8]] for row in rows) == sorted(CELLS)

    topics = found / f"topics.{kind}"
    header, *rows = rows_in(topics)
    book = openpyxl.Workbook()
    for row in [header, *([row[0], name, *row[2:]] for row, name in zip(rows, ["007", "é", "é"]))]:
        book.active.append(row)
    book.save(topics.with_suffix(".xlsx"))
    assert "has been edited" in toy.run_command("classify", found, given).stderr
    data = {"data.corpus": [documents, round_1], "data.classes": topics.with_suffix(".xlsx")}
    model = skipthought.train("classify", tmp_path / "run", overrides={**pile.SETTINGS, **data})
    assert model.labels == ["007", "é"]
    done = toy.run_command("classify", found, given, "--output", documents)
    assert "part of the topics" in done.stderr
