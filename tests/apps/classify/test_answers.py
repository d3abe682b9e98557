"""What a user asks of a classifier: doubt, reasons, wrong labels, rare and several labels."""

import json

import numpy as np
import pandas as pd
import pytest

import skipthought
from skipthought import UserError
from skipthought.apps.classify.classifier import Classifier
from tests import strict_cupy, toy
from tests.apps.classify import pile
from tests.apps.classify.test_few_labels import read_csv
from tests.apps.classify.test_labels import SMALL, accuracy, exported_outputs, table, train

STRANGE = [text for text, _ in pile.rows(50, 2, ["other"])]


def several(count, seed):
    random = np.random.RandomState(seed)
    labels = [[name for name in pile.NAMES if random.rand() < 0.4] for _ in range(count)]
    return [(pile.text_of(names, random), names) for names in labels]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("answers")
    train(folder, pile.rows(300, 0), **pile.SETTINGS)
    return folder / "run"


def test_an_unfamiliar_text_gets_no_answer(run, monkeypatch):
    model = skipthought.load(run)
    usual = model.answer([text for text, _ in pile.rows(300, 1)])
    assert np.mean([bool(each["answer"]) for each in usual]) > 0.95
    # With no unlabelled rows the folds set the scale, and they are less sure than the model.
    assert 0.4 < np.median([each["familiarity"] for each in usual]) < 0.9
    assert not any(each["answer"] for each in model.answer([*STRANGE, "???"]))
    assert all(each["answer"] for each in model.answer(STRANGE, min_familiarity=0))
    blank = {"id": "1", "answer": [], "familiarity": 0, "labels": []}
    assert model.answer([" "], min_familiarity=0) == [blank]
    printed = toy.run_command("classify", run, "-", input=f"{STRANGE[0]}\n{pile.rows(1, 0)[0][0]}")
    assert [line[:3] for line in printed.stdout.splitlines()] == ["", "ant"]
    strict_cupy.install(monkeypatch)
    assert not skipthought.load(run, device="gpu").answer(STRANGE[0])[0]["answer"]


def test_the_words_of_an_explanation_matter_more_than_the_others(run):
    model = skipthought.load(run)
    for text, label in pile.rows(12, 1):
        (answer,) = model.answer(text, explain=True, min_familiarity=0)
        telling = [each["word"] for each in answer["words"][:2]]
        others = [word for word in text.split() if word in pile.SHARED][:2]
        without = [" ".join(w for w in text.split() if w not in cut) for cut in (telling, others)]
        chances = Classifier(model.runtime).probabilities(without)[:, model.labels.index(label)]
        assert set(telling) <= set(pile.OWN[label]) and chances[0] < chances[1]


def test_the_users_table_comes_back_whole_and_holds_no_formula(tmp_path):
    rows = [(text, "=1+1" if label == "ant" else label) for text, label in pile.rows(300, 0)]
    model = train(tmp_path, rows, **pile.SETTINGS)
    given = [["-5", rows[0][0], "@home"], ["007", "", "two\nlines"], ["9", STRANGE[0], ""]]
    path = table(tmp_path / "in.csv", given, ["Id", "Text", "=Note"])
    for name in ("out.csv", "out.jsonl"):
        toy.run_command("classify", tmp_path / "run", path, "--output", tmp_path / name, check=True)
    found = read_csv(tmp_path / "out.csv")
    assert list(found[0]) == ["Id", "Text", "'=Note", "predicted", "probability", "familiarity"]
    assert [(row["Id"], row["'=Note"], row["predicted"]) for row in found] == [
        ("-5", "'@home", "'=1+1"),
        ("007", "two\nlines", ""),
        ("9", "", ""),
    ]
    first = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0])
    assert (first["=Note"], first["predicted"]) == ("@home", "=1+1")
    assert first["probability"] == model.classify(rows[0][0])[0][0].probability
    assert toy.run_command("classify", tmp_path / "run", path).stdout.startswith("'=1+1\t")
    again = toy.run_command(
        "classify", tmp_path / "run", tmp_path / "out.csv", "--output", tmp_path / "out.jsonl"
    )
    assert "Rename yours" in again.stderr and "@home" in (tmp_path / "out.jsonl").read_text()


def test_corrected_answers_are_kept_when_classify_writes_again(tmp_path):
    train(tmp_path, pile.rows(60, 0), **pile.SETTINGS)
    output = tmp_path / "out.csv"
    command = ["classify", tmp_path / "run", table(tmp_path / "in.csv", pile.rows(3, 1))]
    for _ in range(2):
        toy.run_command(*command, "--output", output, check=True)
    answered = output.read_bytes()
    assert not (tmp_path / "out-1.csv").exists()
    output.write_bytes(answered.replace(b"ant", b"mine"))
    assert "out-1.csv" in toy.run_command(*command, "--output", output).stderr
    assert b"mine" in (tmp_path / "out-1.csv").read_bytes() and output.read_bytes() == answered


