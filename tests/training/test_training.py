import json
import os
import re
import shutil

import numpy as np
import pytest

import skipthought
from skipthought import UserError
from skipthought.model.storage.run import Run
from tests import toy
from tests.toy import checkpoint_variables

pytestmark = toy.needs_tensorflow


def evaluations(run):
    return [row for row in Run(run).read_metrics() if "dev_loss" in row]


@pytest.mark.parametrize("method", ["greedy", "beam"])
@pytest.mark.parametrize("direction, shift", [("next", 1), ("previous", -1)])
def test_each_decoder_learns_its_own_rule(trained_run, method, direction, shift):
    sources = toy.random_sentences(40, seed=1)
    for engine in ("numpy", "tensorflow"):
        options = {"method": method, "direction": direction, "engine": engine}
        found = skipthought.load(trained_run).generate(sources, **options)
        assert [best.text for (best,) in found] == [toy.shifted(text, shift) for text in sources]


def test_generate_works_from_a_bundle_alone(trained_run, tmp_path):
    skipthought.export(trained_run, tmp_path / "bundle")
    options = ["--engine", "tensorflow", "--method", "beam", "--n-best", 2, "--json"]
    result = toy.run_command("generate", tmp_path / "bundle", "-", *options, input="a b\nf\n")
    rows = list(map(json.loads, result.stdout.splitlines()))
    assert [(row["source"], row["hypotheses"][0]["tokens"]) for row in rows] == [
        ("a b", ["b", "c"]),
        ("f", ["a"]),
    ]
    assert [len(row["hypotheses"]) for row in rows] == [2, 2] and result.stderr == ""


def test_the_bundle_is_the_best_evaluation_and_names_no_folder(trained_run, toy_corpus):
    best = min(evaluations(trained_run), key=lambda row: row["dev_loss"])
    assert skipthought.load(trained_run).info()["provenance"]["step"] == best["step"]
    assert str(toy_corpus.parent) not in (trained_run / "model" / "model.json").read_text()


def test_tensorboard_gets_the_metrics_the_settings_the_samples_and_one_chart(trained_run):
    from skipthought.network.tensorflow.compat import tf

    (events,) = (trained_run / "checkpoints").rglob("events.*")
    shown = {
        value.tag: value
        for event in tf.train.summary_iterator(str(events))
        for value in event.summary.value
    }
    training, dev = Run(trained_run).read_metrics()[-2:]
    for name in ("learning_rate", "gradient_norm", "decoders_loss", "previous_loss", "next_loss"):
        assert shown[name].simple_value == pytest.approx(training[name])
    assert shown["dev_next_loss"].simple_value == pytest.approx(dev["dev_next_loss"])
    assert [tag for tag in shown if "position" in tag] == ["dev_loss_by_position"]
    assert shown["dev_loss_by_position"].image.encoded_image_string.startswith(b"\x89PNG")
    assert b"hidden_size: 48" in shown["settings"].tensor.string_val[0]
    assert b"next:" in shown["samples"].tensor.string_val[0]


def test_the_latest_checkpoints_are_kept_and_each_opens_as_a_model(run_copy):
    overrides = {"train.max_steps": 403, "train.checkpoint_every": 1, "train.keep_checkpoints": 3}
    skipthought.train(run_dir=run_copy, overrides={**overrides, "train.patience": None})
    kept = sorted((run_copy / "checkpoints").glob("step-*"))
    assert [skipthought.load(each).info()["provenance"]["step"] for each in kept] == [401, 402, 403]
    assert len(list((run_copy / "checkpoints").glob("*.index"))) == 3
    results = skipthought.evaluate(kept[0], controls=False, against=kept[1:])
    assert sorted(row["steps"] for row in results["ranking"]) == [401, 402, 403]


def test_a_limit_of_time_brings_the_end_of_the_decay_forward(toy_corpus, tmp_path, monkeypatch):
    """By a clock on which each step takes a second."""
    from skipthought.estimator.meter import Meter

    def read_clock(meter):
        meter._progress.seconds = meter._progress.step
        return meter._progress.seconds

    monkeypatch.setattr(Meter, "read_clock", read_clock)
    overrides = {"train.decay_steps": None, "train.max_minutes": 1, "train.log_every": 1}
    skipthought.train(toy.settings(toy_corpus), tmp_path / "run", overrides=overrides)
    rows = Run(tmp_path / "run").read_metrics()
    assert rows[45]["learning_rate"] == pytest.approx(0.02 / 2)
    assert toy.plan_of(tmp_path / "run").decay_steps == rows[-1]["step"] == 60


