import io
import json
import re
import subprocess
import sys
import unicodedata

import numpy as np
import pytest
import yaml

import skipthought
from skipthought.cli.options import main
from tests import toy
from tests.toy import run_command

LINES = ["The café.", "", "Don't sit on a mat", "  "]


@pytest.fixture
def lines(tmp_path):
    (tmp_path / "lines.txt").write_text("\n".join(LINES) + "\n", "utf-8")
    return tmp_path / "lines.txt"


@pytest.mark.parametrize(
    "name, read",
    [
        ("out.npy", np.load),
        ("out.tsv", np.loadtxt),
        ("out.jsonl", lambda path: list(map(json.loads, path.read_text().splitlines()))),
    ],
)
def test_encode_writes_a_row_for_each_line(bundle_path, lines, tmp_path, name, read):
    run_command("encode", bundle_path, lines, "--output", tmp_path / name, check=True)
    expected = skipthought.load(bundle_path).encode(LINES)
    np.testing.assert_array_equal(np.float32(read(tmp_path / name)), expected)


def test_encode_reads_messy_standard_input_like_clean_text(bundle_path):
    messy = "\ufeff" + unicodedata.normalize("NFD", "\r\n".join(LINES)).replace(" a ", "\u00a0a ")
    printed = toy.run_process("encode", bundle_path, "-", input=messy.replace("'", "’")).stdout
    expected = skipthought.load(bundle_path).encode(LINES)
    np.testing.assert_array_equal(np.loadtxt(io.StringIO(printed), np.float32), expected)


@pytest.mark.parametrize("count", [0, 1, 9000])
def test_the_npy_file_has_as_many_rows_as_the_input(bundle_path, tmp_path, count):
    run_command("encode", bundle_path, "-", "--output", tmp_path / "out.npy", input="cat\n" * count)
    assert np.load(tmp_path / "out.npy").shape == (count, skipthought.load(bundle_path).dimension)


def test_score_prints_each_line_and_logs_the_perplexity(bundle_path, lines):
    result = run_command("score", bundle_path, lines, lines, "--json", "--direction", "previous")
    rows = list(map(json.loads, result.stdout.splitlines()))
    scores = skipthought.load(bundle_path).score(LINES, LINES, direction="previous")
    assert rows == [vars(score) for score in scores]
    tokens = np.concatenate([row["token_log_probs"] for row in rows])
    assert f"Perplexity {np.exp(-tokens.mean()):.2f} over 13 tokens" in result.stderr


def test_encoding_and_scoring_import_neither_tensorflow_nor_gensim(bundle_path):
    script = (
        f"import sys, skipthought.cli; model = skipthought.load({str(bundle_path)!r});"
        "model.encode('cat'); model.score('cat', 'mat');"
        "print({'tensorflow', 'gensim', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_export_py_and_info_describe_the_same_model(bundle_path, tmp_path):
    script = [sys.executable, toy.ROOT / "export.py", bundle_path, "--output", tmp_path / "out"]
    subprocess.run(list(map(str, script)), check=True)
    printed = yaml.safe_load(run_command("info", tmp_path / "out").stdout)
    assert printed == skipthought.load(bundle_path).info()


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("encode nowhere lines.txt --output new/out.npy", "nowhere does not exist"),
        ("encode bundle missing.txt --output new/out.npy", "missing.txt"),
        ("encode bundle latin.txt --output old.tsv", "latin.txt, line 2"),
        ("encode bundle lines.txt --encoding nope", "not a text encoding"),
        ("encode bundle lines.txt --output out.csv", ".npy, .tsv or .jsonl"),
        ("encode bundle lines.txt --output lines.txt/out.npy", "lines.txt is a file"),
        ("encode bundle old.tsv --output old.tsv", "is the input"),
        ("score bundle lines.txt old.tsv", "4 lines and old.tsv has 1"),
        ("export bundle --output bundle", "is the input"),
        ("export bundle --output lines.txt", "Choose another output"),
        ("export bundle --output new/out --format onnx", "ends in .onnx"),
        ("encode bundle lines.txt --projector --output bundle", "Choose another output"),
        ("prepare --run-dir new/run --config missing.yaml", "missing.yaml"),
        ("prepare --run-dir new/run --set data.corpus=missing", "no file or folder matches"),
        ("prepare --run-dir new/run --set data.corpus=latin.txt", "latin.txt, line 2"),
        ("prepare --run-dir new/run --set data.corpsu=x", "Did you mean data.corpus"),
        ("prepare --run-dir new/run --set seed", "key=value"),
        ("prepare --run-dir bundle --set data.corpus=lines.txt", "not a run folder"),
        ("prepare --run-dir new --set data.corpus=lines.txt --set embedding.init=x", "no file"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_nothing(
    bundle_path, lines, tmp_path, monkeypatch, arguments, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "latin.txt").write_bytes(b"Fine.\ncaf\xe9\n")
    (tmp_path / "old.tsv").write_text("1\t2\n")
    before = toy.snapshot(tmp_path)
    result = run_command(*arguments.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr and len(result.stderr.splitlines()) == 1
    assert toy.snapshot(tmp_path) == before


def test_a_run_with_no_checkpoint_is_not_a_model(toy_corpus, tmp_path):
    skipthought.prepare(toy.settings(toy_corpus), tmp_path / "run")
    result = run_command("encode", tmp_path / "run", "-", input="a b")
    assert result.returncode == 2 and "no checkpoint yet" in result.stderr


def test_without_tensorflow_training_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", None)  # as if it were not installed
    result = run_command("train", "--run-dir", tmp_path / "run", "--set", "data.corpus=gensim:lee")
    assert (
        result.returncode == 2
        and "`search` needs none" in result.stderr
        and "3.14" in result.stderr
    )
    assert not (tmp_path / "run").exists()


def test_each_command_has_its_own_help():
    listing = run_command("--help").stdout
    descriptions = {name: each.get_short_help_str(30) for name, each in main.commands.items()}
    assert len(set(descriptions.values())) == len(descriptions)
    assert re.search(r"^ +export +Write a model to ship", listing, re.MULTILINE)
    listed = re.findall(r"^  ([a-z]+)  ", listing, re.MULTILINE)
    assert listed[0] == "train" and sorted(listed) == sorted(main.commands)
    assert "train or resume" in run_command("train", "--help").stdout
