"""However training ends, it resumes to the weights of an unbroken run."""

import errno
import os
import random
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import skipthought
from skipthought import UserError
from skipthought.model.storage.run import Run
from tests import toy

pytestmark = toy.needs_tensorflow

# Each round kills one run three times. `make kills` plays ten.
ROUNDS = int(os.environ.get("SKIPTHOUGHT_KILL_ROUNDS", "1"))


@pytest.fixture(scope="module")
def options(toy_corpus):
    """Every source of randomness is on."""
    train = {"dropout": 0.2, "sampled_words": 4, "max_steps": 20, "log_every": 1}
    changes = {"train": train, "model": {"word_share": "auto"}}
    return toy.set_options(toy.settings(toy_corpus)) + toy.set_options(changes)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory, options):
    run = tmp_path_factory.mktemp("unbroken") / "run"
    toy.run_command("train", "--run-dir", run, *options, check=True)
    return run


def assert_same_end(run, unbroken):
    np.testing.assert_equal(toy.checkpoint_variables(run), toy.checkpoint_variables(unbroken))
    ours, theirs = (
        [(row["step"], row["loss"]) for row in Run(each).read_metrics() if "loss" in row]
        for each in (run, unbroken)
    )
    assert ours == theirs and not list(run.rglob(".partial-*"))
    np.testing.assert_array_equal(
        *(skipthought.load(each).encode("a b") for each in (run, unbroken))
    )


def paths_in(run):
    return {os.path.join(parent, name) for parent, _, files in os.walk(run) for name in files}


def wait_for_changes(run, count, is_over):
    """Until files have come or gone that many times, or it is too late for more."""
    seen = paths_in(run)
    while count and not is_over():
        now = paths_in(run)
        count = count - (now != seen)
        seen = now


def wait_while_preparing(run, process, draw):
    def is_over():
        return (run / "config.yaml").exists() or process.poll() is not None

    wait_for_changes(run, draw.randint(1, 9), is_over)


def wait_while_stepping(run, process, draw):
    step = draw.randint(Run(run).progress().step + 1, 19)
    next(line for line in process.stderr if line.startswith(f"Step {step}:"))
    time.sleep(draw.uniform(0, 0.03))


def wait_while_saving(run, process, draw):
    before = Run(run).progress().step
    next(line for line in process.stderr if line.startswith(f"Step {before + 9}:"))
    with pytest.raises(UserError, match="Another process is training"):
        skipthought.train(run_dir=run)

    def is_over():
        return Run(run).progress().step > before or process.poll() is not None

    wait_for_changes(run, draw.randint(1, 16), is_over)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(ROUNDS))
def test_a_run_killed_three_times_ends_with_the_same_weights(unbroken, options, tmp_path, seed):
    run = tmp_path / "run"
    draw = random.Random(seed)
    arguments = [f"--run-dir={run}", *options, "--set=train.checkpoint_every=10"]
    for wait in [wait_while_preparing, wait_while_stepping, wait_while_saving]:
        had_model = (run / "model").exists()
        command = [sys.executable, str(toy.ROOT / "train.py"), *arguments]
        with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as process:
            try:
                wait(run, process, draw)
            finally:
                process.kill()
        assert process.returncode == -signal.SIGKILL
        print(wait.__name__, sorted(os.path.relpath(path, run) for path in paths_in(run)))
        if had_model or (run / "model").exists():
            assert np.isfinite(skipthought.load(run).encode("a b")).all()
    toy.run_command("train", *arguments, check=True)
    assert_same_end(run, unbroken)


def test_ctrl_c_and_sigterm_stop_at_a_checkpoint_that_resumes_after_a_move(
    unbroken, options, tmp_path, monkeypatch
):
    signals = {5: signal.SIGINT, 10: signal.SIGTERM}
    add_metrics = Run.add_metrics

    def add_and_signal(run, row):
        add_metrics(run, row)
        if row["step"] in signals:
            os.kill(os.getpid(), signals.pop(row["step"]))

    monkeypatch.setattr(Run, "add_metrics", add_and_signal)
    for step in (5, 10):
        result = toy.run_command("train", "--run-dir", tmp_path / "run", *options, check=True)
        assert "run the same command to resume" in result.stderr
        assert Run(tmp_path / "run").progress().step == step
    (tmp_path / "run").rename(tmp_path / "moved")
    skipthought.train(run_dir=tmp_path / "moved")
    assert_same_end(tmp_path / "moved", unbroken)


def test_a_full_disk_gets_one_message_and_keeps_the_last_checkpoint(run_copy):
    before = toy.snapshot(run_copy / "model"), toy.checkpoint_variables(run_copy)
    with toy.full_disk(50_000):
        result = toy.run_command("train", "--run-dir", run_copy, "--set", "train.max_steps=401")
    assert result.returncode == 1 and os.strerror(errno.EFBIG) in result.stderr.splitlines()[-1]
    after = toy.snapshot(run_copy / "model"), toy.checkpoint_variables(run_copy)
    np.testing.assert_equal(after, before)


def test_divergence_names_the_step_and_keeps_the_last_good_model(run_copy):
    before = toy.snapshot(run_copy / "model")
    changes = toy.set_options({"train": {"learning_rate": 1e38, "max_steps": 500}})
    result = toy.run_command("train", "--run-dir", run_copy, *changes)
    assert result.returncode == 1 and "at step 402" in result.stderr.splitlines()[-1]
    assert toy.snapshot(run_copy / "model") == before and Run(run_copy).progress().step == 400


def test_a_users_file_in_the_model_folder_stops_training_before_it_starts(run_copy):
    (run_copy / "model" / "notes.txt").write_text("mine")
    before = toy.snapshot(run_copy)
    with pytest.raises(UserError, match="Move your own files"):
        skipthought.train(run_dir=run_copy, overrides={"train.max_steps": 500})
    assert toy.snapshot(run_copy) == before


def test_a_full_disk_is_named_while_preparing(toy_corpus, tmp_path):
    options = [*toy.set_options(toy.settings(toy_corpus)), "--set=embedding.size=4000"]
    with toy.full_disk(150_000):  # room for the sentences, and not for the embedding
        result = toy.run_command("prepare", "--run-dir", tmp_path / "run", *options)
    assert result.returncode == 1 and os.strerror(errno.EFBIG) in result.stderr.splitlines()[-1]


def test_tokenising_workers_end_with_a_parent_that_is_killed():
    script = """
import itertools, os
from skipthought.corpus.writer import Paragraph, split_paragraphs
from skipthought.text.tokens import Tokenizer
passages = itertools.repeat(Paragraph("It was late. " * 20_000, True, False))
for _ in split_paragraphs(passages, Tokenizer(), False):
    os.kill(os.getpid(), 9)
"""
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as process:
        try:
            process.communicate(timeout=30)  # until the last worker lets go of the pipe
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    assert process.returncode == -signal.SIGKILL
