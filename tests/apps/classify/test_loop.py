"""A run remembers its texts and labels, and claims of the pile only what random rows show."""

import json
import shutil
from itertools import compress

import numpy as np
import pandas
import pytest
from scipy.stats import binomtest

import skipthought
from skipthought import UserError
from skipthought.apps.classify import loop
from skipthought.apps.classify.calibration import class_shares, review_thresholds
from skipthought.apps.classify.labelled import random_sample
from skipthought.apps.classify.pile import NONE, Pile, Row, key_of
from tests import toy
from tests.apps.classify import pile
from tests.apps.classify.test_few_labels import read_csv
from tests.apps.classify.test_labels import accuracy, table

HEADER = ["text", "label"]
SIZE = {"embedding.size": 32}
ROWS = pile.rows(150, 0)
TRUTH = {key_of(text): label for text, label in ROWS}


def labels_in(run):
    labels = Pile(run).labels()
    return {row.text: labels[row.key] for row in Pile(run).rows() if row.key in labels}


def added(folder, name, rows, header=HEADER):
    return loop.add(folder / "run", [str(table(folder / name, rows, header))], SIZE)


def with_pile(folder):
    return added(folder, "pile.csv", [[text] for text, _ in ROWS], ["text"])


def test_the_later_label_wins_and_none_is_lost_unless_its_cell_is_cleared(tmp_path):
    first, second, third = (text for text, _ in ROWS[:3])
    run = added(tmp_path, "one.csv", ROWS[:9])
    added(tmp_path, "fix.csv", [(first, "cow")])
    Pile(run).label(key_of(second), ["ant"])
    added(tmp_path, "one.csv", [*ROWS[:2], (third, ""), *ROWS[4:10]])  # edited, and given again
    added(tmp_path, "other.csv", [(first, "")])
    (tmp_path / "fix.csv").unlink()
    loop.add(run, [], {"data.corpus": table(tmp_path / "two.csv", ROWS[10:12], HEADER)})
    expected = {text: [label] for text, label in ROWS[3:12]}
    assert labels_in(run) == {first: ["cow"], second: ["ant"], **expected}
    assert Pile(run).current[key_of(first)].place == "fix.csv, row 2"


def test_a_run_takes_files_in_two_encodings_and_garbles_neither(tmp_path):
    old, new, run = tmp_path / "old.csv", tmp_path / "new.csv", tmp_path / "run"
    old.write_text("text,label\nDer Herd,Küche\n", "cp1252")
    new.write_text("text,label\nDer Topf,Küche\n", "utf-8")
    loop.add(run, [str(old)], {"data.encoding": "cp1252"})
    with pytest.raises(UserError, match="new.csv is UTF-8, and would be garbled as cp1252"):
        loop.add(run, [str(new)])
    loop.add(run, [str(new)], {"data.encoding": "utf-8"})
    assert labels_in(run) == {"Der Herd": ["Küche"], "Der Topf": ["Küche"]}


def test_a_data_frame_can_be_added_to_a_run(tmp_path):
    run = added(tmp_path, "one.csv", ROWS[:9])
    skipthought.train(run_dir=run, add=pandas.DataFrame(ROWS[9:18], columns=HEADER))
    assert labels_in(run) == {text: [label] for text, label in ROWS[:18]}


def test_a_model_gives_several_labels_only_once_a_tenth_of_the_rows_have_them(tmp_path, caplog):
    both = [(f"{x} {y}", json.dumps([a, b])) for (x, a), (y, b) in zip(ROWS[40:48], ROWS[41:])]
    added(tmp_path, "one.csv", ROWS[:40])
    run = added(tmp_path, "stray.csv", both[:1])
    assert "rarest label of 1 row: stray.csv, row 2" in caplog.text
    loop.learn(run)
    model = skipthought.load(run)
    assert {len(x["answer"]) for x in model.answer([x for x, _ in both], min_familiarity=0)} == {1}
    loop.learn(added(tmp_path, "more.csv", both))
    assert len(skipthought.load(run).answer([both[0][0]], min_familiarity=0)[0]["answer"]) == 2


