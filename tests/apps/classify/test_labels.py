"""The recipe `classify`."""

import csv
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import skipthought
from skipthought import UserError
from skipthought.apps.classify.calibration import calibrated_scales
from skipthought.apps.classify.heads import OneLabel
from skipthought.apps.classify.labelled import Labelled
from skipthought.apps.classify.mistakes import calibration_error
from tests import strict_cupy, toy
from tests.word_channel.test_word_channel import TOPICS, documents, made_up_words

WORDS_ALONE = {"model.word_share": 1, "embedding.size": 8}
SMALL = {
    "embedding.size": 16,
    "model.hidden_size": 32,
    "train.batch_size": 32,
    "train.learning_rate": 0.02,
    "train.max_steps": 150,
}
TEXTS = documents(200)
LABELS = [f"topic {number % 4}" for number in range(200)]


def ordered(count, seed):
    """Only the order of two words that stand apart decides, so no bag of words can tell."""
    random = np.random.RandomState(seed)
    fillers = made_up_words(12, 3)
    rows = []
    for label in random.choice(["cat", "dog"], count):
        a, b, c, d = random.choice(fillers, 4)
        rows.append((f"{a} {label} {b} {c} {'dog' if label == 'cat' else 'cat'} {d}", str(label)))
    return rows


def table(path, rows, header=("text", "kind")):
    with open(path, "w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([header, *rows])
    return path


def train(folder, rows, **settings):
    folder.mkdir(exist_ok=True)
    data = {"data.corpus": table(folder / "rows.csv", rows), "data.label_field": "kind"}
    return skipthought.train("classify", folder / "run", overrides={**data, **settings})


def accuracy(model, rows):
    found = model.classify([text for text, _ in rows])
    return np.mean([best.label == label for (best,), (_, label) in zip(found, rows)])


def exported_outputs(run, export, texts):
    model = skipthought.load(run)
    if export.is_file():
        from onnxruntime import InferenceSession

        rows = model.tokenize(texts, ids=True)
        lengths = np.array(list(map(len, rows)))
        ids = np.array([row + [0] * (lengths.max() - len(row)) for row in rows])
        session = InferenceSession(str(export), providers=["CPUExecutionProvider"])
        values = session.run(None, {"ids": ids, "lengths": lengths})
        return dict(zip((output.name for output in session.get_outputs()), values))
    from skipthought.network.tensorflow.compat import quiet, tf

    with quiet(), tf.Graph().as_default(), tf.Session() as session:
        signature = tf.saved_model.loader.load(session, ["serve"], str(export)).signature_def[
            "classify"
        ]
        wanted = {name: output.name for name, output in signature.outputs.items()}
        sentences = list(map(" ".join, model.tokenize(texts)))
        return session.run(wanted, {signature.inputs["sentences"].name: sentences})


@pytest.fixture(scope="module")
@toy.reporting()
def by_order(tmp_path_factory):
    if not toy.HAS_TENSORFLOW:
        pytest.skip("needs TensorFlow")
    folder = tmp_path_factory.mktemp("labels")
    rows = ordered(900, 0) + [(text, "") for text, _ in ordered(100, 1)]
    dev = table(folder / "dev.csv", ordered(80, 5))
    train(folder, rows, **SMALL, **{"data.dev": dev, "data.max_length": 2})  # it reads whole texts
    return folder / "run"


def test_the_network_reads_word_order_and_the_report_shows_what_it_adds(by_order, tmp_path):
    test = table(tmp_path / "test.csv", ordered(200, 2))
    results = skipthought.evaluate(by_order, test, tmp_path / "out", against=toy.TEACHERS / "bert")
    scores = {name: own["test"]["accuracy"] for name, own in results["controls"].items()}
    assert results["model"]["test"]["accuracy"] > 95 and len(scores) == 3
    assert scores["tfidf"] < 70 and scores["word_channel"] < 70
    assert "Answering only the surest" in (by_order / "evaluation" / "report.html").read_text(
        "utf-8"
    )


def test_it_classifies_on_numpy_alone_and_on_cupy(by_order, tmp_path, monkeypatch):
    rows = ordered(3, 3)
    program = (
        "import sys; sys.modules['tensorflow'] = None; from skipthought.cli import main; main()"
    )
    arguments = [
        "classify",
        str(by_order),
        str(table(tmp_path / "in.csv", rows)),
        "--top=2",
        "--json",
    ]
    printed = subprocess.check_output([sys.executable, "-c", program, *arguments])
    found = [json.loads(line)["labels"] for line in printed.splitlines()]
    assert [first["label"] for first, _ in found] == [label for _, label in rows]
    assert [a["probability"] + b["probability"] for a, b in found] == pytest.approx(
        [1] * 3, abs=1e-5
    )
    strict_cupy.install(monkeypatch)
    on_gpu = skipthought.load(by_order, device="gpu").classify(rows[0][0])
    assert on_gpu[0][0].probability == pytest.approx(found[0][0]["probability"], abs=1e-4)


@pytest.mark.parametrize("format", ["onnx", "saved-model"])
def test_an_export_gives_the_probabilities_too(by_order, tmp_path, format, capsys):
    skipthought.export(by_order, tmp_path / "out.onnx", format=format)
    assert "of encode and classify" in capsys.readouterr().err
    assert next(tmp_path.rglob("*labels.txt")).read_text() == "cat\ndog\n"
    rows = [*ordered(5, 6), ("", "")]
    outputs = exported_outputs(by_order, tmp_path / "out.onnx", [text for text, _ in rows])
    assert outputs["decisions"].tolist() == [[x == "cat", x == "dog"] for _, x in rows]
    if format == "saved-model":
        assert [label.decode() for label in outputs["label"]] == [label for _, label in rows]


def test_the_server_classifies(by_order):
    pytest.importorskip("fastapi")
    from tests.apps.serve.test_server import post, serving

    ((text, label),) = ordered(1, 4)
    with serving(by_order) as (_, url):
        (answer,) = post(f"{url}/classify", {"input": [text], "top": 1})[1]["data"]
    assert [each["label"] for each in answer["labels"]] == [label]


@toy.needs_tensorflow
@pytest.mark.parametrize("encoder", ["cnn", "lstm"])
@pytest.mark.slow
def test_any_encoder_learns_labels_and_resumes_exactly(tmp_path, encoder):
    settings = {**SMALL, "model.encoder": encoder, "train.decay_steps": 60}
    settings["data.dev"] = table(tmp_path / "dev.csv", ordered(60, 5))
    rows = ordered(400, 0)
    whole = train(tmp_path / "whole", rows, **{**settings, "train.max_steps": 60})
    assert accuracy(whole, ordered(100, 2)) > 0.8
    if encoder == "cnn":
        for steps in (20, 60):
            train(tmp_path / "parts", rows, **{**settings, "train.max_steps": steps})
        ours, theirs = (
            toy.checkpoint_variables(tmp_path / name / "run") for name in ("parts", "whole")
        )
        np.testing.assert_allclose(ours["labels/weights"], theirs["labels/weights"], atol=1e-5)


@pytest.mark.slow
def test_a_skip_thought_model_is_fine_tuned_on_labels(trained_run, tmp_path):
    rows = [(text, text[0]) for text in dict.fromkeys(toy.random_sentences(2000, 5))]
    settings = {"train.start_from": trained_run, "train.max_steps": 60, "model.word_share": 0}
    model = train(tmp_path, rows, **settings, **{"train.learning_rate": 0.02})
    assert model.info()["architecture"]["hidden_size"] == 48 and accuracy(model, rows) > 0.9
    labelled = Labelled.open(tmp_path / "run" / "prepared" / "labels")
    assert labelled.dev.texts and not set(labelled.dev.texts) & set(labelled.train.texts)
    # The network is the only part, so this is its score on the rows that it did not learn.
    assert skipthought.evaluate(tmp_path / "run")["model"]["HeldOutRows"]["accuracy"] > 85


def test_the_word_channel_classifies_alone_from_columns_in_python(tmp_path):
    frame = pd.DataFrame({"text": TEXTS, "label": [number % 4 for number in range(199)] + [None]})
    settings = {**WORDS_ALONE, "data.corpus": frame["text"]}
    model = skipthought.train("classify", tmp_path, overrides=settings, labels=frame["label"])
    assert model.labels == ["0", "1", "2", "3"]
    assert (
        accuracy(model, [(" ".join(TOPICS[topic, :3]), str(topic % 4)) for topic in range(20)]) == 1
    )


@pytest.mark.parametrize("few", [10, 1000], ids=["held out", "cross-validated"])
@toy.reporting()
def test_duplicates_share_a_fold_and_a_class_of_one_row_is_named(
    tmp_path, capsys, monkeypatch, few
):
    monkeypatch.setattr("skipthought.apps.classify.labelled.MANY_TEXTS", few)
    rows = [*zip(TEXTS, LABELS), *zip(map(str.upper, TEXTS), LABELS), ("Alone here.", "tpoic 1")]
    train(tmp_path, rows, **WORDS_ALONE)
    labelled = Labelled.open(tmp_path / "run" / "prepared" / "labels")
    assert len(labelled.rows.texts) == len(rows) and len(labelled.folds) == (1 if few == 10 else 5)
    for fold in labelled.folds:
        learnt, scored = (
            {text.lower() for text in labelled.rows.picked(side).texts} for side in fold
        )
        assert scored and not learnt & scored and "alone here." in learnt
    log = capsys.readouterr().err
    assert "only one row, such as 'tpoic 1'" in log and "do not check the labels tpoic 1" in log
    skipthought.evaluate(tmp_path / "run", tmp_path / "rows.csv")
    assert "makes its scores there too good" in capsys.readouterr().err


def test_few_labels_are_all_learnt_and_labels_by_chance_score_as_chance(tmp_path):
    rows = list(zip(made_up_words(80, seed=5), "ab" * 40))
    model = train(tmp_path, rows, **WORDS_ALONE)
    results = skipthought.evaluate(tmp_path / "run")
    assert results["protocol"]["examples"]["HeldOutRows"] == 80
    low, high = results["classification"]["HeldOutRows"]["interval"]
    assert accuracy(model, rows) == 1 and low < 50 and high < 75


def test_a_short_text_is_no_repeat_of_a_longer_one_with_another_label(tmp_path):
    rows = [(f"refund the invoice from {day} thanks", "billing") for day in made_up_words(10, 1)]
    rows += [(f"the parcel did not arrive on {day}", "delivery") for day in made_up_words(10, 1)]
    model = train(tmp_path, rows + [("thanks", "praise")] * 10, **WORDS_ALONE)
    assert model.classify("thanks")[0][0].label == "praise"


@pytest.mark.network
def test_a_teacher_labels_the_rows_that_have_none_and_is_not_kept(tmp_path):
    """No word is in two rows, so only the teacher can tell what an unlabelled one is."""
    words = {
        "beast": "dog horse tiger sheep wolf rabbit goat lion bear fox deer zebra donkey camel",
        "tune": "piano violin guitar flute drum cello trumpet harp banjo clarinet organ tuba opera",
    }
    rows = [(word, label, at) for label in words for at, word in enumerate(words[label].split())]
    corpus = [(word, label if at < 6 else "") for word, label, at in rows]
    teacher = {"teacher.model": toy.MINILM, "teacher.budget": 1000, "teacher.keep": False}
    # With so many directions, the vectors' part can tell any word from any other.
    model = train(tmp_path, corpus, **{**WORDS_ALONE, "embedding.size": 64}, **teacher)
    assert model.info()["teacher"] is None
    assert accuracy(model, [(word, label) for word, label, at in rows if at >= 6]) > 0.85


@pytest.mark.parametrize(
    "labels, message",
    [
        (["a"] * 200, "at least two classes"),
        (["", "NaN", "#N/A", " "] * 50, "No row has a label"),
        (range(200), "not of ids or measurements"),
        ([number % 40 / 7 for number in range(200)], "into a few ranges"),
    ],
)
def test_a_column_that_holds_no_classes_is_refused(tmp_path, labels, message):
    with pytest.raises(UserError, match=message):
        train(tmp_path, list(zip(TEXTS, labels)), **WORDS_ALONE)
    assert not (tmp_path / "run").exists()


def test_the_recipe_has_no_limit_of_time_and_reads_every_row(tmp_path):
    rows = [(f"{number} {label}", label) for number, label in enumerate("ab" * 4000)]
    data = {"data.corpus": table(tmp_path / "rows.csv", rows), "data.label_field": "kind"}
    small = {"train.batch_size": 2, "embedding.init": "random", "embedding.size": 4}
    skipthought.prepare("classify", tmp_path / "run", overrides={**data, **small})
    plan = toy.plan_of(tmp_path / "run")
    assert plan.config.train.max_minutes is None
    assert plan.last_step == (8000 - 640) / 2  # 8% are held out


def test_calibration_finds_the_temperature_that_made_the_labels():
    random = np.random.RandomState(0)
    logits = random.normal(0, 6, (2, 4000, 3))
    labels = (logits[0] / 3 + random.gumbel(size=(4000, 3))).argmax(axis=1)
    scales = calibrated_scales(dict(zip(["true", "noise"], logits)), np.eye(3)[labels], OneLabel(3))
    assert scales == pytest.approx({"true": 1 / 3, "noise": 0}, abs=0.03)
    confidence = np.array([0.95, 0.95, 0.55, 0.55])
    is_right = np.array([1, 1, 1, 0])
    assert calibration_error(confidence, is_right) == pytest.approx(5)
