import os
import shutil
import signal
from functools import lru_cache

import pytest
from huggingface_hub import get_hf_file_metadata, hf_hub_url
from hypothesis import settings

import skipthought
from skipthought.base.console import showing_log
from skipthought.evaluation import report
from skipthought.training import check
from tests import toy

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=150
)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# CI sets this. There a test fails if the machine lacks what it needs, and elsewhere it is skipped.
IN_CI = bool(os.environ.get("SKIPTHOUGHT_IN_CI"))
if IN_CI and not toy.HAS_TENSORFLOW:
    raise pytest.UsageError("TensorFlow was expected here, and is not installed.")


@lru_cache(maxsize=None)
def has_network():
    try:
        get_hf_file_metadata(hf_hub_url(toy.MINILM[3:], "modules.json"))
    except Exception:
        return False
    return True


def pytest_runtest_setup(item):
    lacking = None
    if item.get_closest_marker("network") and not has_network():
        lacking = "the network"
    if item.get_closest_marker("browser") and not shutil.which("chromium"):
        lacking = "chromium on the PATH"
    if lacking and IN_CI:
        pytest.fail(f"needs {lacking}")
    if lacking:
        pytest.skip(f"needs {lacking}")


def pytest_terminal_summary(terminalreporter):
    for skipped in terminalreporter.stats.get("skipped", []):
        terminalreporter.write_line(f"{skipped.nodeid}: {skipped.longrepr[2]}")


@pytest.fixture(autouse=True)
def log_on_stderr():
    """As the command has it. pytest's own handlers would otherwise take the log."""
    with showing_log(always=True):
        yield


@pytest.fixture(autouse=True, scope="session")
def few_reports():
    """A report takes longer than most trainings here, so a test asks for it by `toy.reporting`."""
    check.log_checks = lambda *_, **__: None
    report._MAP_POINTS = 20  # t-SNE on all its points would take seconds


@pytest.fixture(scope="session")
def toy_corpus(tmp_path_factory):
    return toy.write_corpus(tmp_path_factory.mktemp("toy") / "toy.txt")


@pytest.fixture(scope="session")
def trained_run(tmp_path_factory, toy_corpus):
    """A run that has learnt the toy corpus. Tests that change it work on a copy."""
    if not toy.HAS_TENSORFLOW:
        pytest.skip("needs TensorFlow")
    run = tmp_path_factory.mktemp("trained") / "run"
    skipthought.train(toy.settings(toy_corpus), run, overrides={"train.max_steps": 400})
    return run


@pytest.fixture
def bundle_path(tmp_path):
    """An untrained model, made without TensorFlow."""
    skipthought.export(skipthought.Model(toy.random_bundle()), tmp_path / "bundle")
    return tmp_path / "bundle"


@pytest.fixture
def run_copy(trained_run, tmp_path):
    return shutil.copytree(trained_run, tmp_path / "run")