def test_a_copy_undoes_no_correction_and_an_overruled_label_is_named(tmp_path, caplog):
    caplog.set_level("INFO", "skipthought")
    first, second = (text for text, _ in ROWS[:2])
    run = added(tmp_path, "one.csv", ROWS[:9])
    added(tmp_path, "fix.csv", [(first, "cow")])
    assert "cow (fix.csv, row 2) for ant (one.csv, row 2)" in caplog.text
    assert "makes a new one" in caplog.text
    added(tmp_path, "copy.csv", ROWS[8::-1])
    added(tmp_path, "copy.csv", [ROWS[0], (second, ""), *ROWS[2:9]])
    assert labels_in(run)[first] == ["cow"] and second not in labels_in(run)
    assert labels_in(added(tmp_path, "back.csv", ROWS[:1]))[first] == ["ant"]


def test_an_added_file_with_no_rows_is_named(tmp_path, caplog):
    with_pile(tmp_path)
    assert "found no text" not in caplog.text
    added(tmp_path, "failed.csv", [])
    assert "found no text in failed.csv" in caplog.text


def test_a_refused_file_leaves_nothing_in_the_run(tmp_path):
    run = added(tmp_path, "one.csv", ROWS[:9])
    before = toy.snapshot(run)
    with pytest.raises(UserError, match="seems to be several"):
        added(tmp_path, "bad.csv", [("a new text", "ant;bee")])
    with pytest.raises(UserError, match="no column 'label', but it has kind"):
        added(tmp_path, "odd.csv", ROWS[:9], ["text", "kind"])
    with pytest.raises(UserError, match="No file or folder matches"):
        loop.add(run, ["nowhere.csv"])
    assert toy.snapshot(run) == before


def test_a_renamed_class_stays_so_and_a_cut_line_costs_only_itself(tmp_path):
    run = added(tmp_path, "one.csv", ROWS[:6])
    page = Pile(run)
    page.rename_class("ant", "insect")
    with open(run / "pile" / "labels.jsonl", "a") as stream:
        stream.write('{"key": "cut')
    page.rename_class("bee", "insect")
    page.add_class("dog")
    added(tmp_path, "two.csv", ROWS[6:8])
    assert page.classes() == ["cow", "dog", "insect"]
    assert sorted(page.labels().values()) == [["cow"]] * 2 + [["insect"]] * 6


def test_the_labels_column_may_be_named_later(tmp_path):
    run = added(tmp_path, "one.csv", ROWS[:6], ["text", "kind"])
    assert not labels_in(run)
    answers = table(tmp_path / "answers.csv", [("new", "ant")], ["text", "best_guess"])
    for folder in (run, tmp_path / "new"):
        with pytest.raises(UserError, match="has 'knid'. The fields are text, kind"):
            loop.add(folder, [tmp_path / "one.csv", answers], {"data.label_field": "knid"})
    assert len(labels_in(loop.add(run, [], {"data.label_field": "kind"}))) == 6
    (tmp_path / "one.csv").unlink()
    assert len(labels_in(with_pile(tmp_path))) == 6  # a later file need not have it


def test_a_stored_pile_opens(tmp_path):
    run = shutil.copytree(toy.ROOT / "tests" / "stored" / "run-3-pile", tmp_path / "run")
    assert labels_in(run) == {"boats": ["sea"], "fish": ["sea"], "hay": ["farm"], "tax": []}
    assert Pile(run).classes() == ["farm", "sea", "town"] and len(Pile(run).rows()) == 5


def test_a_place_is_the_row_that_a_spreadsheet_shows(tmp_path):
    run = added(tmp_path, "one.csv", [("one\ntwo\nthree", "ant"), *ROWS[:4]])
    assert Pile(run).current[key_of(ROWS[0][0])].place == "one.csv, row 3"


