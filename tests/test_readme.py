"""Runs the README's examples, in their order, so that they cannot go stale."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest

from tests import toy

BLOCKS = re.findall(
    r"```(console|python)\n(.*?)```", (toy.ROOT / "README.md").read_text("utf-8"), re.DOTALL
)


def printed_by(command, monkeypatch, capsys):
    program, *arguments = shlex.split(command)
    if program == "skipthought":
        done = toy.run_command(*arguments, check=True)
        return done.stdout + done.stderr
    if arguments[0] == "train.py":
        arguments.append("--set=train.max_steps=20")  # fewer steps print the same kinds of line
    monkeypatch.setattr(sys, "argv", arguments)
    with pytest.raises(SystemExit, match="0"):
        runpy.run_path(str(toy.ROOT / arguments[0]), run_name="__main__")
    return "".join(capsys.readouterr())


def without_numbers(text):
    return re.sub(r"\d[\d.,e-]*", "0", text)


@toy.needs_tensorflow
@pytest.mark.slow
@toy.reporting()
def test_every_example_runs_and_prints_what_is_shown(tmp_path, monkeypatch, capsys):
    (tmp_path / "data").symlink_to(toy.ROOT / "data")
    monkeypatch.chdir(tmp_path)
    names = {}
    for kind, block in BLOCKS:
        if kind == "python":
            exec(block, names)
        else:
            for example in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
                command, *shown = example.splitlines()
                printed = printed_by(command, monkeypatch, capsys)
                # Another CPU trains a slightly different model.
                if command.startswith("skipthought topics"):
                    assert "Palestinian" in printed and "Afghan" in printed
                    continue
                for line in shown:
                    assert without_numbers(line.strip(" …")) in without_numbers(printed), command
    assert names["model"].dimension == 320
    assert Path("answers.csv").read_text("utf-8-sig").startswith("id,text,predicted,probability,")
