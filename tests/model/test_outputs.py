"""No command writes over what it reads, over a folder of the product's, or over the user's work."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import skipthought
from skipthought import UserError
from skipthought.cli import streams
from tests import toy
from tests.apps.classify import pile


def write_rows(path, rows):
    Path(path).write_text("text,label\n" + "".join(f"{text},{label}\n" for text, label in rows))


def train(run, table):
    return skipthought.train("classify", run, overrides={**pile.SETTINGS, "data.corpus": table})


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outputs")
    write_rows(folder / "rows.csv", pile.with_few_labels(90, 30))
    train(folder / "run", folder / "rows.csv")
    skipthought.export(folder / "run", folder / "shipped")
    skipthought.index(folder / "run", folder / "rows.csv", folder / "index")
    skipthought.topics(folder / "rows.csv", count=3, model=folder / "run").save(folder / "top")
    skipthought.export(skipthought.Model(toy.random_bundle()), folder / "plain")
    skipthought.combine([folder / "plain"] * 2, folder / "both")
    (folder / "in").mkdir()
    (folder / "in" / "a.jsonl").write_text('{"text": "a", "predicted probability familiarity": 1}')
    return folder


@pytest.fixture
def folder(made, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(made, tmp_path / "here"))
    Path("link.jsonl").symlink_to("in/a.jsonl")
    Path("alias").symlink_to("index")
    return Path.cwd()


@pytest.mark.parametrize(
    "command, message",
    [
        ("encode run in/*.jsonl --output in/a.jsonl", "is the input"),
        ("encode run in --output in/a.jsonl", "is the input"),
        ("encode run in --output link.jsonl", "is the input"),
        ("encode run link.jsonl --output in/../in/a.jsonl", "is the input"),
        ("encode run in/*.jsonl --projector --output in", "holds the input"),
        ("classify run **/a.jsonl --output in/a.jsonl", "is the input"),
        ("prepare --run-dir run --set data.corpus=run/prepared/corpus/forms.txt", "holds the in"),
        ("export run --output run", "holds the input"),
        ("encode run rows.csv --output run/metrics.jsonl", "part of the run"),
        ("encode plain rows.csv --output run/prepared/corpus/counts.npy", "part of the run"),
        ("export shipped --output run/model", "part of the run"),
        ("evaluate run --output run/model/report", "part of the run"),
        ("export run --output index/model", "part of the index"),
        ("export run --output alias/model", "part of the index"),
        ("topics rows.csv --output index/model/top", "part of the index"),
        ("export run --output top/model", "part of the topics"),
        ("classify run rows.csv --output top/documents.csv", "part of the topics"),
        ("evaluate run --output top", "part of the topics"),
        ("prepare --run-dir top/model/run --set data.corpus=rows.csv", "part of the topics"),
        ("export plain --output both/1", "part of the model"),
        ("export run --output shipped/m.onnx", "part of the model"),
        ("audit run --output shipped/wrong.csv", "part of the model"),
        ("index run rows.csv --output shipped/index", "part of the model"),
        ("export plain --output shipped", "holds another model"),
        ("export top --output shipped", "holds another model"),
        ("combine run plain --output shipped", "holds another model"),
        ("expand plain --vectors rows.csv --output shipped", "holds another model"),
        ("export run --output in", "more than a bundle"),
    ],
)
def test_an_output_is_refused_and_nothing_changes(folder, command, message):
    before = toy.snapshot(folder)
    result = toy.run_command(*command.split())
    assert result.returncode == 2 and message in result.stderr
    assert toy.snapshot(folder) == before


@pytest.mark.parametrize("output", ["in/v.npy", "run/v.npy", "top/v.npy", "index/v.npy"])
def test_an_output_may_stand_beside_what_is_guarded(folder, output):
    for _ in range(2):
        toy.run_command("encode", "run", "in", "--output", output, check=True)


@pytest.mark.parametrize("name", ["v.npy", "v.tsv", "v.jsonl"])
def test_encode_replaces_earlier_vectors_and_no_other_file(folder, name):
    for lines in ("rows.csv", "-", "rows.csv"):  # with ids, and without
        toy.run_command("encode", "run", lines, "--output", name, input="the ant", check=True)
    np.save("v.npy", np.arange(6).reshape(2, 3))
    Path("v.tsv").write_text("text\tlabel\nthe ant\t1\n")
    Path("v.jsonl").write_text('{"id": "1", "text": "the ant", "labels": [1, 2]}\n')
    before = toy.snapshot(folder)
    result = toy.run_command("encode", "run", "rows.csv", "--output", name)
    assert "does not hold vectors" in result.stderr and toy.snapshot(folder) == before


def test_saving_topics_in_python_is_checked_too(folder):
    found = skipthought.topics("rows.csv", count=3, model="run")
    with pytest.raises(UserError, match="part of the index"):
        found.save("index/model/top")


def test_the_file_on_standard_input_is_not_replaced(folder):
    with open("in/a.jsonl") as lines:
        result = toy.run_process("encode", "run", "-", "--output", "in/a.jsonl", stdin=lines)
    assert "is the input" in result.stderr and '"text"' in Path("in/a.jsonl").read_text()


@pytest.mark.parametrize("command", ["tokenize", "generate"])
def test_a_command_does_not_print_into_its_input(folder, command):
    Path("lines.txt").write_text("the cat\n")
    with open("lines.txt", "a") as lines:
        arguments = toy.command(command, "plain", "lines.txt")
        result = subprocess.run(arguments, stdout=lines, stderr=subprocess.PIPE, timeout=120)
    assert b"is the input" in result.stderr and Path("lines.txt").read_text() == "the cat\n"


def test_a_later_model_of_a_run_replaces_its_export_but_not_an_edited_card(folder):
    for name in ("dog", "eel"):
        write_rows("rows.csv", [(t, c and name + c) for t, c in pile.with_few_labels(90, 30)])
        train("run", "rows.csv")
        skipthought.export("run", "shipped")
        assert skipthought.load("shipped").labels == [name + each for each in pile.NAMES]
        card = Path("shipped/README.md")
        if name == "dog":
            assert "dogant" in card.read_text()
            card.write_text("Mine")
    assert card.read_text() == "Mine"


def test_a_run_with_the_same_settings_and_other_labels_is_another_run(folder):
    write_rows("rows.csv", [(t, c.upper()) for t, c in pile.with_few_labels(90, 30)])
    train("second", "rows.csv")
    with pytest.raises(UserError, match="holds another model"):
        skipthought.export("second", "shipped")


def test_an_onnx_export_leaves_no_stale_companion_and_takes_no_file_of_the_users(folder):
    labels = Path("m.labels.txt")
    skipthought.export("run", "m.onnx")
    assert labels.read_text().split() == pile.NAMES
    skipthought.export("plain", "m.onnx")
    assert not labels.exists()
    labels.write_text("Mine")
    skipthought.export("plain", "m.onnx")
    with pytest.raises(UserError, match="m.labels.txt is not of an earlier export"):
        skipthought.export("run", "m.onnx")
    assert labels.read_text() == "Mine"
    Path("n.tokenizer.json").write_text('{"model": "mine"}')
    with pytest.raises(UserError, match="n.tokenizer.json is not of an earlier export"):
        skipthought.export("plain", "n.onnx")


@pytest.mark.parametrize(
    "command, file",
    [
        ("suggest run rows.csv --output new.csv", "new.csv"),
        ("classify run rows.csv --output new.csv", "new.csv"),
        ("encode run rows.csv --projector --output new", "new/notes.txt"),
    ],
)
def test_a_file_that_appears_meanwhile_is_not_replaced(folder, monkeypatch, command, file):
    read = streams.read

    def reading_slowly(*arguments, **options):
        documents = read(*arguments, **options)

        def values():
            Path(file).parent.mkdir(exist_ok=True)
            Path(file).write_text("Mine")
            yield from ()

        documents.values = values()
        return documents

    monkeypatch.setattr(streams, "read", reading_slowly)
    result = toy.run_command(*command.split())
    assert result.returncode == 2 and "meanwhile" in result.stderr
    assert Path(file).read_text() == "Mine" and not list(folder.glob(".partial*"))