@toy.reporting()
def test_three_commands_and_then_new_texts_and_dev_rows(tmp_path, capsys):
    def add(*arguments):
        said = toy.run_command("train", "--run-dir", run, "--add", *arguments, check=True).stderr
        results = json.loads((run / "evaluation" / "results.json").read_text())
        return said, results["classification"]["HeldOutRows"]

    run = tmp_path / "run"
    texts = table(tmp_path / "pile.csv", [[text] for text, _ in ROWS], ["text"])
    started = toy.run_command("train", "--run-dir", run, "--add", texts, "--set=embedding.size=32")
    assert "cannot classify until" in started.stderr
    assert "Label some rows" in toy.run_command("classify", run, texts).stderr
    toy.run_command("suggest", run, texts, "--count=30", "--output", tmp_path / "1.csv", check=True)
    rows = [(x["text"], "", TRUTH[key_of(x["text"])]) for x in read_csv(tmp_path / "1.csv")]
    assert [key_of(row[0]) for row in rows[2::3]] == sorted(TRUTH)[:10]
    said, details = add(table(tmp_path / "1.csv", rows, ["text", "guess", "label"]))
    assert "is not known yet" in said and 15 < details["pile"]["more_rows"] <= 20
    assert details["pile"]["accuracy"] is None and "answered" not in details
    said = toy.run_command("classify", run, texts, "--precision=0.8").stderr
    assert f"at least {details['pile']['more_rows']} more" in said and "data.dev" in said
    assert not (run / "checkpoints").exists()  # so few labels train no network
    assert accuracy(skipthought.load(run), pile.rows(90, 1)) > 0.9

    dev = table(tmp_path / "dev.csv", pile.rows(60, 2, ["ant", "other"]), HEADER)
    more = table(tmp_path / "more.csv", pile.rows(12, 3, ["other"]), HEADER)
    said, details = add(more, f"--set=data.dev={dev}")
    assert "Added 12 texts, 12 labels" in said and details["pile"]["random_rows"] == 60
    assert details["pile"]["thresholds"] and "other" in skipthought.load(run).labels
    earlier = shutil.move(str(run / "earlier"), str(tmp_path / "back"))
    assert skipthought.train(run_dir=earlier).labels == pile.NAMES


def test_a_round_of_the_page_is_scored_by_its_random_rows(tmp_path):
    run = with_pile(tmp_path)
    found = loop.learn(run)
    assert not found.names and sum(is_random for _, is_random in found.next_rows) == 16
    keys = sorted(TRUTH)
    Pile(run).label(keys[0], [TRUTH[keys[0]]])
    assert not loop.learn(run).names
    # The rows that were not drawn at random are hard: a third of their labels are wrong.
    for at, key in enumerate(keys[:40] + keys[100:130]):
        Pile(run).label(key, [TRUTH[key]] if at < 60 else [])
    found = loop.learn(run)
    assert found.names == [NONE, *pile.NAMES] and found.scores["random_rows"] == 40
    assert found.scores["accuracy"] > 85 and not set(keys[:40]) & set(dict(found.next_rows))
    assert {row["key"] for row in found.doubtful[:5]} <= set(keys[120:130])
    stamp = (run / "model" / "model.json").stat().st_mtime_ns
    assert loop.learn(run).scores == found.scores
    assert (run / "model" / "model.json").stat().st_mtime_ns == stamp


@pytest.mark.parametrize(
    "labelled, new, expected",
    [
        (range(40), 0, (40, 200, 0)),
        ([*range(10), *range(12, 40), 150], 0, (38, 200, 0)),  # two were skipped
        ([*range(10), *range(100, 180)], 0, (0, 0, 20)),
        (range(40), 200, (40, 200, 0)),  # it still stands for the earlier texts
        (range(40), 1000, (0, 0, 29)),
    ],
)
def test_the_random_sample_is_the_labelled_start_of_the_pile(labelled, new, expected):
    rows = [Row(f"{at:03}", "", "", "") for at in range(200)]
    rows += [Row(f"{at % 200:03}.{at}", "", "", "", 1) for at in range(new)]
    found = random_sample(rows, [f"{at:03}" for at in labelled])
    assert (len(found.rows), found.texts, found.more_rows) == expected


def test_rounds_without_their_pile_are_no_random_sample(tmp_path):
    rows = [(text, "", label) for text, label in ROWS[:40]]
    scores = loop.learn(added(tmp_path, "1.csv", rows, ["text", "guess", "label"])).scores
    assert scores["more_rows"] and scores["accuracy"] is None


def test_a_threshold_has_the_lower_bound_of_its_precision():
    confidences = np.linspace(1, 0.002, 500) - 1e-5
    is_right = (np.arange(500) < 60) | (np.arange(500) % 2 == 1)
    found = review_thresholds(confidences, is_right)
    for precision, least in found[::8]:
        kept = is_right[confidences >= least]
        bound = binomtest(int(kept.sum()), len(kept), alternative="greater").proportion_ci(0.9).low
        assert precision == pytest.approx(bound - 0.0025, abs=0.0026)
    assert max(found) == pytest.approx((0.96, 0.882), abs=1e-3)


