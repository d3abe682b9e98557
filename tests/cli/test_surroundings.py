"""Commands in unusual surroundings: each gives its result or one message, and harms nothing."""

import errno
import gzip
import json
import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest

import skipthought
from skipthought import UserError
from tests import toy

CASES = toy.ROOT / "tests" / "cases"
SEARCH = {"model.word_share": 1, "embedding.size": 8, "train.max_steps": 2}
WRITERS = {
    "v.npy": lambda model, output: ["encode", model, "-", "--output", output],
    "m.onnx": lambda model, output: ["export", model, "--output", output],
    "shipped": lambda model, output: ["export", model, "--output", output],
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_replaced_output_keeps_its_permissions_and_its_link(bundle_path, tmp_path, name):
    real = tmp_path / "real" / name
    link = tmp_path / name
    toy.run_command(*WRITERS[name](bundle_path, real), input="cat", check=True)
    file = real / "weights.safetensors" if real.is_dir() else real
    earlier = file.read_bytes() + b"earlier"
    file.write_bytes(earlier)
    file.chmod(0o600)
    link.symlink_to(real)
    toy.run_command(*WRITERS[name](bundle_path, link), input="cat", check=True)
    assert link.is_symlink() and file.read_bytes() != earlier
    assert file.stat().st_mode & 0o777 == 0o600
    file.chmod(0o444)
    before = toy.snapshot(tmp_path)
    refused = toy.run_command(*WRITERS[name](bundle_path, link), input="mat")
    assert "read-only" in refused.stderr and toy.snapshot(tmp_path) == before


def test_copying_over_a_bundle_does_not_change_a_loaded_model(tmp_path):
    skipthought.export(skipthought.Model(toy.expanded_bundle(tmp_path)), tmp_path / "one")
    skipthought.export(skipthought.Model(toy.random_bundle(seed=9)), tmp_path / "other")
    model = skipthought.load(tmp_path / "one")
    before = model.encode("the kitten sat")
    shutil.copyfile(*(tmp_path / each / "weights.safetensors" for each in ("other", "one")))
    np.testing.assert_array_equal(model.encode("the kitten sat"), before)


@pytest.mark.parametrize(
    "name, content",
    [
        ("in.gz", gzip.compress(b"the cat sat\n" * 999)[:20] + b"\xff" * 40),
        ("in.gz", gzip.compress(b"the cat sat\n" * 999)[:-9]),
        ("in.zst", b"\x28\xb5\x2f\xfd" + b"\xff" * 40),
    ],
    ids=range(3),
)
def test_a_damaged_archive_is_named(bundle_path, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    result = toy.run_command("encode", bundle_path, tmp_path / name)
    assert result.returncode == 2 and f"Cannot read {tmp_path / name}" in result.stderr


def test_names_and_queries_that_are_not_utf_8(bundle_path, tmp_path):
    (tmp_path / "tasks").mkdir()
    shutil.copy(CASES / "stray-quote.tsv", tmp_path / "tasks" / os.fsdecode(b"caf\xe9.tsv"))
    options = ["--tasks", tmp_path / "tasks", "--output", tmp_path / "out"]
    assert "caf?" in toy.run_command("evaluate", bundle_path, *options, check=True).stdout
    made_by = json.loads((tmp_path / "out" / "results.json").read_text())["made_by"]
    assert (made_by["model"], made_by["skipthought"]) == ("bundle", skipthought.__version__)
    assert made_by["members"][0]["pooling"] == ["last"]
    result = toy.run_command("neighbors", bundle_path, "-", "--query", os.fsdecode(b"caf\xe9"))
    assert result.returncode == 2 and "not UTF-8" in result.stderr


def test_a_closed_standard_output_gets_one_message(bundle_path):
    command = ["sh", "-c", '"$@" >&-', "sh", *toy.command("info", bundle_path)]
    result = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert (result.returncode, result.stderr) == (1, "Error: Standard output is closed.\n")


def test_a_file_system_without_locks_gets_a_warning(tmp_path, monkeypatch, capsys):
    def refuse(*_, **__):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("filelock.FileLock.acquire", refuse)
    skipthought.prepare({**SEARCH, "data.corpus": toy.ROOT / "data" / "prose"}, tmp_path / "run")
    assert "cannot be locked" in capsys.readouterr().err


def test_unknown_words_match_nothing_but_have_a_finite_vector(tmp_path):
    bundle_path = tmp_path / "bundle"
    skipthought.export(skipthought.Model(toy.random_bundle(terms=None)), bundle_path)

    def neighbors(query):
        lines = CASES / "unknown-word-lines.txt"
        return toy.run_command("neighbors", bundle_path, lines, "--query", query, check=True)

    result = neighbors("Zebras juggle quietly")
    assert "knows no word" in result.stderr and "line" not in result.stdout
    assert "Quarterly" not in neighbors("the zebras").stdout
    assert np.isfinite(skipthought.load(bundle_path).encode("Zebras juggle quietly")).all()


@pytest.mark.parametrize("with_network", [False, pytest.param(True, marks=toy.needs_tensorflow)])
@toy.reporting()
def test_one_repeated_sentence_gives_no_win_and_one_evaluation(tmp_path, with_network):
    (tmp_path / "same.txt").write_text("The cat sat on the mat. " * 100)
    small = {"embedding.init": "random", "model.hidden_size": 8, "model.word_share": "auto"}
    network = {
        **small,
        "objective.decoders": 100,
        "objective.contrastive": 100,
        "train.max_steps": 5,
    }
    settings = {**SEARCH, **(network if with_network else {}), "data.corpus": tmp_path / "same.txt"}
    skipthought.train(settings, tmp_path / "run")
    results = json.loads((tmp_path / "run" / "evaluation" / "results.json").read_text())
    assert not any("beats" in line or "Training helped" in line for line in results["verdict"])
    if with_network:  # whose large weights make a healthy loss of about 1,000
        assert (tmp_path / "run" / "metrics.jsonl").read_text().count('dev_loss"') == 1


def test_a_changed_corpus_is_refused_even_after_prepared_is_deleted(tmp_path):
    corpus = shutil.copytree(toy.ROOT / "data" / "prose", tmp_path / "prose")
    skipthought.train({**SEARCH, "data.corpus": corpus}, tmp_path / "run")
    model = toy.snapshot(tmp_path / "run" / "model")
    shutil.rmtree(tmp_path / "run" / "prepared")
    (corpus / "bread.txt").unlink()
    with pytest.raises(UserError, match="train.start_from"):
        skipthought.train(run_dir=tmp_path / "run")
    assert toy.snapshot(tmp_path / "run" / "model") == model


def test_dev_text_is_never_trained_on_however_it_is_named(tmp_path):
    corpus = shutil.copytree(toy.ROOT / "data" / "prose", tmp_path / "prose")
    (tmp_path / "link").symlink_to(corpus)
    os.link(corpus / "harbour.txt", tmp_path / "hard.txt")
    dev = [
        tmp_path / "link" / "bread.txt",
        tmp_path / "hard.txt",
        toy.ROOT / "data" / "documents.txt",
    ]
    summary = skipthought.prepare(
        {**SEARCH, "data.corpus": corpus, "data.dev": dev}, tmp_path / "r"
    )
    assert summary["files"] == 1


def test_ctrl_c_while_the_command_starts_prints_no_traceback():
    program = """
import os, signal, sys
class Interrupting:
    def find_spec(name, *_):
        if name == "numpy":
            os.kill(os.getpid(), signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Interrupting)
from skipthought.cli import main
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (-signal.SIGINT, "")
