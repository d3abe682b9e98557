"""What a command writes appears whole or not at all, and never in place of the user's own."""

import errno
import itertools
import os
import signal
import subprocess
import time
from contextlib import nullcontext

import pytest

import skipthought
from tests import toy

WRITERS = [
    "encode {} lines.txt --output out.npy",
    "encode {} lines.txt --projector --output out",
    "export {} --output out",
    "export {} --output out.onnx",
    "combine {0} {0} --output out",
    "evaluate {} --tasks . --no-controls --output out",
    pytest.param("export {} --format saved-model --output out", marks=toy.needs_tensorflow),
]


@pytest.fixture
def folder(bundle_path, tmp_path, monkeypatch):
    """The working folder, with two models, some lines and a task."""
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["other", "later"], 1):
        bundle = toy.random_bundle(seed=seed, decoders=[]).changed(provenance={"run": "one"})
        skipthought.export(skipthought.Model(bundle), name)
    (tmp_path / "lines.txt").write_text("the cat\n" * 50)
    (tmp_path / "task.csv").write_text("cat,cat,5\ncat,mat,1\nsat,a,2\n")
    return tmp_path


@pytest.mark.parametrize("command", WRITERS)
def test_a_full_disk_or_ctrl_c_leaves_the_earlier_result_as_it_was(folder, monkeypatch, command):
    toy.run_command(*command.format("other").split(), check=True)
    before = toy.snapshot(folder)
    arguments = command.format("other").split()
    with toy.full_disk(100):
        result = toy.run_command(*arguments)
    assert result.returncode == 1 and os.strerror(errno.EFBIG) in result.stderr
    assert toy.snapshot(folder) == before

    # Ctrl-C as each file in turn is about to reach the disk, until none is left.
    is_a_bundle = (folder / "out" / "model.json").exists()  # which only its own run replaces
    arguments = command.format("later" if is_a_bundle else "bundle").split()
    for interrupted in range(1 if "saved-model" in command else 99):
        calls = itertools.count()

        def fsync(_, calls=calls, interrupted=interrupted):
            if next(calls) == interrupted:
                raise KeyboardInterrupt

        monkeypatch.setattr(os, "fsync", fsync)
        if toy.run_command(*arguments).returncode == 0:
            assert interrupted and toy.snapshot(folder) != before
            break
        assert toy.snapshot(folder) == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_in_the_middle_of_encode_harms_no_earlier_result(folder, number):
    (folder / "out.tsv").write_text("0.5\t0.25\n")
    before = toy.snapshot(folder)
    command = toy.command("encode", "bundle", "-", "--output", "out.tsv")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(b"cat\n" * 12_000)
        process.stdin.flush()
        while not any(file.stat().st_size for file in folder.glob(".partial-*")):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(number)
        assert process.wait(60) != 0 and b"Traceback" not in process.stderr.read()
    if number == signal.SIGKILL:  # nothing can tidy up after it
        next(folder.glob(".partial-*")).unlink()
    assert toy.snapshot(folder) == before


@pytest.mark.parametrize("command", ["encode bundle -", "generate bundle -"])
@pytest.mark.parametrize("is_full", [False, True])
def test_stdout_that_is_closed_ends_quietly_and_full_gets_one_message(folder, command, is_full):
    if is_full and not os.path.exists("/dev/full"):
        pytest.skip("needs /dev/full")
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as closed, open("/dev/full", "w") if is_full else nullcontext(closed) as out:
        options = {"input": "cat", "stdout": out, "stderr": subprocess.PIPE, "text": True}
        result = subprocess.run(toy.command(*command.split()), **options)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, is_full)


def test_an_empty_folder_is_filled_and_not_replaced(folder):
    (folder / "mine").mkdir(0o700)
    before = (folder / "mine").stat()
    skipthought.export("bundle", "mine")
    assert os.path.samestat(before, (folder / "mine").stat())
    assert sorted(os.listdir("mine")) == sorted(os.listdir("bundle"))


def test_a_second_evaluation_keeps_the_first_ones_report(bundle_path, tmp_path):
    table = tmp_path / "t.csv"
    table.write_text("text,label\n" + "".join(f"the cat {n},a\na mat {n},b\n" for n in range(6)))
    output = tmp_path / "out"
    with toy.reporting():
        skipthought.evaluate(bundle_path, table, output, controls=False)
        first = (output / "results.json").read_bytes()
        skipthought.evaluate(bundle_path, table, output)
        skipthought.evaluate(bundle_path, table, output)  # the same again, which needs no copy
    assert (output / "results-1.json").read_bytes() == first
    assert (output / "results.json").read_bytes() != first
    assert [path.name for path in output.glob("report-*")] == ["report-1.html"]


def test_an_evaluation_keeps_a_report_of_another_kind(bundle_path, tmp_path):
    table = tmp_path / "t.csv"
    table.write_text("text,label\n" + "".join(f"the cat {n},a\na mat {n},b\n" for n in range(6)))
    (tmp_path / "report.html").write_text("Topics")
    with toy.reporting():
        skipthought.evaluate(bundle_path, table, tmp_path, controls=False)
    assert (tmp_path / "report-1.html").read_text() == "Topics"
