"""Labels as the usual tools write them."""

import csv
import json
from collections import Counter

import pytest

from skipthought import UserError
from skipthought.apps.classify.label_reading import Addition
from skipthought.config.schema import DataConfig
from tests import toy

CASES = toy.ROOT / "tests" / "cases" / "labels"
DAYS = ["monday", "tuesday", "friday", "march", "april"]
ROWS = [
    *((f"please refund the invoice from {day}", "billing") for day in DAYS),
    *((f"the parcel did not arrive on {day}", "delivery") for day in DAYS),
]


def labelled(*files, **settings):
    data = DataConfig(corpus="-", **{"label_field": "label", **settings})
    addition = Addition(CASES / "no run", data)  # it writes nothing
    addition.read(files, data.reading, needs_labels=True)
    return addition.labelled([], data.reading, needs_labels=True, has_network=False)


def by_text(found):
    rows = found.rows
    flags = found.head.targets(rows.labels)
    return {
        text: {name for name, flag in zip(found.names, row) if flag}
        for text, row in zip(rows.texts, flags)
    }


def table(path, rows, header=("text", "label")):
    with open(path, "w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([header, *rows])
    return path


@pytest.mark.parametrize(
    "name, settings",
    [
        ("jira-export.csv", {"text_field": "Summary", "label_field": "Labels"}),
        ("label-studio.csv", {"label_field": "topic"}),
        ("label-lists.csv", {"label_field": "labels"}),
        ("label-lists.jsonl", {"label_field": "labels"}),
        ("one-hot.csv", {"label_field": ["billing", "delivery", "login", "urgent"]}),
        ("fasttext.txt", {}),
        ("joined-labels.csv", {"label_separator": "#"}),
    ],
)
def test_each_tools_file_gives_every_row_its_labels(name, settings):
    rows = map(json.loads, (CASES / "label-lists.jsonl").read_text().splitlines())
    found = by_text(labelled(CASES / name, **settings))
    assert found == {row["text"]: set(row["labels"]) for row in rows}
    assert Counter(map(len, found.values())) == {1: 18, 2: 6, 3: 6}


@pytest.mark.parametrize("name, field", [("spacy-cats.jsonl", "cats"), ("tickets.xlsx", "label")])
def test_spacy_and_excel_files_are_read(name, field):
    found = labelled(CASES / name, label_field=field)
    assert found.names == ["billing", "delivery", "login"] and found.head.is_exclusive
    assert by_text(found)["The invoice is too high."] == {"billing"}


def test_joined_labels_are_refused_until_the_user_says_what_they_are():
    with pytest.raises(UserError, match="label_separator='#'.*label_separator=none"):
        labelled(CASES / "joined-labels.csv")
    assert "billing#delivery" in labelled(CASES / "joined-labels.csv", label_separator=None).names


def test_minus_one_is_no_label_unless_it_may_end_a_scale(tmp_path):
    found = labelled(CASES / "minus-one.csv")
    assert (found.names, found.unlabelled) == (["0", "1", "2"], 9)
    for names in (["-1", "1"], ["-1", "0", "1"], ["-1", "-2", "0", "1", "2"]):
        rows = [(text, names[at % len(names)]) for at, (text, _) in enumerate(ROWS)]
        assert labelled(table(tmp_path / "t.csv", rows)).names == names


@pytest.mark.parametrize(
    "cell, labels",
    [
        ("[]", set()),
        ("['billing' 'delivery']", {"billing", "delivery"}),
        ('["a, b"]', {"a, b"}),
        ("[urgent]", {"[urgent]"}),
        ("Nan", {"Nan"}),
        ("'=1+1", {"=1+1"}),
        ("", None),
        ("nan", None),
    ],
)
def test_an_empty_list_is_none_of_them_and_an_empty_cell_is_unlabelled(tmp_path, cell, labels):
    both = [(text, '["billing", "delivery"]') for text in ("both", "both again")]
    rows = [*ROWS, *both, ("odd", cell)]
    assert by_text(labelled(table(tmp_path / "t.csv", rows))).get("odd") == labels


def test_labels_that_differ_by_more_than_case_stay_apart(tmp_path):
    rows = [(text, ["Maße", "Masse", "MASSE"][at % 3]) for at, (text, _) in enumerate(ROWS)]
    assert labelled(table(tmp_path / "t.csv", rows)).names == ["Masse", "Maße"]


def test_a_table_with_another_column_in_place_of_the_labels_is_refused(tmp_path):
    first = table(tmp_path / "t.csv", ROWS)
    second = table(tmp_path / "second.csv", [("no way in", "login")], ["text", "category"])
    with pytest.raises(UserError, match="second.csv has no column 'label', but it has category"):
        labelled(first, second)
    pile = table(tmp_path / "pile.csv", [(7, "no way in"), (8, ROWS[0][0])], ["id", "text"])
    assert labelled(pile, first).pool == ["no way in"]


def test_a_text_with_two_labels_is_left_out_and_named_unless_most_rows_agree(tmp_path, capsys):
    text = ROWS[0][0]
    found = labelled(table(tmp_path / "t.csv", [*ROWS, (text, "delivery")]))
    assert text not in by_text(found) and "t.csv, row 2; t.csv, row 12" in capsys.readouterr().err
    found = labelled(table(tmp_path / "t.csv", [*ROWS, ROWS[0], (text, "delivery")]))
    assert by_text(found)[text] == {"billing"}


@pytest.mark.parametrize(
    "content, message",
    [
        ("name\nbilling\nlogin", "no text under 'label'"),
        ("label,about\nbilling,money\nlogin,keys", "'about', and no 'description'"),
        ("label\nbilling\nBilling", "listed twice"),
        ("label\n", "lists no class"),
    ],
)
def test_a_wrong_table_of_classes_is_refused(tmp_path, content, message):
    (tmp_path / "classes.csv").write_text(content)
    with pytest.raises(UserError, match=message):
        labelled(table(tmp_path / "t.csv", ROWS), classes=str(tmp_path / "classes.csv"))


@pytest.mark.parametrize(
    "cell, labels",
    [
        ("['Tier 1 - Billing']", {"Tier 1 - Billing"}),
        ("['Top 10 2024' \"it's 5 -\"\n 'a \" \" b']", {"Top 10 2024", "it's 5 -", 'a " " b'}),
        ("[ 3 14]", {"3", "14"}),
        ("Two\nlines", {"Two lines"}),
        ("#REF!", None),
    ],
)
def test_a_label_in_a_cell_is_unchanged(tmp_path, cell, labels):
    both = [(text, '["billing", "delivery"]') for text in ("both", "both again")]
    rows = [*ROWS, *both, ("odd", cell)]
    assert by_text(labelled(table(tmp_path / "t.csv", rows))).get("odd") == labels


@pytest.mark.parametrize("name, separator", [("bare-list", ","), ("newline", "newline")])
def test_sets_of_labels_are_not_taken_for_classes(name, separator):
    with pytest.raises(UserError, match=f"seems to be several.*label_separator='{separator}'"):
        labelled(CASES / f"multi-{name}.csv")
    found = labelled(CASES / f"multi-{name}.csv", label_separator=separator)
    assert found.names == ["billing", "login", "shipping", "urgent"]


@pytest.mark.parametrize(
    "labels, message",
    [
        (["a", "b", "a;urgent", "b;urgent"], "seems to be several"),
        (["a", "b", "c", "a b", "b c"], "label_separator='space'"),
        (["[0, 1]", "[1, 0]"], "lists of flags"),
        (["[true, false, true]", "[false, true, false]"], "lists of flags"),
        (["007", "7"], "'007' and '7' are the same number"),
        (["1.1", "1.10"], "same number"),
        (["1e3", "1,000"], "same number"),
    ],
)
def test_labels_that_would_be_misread_are_refused(tmp_path, labels, message):
    rows = [(text, labels[at % len(labels)]) for at, (text, _) in enumerate(ROWS)]
    with pytest.raises(UserError, match=message):
        labelled(table(tmp_path / "t.csv", rows))


@pytest.mark.parametrize(
    "labels", [["bad", "good", "very bad", "very good"], ["007", "1", "1,000"], ["C", "C#", "C++"]]
)
def test_labels_that_are_only_alike_stay_classes(tmp_path, labels):
    rows = [(text, labels[at % len(labels)]) for at, (text, _) in enumerate(ROWS)]
    assert labelled(table(tmp_path / "t.csv", rows)).names == labels


def test_flags_without_names_are_refused_and_numbers_of_classes_are_not(tmp_path):
    with pytest.raises(UserError, match=r"lists of flags, such as \[0, 1, 0, 0\]"):
        labelled(CASES / "multi-onehot.jsonl")
    rows = [(text, ["[0]", "[1]", "[0, 1]"][at % 3]) for at, (text, _) in enumerate(ROWS)]
    assert labelled(table(tmp_path / "t.csv", rows)).names == ["0", "1"]