@pytest.mark.parametrize("right, least", [(99, 0.9599), (18, None)])
def test_with_few_rows_an_answer_must_be_as_likely_as_the_precision(right, least):
    """However right the less likely ones were. And the rows must bear it out."""
    confidences = np.repeat([0.99995, 0.95995, 0.8], 33)
    found = review_thresholds(confidences, np.arange(99) < right)
    assert min((own for precision, own in found if precision >= 0.95), default=None) == least


def test_the_classes_shares_are_those_that_made_the_pile():
    random = np.random.RandomState(0)
    points = np.eye(3)[random.choice(3, 4000, p=[0.85, 0.13, 0.02])] * 2
    logits = 2 * (points + random.normal(size=points.shape))
    assert class_shares(logits, np.eye(3)) == pytest.approx([0.85, 0.13, 0.02], abs=0.012)


def test_a_rare_class_with_half_of_the_labels_is_not_sure_of_too_many_rows(tmp_path):
    corpus = toy.ROOT / "tests" / "cases" / "labels" / "rare-class.csv"
    rows = [row for row in read_csv(corpus) if not row["label"]]
    model = skipthought.train(run_dir=tmp_path, add=corpus)
    answers = (best for (best,) in model.classify([row["text"] for row in rows]))
    are_sure = [best.label == "hazard" and best.probability >= 0.9 for best in answers]
    assert np.mean([row["truth"] == "hazard" for row in compress(rows, are_sure)]) >= 0.8


@pytest.fixture(scope="module")
def topics(tmp_path_factory):
    """The first topic is of ants and bees, which share some words."""
    folder = tmp_path_factory.mktemp("topics") / "found"
    rows = pile.rows(240, 0)
    rows = [
        (f"{x} {pile.WORDS[-at % 4]}" if y == "cow" else x, y) for at, (x, y) in enumerate(rows)
    ]
    random = np.random.RandomState(0)
    rows = [(x if y == "cow" else f"{x} {pile.text_of(['other'], random)}", y) for x, y in rows]
    found = skipthought.topics([text for text, _ in rows], count=2)
    found.save(folder)
    named = [(x.topic, name, x.size) for x, name in zip(found.topics, ["ant", "cow"])]
    lines = table(folder / "topics.csv", named, ["topic", "name", "size"]).read_text()
    (folder / "topics.csv").write_text(f"A report,,\n,,\n{lines}")
    return folder, rows


def test_a_persons_labels_split_a_topic(topics, tmp_path):
    folder, rows = topics
    bees = [row for row in rows if row[1] == "bee"]
    add = table(tmp_path / "bees.csv", bees[:10], HEADER)
    model = skipthought.train(run_dir=shutil.copytree(folder, tmp_path / "top"), add=add)
    assert (tmp_path / "top" / "run" / "model").exists() and model.labels == pile.NAMES
    assert accuracy(model, bees[10:]) > 0.65 and accuracy(model, rows) > 0.8
    assert skipthought.load(tmp_path / "top").labels == pile.NAMES
    assert len(skipthought.load(tmp_path / "top" / "model").labels) == 2
    again = skipthought.train(run_dir=tmp_path / "top", add=table(add, bees[:12], HEADER))
    assert again.labels == pile.NAMES and len(labels_in(tmp_path / "top" / "run")) == 12
    assert skipthought.train(run_dir=tmp_path / "top").labels == pile.NAMES


def test_topics_suggest_unlabelled_rows_by_their_edited_names(topics, tmp_path):
    folder, rows = topics
    folder = shutil.copytree(folder, tmp_path / "top")
    lines = (folder / "topics.csv").read_text().splitlines()[2:]
    (folder / "topics.csv").write_text("\n".join(["sep=,", *lines]))
    given = [{"text": text, "label": label * (at >= 9)} for at, (text, label) in enumerate(rows)]
    found = skipthought.suggest(folder, given, count=9)
    assert {each["text"] for each in found} == {text for text, _ in rows[:9]}
    assert {each["guess"] for each in found} == {"ant", "cow", None}