@toy.reporting()
def test_a_run_says_what_it_trains_and_its_card_has_its_scores(tmp_path, capsys):
    settings = {
        "data.corpus": toy.ROOT / "data" / "prose",
        "model": {"hidden_size": 128, "bidirectional": False, "decoder_size": 8},
        "train.max_steps": 2,
    }
    model = skipthought.train(settings, tmp_path / "run")
    log = capsys.readouterr().err
    assert "Encoder: a one-way GRU of 128" in log and "the contrastive loss" in log
    assert f"Vector: {model.dimension} dimensions: 256 from the thought vector" in log
    weights = model.runtime.bundles[0].tensors
    network = ("embedding", "encoder/", "decoder/", "output/")
    count = sum(weights[name].size for name in weights if name.startswith(network))
    assert f"Weights: {count:,}," in log and "search" not in log.lower()
    sums = re.findall(r"loss (\S+) = decoders (\S+) \((\w+) softmax.*contrastive ([\d.]+)", log)
    assert [softmax for _, _, softmax, _ in sums] == ["sampled", "full"]
    for total, decoders, _, contrastive in sums:
        assert float(total) == pytest.approx(float(decoders) + float(contrastive), abs=2e-3)
    results = json.loads((tmp_path / "run" / "evaluation" / "results.json").read_text())
    score = results["model"]["Neighbors"]["accuracy"]
    card = (tmp_path / "run" / "model" / "README.md").read_text("utf-8")
    assert f"Neighbors (accuracy): {score:.1f};" in card


