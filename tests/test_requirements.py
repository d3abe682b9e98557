"""The requirements, resolved for machines other than this one."""

import os
import re
import subprocess

import pytest

uv = pytest.importorskip("uv")
pytestmark = pytest.mark.network


def resolved(platform, python, extra=""):
    """The version of each package, all of which have wheels."""
    from importlib import metadata  # which Python 3.7 lacks, as it does uv

    wanted = f'extra == "{extra}"'
    requirements = [
        each.replace(wanted, 'os_name != ""')
        for each in metadata.requires("skipthought")
        if "extra ==" not in each or wanted in each
    ]
    target = ["--python-platform", platform, "--python-version", python, "--only-binary", ":all:"]
    result = subprocess.run(
        [uv.find_uv_bin(), "pip", "compile", "-", "--no-python-downloads", *target],
        input="\n".join(requirements),
        capture_output=True,
        text=True,
        env={**os.environ, "UV_SYSTEM_CERTS": "1"},
    )
    assert result.returncode == 0, result.stderr
    return dict(re.findall(r"^(\S+)==(\S+)", result.stdout, re.MULTILINE))


@pytest.mark.parametrize(
    "platform, python, has_addons",
    [
        ("x86_64-pc-windows-msvc", "3.9", False),
        ("x86_64-pc-windows-msvc", "3.14", False),
        ("aarch64-apple-darwin", "3.11", True),
        ("aarch64-apple-darwin", "3.13", False),
        ("aarch64-manylinux_2_28", "3.11", False),
        ("x86_64-manylinux_2_28", "3.10", True),
        ("x86_64-manylinux_2_28", "3.12", False),
    ],
)
def test_every_platform_gets_a_tensorflow_and_tensorboard(platform, python, has_addons):
    versions = resolved(platform, python)
    assert versions["tensorflow"].startswith("2.15.") == has_addons
    assert ("tensorflow-addons" in versions) == has_addons and "tensorboard" in versions


@pytest.mark.parametrize("python", ["3.11", "3.13"])
def test_the_extra_gpu_brings_cuda_for_tensorflow_and_cupy(python):
    versions = resolved("x86_64-manylinux_2_28", python, "gpu")
    assert {"cupy-cuda12x", "nvidia-cudnn-cu12", "nvidia-cuda-nvrtc-cu12"} <= versions.keys()
