"""The requirements, resolved for machines other than this one."""

import os
import subprocess

import pytest

uv = pytest.importorskip("uv")


@pytest.mark.network
@pytest.mark.parametrize(
    "platform, python, has_tensorflow",
    [
        ("x86_64-pc-windows-msvc", "3.9", False),
        ("x86_64-pc-windows-msvc", "3.11", False),
        ("aarch64-apple-darwin", "3.11", True),
        ("aarch64-manylinux_2_28", "3.11", False),
        ("x86_64-manylinux_2_28", "3.10", True),
    ],
)
def test_every_requirement_has_a_wheel(platform, python, has_tensorflow):
    from importlib.metadata import requires

    target = ["--python-platform", platform, "--python-version", python, "--only-binary", ":all:"]
    result = subprocess.run(
        [uv.find_uv_bin(), "pip", "compile", "-", "--no-python-downloads", *target],
        input="\n".join(each for each in requires("skipthought") if "extra ==" not in each),
        capture_output=True,
        text=True,
        env={**os.environ, "UV_SYSTEM_CERTS": "1"},
    )
    assert result.returncode == 0, result.stderr
    assert ("tensorflow-addons==" in result.stdout) == has_tensorflow