def test_with_few_labels_the_unlabelled_rows_set_the_familiarity(tmp_path):
    """The labelled rows are all mixtures, beside which any ordinary text would seem familiar."""
    random = np.random.RandomState(0)
    hard = [(pile.text_of(pile.NAMES, random), pile.NAMES[at % 3]) for at in range(60)]
    model = train(tmp_path, hard + pile.with_few_labels(1500, 30), **pile.SETTINGS)
    found = model.answer([text for text, _ in pile.rows(300, 1)])
    assert np.median([each["familiarity"] for each in found]) == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize("few", [10, 1000], ids=["held out", "cross-validated"])
def test_audit_finds_the_labels_that_were_changed(tmp_path, monkeypatch, few):
    monkeypatch.setattr("skipthought.apps.classify.labelled._FEW_TEXTS", few)
    rows = pile.rows(300, 0)
    wrong = range(0, 300, 30)
    for at in wrong:
        rows[at] = (rows[at][0], "bee")
    train(tmp_path, rows, **pile.SETTINGS)
    printed = toy.run_command("audit", tmp_path / "run", "--count=10", "--json").stdout
    assert sorted(map(json.loads, printed.splitlines()), key=lambda row: int(row["id"])) == [
        {"id": str(at + 1), "text": rows[at][0], "label": "bee", "suggested": "ant"} for at in wrong
    ]
    with pytest.raises(UserError, match="needs the run folder"):
        skipthought.audit(tmp_path / "run" / "model")
    if few == 1000:
        skipthought.evaluate(tmp_path / "run", output=tmp_path / "out")
        report = (tmp_path / "out" / "report.html").read_text("utf-8")
        assert rows[30][0] in report.partition("may be wrong")[2].partition("</ul>")[0]


def test_a_rare_class_is_learnt_and_has_its_own_scores(tmp_path):
    rows = pile.rows(900, 0, ["ant", "bee"]) + pile.rows(15, 0, ["cow"])
    model = train(tmp_path, rows, **pile.SETTINGS)
    assert accuracy(model, pile.rows(100, 1, ["cow"])) > 0.7  # a half, without balancing
    *_, cow = skipthought.evaluate(model)["classification"]["HeldOutRows"]["classes"]
    assert (cow["label"], cow["rows"], cow["precision"]) == ("cow", 15, 100)
    assert cow["recall"] == round(100 * cow["predicted"] / 15, 1)


@toy.needs_tensorflow
@pytest.mark.slow
def test_several_labels_are_trained_scored_served_and_exported(tmp_path):
    def saved(name, rows):
        return table(tmp_path / name, [(text, json.dumps(labels)) for text, labels in rows])

    frame = pd.DataFrame([*several(600, 0), ("unlabelled", None)], columns=["text", "kind"])
    data = {
        "data.corpus": frame,
        "data.label_field": "kind",
        "data.dev": saved("dev.csv", several(99, 1)),
    }
    model = skipthought.train(
        "classify", tmp_path / "run", overrides={**SMALL, **data, "train.max_steps": 40}
    )
    rows = several(100, 2)
    results = skipthought.evaluate(model, saved("test.csv", rows), tmp_path / "out")
    assert (
        results["model"]["test"]["micro_f1"] > 95
        and results["controls"]["tfidf"]["test"]["micro_f1"] > 90
    )
    joined = table(tmp_path / "joined.csv", [(text, ";".join(labels)) for text, labels in rows])
    with pytest.raises(UserError, match="seems to be several"):
        skipthought.evaluate(model, joined)
    texts = [*(text for text, _ in rows), "", *STRANGE[:5]]
    answers = model.answer(texts)
    assert np.mean([sorted(each["answer"]) == row[1] for each, row in zip(answers, rows)]) > 0.9
    for format in ("onnx", "saved-model"):
        skipthought.export(model, tmp_path / f"{format}.onnx", format=format)
        outputs = exported_outputs(tmp_path / "run", tmp_path / f"{format}.onnx", texts)
        assert outputs["decisions"].tolist() == [
            [name in each["answer"] for name in pile.NAMES] for each in answers
        ]
        familiarity = [[each["familiarity"]] for each in answers]
        np.testing.assert_allclose(outputs["familiarity"], familiarity, atol=0.011)
    pytest.importorskip("fastapi")
    from tests.apps.serve.test_server import post, serving

    with serving(tmp_path / "run") as (_, url):
        served = post(f"{url}/classify", {"input": texts})[1]["data"]
    assert [each["answer"] for each in served] == [each["answer"] for each in answers]
