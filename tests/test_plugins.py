import json
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import skipthought
from skipthought import UserError
from skipthought.base.registry import load_plugin
from skipthought.config.schema import OBJECTIVES
from skipthought.network.encoders import ENCODERS
from skipthought.plugins import take_linear
from tests import toy

PLUGIN = toy.ROOT / "examples" / "plugin.py"
PARTS = {"model.encoder": "attention", "model.bidirectional": True, "objective.bag_of_words": 1}
OWN = {"attention.heads": 2, "model.pooling": "mean", "train.learning_rate": 0.01}
TEXTS = ["a b c", "f", "d d e a b"]


@pytest.fixture(autouse=True)
def registries(monkeypatch):
    """A test's parts are forgotten after it."""
    if toy.HAS_TENSORFLOW:
        import skipthought.estimator.model_fn  # noqa: F401
    for registry in (ENCODERS, OBJECTIVES):
        monkeypatch.setattr(registry, "_parts", dict(registry.all()))


def python(program, folder, *paths):
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, paths))}
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=folder, env=environment, text=True, capture_output=True
    )
    return done.stdout + done.stderr


@toy.needs_tensorflow
def test_the_example_trains_resumes_encodes_is_evaluated_and_exports(tmp_path, toy_corpus, capsys):
    load_plugin(str(PLUGIN))
    settings = toy.settings(toy_corpus)
    for run, steps in [("whole", 60), ("run", 20), ("run", 60)]:
        overrides = {**PARTS, **OWN, "train.max_steps": steps}
        model = skipthought.train(settings, tmp_path / run, overrides=overrides)
    whole, resumed = (toy.checkpoint_variables(tmp_path / run) for run in ("whole", "run"))
    assert "bag_of_words/down" in whole
    for name in whole:
        np.testing.assert_array_equal(resumed[name], whole[name], name)
    rows = list(map(json.loads, (tmp_path / "run" / "metrics.jsonl").read_text().splitlines()))
    early, late = (row["dev_bag_of_words_perplexity"] for row in rows if "dev_loss" in row)
    assert late < early and late < len(toy.LETTERS)  # a guess would do no better than that
    log = capsys.readouterr().err
    assert "plug-in `attention` of 48, with heads=2" in log and "the next sentence's words" in log
    assert "Neighbors" in skipthought.evaluate(tmp_path / "run")["model"]
    skipthought.export(model, tmp_path / "model.onnx")  # which checks it against `encode`
    program = f"""
import runpy, sys, numpy, skipthought
try:
    skipthought.load("run")
except skipthought.UserError as error:
    print(error)
runpy.run_path({str(PLUGIN)!r})
numpy.save("vectors.npy", skipthought.load("run").encode({TEXTS!r}))
print("tensorflow" in sys.modules)
"""
    refusal, has_tensorflow = python(program, tmp_path).splitlines()
    assert "encoder 'attention' is not registered" in refusal and has_tensorflow == "False"
    np.testing.assert_allclose(np.load(tmp_path / "vectors.npy"), model.encode(TEXTS), atol=1e-6)


def test_a_stored_model_imports_nothing_but_an_installed_entry_point_is_found(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import skipthought\nfrom skipthought.network.encoders import ConvolutionalLayer\n"
        "print('imported')\nskipthought.register_encoder('mine')(ConvolutionalLayer)\n"
    )
    load_plugin(str(tmp_path / "mine.py"))
    skipthought.export(skipthought.Model(toy.random_bundle(encoder="mine")), tmp_path / "bundle")
    shutil.copy(tmp_path / "mine.py", tmp_path / "bundle")
    program = "import skipthought; print(skipthought.load('bundle').encode('a').ndim)"
    printed = python(program, tmp_path, tmp_path)
    assert "'mine' is not registered" in printed and "imported" not in printed
    (tmp_path / "mine-1.dist-info").mkdir()
    (tmp_path / "mine-1.dist-info" / "METADATA").write_text("Name: mine\nVersion: 1\n")
    entry = "[skipthought.plugins]\nmine = mine\n"
    (tmp_path / "mine-1.dist-info" / "entry_points.txt").write_text(entry)
    assert python(program, tmp_path, tmp_path).split() == ["imported", "1"]


