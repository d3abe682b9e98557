"""From a pile of text to a classifier: spreading, descriptions, `suggest` and training again."""

import csv

import pytest

import skipthought
from skipthought import UserError
from skipthought.apps.classify.classifier import Classifier
from tests import toy
from tests.apps.classify import pile
from tests.apps.classify.test_labels import SMALL, accuracy, table, train


def read_csv(path):
    with open(path, encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def test_unlabelled_rows_teach_the_words_that_no_labelled_row_has(tmp_path):
    rows = pile.with_few_labels(600, 9)
    alone = train(tmp_path / "alone", rows[:9], **pile.SETTINGS)
    helped = train(tmp_path / "helped", rows, **pile.SETTINGS)
    assert accuracy(alone, pile.rows(300, 1)) < 0.8 and accuracy(helped, pile.rows(300, 1)) > 0.9


@toy.reporting()
def test_descriptions_alone_train_a_classifier_that_claims_no_accuracy(tmp_path, capsys):
    corpus = table(tmp_path / "pile.csv", [[text] for text, _ in pile.rows(600, 0)], ["text"])
    described = [(name, " ".join(pile.OWN[name][:4])) for name in pile.NAMES]
    classes = table(tmp_path / "classes.csv", described, ["label", "description"])
    settings = {**pile.SETTINGS, "data.corpus": corpus, "data.classes": classes}
    model = skipthought.train("classify", tmp_path / "run", overrides=settings)
    assert accuracy(model, pile.rows(300, 1)) > 0.9
    assert "the accuracy is unknown" in capsys.readouterr().err
    assert "accuracy" not in (tmp_path / "run" / "evaluation" / "results.json").read_text()

    table(classes, [*described, ("dog", pile.OWN["other"][0])], ["label", "description"])
    assert skipthought.train(None, tmp_path / "run").labels == [*pile.NAMES, "dog"]
    assert "Training the word channel" not in capsys.readouterr().err


def test_suggested_rows_are_filled_in_and_given_back(tmp_path, capsys):
    truth = {f"={text}": label for text, label in pile.rows(300, 0)}
    rows = [(f"t{at}", text, "2026") for at, text in enumerate(truth)]
    corpus = [table(tmp_path / "pile.csv", rows, ["id", "text", "year"])]
    model = tmp_path / "encoder"
    skipthought.train("search", model, overrides={"data.corpus": corpus, "embedding.size": 16})
    picked = []
    for number in range(2):
        output = tmp_path / f"round-{number}.csv"
        toy.run_command("suggest", model, corpus[0], "--count=9", "--output", output, check=True)
        found = read_csv(output)
        assert list(found[0]) == ["id", "text", "year", "guess", "label"]
        assert [bool(row["guess"]) for row in found] == [number > 0, number > 0, False] * 3
        assert all(row["text"].startswith("'=") and not row["label"] for row in found)
        picked += [row["id"] for row in found]
        filled = [[*list(row.values())[:-1], truth[row["text"][1:]]] for row in found]
        corpus.append(table(output, filled, list(found[0])))
        model = tmp_path / "run"
        capsys.readouterr()
        trained = skipthought.train(
            "classify", model, overrides={**pile.SETTINGS, "data.corpus": corpus}
        )
        log = capsys.readouterr().err
        assert (
            f"learning from {len(picked)} rows" in log and f"{300 - len(picked)} unlabelled" in log
        )
        assert ("Training the word channel" in log) == (number == 0)
    assert len(set(picked)) == 18 and accuracy(trained, pile.rows(300, 1)) > 0.9
    refused = toy.run_command("suggest", model, corpus[0], "--output", output)
    assert "may hold your labels" in refused.stderr
    refused = toy.run_command("classify", model, corpus[0], "--output", output)
    assert "may hold your labels" in refused.stderr


def test_with_labels_it_suggests_the_rows_that_it_doubts(tmp_path):
    model = train(tmp_path, pile.rows(300, 0), **pile.SETTINGS)
    mixed = [
        f"{a} {b}" for (a, _), (b, _) in zip(pile.rows(12, 1, ["ant"]), pile.rows(12, 2, ["bee"]))
    ]
    clear = [text for text, _ in pile.rows(300, 3)]
    found = skipthought.suggest(model, [*clear, "", None, *mixed], count=2)
    assert len(found) == 2 and all(each["text"] in mixed for each in found)


def test_wrong_labels_are_refused_before_the_earlier_model_is_touched(tmp_path):
    rows = pile.rows(60, 0)
    train(tmp_path, rows, **pile.SETTINGS)
    before = toy.snapshot(tmp_path / "run")
    with pytest.raises(UserError, match="at least two classes"):
        train(tmp_path, [(text, "ant") for text, _ in rows], **pile.SETTINGS)
    assert toy.snapshot(tmp_path / "run") == before


@toy.needs_tensorflow
@pytest.mark.slow
def test_the_network_trains_on_each_set_of_labels(tmp_path, capsys):
    settings = {**SMALL, "train.max_steps": 30, "data.dev": tmp_path / "dev.csv"}
    for names in (str.lower, lambda label: label and f"{label}s"):
        table(tmp_path / "dev.csv", [(text, names(label)) for text, label in pile.rows(30, 1)])
        rows = [(text, names(label)) for text, label in pile.with_few_labels(300, 30)]
        model = train(tmp_path, rows, **settings)
        assert model.labels == list(map(names, pile.NAMES))
    log = capsys.readouterr().err
    assert log.count("Stopped at step 30") == 2
    # The network knows words that only rows with guessed labels have.
    tested = pile.rows(90, 2)
    logits = Classifier(model.runtime).part_logits([text for text, _ in tested])["network"]
    assert (logits.argmax(axis=1) == [0, 1, 2] * 30).mean() > 0.9


@pytest.mark.network
@pytest.mark.parametrize("is_needed", [False, True])
@toy.reporting()
def test_the_teacher_is_kept_only_if_the_model_needs_it(tmp_path, capsys, is_needed):
    """One direction is too few to imitate what it knows of words that each occur once."""
    people = [
        "cook",
        "nurse",
        "pilot",
        "judge",
        "clerk",
        "baker",
        "actor",
        "coach",
        "guard",
        "tutor",
        "mayor",
        "miner",
    ]
    rows = [(f"the {person} {verb}", verb) for person in people for verb in ("slept", "paid")]
    if is_needed:
        beasts = [
            "dog",
            "horse",
            "tiger",
            "sheep",
            "wolf",
            "rabbit",
            "goat",
            "lion",
            "bear",
            "fox",
            "deer",
            "zebra",
        ]
        rows = [(word, "beast") for word in beasts] + [(word, "person") for word in people]
    settings = {"teacher.model": toy.MINILM, "teacher.budget": 1000}
    model = train(tmp_path, rows, **{**pile.SETTINGS, "embedding.size": 1}, **settings)
    assert bool(model.info()["teacher"]) == is_needed
    assert ("keeps its teacher" if is_needed else "does not keep") in capsys.readouterr().err
