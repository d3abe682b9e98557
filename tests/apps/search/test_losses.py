"""A change to an index loses no document by accident."""

import shutil
from pathlib import Path

import pytest

import skipthought
from tests import toy
from tests.apps.search.test_documents import write
from tests.apps.search.test_index import MODEL

TWO_FILES = {"docs/a.txt": "A cat.", "docs/README.md": "A mat."}
TABLE = "id,text\nr1,red parcel\nr2,blue parcel"
ROWS = '{"id": 1, "text": "A cat."}\n{"id": 2, "text": "A mat."}'
WRONG_KEY = '{"id": 1, "body": "A gnu."}\n{"id": 2, "text": "A mat."}'


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "indexed, later, change, message",
    [
        (TWO_FILES, {"note.txt": "A gnu."}, "note.txt --sync", "keep no document"),
        (TWO_FILES, {"docs/note.txt": "A gnu."}, "docs/note.txt --sync", "keep no document"),
        ({f"docs/{n}.txt": f"Cat {n}." for n in range(11)}, {}, "docs/1.txt --sync", "only 1 doc"),
        (TWO_FILES, {"two/README.md": "A gnu."}, "two --sync", "keep no document"),
        ({"docs/t.csv": "text\na\nb"}, {"u.csv": "text\nc"}, "u.csv --sync", "keep no document"),
        (
            {**TWO_FILES, "docs/t.csv": TABLE},
            {"docs/t.csv": TABLE.replace("text", "body")},
            "docs --sync",
            "may hold the documents that the input lacks: r1, r2",
        ),
        ({**TWO_FILES, "docs/t.csv": TABLE}, {"docs/t.csv": "\0" * 99}, "docs --sync", "r1, r2"),
        ({"docs/t.jsonl": ROWS}, {"new.jsonl": WRONG_KEY}, "new.jsonl --add", "new.jsonl, line 1"),
        ({"docs/t.jsonl": ROWS}, {"docs/t.jsonl": WRONG_KEY}, "docs --sync", "t.jsonl, line 1"),
        ({"docs/t.csv": TABLE}, {"new.csv": "id,text\nr1\nr3,a"}, "new.csv --add", "line 2"),
        (TWO_FILES, {"two/README.md": "A gnu."}, "two --add", "another file of that name"),
    ],
)
def test_a_change_that_would_lose_a_document_is_refused(indexed, later, change, message):
    write(Path(), indexed)
    skipthought.index(MODEL, "docs", "index")
    before = toy.snapshot("index")
    write(Path(), later)
    result = toy.run_command("index", *change.split(), "--output=index")
    assert result.returncode == 2 and message in result.stderr
    assert toy.snapshot("index") == before


def test_a_folder_that_has_moved_is_synced_and_can_then_be_added_to():
    write(Path(), TWO_FILES)
    index = skipthought.index(MODEL, "docs", "index")
    shutil.move("docs", "moved")
    index.sync("moved")
    write(Path(), {"moved/a.txt": "A gnu."})
    index.add("moved/a.txt")
    assert index.ids() == ["README.md", "a.txt"] and index.get("a.txt").text == "A gnu."


def test_a_sync_follows_rows_without_ids_when_their_lines_shift():
    write(Path(), {"t.csv": "text\nA cat.\nA mat."})
    index = skipthought.index(MODEL, "t.csv", "index")
    write(Path(), {"t.csv": "text\nA gnu.\nA cat."})
    index.sync("t.csv")
    assert [index.get(name).text for name in index.ids()] == ["A gnu.", "A cat."]


def test_a_sync_keeps_the_documents_of_a_folder_that_cannot_be_listed(monkeypatch):
    write(Path(), {**TWO_FILES, "docs/locked/b.txt": "A gnu."})
    index = skipthought.index(MODEL, "docs", "index")
    usual = Path.iterdir

    def iterdir(folder):
        if folder.name == "locked":  # permissions would not stop root
            raise PermissionError(13, "Permission denied")
        return usual(folder)

    monkeypatch.setattr(Path, "iterdir", iterdir)
    index.sync("docs")
    assert index.get("locked/b.txt").text == "A gnu."
