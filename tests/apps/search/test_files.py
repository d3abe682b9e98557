"""An index's files: damage, copies, readers that cannot write, space, and earlier formats."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

import skipthought
from skipthought import Model, UserError
from tests import toy
from tests.apps.search.test_index import DOCUMENTS, MODEL, ids

MANY = {
    f"n{number}": f"A gnu and cat {number} on mat {number * 7919}. " * 3 for number in range(600)
}
STORED = toy.ROOT / "tests" / "stored"


def test_damage_anywhere_is_named_or_changes_nothing(tmp_path):
    expected = skipthought.index(MODEL, MANY, tmp_path / "i").search("gnu 77", top=600)
    database = tmp_path / "i" / "index.sqlite"
    whole = database.read_bytes()
    named = 0
    zeroed = (whole[:at] + bytes(4096) + whole[at + 4096 :] for at in range(0, len(whole), 4096))
    for content in zeroed:
        database.write_bytes(content)
        try:
            assert skipthought.load_index(tmp_path / "i").search("gnu 77", top=600) == expected
        except UserError as error:
            assert "it is damaged" in str(error)
            named += 1
    assert named > len(whole) / 4096 / 2
    for content in [whole[:-8000], whole[:-16384], b"", b"not a database" * 99]:
        database.write_bytes(content)
        with pytest.raises(UserError, match="it is damaged"):
            skipthought.load_index(tmp_path / "i").search("gnu")


def test_a_newer_index_is_refused(tmp_path):
    skipthought.index(MODEL, DOCUMENTS, tmp_path)
    with closing(sqlite3.connect(str(tmp_path / "index.sqlite"))) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(UserError, match="newer skipthought"):
        skipthought.load_index(tmp_path)


def test_an_index_that_is_copied_over_is_refused_halfway_and_then_reloaded(tmp_path):
    index = skipthought.index(MODEL, DOCUMENTS, tmp_path / "index")
    model = Model(toy.random_bundle(terms=["gnu", "cat"], word_share=1, seed=5))
    expected = skipthought.index(model, {"x": "A gnu.", "y": "A cat."}, tmp_path / "other").search(
        "gnu"
    )
    assert ids(index, "gnu", mode="bm25") == ["b"]
    shutil.copyfile(tmp_path / "other" / "index.sqlite", tmp_path / "index" / "index.sqlite")
    with pytest.raises(UserError, match="its model is not the one"):
        index.search("gnu")
    subprocess.run(["cp", "-r", f"{tmp_path}/other/.", tmp_path / "index"], check=True)
    assert index.search("gnu") == expected


def test_the_one_file_holds_every_change_and_gives_space_back(tmp_path):
    index = skipthought.index(MODEL, MANY, tmp_path)
    full = (tmp_path / "index.sqlite").stat().st_size
    index.search("gnu")
    index.add({"secret": "A quokka."})
    index.remove(["secret", *list(MANY)[3:]])
    assert sorted(os.listdir(tmp_path)) == ["index.sqlite", "model"]
    assert (tmp_path / "index.sqlite").stat().st_size < full / 2


@pytest.mark.parametrize("format", [1, 2])
@pytest.mark.slow
def test_a_reader_that_cannot_write_sees_each_change_and_leaves_nothing(format):
    script = """
import os, sys, skipthought
index = skipthought.load_index(sys.argv[1])
index.search("a"), __import__("shutil")  # its imports are done before it gives up its rights
if not os.getuid():
    os.setuid(65534)
for _ in sys.stdin:
    print(len(skipthought.load_index(sys.argv[1])), len(index.ids()), flush=True)
