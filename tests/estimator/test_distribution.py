import itertools
import json
import os
import shutil
import signal
import subprocess
from contextlib import ExitStack

import numpy as np
import pytest

from skipthought.estimator.input_fn import train_input_fn
from tests import toy

if not toy.HAS_TENSORFLOW:
    pytest.skip("needs TensorFlow", allow_module_level=True)

import skipthought
from skipthought import UserError
from skipthought.estimator import distribution, model_fn
from skipthought.model.storage.run import Run
from skipthought.network.tensorflow.compat import quiet, tf
from tests.estimator.test_estimator import first_batch, small_plan
from tests.toy import checkpoint_variables

WORKERS = ["localhost:2222", "localhost:2223"]
# The sample of words differs from step to step, and so does the gradient's number of rows.
# Every target is as long as every other, so the mean of the replicas' means is the batch's mean.
EVEN = {
    "train.clip_norm": 1e6,
    "train.sampled_words": 4,
    "train.max_steps": 30,
    "train.log_every": 1,
}


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    """The settings for a small translation task."""
    folder = tmp_path_factory.mktemp("even")
    random = np.random.RandomState(0)
    sources = [" ".join(random.choice(list(toy.LETTERS), 2)) for _ in range(2000)]
    (folder / "source").write_text("\n".join(sources))
    (folder / "target").write_text("\n".join(toy.shifted(source, 1) for source in sources))
    data = {f"corpus.{side}": folder / side for side in ("source", "target")}
    return {**toy.settings(None), "data": data}


@pytest.fixture(scope="module")
def alone(pairs, tmp_path_factory):
    run = tmp_path_factory.mktemp("alone") / "run"
    skipthought.train(pairs, run, overrides=EVEN)
    return run


def assert_same_training(run, alone):
    """This holds only if each replica read its own part of every batch."""
    losses, expected = (
        [row["loss"] for row in Run(each).read_metrics() if "loss" in row] for each in (run, alone)
    )
    assert losses == pytest.approx(expected, abs=2e-3) and losses[-1] < losses[0] / 2
    ours = checkpoint_variables(run)
    theirs = checkpoint_variables(alone)
    assert ours.keys() == theirs.keys()
    for name in ("embedding", "output/weights", "encoder/forward/recurrent"):
        np.testing.assert_allclose(ours[name], theirs[name], atol=2e-3, err_msg=name)


@pytest.mark.slow
@pytest.mark.distributed
def test_two_mirrored_devices_train_as_one_does(pairs, alone, tmp_path, monkeypatch, capsys):
    two = tf.ConfigProto(device_count={"CPU": 2}, allow_soft_placement=True)
    monkeypatch.setattr(distribution, "local_devices", lambda: ["/device:CPU:0", "/device:CPU:1"])
    monkeypatch.setattr(model_fn, "SESSION_CONFIG", two)
    lone_chief = {"cluster": {"chief": WORKERS[:1]}, "task": {"type": "chief", "index": 0}}
    monkeypatch.setenv("TF_CONFIG", json.dumps(lone_chief))  # which is no cluster
    skipthought.train(pairs, tmp_path / "run", overrides=EVEN)
    assert "on CPU:0, CPU:1, mirrored" in capsys.readouterr().err
    assert_same_training(tmp_path / "run", alone)


@pytest.fixture
def start_workers(tmp_path):
    """They run in a network namespace of their own: TensorFlow listens on every interface."""
    isolated = ["unshare", "--map-root-user", "--net"]
    tools = all(map(shutil.which, ["unshare", "nsenter", "ip"]))
    if not tools or subprocess.call([*isolated, "true"]):
        pytest.skip("needs unshare, nsenter, ip, and the right to make a network namespace")
    with ExitStack() as stack:

        def start(command, **options):
            process = stack.enter_context(subprocess.Popen(command, encoding="utf-8", **options))
            stack.callback(process.kill)
            return process

        script = "ip link set lo up && echo up && exec sleep 400"
        holder = start([*isolated, "sh", "-c", script], stdout=subprocess.PIPE)
        assert holder.stdout.readline() == "up\n"
        enter = ["nsenter", f"--target={holder.pid}", "--user", "--net", "--preserve-credentials"]

        def start_both(*arguments):
            command = [*enter, *toy.command("train", "--run-dir", tmp_path / "run", *arguments)]
            tasks = [{"type": "worker", "index": index} for index in (0, 1)]
            configs = [json.dumps({"cluster": {"worker": WORKERS}, "task": task}) for task in tasks]
            return [
                start(command, stderr=subprocess.PIPE, env={**os.environ, "TF_CONFIG": config})
                for config in configs
            ]

        yield start_both


