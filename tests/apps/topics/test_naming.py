"""The names of clusters that are given."""

import itertools
import random

import numpy as np
import pandas
import pytest

from skipthought.apps.topics.naming import Namer, phrases_in
from tests import toy


def names_of(texts, classes, stop_words=()):
    known, labels = np.unique(classes, return_inverse=True)
    names, _ = Namer(list(texts), stop_words).describe(labels, np.zeros(len(known), bool))
    return dict(zip(known, names))


def in_turn(templates):
    """Eight texts of each, with enough words of their own to be no copies of each other."""
    own_words = (f"{n}1 {n}2 {n}3 {n}4 {n}5 {n}6" for n in itertools.count())
    return [template.format(next(own_words)) for template in templates for _ in range(8)]


@pytest.fixture(scope="module")
def survey():
    return pandas.read_csv(toy.ROOT / "tests" / "cases" / "topics" / "three-languages.csv")


def test_a_topic_that_is_a_language_says_so_and_no_phrase_ends_in_its_function_words(survey):
    names = names_of(survey["text"], survey["truth"].str.replace("-.*", "", regex=True))
    assert names.pop("de").startswith("German: ") and names.pop("fr").startswith("French: ")
    assert ":" not in "".join(names.values())
    both = names_of(survey["text"], survey["truth"].str.replace("..-.*", "abroad", regex=True))
    languages, name = both["abroad"].split(": ")
    assert sorted(languages.split("/")) == ["French", "German"]
    ends = {each.split()[at].lower() for each in name.split(", ") for at in (0, -1)}
    assert not ends & {"ist", "le", "la", "les", "de", "der", "die", "das", "und", "zu", "pas"}


def test_the_main_language_is_named_only_if_it_sets_a_topic_apart(survey):
    names = names_of(survey["text"], survey["truth"].str.contains("-"))
    assert names[False].startswith("English: ")
    german = survey[survey["truth"].str.startswith("de-")]
    assert ":" not in "".join(names_of(german["text"], german["truth"]).values())


def test_a_function_word_of_one_language_may_name_a_topic_in_another():
    english = in_turn(["The war is in a {} land.", "A {} war was on.", "This is the {} war."])
    german = in_turn(["Es war nicht {} und auch kein Geld.", "Das Geld war mir zu {}."])
    names = names_of(english + german, [0] * len(english) + [1] * len(german))
    assert names[0].startswith("English: war") and "war" not in names[1]


@pytest.mark.parametrize(
    "template, forms",
    [
        ("It is so: _, {}.", ["top-up", "top up", "topup"]),
        ("It is so: _, {}.", ["pay", "pays", "paying"]),
        ("It is so: _, {}.", ["PDF", "PDFs"]),
        ("It is so: _, {}.", ["step by step", "step"]),
        ("Это не так: _, {}.", ["вода", "воды", "водой"]),
        ("To nie jest tak: _, {}.", ["woda", "wody", "wodzie"]),
    ],
)
def test_a_name_has_each_word_once(template, forms):
    texts = in_turn([template.replace("_", form) for form in forms])
    others = in_turn(["The ship, {}.", "A boat, {}.", "Our sail, {}."])
    name = names_of(texts + others, [0] * len(texts) + [1] * len(others))[0]
    assert name.count(forms[0][:3]) == 1


def test_a_stop_word_is_in_no_phrase_in_any_case_or_form(survey):
    texts, classes = survey["text"], survey["truth"]
    before = " ".join(names_of(texts, classes).values())
    after = " ".join(names_of(texts, classes, ["PARK", "meal", "team lead"]).values())
    for word in ("park", "meals", "team lead"):
        assert word in before and word not in after


def test_chinese_phrases_are_whole_words_and_no_stop_words():
    chance = random.Random(0)
    words = ["图书馆", "火车站", "退款", "信用卡", "密码", "快递员", "因为", "我们"]
    fillers = "的了在是和把就也都很到去来看说"
    texts = [
        "".join(chance.choice(fillers) + each for each in chance.sample(words, 3))
        for _ in range(300)
    ]
    assert set().union(*phrases_in(texts, ["chinese"] * 300)) == set(words[:6])