def test_a_tiny_corpus_trains_and_its_dev_losses_agree_with_score(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("skipthought.estimator.losses._VOCABULARY_BLOCK", 3)
    lines = ["the cat sat", "on a mat", "the end"]
    (tmp_path / "in.txt").write_text("\n".join(lines))
    settings = toy.settings(tmp_path / "in.txt")
    overrides = {
        "data.dev": tmp_path / "in.txt",
        "train.max_steps": 1,
        "embedding.trainable": False,
    }
    model = skipthought.train(settings, tmp_path / "run", overrides=overrides)
    scores = model.score(lines[:-1], lines[1:]) + model.score(
        lines[1:], lines[:-1], direction="previous"
    )
    losses = np.ma.masked_all((4, 4))
    for row, score in zip(losses, scores):
        row[: len(score.token_log_probs)] = np.negative(score.token_log_probs)
    (evaluation,) = evaluations(tmp_path / "run")
    assert evaluation["dev_perplexity"] == pytest.approx(np.exp(losses.mean()), rel=1e-5)
    assert evaluation["dev_loss_by_position"] == pytest.approx(
        losses.mean(axis=0).tolist(), abs=1e-4
    )
    logged = capsys.readouterr().err
    assert all(f"loss on the true one: {mean:.2f}" in logged for mean in losses.mean(axis=1))
    frozen = model.runtime.bundles[0].tensors["embedding"]
    np.testing.assert_array_equal(frozen, toy.prepared(tmp_path / "run")[1])


@pytest.mark.slow
def test_the_step_zero_control_is_the_model_before_training(toy_corpus, tmp_path):
    vectors = "".join(f"{word} {index} 1 {index % 3}\n" for index, word in enumerate("abcdefz"))
    (tmp_path / "vectors.txt").write_text(vectors)
    embedding = {"init": tmp_path / "vectors.txt", "expand": True}
    standing_still = {"model.word_share": 0.5, "train.max_steps": 1, "train.learning_rate": 1e-12}
    settings = {**toy.settings(toy_corpus), "embedding": embedding}
    model = skipthought.train(settings, tmp_path / "run", overrides=standing_still)
    texts = ["a b", "z c", "q c"]
    np.testing.assert_allclose(
        toy.controls(model)["untrained"](texts), model.encode(texts), atol=1e-5
    )
    assert model.info()["expansion"]["words"] == 1


@pytest.mark.slow
@toy.reporting()
def test_the_contrastive_loss_alone_learns_what_words_alone_cannot_show(tmp_path, capsys):
    # Neighbours never share a word: `up7` stands beside `down7`, among filler.
    random = np.random.RandomState(0)
    documents = [
        "\n".join(f"x{random.randint(9)} {side}{topic}" for side in ("up", "down"))
        for topic in random.randint(0, 150, 4000)
    ]
    (tmp_path / "in.txt").write_text("\n\n".join(documents))
    overrides = {"objective": {"decoders": 0, "contrastive": 1}, "train.max_steps": 150}
    skipthought.train(toy.settings(tmp_path / "in.txt"), tmp_path / "run", overrides=overrides)
    assert "The model beats every control on Neighbors." in capsys.readouterr().err
    toy.run_command("evaluate", tmp_path / "run", check=True)
    assert 'alt="Training"' in (tmp_path / "run" / "evaluation" / "report.html").read_text("utf-8")


@pytest.mark.slow
def test_patience_stops_a_run_and_a_stop_does_not_use_it_up(toy_corpus, tmp_path):
    # The dev set breaks the rule, so its loss rises as the model learns.
    (tmp_path / "dev.txt").write_text("\n".join(toy.random_sentences(50, seed=2)))
    overrides = {
        "data.dev": tmp_path / "dev.txt",
        "train.checkpoint_every": 40,
        "train.patience": 2,
    }
    run = tmp_path / "run"
    skipthought.train(toy.settings(toy_corpus), run, overrides={**overrides, "train.max_steps": 70})
    model = skipthought.train(run_dir=run, overrides={"train.max_steps": 400})
    assert [row["step"] for row in evaluations(run)] == [40, 70, 80, 120]
    assert model.info()["provenance"]["step"] == 40


def test_minutes_sum_over_resumes(run_copy):
    before = Run(run_copy).progress()
    limits = {"train.max_steps": None, "train.max_minutes": before.seconds / 60 * 0.99}
    skipthought.train(run_dir=run_copy, overrides=limits)
    assert Run(run_copy).progress() == before


@pytest.mark.parametrize(
    "change, message",
    [
        ({"model.hidden_size": 64}, "model.hidden_size is 48 there and 64 here"),
        ({"data.vocab_size": 7}, "data.vocab_size"),
        ({"data.corpus": toy.ROOT / "data" / "sentences.txt"}, "content of data.corpus"),
    ],
)
def test_another_shape_or_corpus_is_refused_and_nothing_changes(run_copy, change, message):
    before = toy.snapshot(run_copy)
    with pytest.raises(UserError, match=message):
        skipthought.train(run_dir=run_copy, overrides=change)
    assert toy.snapshot(run_copy) == before


@pytest.mark.skipif(
    not os.environ.get("SKIPTHOUGHT_OTHER_PYTHON"),
    reason="SKIPTHOUGHT_OTHER_PYTHON should name a Python with another TensorFlow",
)
def test_the_other_runtime_opens_this_ones_bundle_and_checkpoint(run_copy, trained_run, tmp_path):
    other = {"python": os.environ["SKIPTHOUGHT_OTHER_PYTHON"], "check": True}
    generate = ["generate", run_copy, "-", "--engine=tensorflow"]
    assert toy.run_process(*generate, input="a b", **other).stdout == "b c\n"
    toy.run_process("train", "--run-dir", run_copy, "--set", "train.max_steps=405", **other)
    shutil.copytree(trained_run, tmp_path / "here")
    skipthought.train(run_dir=tmp_path / "here", overrides={"train.max_steps": 405})
    there = checkpoint_variables(run_copy)
    here = checkpoint_variables(tmp_path / "here")
    assert there.keys() == here.keys()
    for name, value in here.items():
        np.testing.assert_allclose(there[name], value, atol=1e-4, err_msg=name)


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"model.encoder": "lstm", "model.decoder": "lstm", "model.layers": 2},
        {"model.encoder": "cnn", "model.pooling": "max", "train.scheduled_sampling": 0.2},
    ],
    ids=["stacked-lstm", "cnn-scheduled"],
)
def test_other_networks_learn_the_rule_and_resume_exactly(toy_corpus, tmp_path, settings):
    def train(name, steps):
        overrides = {**settings, "train.max_steps": steps, "train.decay_steps": 200}
        return skipthought.train(toy.settings(toy_corpus), tmp_path / name, overrides=overrides)

    train("broken", 190)
    train("broken", 200)
    sources = toy.random_sentences(40, seed=1)
    found = [best.text for (best,) in train("whole", 200).generate(sources)]
    assert np.mean([text == toy.shifted(source, 1) for text, source in zip(found, sources)]) > 0.9
    np.testing.assert_equal(*(checkpoint_variables(tmp_path / run) for run in ("whole", "broken")))
