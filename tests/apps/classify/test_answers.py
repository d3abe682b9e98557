"""What a user asks of a classifier: doubt, reasons, wrong labels, rare and several labels."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest

import skipthought
from skipthought import UserError
from skipthought.apps.classify.answer_tables import as_reviewed
from skipthought.apps.classify.classifier import Classifier
from skipthought.documents.document import Reading
from skipthought.documents.reading import read
from tests import strict_cupy, toy
from tests.apps.classify import pile
from tests.apps.classify.test_few_labels import read_csv
from tests.apps.classify.test_labels import SMALL, accuracy, exported_outputs, table, train

STRANGE = [text for text, _ in pile.rows(50, 2, ["other"])]
ANSWER_COLUMNS = ["predicted", "probability", "familiarity", "best_guess", "answer_check"]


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
    assert 0.4 < np.median([each["familiarity"] for each in usual]) < 0.7
    assert not any(each["answer"] for each in model.answer([*STRANGE, "???"]))
    assert all(each["answer"] for each in model.answer(STRANGE, min_familiarity=0))
    blank = {"id": "1", "answer": [], "familiarity": 0, "labels": []}
    assert model.answer([" "], min_familiarity=0) == [blank]
    printed = toy.run_command("classify", run, "-", input=f"{STRANGE[0]}\n{pile.rows(1, 0)[0][0]}")
    assert [line[:3] for line in printed.stdout.splitlines()] == ["", "ant"]
    strict_cupy.install(monkeypatch)
    assert not skipthought.load(run, device="gpu").answer(STRANGE[0])[0]["answer"]


@pytest.mark.parametrize(
    "form", ["{} Ref 48213377", "Dear team, {} Thanks, Maria Gonzalez", "你好 {} 王芳"]
)
def test_a_number_a_greeting_or_a_name_takes_no_answer_away(run, form):
    found = skipthought.load(run).answer([form.format(text) for text, _ in pile.rows(300, 1)])
    assert np.mean([bool(each["answer"]) for each in found]) > 0.95


def test_a_batch_with_new_kinds_gets_a_warning_with_their_groups(run):
    usual = [text for text, _ in pile.rows(200, 1)]
    assert "groups" not in toy.run_command("classify", run, "-", input="\n".join(usual)).stderr
    new = [f"my parcel {number} is late" for number in range(40)] + ["wrong password"] * 20
    said = toy.run_command("classify", run, "-", input="\n".join(usual + new)).stderr
    largest = said.partition("groups are:\n")[2].splitlines()[:2]
    assert {"my parcel", "wrong pas"} == {line.partition(" like ")[2][:9] for line in largest}


def with_thresholds(run, folder, thresholds):
    (bundle,) = skipthought.load(run).runtime.bundles
    entry = {**bundle.manifest.classifier, "review_thresholds": thresholds}
    skipthought.export(skipthought.Model(bundle.changed({}, {}, classifier=entry)), folder)
    return folder


def test_a_precision_marks_the_answers_under_its_threshold_and_withholds_none(run, tmp_path):
    random = np.random.RandomState(0)
    mixed = [pile.text_of(["ant", "bee"], random) for _ in range(30)]
    texts = [*mixed, *(text for text, _ in pile.rows(30, 1)), STRANGE[0]]
    folder = with_thresholds(run, tmp_path / "model", [(0.8, 0.0), (0.96, 0.9)])
    model = skipthought.load(folder)
    found = model.answer(texts, precision=0.95, min_familiarity=0)
    is_unsure = [best.probability < 0.9 for (best,) in model.classify(texts)]
    assert [each["review"] for each in found] == is_unsure and 0 < sum(is_unsure) < 60
    sure, strange, blank = model.answer([mixed[0], STRANGE[0], ""], precision=0.8)
    assert [each["review"] for each in (sure, strange, blank)] == [False, True, True]
    assert strange["answer"] and not blank["answer"]
    printed = toy.run_command("classify", folder, "-", "--precision=0.99", input=texts[30])
    assert printed.stdout.startswith("ant\t") and printed.stdout.endswith("\treview\n")
    assert "every answer is marked" in printed.stderr
    with pytest.raises(UserError, match="between 0 and 1"):
        model.answer(texts, precision=95)


def labels_of(path, rows, **reading):
    path = table(path, [row.values() for row in rows], [name.rstrip("_") for name in rows[0]])
    reading = Reading(label_field="kind", **reading)
    return [row.labels for row in as_reviewed(read([path], reading), reading)]


@pytest.mark.parametrize("column", ["predicted", "kind_"], ids=["in place", "renamed"])
def test_only_answers_that_a_person_changed_or_confirmed_come_back_as_labels(run, tmp_path, column):
    """The texts are under `review`, and the table has labels of its own."""
    given = [(text, "") for text, _ in pile.rows(5, 1)] + [(STRANGE[0], "bee")]
    path = table(tmp_path / "in.csv", given, ["review", "kind"])
    options = ["--text-field=review", "--precision=0.999", "--output", tmp_path / "out.csv"]
    toy.run_command("classify", run, path, *options, check=True)
    rows = read_csv(tmp_path / "out.csv")
    assert [row["needs_review"] for row in rows] == ["true"] * 6
    rows[0]["predicted"] = "new"
    rows[1]["needs_review"] = "OK"
    rows[2]["kind"] = "cow"
    rows[3]["predicted"] = "Ant"  # as it was, but for its case
    rows = [{column if x == "predicted" else x: cell for x, cell in row.items()} for row in rows]
    back = partial(labels_of, tmp_path / "back.csv", rows, text_field=["review"])
    assert back() == [["new"], ["bee"], ["cow"], None, None, ["bee"]]
    rows[0]["kind"] = "ant"
    with pytest.raises(UserError, match="line 2: the answer was changed to new"):
        back()
    rows[0].update(kind="", needs_review="wrong")
    with pytest.raises(UserError, match="Write ok"):
        back()


def test_a_model_neither_learns_nor_is_scored_on_its_own_answers(run, tmp_path):
    texts = [text for text, _ in pile.rows(30, 1)] + STRANGE[:1]
    path = table(tmp_path / "in.csv", [[text] for text in texts], ["text"])
    toy.run_command("classify", run, path, "--output", tmp_path / "out.csv", check=True)
    rows = read_csv(tmp_path / "out.csv")
    rows = [{x.replace("predicted", "kind"): cell for x, cell in row.items()} for row in rows]
    rows[0]["kind"] = "cow"
    rows[-1]["kind"] = rows[-1]["best_guess"]  # which was withheld
    back = tmp_path / "back.csv"
    for table_rows in ([dict(sorted(row.items())) for row in rows], rows):
        assert labels_of(back, table_rows) == [["cow"], *[None] * 29, [rows[-1]["kind"]]]
    assert skipthought.evaluate(run, back)["model"]["back"]["accuracy"] == 50
    corpus = [table(tmp_path / "first.csv", pile.rows(12, 0)), back]
    settings = {**pile.SETTINGS, "data.corpus": corpus, "data.label_field": "kind"}
    model = skipthought.train("classify", tmp_path / "run", overrides=settings)
    assert len(Classifier(model.runtime).labelled_rows().rows.texts) == 14
    with pytest.raises(UserError, match="cannot be told from them"):
        labels_of(back, [{x: row[x] for x in row if x != "best_guess"} for row in rows])


def test_it_is_known_which_cell_a_person_changed(run, tmp_path, caplog):
    texts = [text for text, _ in pile.rows(4, 1)] + STRANGE[:3]
    path = table(tmp_path / "in.csv", [[text] for text in texts], ["text"])
    toy.run_command("classify", run, path, "--output", tmp_path / "out.csv", check=True)
    rows = read_csv(tmp_path / "out.csv")
    back = partial(labels_of, tmp_path / "back.csv")
    rows[0]["best_guess"] = "food"
    rows[1].update(best_guess="", probability="")
    rows[2].update(predicted="7", best_guess="7")  # as a spreadsheet leaves 007
    rows[3]["probability"] = ""
    rows[4]["best_guess"] = "7"  # this and the next were withheld
    rows[5].update(predicted="food", best_guess="food")
    assert back(rows) == [["food"], None, None, None, None, ["food"], None]
    assert "left out 2 answers" in caplog.text
    with pytest.raises(UserError, match="line 2: .* does not show which a person changed"):
        back([{**row, "answer_check": ""} for row in rows])
    with pytest.raises(UserError, match="cannot be told from them"):
        back([{x.replace("best_guess", "kind"): row[x] for x in row} for row in rows])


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
    assert list(found[0]) == ["Id", "Text", "'=Note", *ANSWER_COLUMNS]
    assert [(row["Id"], row["'=Note"], row["predicted"]) for row in found] == [
        ("-5", "'@home", "'=1+1"),
        ("007", "two\nlines", ""),
        ("9", "", ""),
    ]
    assert [bool(row["best_guess"]) for row in found] == [True, False, True]
    first = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0])
    assert (first["=Note"], first["predicted"]) == ("@home", "=1+1")
    assert first["probability"] == model.classify(rows[0][0])[0][0].probability
    assert toy.run_command("classify", tmp_path / "run", path).stdout.startswith("'=1+1\t")
    again = toy.run_command(
        "classify", tmp_path / "run", tmp_path / "out.csv", "--output", tmp_path / "out.jsonl"
    )
    assert "Rename yours" in again.stderr and "@home" in (tmp_path / "out.jsonl").read_text()


def test_corrected_answers_are_kept_when_classify_writes_again(run, tmp_path):
    output = tmp_path / "out.csv"
    command = ["classify", run, table(tmp_path / "in.csv", pile.rows(3, 1))]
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
    model = train(tmp_path, hard + pile.with_few_labels(400, 30), **pile.SETTINGS)
    found = model.answer([text for text, _ in pile.rows(300, 1)])
    assert np.median([each["familiarity"] for each in found]) == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize("few", [10, 1000], ids=["held out", "cross-validated"])
def test_audit_finds_the_labels_that_were_changed(tmp_path, monkeypatch, few):
    monkeypatch.setattr("skipthought.apps.classify.labelled.MANY_TEXTS", few)
    rows = pile.rows(300, 0)
    wrong = range(0, 300, 30)
    for at in wrong:
        rows[at] = (rows[at][0], "bee")
    train(tmp_path, rows, **pile.SETTINGS)
    printed = toy.run_command("audit", tmp_path / "run", "--count=10", "--json").stdout
    assert sorted(map(json.loads, printed.splitlines()), key=lambda row: int(row["id"])) == [
        {
            "id": str(at + 1),
            "text": rows[at][0],
            "label": "bee",
            "suggested": "ant",
            "place": f"rows.csv, row {at + 2}",
        }
        for at in wrong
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
        (marked,) = post(f"{url}/classify", {"input": texts[0], "precision": 0.999})[1]["data"]
    assert [each["answer"] for each in served] == [each["answer"] for each in answers]
    assert marked["review"]  # 99 rows cannot show that precision