@pytest.mark.slow
@pytest.mark.distributed
def test_two_workers_train_as_one_does_and_a_killed_job_resumes(
    pairs, alone, tmp_path, start_workers
):
    settings = {**EVEN, "train.max_steps": None, "train.checkpoint_every": 12}
    options = [f"--set={key}={value or ''}" for key, value in settings.items()]
    chief, other = start_workers(*toy.set_options(pairs), *options)
    before = list(itertools.takewhile(lambda line: not line.startswith("Step 13:"), chief.stderr))
    assert "Step 12: dev loss" in "".join(before), before[-1]
    other.send_signal(signal.SIGKILL)
    assert "Start them all again" in chief.communicate(timeout=90)[1] and chief.returncode == 1

    chief, other = start_workers("--set=train.max_steps=30")
    printed = [process.communicate(timeout=180)[1] for process in (chief, other)]
    assert (chief.returncode, other.returncode) == (0, 0), printed
    assert "Resuming at step" in printed[0] and "The chief stopped at step 30" in printed[1]
    assert_same_training(tmp_path / "run", alone)
    assert len(list((tmp_path / "run" / "checkpoints").glob("events.*"))) == 2  # the two chiefs'


@pytest.mark.slow
def test_a_worker_learns_why_the_chief_failed_before_training(start_workers):
    chief, other = start_workers("--set=data.corpus=no-such-folder")
    assert "no file or folder matches" in other.communicate(timeout=60)[1]
    assert (chief.wait(timeout=60), other.returncode) == (2, 1)


def test_a_gpu_that_tensorflow_cannot_use_is_warned_of(monkeypatch, capsys):
    monkeypatch.setattr(distribution, "_has_nvidia_gpu", lambda: True)
    monkeypatch.setattr(tf.config.experimental, "list_physical_devices", lambda _: [])
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert distribution.local_devices() == ["/device:CPU:0"]
    assert "GPU that TensorFlow cannot use" in capsys.readouterr().err


@pytest.mark.parametrize(
    "config",
    [
        "{'cluster': 1}",
        '{"cluster": {"worker": ["a:1", "b:1"]}}',
        '{"cluster": {"worker": ["a:1", "b"]}, "task": {"type": "worker", "index": 0}}',
        '{"cluster": {"worker": ["a:1"]}, "task": {"type": "worker", "index": 1}}',
        '{"cluster": {"worker": ["a:1"], "ps": ["b:1"]}, "task": {"type": "worker", "index": 0}}',
    ],
)
def test_a_bad_cluster_is_refused_before_anything_is_made(config, monkeypatch, tmp_path):
    monkeypatch.setenv("TF_CONFIG", config)
    with pytest.raises(UserError, match="TF_CONFIG should be"):
        skipthought.train("demo", tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_every_float_operation_of_a_step_has_a_gpu_kernel(tmp_path):
    from tensorflow.python.framework.kernels import get_registered_kernels_for_op

    def runs_on_gpu(kind):
        kernels = get_registered_kernels_for_op(kind).kernel
        return any(kernel.device_type in ("GPU", "DEFAULT") for kernel in kernels)

    if not runs_on_gpu("MatMul"):
        pytest.skip("this TensorFlow was built without CUDA")
    kinds = set()
    for softmax, encoder in [("sampled", "gru"), ("full", "lstm"), ("sampled", "cnn")]:
        settings = {"train.softmax": softmax, "model.encoder": encoder}
        plan = small_plan(tmp_path, "a b\nc\nd", {**settings, "model.pooling": toy.EVERY_POOLING})
        plan.architecture.attention = True
        with quiet(), tf.Graph().as_default() as graph:
            tf.train.get_or_create_global_step()
            params = model_fn.Params(plan.architecture, plan)
            model_fn.model_fn(first_batch(train_input_fn(plan, 0)), "train", params)
        assert not any("CPU" in each.device for each in graph.get_operations())
        nodes = graph.get_operations()
        for body in graph._functions.values():  # loops; tf.data's functions have no `graph`
            nodes += body.graph.get_operations() if hasattr(body, "graph") else []
        kinds |= {
            node.type
            for node in nodes
            if tf.float32 in [each.dtype for each in (*node.inputs, *node.outputs)]
        }
    assert "SigmoidGrad" in kinds  # which is inside a loop
    assert {kind for kind in kinds if not runs_on_gpu(kind)} == set()
