import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skipthought.text import sentences
from skipthought.text.forms import chunk_forms, forms_of
from skipthought.text.stems import language_of
from skipthought.text.typography import plain_typography
from skipthought.word_channel.terms import Terms, terms_of


def words(text):
    """The terms that are not pieces or stems."""
    return [t for form in forms_of(text) for t in terms_of(form) if t[0] not in "#^"]


@pytest.mark.parametrize(
    "text, expected",
    [
        ("NullPointerException:", "nullpointerexception null pointer exception"),
        ("(fs.s3a.retry_limit)", "fs.s3a.retry_limit fs s 3 a retry limit"),
        ("CVE-2021-44228.", "cve-2021-44228 cve 2021 44228"),
        ("HTTPServer URLs C++", "httpserver http server urls c++ c"),
        ("İstanbul IRMAK ırmak", "istanbul irmak irmak"),
        ("ＣＡＦÉ cafe\u0301", "café cafe café cafe"),
        ("12,500 1.250.000 3.14", "12,500 12500 1.250.000 1250000 3.14 3 14"),
        ("किताब", "किताब"),
        ("天黑了。", "天黑 黑了"),
        ("학교에서", "학교 교에 에서"),
        ("ที่นี่", "ที่นี่"),
        ("?! --", ""),
    ],
)
def test_words_and_identifiers_are_read_whole_and_by_their_parts(text, expected):
    assert words(text) == expected.split()


def test_a_word_gives_its_pieces_and_its_stem():
    assert terms_of("Flying") == ["flying", "#<fly", "#flyi", "#lyin", "#ying", "#ing>", "^flyin"]


@given(st.lists(st.text(st.sampled_from("aAb1 .-_(天é\n"), max_size=30), max_size=5))
def test_a_bag_counts_what_reading_each_text_alone_gives(texts):
    terms = Terms(["a", "b", "#天"], buckets=7)
    bag = terms.bag(texts)
    ends = np.cumsum(terms.bag(texts).sizes)
    for text, size, end in zip(texts, bag.sizes, ends):
        found = np.repeat(bag.ids[end - size : end], bag.counts[end - size : end].astype(int))
        expected = [terms.row_of(term) for form in forms_of(text) for term in terms_of(form)]
        assert found.tolist() == sorted(expected)


@given(
    st.lists(st.sampled_from([*".?!;,:()“”…—。 ", " ", "It", "was", "Late", "7", "天"])).map(
        "".join
    )
)
def test_splitting_loses_and_changes_no_character(text):
    assert "".join("".join(sentences.sentences_of(text)).split()) == "".join(text.split())


def test_version_1_keeps_its_terms():
    assert list(Terms([], 1, version=1).terms_in("Été 1,250")) == [
        "été",
        "#<été",
        "#été>",
        "1",
        "250",
        "#<250",
        "#250>",
    ]


@given(st.text(st.sampled_from("aAsSbB19 ,.-_+#'(/&"), max_size=25), st.sampled_from([1, 2]))
def test_the_short_cuts_for_ascii_give_the_usual_terms(text, version):
    class Unicode(str):
        def isascii(self):
            return False

        def strip(self, characters):
            return Unicode(super().strip(characters))

    for chunk in text.split():
        forms = chunk_forms(chunk, version)
        assert forms == chunk_forms(Unicode(chunk), version)
        for form in forms:
            assert terms_of(form, version) == terms_of(Unicode(form), version)


@given(st.lists(st.sampled_from([*"a'.-` \x7f~", "-LRB-", "-rrb", "...", "--"])).map("".join))
def test_the_short_cut_for_plain_typography_changes_nothing(text):
    assert plain_typography(text) + " é" == plain_typography(text + " é")


def test_a_stemmer_that_joins_more_words_does_not_overrule_the_stop_words():
    names = [start + end for start in ("mar", "carl", "paul", "robert", "juli") for end in "aeio"]
    english = "the what is of in a how who to was are and do you for that"
    assert language_of(names) != "english"
    assert language_of(english.split() + names) == "english"