@pytest.mark.parametrize(
    "settings, message",
    [
        ({**PARTS, "attention.heads": 0}, "attention.heads cannot be '0'"),
        ({**PARTS, "attention.head": 2}, "Did you mean attention.heads"),
        ({"attention.heads": 2}, "under attention need model.encoder=attention"),
        ({"bag_of_words.rank": 2}, "under bag_of_words need objective.bag_of_words"),
        ({"objective.bag_of_words": -1}, "objective.bag_of_words cannot be '-1'"),
        ({"objective.other": 1}, "--plugin"),
        ({"model.encoder": "other"}, "'other' is not registered. Those that are: cnn, gru, lstm"),
    ],
)
def test_a_wrong_setting_of_a_part_is_refused(tmp_path, settings, message):
    assignments = [f"--set={key}={value}" for key, value in settings.items()]
    arguments = ["prepare", "--run-dir", tmp_path / "run", "--set=data.corpus=x", *assignments]
    done = toy.run_command("--plugin", PLUGIN, *arguments)
    assert done.returncode == 2 and message in done.stderr


@pytest.mark.parametrize(
    "extra, change, message", [(1, 1, "a vector of 49, and"), (0, 2, "no arithmetic")]
)
def test_an_encoders_mistake_is_named_before_training(tmp_path, toy_corpus, extra, change, message):
    @skipthought.register_encoder("mine")
    class Mine:
        def __init__(self, source, scope, input_size, size, bidirectional):
            self.layer = take_linear(source, scope, input_size, size + extra)

        def __call__(self, ops, tokens):
            states = ops.linear(self.layer, tokens)
            return states if change == 1 else states * change

    with pytest.raises(UserError, match=message):
        skipthought.prepare(
            toy.settings(toy_corpus), tmp_path / "run", overrides={"model.encoder": "mine"}
        )


@toy.needs_tensorflow
def test_a_mask_of_one_column_counts_every_loss_of_its_row_and_a_bare_loss_is_refused():
    from skipthought.estimator.model_fn import _masked_loss
    from skipthought.network.tensorflow.compat import tf

    def objective(found):
        return SimpleNamespace(name="mine", loss=lambda batch: found)

    with tf.Graph().as_default(), tf.Session() as session:
        losses = tf.constant([[1.0, 3.0], [50.0, 50.0]])
        masked = _masked_loss(objective((losses, tf.constant([[True], [False]]))), None)
        assert session.run(masked.scalar()) == 2
        with pytest.raises(UserError, match="mine must return its losses"):
            _masked_loss(objective(tf.reduce_mean(losses)), None)


def test_a_part_cannot_take_a_name_in_use_and_a_missing_plugin_is_named():
    with pytest.raises(UserError, match="gru exists already"):
        skipthought.register_encoder("gru")(type("Mine", (), {}))
    with pytest.raises(UserError, match="subclass of skipthought.plugins.Objective"):
        skipthought.register_objective("mine")(type("Mine", (), {}))
    for name in ("missing.py", "no.such.module"):
        assert f"--plugin {name}: there is no such" in toy.run_command("--plugin", name).stderr


@toy.needs_tensorflow
def test_a_users_hook_sees_each_step_and_can_end_the_run_with_a_model(tmp_path, toy_corpus):
    from skipthought.network.tensorflow.compat import tf

    class StopAtThree(tf.train.SessionRunHook):
        steps = 0

        def after_run(self, context, values):
            self.steps += 1
            if self.steps == 3:
                context.request_stop()

    model = skipthought.train(toy.settings(toy_corpus), tmp_path / "run", hooks=[StopAtThree()])
    assert model.info()["provenance"]["step"] == 3