"""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "index")
        if format == 1:
            shutil.copytree(STORED / "format-2" / "index", folder)
        else:
            skipthought.index(MODEL, DOCUMENTS, folder)
        subprocess.run(["chmod", "-R", "a+rX,a-w", name], check=True)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        with subprocess.Popen([sys.executable, "-c", script, str(folder)], **pipes) as reader:
            for count in (3, 603):
                reader.stdin.write("\n")
                assert reader.stdout.readline() == f"{count} {count}\n"
                assert sorted(os.listdir(folder)) == ["index.sqlite", "model"]
                subprocess.run(["chmod", "-R", "u+w", name], check=True)
                skipthought.load_index(folder).add(MANY)


def test_an_index_of_format_1_answers_unchanged_and_is_migrated_by_a_change(tmp_path):
    stored = shutil.copytree(STORED / "index-1", tmp_path / "stored")
    expected = json.loads((stored / "expected.json").read_text())
    before = toy.snapshot(stored)
    assert (stored / "index" / "index.sqlite-wal").stat().st_size  # it holds the last change
    index = skipthought.load_index(stored / "index")

    def scores():
        return {hit.id: hit.score for hit in index.search(expected["query"], mode="vectors")[0]}

    assert scores() == pytest.approx(expected["scores"], abs=1e-4)
    assert toy.snapshot(stored) == before
    index.add(stored / "pages" / "guides" / "bread.txt")  # it keeps the id that it had
    assert scores() == pytest.approx(expected["scores"], abs=1e-4)
    assert sorted(os.listdir(stored / "index")) == ["index.sqlite", "model"]
    assert index.get("guides/bread.txt").text == "Rye bread needs a day."


@pytest.mark.parametrize("name", ["index-2", "index-3"])
def test_a_stored_index_keeps_its_vectors_and_finds_a_word_within_a_joined_one(tmp_path, name):
    folder = shutil.copytree(STORED / name / "index", tmp_path / "i")
    expected = json.loads((STORED / name / "expected.json").read_text())
    before = toy.snapshot(folder)
    index = skipthought.load_index(folder)

    def check():
        (hits,) = index.search(expected["query"], mode="vectors")
        assert {hit.id: hit.score for hit in hits} == pytest.approx(expected["scores"], abs=1e-5)
        (hits,) = index.search("aarch64", mode="bm25")
        assert {hit.id: hit.fields["team"] for hit in hits} == {"a": "ports", "b": "sea"}

    check()
    assert toy.snapshot(folder) == before
    index.add({"c": {"text": "Pears ripen in autumn.", "team": "fruit", "title": "Pears"}})
    check()
    assert index.get("c").fields == {"team": "fruit"}  # it still knows which fields to keep
    with closing(sqlite3.connect(folder / "index.sqlite")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (3,)


def test_an_index_of_format_2_gives_its_hits_and_can_be_changed(tmp_path):
    expected = json.loads((STORED / "format-4" / "expected.json").read_text("utf-8"))
    index = skipthought.load_index(shutil.copytree(STORED / "format-4" / "index", tmp_path / "i"))
    (hits,) = index.search("boats", mode="vectors", where="label=sea")
    assert {hit.id: hit.score for hit in hits} == pytest.approx(expected["hits"], abs=1e-4)
    index.remove(hits[0].id)
    assert len(index.search("boats", mode="bm25", where="label=sea")[0]) == 5  # six had it


def test_files_that_cannot_be_read_are_named_and_stop_neither_an_index_nor_training(
    tmp_path, capsys
):
    folder = tmp_path / "pile"
    folder.mkdir()
    bad = {
        "old.txt": b"fine\n" * 5000 + b"caf\xe9",
        "open.csv": b'text,n\nfine,1\n"never closed,2\n',
        "cut.txt.gz": b"\x1f\x8b\x08\x00",
        "page.html": b"<p>caf\xe9",
    }
    for name, content in {**bad, "good.txt": b"A gnu ran. A cat sat. " * 20}.items():
        (folder / name).write_bytes(content)
    shutil.copy(toy.ROOT / "tests/cases/labels/tickets.xlsx", folder)
    index = skipthought.index(MODEL, folder, tmp_path / "built")
    assert len(index) == 19 and index.search("depot", mode="bm25")[0][0].id == "14"
    log = capsys.readouterr().err
    assert all(f"passed over {name}" in log for name in bad)
    skipthought.prepare("search", tmp_path / "run", overrides={"data.corpus": folder})
    log = capsys.readouterr().err
    assert all(f"passed over {name}" in log for name in bad)


def test_an_index_remembers_what_to_exclude(tmp_path, bundle_path):
    folder = tmp_path / "pile"
    for name in ["a.txt", "b.log", "drafts/c.txt", "sub/drafts/d.txt", "sub/e.txt"]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"A gnu in {name}.")
    output = tmp_path / "built"
    options = ["--output", output, "--exclude=drafts/", "--exclude=**/*.log"]
    toy.run_command("index", bundle_path, folder, *options, check=True)
    index = skipthought.load_index(output)
    assert index.ids() == ["a.txt", "sub/e.txt"]
    with pytest.raises(UserError, match="Every file is excluded"):
        index.add(folder / "drafts")
    index.sync(folder, exclude="sub/*.txt")
    assert index.ids() == ["a.txt"]
    index.sync(folder, exclude="")
    assert len(index) == 5


def test_a_repeated_column_gives_all_its_values_and_nan_is_no_id(tmp_path):
    table = toy.ROOT / "tests/cases/labels/jira-export.csv"
    index = skipthought.index(MODEL, table, tmp_path / "built", text_field=["Summary", "Comment"])
    for word in ["surcharge", "puncture", "credit"]:
        assert word in index.search(word, mode="bm25")[0][0].text
    (tmp_path / "t.csv").write_text("id,text\nNaN,red parcel")
    with pytest.raises(UserError, match="cannot be an id"):
        index.add(tmp_path / "t.csv")


def test_a_removed_text_cannot_be_read_in_the_file(tmp_path, monkeypatch):
    connect = sqlite3.connect

    def as_some_builds_start(*arguments, **options):
        db = connect(*arguments, **options)
        db.execute("PRAGMA secure_delete = OFF")
        return db

    monkeypatch.setattr(sqlite3, "connect", as_some_builds_start)
    rows = {"a": "A cat.", "b": "A mat.", "c": "A gnu.", "secret-id": "code zq7hunter2x. " * 30}
    skipthought.index(MODEL, rows, tmp_path / "built").remove("secret-id")
    content = (tmp_path / "built" / "index.sqlite").read_bytes()
    assert b"zq7hunter2x" not in content and b"secret-id" not in content and b"A gnu" in content
