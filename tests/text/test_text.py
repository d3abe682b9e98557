import unicodedata

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from syntok import segmenter
from syntok.tokenizer import Tokenizer as SyntokTokenizer

from skipthought.base.writing import write_lines
from skipthought.text.paragraphs import paragraphs
from skipthought.text.sentences import split_sentences
from skipthought.text.tokens import Tokenizer
from skipthought.text.vocab import SPECIAL_TOKENS, UNKNOWN, Vocabulary, read_tokens

tokenize = Tokenizer().tokenize
PIECES = [*"ant sdl.,'’\"“`-—!?:()1 5é你。", "n't", "'s", "...", "\u0301", "\u00a0", "ll", "U.S."]
prose = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


@pytest.mark.parametrize(
    "text, tokens",
    [
        ("Don't stop; it's late.", "do n't stop ; it 's late ."),
        ("Don’t stop; it’s late.", "do n't stop ; it 's late ."),
        ("do n't stop ; it 's late .", "do n't stop ; it 's late ."),
        ("“Go,” she said—twice…", '" go , " she said -- twice ...'),
        ("``Go,'' she said--twice...", '" go , " she said -- twice ...'),
        ("At 10:30 o'clock, 1,000.5 U.S. men", "at 10:30 o'clock , 1,000.5 u.s. men"),
        ("well-known (ﬁne) l'homme", "well - known ( fine ) l' homme"),
        ("你好，世界。abc你", "你 好 ， 世 界 。 abc 你"),
        ("हिन्दी भाषा।", "हिन्दी भाषा ।"),
        ("<unk> </s>", "< unk > < / s >"),
    ],
)
def test_text_gives_the_tokens_that_word_vectors_hold(text, tokens):
    assert tokenize(text) == tokens.split()


def test_accents_and_spaces_however_typed_give_the_same_tokens():
    messy = unicodedata.normalize("NFD", "\ufeffUn\u00a0ca\u00adfé\u200b noir")
    assert tokenize(messy) == ["un", "café", "noir"]


def test_the_whitespace_tokenizer_keeps_a_users_own_tokens_and_case():
    assert Tokenizer("whitespace", False).tokenize("Un@@ do’s 世界") == ["Un@@", "do’s", "世界"]


@given(st.text(st.characters(whitelist_categories=["L", "N", "M", "P", "S", "Z"])))
def test_no_letter_or_digit_is_lost(text):
    def letters(spelt):
        # Only one letter is meant to go: the modifier ʼ, which becomes an apostrophe.
        plain = unicodedata.normalize("NFKD", spelt.replace("ʼ", "")).casefold()
        return sorted(filter(str.isalnum, plain))

    assume("rb-" not in text.lower())  # -lrb- is a bracket
    assert letters("".join(tokenize(text))) == letters(text)


@given(prose)
def test_tokenised_text_gives_the_same_tokens(text):
    assert tokenize(" ".join(tokenize(text))) == tokenize(text)


@given(prose, st.sampled_from(["words", "whitespace"]))
def test_detokenised_text_reads_back_as_its_tokens(text, name):
    tokenizer = Tokenizer(name)
    tokens = tokenizer.tokenize(text)
    assert tokenizer.tokenize(tokenizer.detokenize(tokens)) == tokens


@pytest.mark.parametrize("text", ['he said, "i don\'t know (yet)."', "你好，世界。"])
def test_detokenised_text_is_spaced_as_people_write(text):
    assert Tokenizer().detokenize(tokenize(text)) == text


@pytest.mark.parametrize(
    "expected",
    [
        ["Mr. Holt paid 3.5 pounds.", '"Why?" she asked.', "It was late."],
        ["mr. holt went home .", "it was late, e.g. ten!", "so be it"],
        ["他走了。", "「真的吗？」", "是的！"],
        ["यह घर है।", "वह नदी है।"],
    ],
)
def test_sentences_end_where_a_reader_would_end_them(expected):
    assert [text.strip() for text in split_sentences(" ".join(expected))] == expected


WORDS = ["it", "was", "The", "Holt", "Mr", "I", "b", "no", "12", "Jan", "don't", "well-fed", "é"]
MARKS = [
    *" " * 12,
    ", ",
    ". ",
    ".",
    "! ",
    '." ',
    ' "',
    "; ",
    " (",
    ") ",
    " -- ",
    "' ",
    " . ",
    "... ",
]


@given(st.lists(st.tuples(st.sampled_from(WORDS), st.sampled_from(MARKS)), max_size=40))
def test_the_shortcut_past_inner_words_splits_as_syntok_does(pieces):
    text = "So " + "".join(map("".join, pieces))
    tokens = SyntokTokenizer(replace_not_contraction=False).tokenize(text)
    expected = ["".join(map(str, sentence)).strip() for sentence in segmenter.segment(tokens)]
    assert [sentence.strip() for sentence in split_sentences(text, version=1)] == expected


def test_chinese_needs_no_spaces_and_keeps_its_closing_quotes():
    assert list(split_sentences("他说：“好。”她走了！")) == ["他说：“好。”", "她走了！"]


def test_text_without_blank_lines_is_cut_into_pieces_only_between_sentences(monkeypatch):
    monkeypatch.setattr("skipthought.text.paragraphs.MAX_PARAGRAPH_CHARACTERS", 100)
    pieces = list(
        paragraphs(["The tide came over", "the long wall. The tide came over the wall."] * 20)
    )
    assert max(map(len, pieces)) <= 100
    assert [sentence for piece in pieces for sentence in split_sentences(piece)] == [
        "The tide came over the long wall.",
        "The tide came over the wall.",
    ] * 20


@given(text=st.text())
def test_any_vocabulary_keeps_its_ids_through_a_file(tmp_path_factory, text):
    words = list(dict.fromkeys(Tokenizer("whitespace").tokenize(f"<unk> {text} </s> \ud800")))
    path = tmp_path_factory.getbasetemp() / "vocab.txt"
    write_lines(path, Vocabulary(words).tokens)
    loaded = Vocabulary.listed(read_tokens(path))
    assert loaded.tokens == [*SPECIAL_TOKENS, *words]
    assert loaded.ids(words) == list(range(4, 4 + len(words)))


def test_text_that_spells_a_special_token_is_an_ordinary_word():
    assert Vocabulary(["<unk>"]).ids(["<unk>", "</s>", "<pad>"]) == [4, UNKNOWN, UNKNOWN]
