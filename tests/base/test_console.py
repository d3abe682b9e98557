import subprocess
import sys

import pytest

from tests import toy

PREPARE = "skipthought.prepare({'data.corpus': sys.argv[1], 'embedding.init': 'random'}, 'run')"


@pytest.mark.parametrize(
    "setup, prefix",
    [("", ""), ("logging.basicConfig(level='INFO', format='mine: %(message)s')", "mine: ")],
)
def test_the_log_goes_where_the_program_sends_it_or_else_to_stderr(tmp_path, setup, prefix):
    script = f"""
import logging, sys, skipthought
assert not logging.getLogger("skipthought").handlers
{setup}
{PREPARE}
assert not logging.getLogger("skipthought").handlers
"""
    command = [sys.executable, "-c", script, str(toy.ROOT / "data" / "prose")]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    found = [line for line in result.stderr.splitlines() if "Found 3 documents" in line]
    assert found == [f"{prefix}Found 3 documents in 3 files"]
