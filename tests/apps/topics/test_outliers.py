"""Which texts lose the topic that a clustering gave them."""

import numpy as np
import pandas
import pytest

from skipthought.apps.topics.naming import Namer
from skipthought.apps.topics.outliers import find_outliers
from tests import toy

CASES = toy.ROOT / "tests" / "cases" / "topics"
AWAY = "I am away from the canteen until day {}, and will answer your message when I am back."


def outliers_among(added, beside, case="survey-non-answers", usual_copies=1):
    """`added` has each text's number of rows. They are put in the topic `beside`."""
    frame = pandas.read_csv(CASES / f"{case}.csv", keep_default_na=False)
    frame = frame[frame["truth"] != "non-answer"].drop_duplicates("text")
    texts = [*frame["text"], *added]
    labels = np.unique([*frame["truth"], *[beside] * len(added)], return_inverse=True)[1]
    copies = np.array([*[usual_copies] * len(frame), *added.values()])
    return set(np.array(texts)[find_outliers(texts, labels, copies).is_outlier])


@pytest.mark.parametrize("copies", [1, 30])
def test_replies_that_say_nothing_have_no_topic_in_any_language(copies):
    empty = [
        *["No comment", "no comments", "No further comment.", "N/A", "-", "?", "0", "👍"],
        *["Nothing to add", "Keine Angabe", "Rien à signaler", "Nie wiem", "Sijui", "Не знаю"],
        *["没有意见", "特になし", "ไม่มี", "لا تعليق"],
    ]
    added = {**dict.fromkeys(empty, copies), "The food": copies, "Canteen!": copies}
    assert outliers_among(added, "canteen") == set(empty)


def test_a_short_reply_keeps_its_topic_by_another_form_of_a_word():
    added = {"Нет ответа": 20, "Лифты": 1, "Крыша": 20}
    assert outliers_among(added, "roof", "inflected-names") == {"Нет ответа", "Лифты"}


def test_the_copies_of_a_longer_text_have_no_topic_even_if_their_numbers_differ():
    numbered = {AWAY.format(day): 1 for day in range(25)}
    assert outliers_among(numbered, "canteen") == set(numbered)
    assert outliers_among({AWAY: 40}, "canteen") == {AWAY}
    assert outliers_among({AWAY: 2}, "canteen") == set()
    assert outliers_among({AWAY: 40}, "canteen", usual_copies=20) == set()


def test_outliers_that_are_a_topic_of_their_own_keep_it():
    assert outliers_among({"No comment": 20, "N/A": 9, AWAY: 40}, "apart") == set()


def test_such_a_topic_is_not_named_after_a_stray_text():
    frame = pandas.read_csv(CASES / "survey-non-answers.csv", keep_default_na=False)
    real = frame[frame["truth"] != "non-answer"].drop_duplicates("text")
    empty = [
        "Nope",
        "Pass",
        "Dunno",
        "Nada",
        "Nix",
        "Rien",
        "Sijui",
        "Niente",
        "Nein",
        "N/A",
        "No comment",
        "Whatever",
    ]
    texts = [*real["text"], *empty]
    labels = 1 + np.unique(real["truth"], return_inverse=True)[1]
    labels = np.array([0, *labels[1:], *[0] * len(empty)])
    _, lacks_a_subject = find_outliers(texts, labels, np.ones(len(texts)))
    first, *others = Namer(texts, ()).describe(labels, lacks_a_subject)[0]
    assert first == "Short or repeated replies" and "replies" not in " ".join(others)


def test_texts_with_no_words_at_all_keep_their_topics():
    assert not find_outliers(["1", "2 3", "👍"], np.array([0, 0, 1]), np.ones(3))[0].any()
