"""Every search against brute force and teacher forcing, on tiny random models."""

import itertools
import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax
from scipy.stats import chisquare

import skipthought
from skipthought import Model, UserError
from skipthought.text.vocab import END
from tests import toy

SOURCES = ["the cat sat on a mat .", "", "zebra , cat", "do n't"]
NOT_BLANK = list(filter(None, SOURCES))  # a model of pairs searches for no others
METHODS = ["greedy", "beam", "best-first", "sample"]
SHAPES = [{}, {"conditional": False}, {"attention": True, "bidirectional": True}]
seeds = st.integers(0, 1000)
quickly = settings(max_examples=25)


def model_of(seed, words=toy.WORDS, **shape):
    target_words = words[::-1] if shape.get("attention") else None
    return Model(toy.random_bundle(words, seed, target_words, **shape))


def by(method, **options):
    return {"method": method, **({"seed": 0} if method == "sample" else {}), **options}


def brute_force(model, source, max_length, length_penalty=0, keep=lambda words: True):
    """Every sentence of `a`, `b` and the unknown word that fits, best first."""
    sentences = [
        " ".join(words)
        for size in range(max_length + 1)
        for words in itertools.product("ab⁇", repeat=size)
        if keep(words)
    ]
    log_probs = [
        s.token_log_probs[:max_length] for s in model.score([source] * len(sentences), sentences)
    ]
    scores = [sum(each) / len(each) ** length_penalty for each in log_probs]
    return sorted(zip(scores, sentences), reverse=True)


def assert_found(hypotheses, ranked):
    assert [each.text for each in hypotheses] == [text for _, text in ranked]
    assert [each.score for each in hypotheses] == pytest.approx([s for s, _ in ranked], abs=1e-4)


@quickly
@given(seeds, st.sampled_from(SHAPES), st.sampled_from([0, 0.7, 2, -0.5]), st.integers(1, 12))
def test_a_wide_beam_and_best_first_find_the_brute_force_best(seed, shape, penalty, n_best):
    model = model_of(seed, ["a", "b"], **shape)
    ranked = brute_force(model, "a b", 4, penalty)[:n_best]
    for options in [by("beam", beam_size=110), by("best-first")]:
        (found,) = model.generate(
            "a b", n_best=n_best, max_length=4, length_penalty=penalty, **options
        )
        assert_found(found, ranked)


@quickly
@given(seeds, st.sampled_from([["a b"], ["b", "a a"], ["a b a"], ["a b", "b a"]]))
def test_a_wide_beam_finds_the_best_sentences_that_hold_the_phrases(seed, phrases):
    model = model_of(seed, ["a", "b"])
    ranked = brute_force(model, "a", 4, keep=lambda w: all(p in " ".join(w) for p in phrases))
    options = by("beam", beam_size=110, n_best=4, max_length=4, phrases=phrases)
    assert_found(model.generate("a", **options)[0], ranked[:4])


@quickly
@given(seeds)
def test_best_first_finds_the_best_sentences_that_the_rules_allow(seed):
    def keep(words):
        bigrams = list(zip(words, words[1:]))
        is_new = len(set(bigrams)) == len(bigrams)
        return is_new and words[:1] == ("b",) and len(words) >= 3 and "⁇" not in words

    model = model_of(seed, ["a", "b"])
    rules = {"prefix": "B", "min_length": 3, "no_repeat_ngram": 2, "no_unknown": True}
    (found,) = model.generate("a", **by("best-first", n_best=3, max_length=5, **rules))
    assert_found(found, brute_force(model, "a", 5, keep=keep)[:3])


@quickly
@given(seeds, st.sampled_from(METHODS), st.sampled_from(SHAPES))
def test_a_hypothesis_obeys_the_rules_and_scores_the_same_again(seed, method, shape):
    model = model_of(seed, **shape)
    options = by(method, min_length=4, max_length=7, no_repeat_ngram=1, no_unknown=True)
    options.update(repetition_penalty=2, prefix="Zebra sat", raw=shape.get("attention"))
    options.update({"beam": {"n_best": 3}, "best-first": {"max_expansions": 4}}.get(method, {}))
    sources = NOT_BLANK if options["raw"] else SOURCES
    for source, hypotheses in zip(sources, model.generate(sources, **options)):
        assert hypotheses
        for found in hypotheses:
            assert found.text.startswith("zebra sat") and "<unk>" not in found.tokens[1:]
            assert 4 <= len(set(found.tokens)) == len(found.tokens) <= 7
            assert found.finished == (len(found.tokens) < 7)
            expected = model.score(source, found.text)[0].token_log_probs[:7]
            assert found.token_log_probs == pytest.approx(expected, abs=1e-4)
            assert found.log_prob == pytest.approx(sum(expected), abs=1e-4)


@quickly
@given(seeds, st.sampled_from(SHAPES))
def test_a_beam_of_one_and_the_top_one_sample_are_greedy(seed, shape):
    model = model_of(seed, **shape)
    greedy, *others = (
        [best.tokens for (best,) in model.generate(SOURCES, max_length=8, **options)]
        for options in [{}, by("beam", beam_size=1), by("sample", top_k=1)]
    )
    assert others == [greedy, greedy]


@quickly
@given(seeds, st.sampled_from(METHODS[:3]), st.sampled_from(SHAPES))
def test_a_batch_equals_its_rows_alone(seed, method, shape):
    model = model_of(seed, **shape)
    options = by(method, max_length=4, min_length=2)
    for source, (together,) in zip(SOURCES, model.generate(SOURCES, **options)):
        ((alone,),) = model.generate(source, **options)
        assert together.tokens == alone.tokens
        assert together.score == pytest.approx(alone.score, abs=1e-4)


@quickly
@given(seeds, st.sampled_from([by("beam"), by("beam", phrases="the mat"), by("best-first")]))
def test_an_n_best_list_is_distinct_sorted_and_starts_the_same(seed, options):
    model = model_of(seed)
    (one,), (five,) = (
        model.generate("cat", n_best=n, max_length=6, length_penalty=0.8, **options) for n in (1, 5)
    )
    assert one[0].tokens == five[0].tokens and len({each.text for each in five}) == len(five) > 1
    assert [each.score for each in five] == sorted((each.score for each in five), reverse=True)


def test_a_beam_with_a_length_penalty_ends_soon_after_its_sentences_do():
    model = skipthought.load(toy.ROOT / "tests" / "stored" / "format-6" / "translator")
    lengths = []
    options = by("beam", length_penalty=1, max_length=200)
    ((found,),) = model.generate(
        "The driver sells the car.",
        allowed_tokens=lambda _, so_far: lengths.append(len(so_far)),
        **options,
    )
    assert found.text == "Le chauffeur vend la voiture." and max(lengths) < 15


def test_a_beam_finds_rare_words_in_a_large_vocabulary():
    words = [f"w{number}" for number in range(900)]
    model = model_of(0, words)
    firsts = [score.token_log_probs[0] for score in model.score(["w1"] * 900, words)]
    (found,) = model.generate(
        "w1", **by("beam", n_best=9, max_length=1, min_length=1, no_unknown=True)
    )
    assert [each.text for each in found] == [words[row] for row in np.argsort(firsts)[:-10:-1]]


@pytest.mark.parametrize("beam_size", [1, 3])
def test_phrases_appear_even_in_a_narrow_beam(beam_size):
    options = by("beam", beam_size=beam_size, phrases=["Café mat", "do sat on"], max_length=9)
    for seed in range(10):
        for (found,) in model_of(seed).generate(SOURCES, **options):
            assert "café mat" in found.text and "do sat on" in found.text


@pytest.mark.parametrize(
    "temperature, top_k, top_p", [(1, None, 1), (0.6, 5, 1), (2, None, 0.7), (1.5, 6, 0.8)]
)
def test_sampled_frequencies_match_the_filtered_distribution(temperature, top_k, top_p):
    model = model_of(3)
    texts = [*toy.WORDS, "⁇", ""]
    log_probs = np.array([s.token_log_probs[0] for s in model.score(["cat"] * len(texts), texts)])
    order = np.argsort(-log_probs)[:top_k]
    chances = softmax(log_probs[order] / temperature)
    chances = chances[np.cumsum(chances) - chances < top_p]
    options = by("sample", temperature=temperature, top_k=top_k, top_p=top_p, samples=5000)
    counts = Counter(each.text for each in model.generate("cat", max_length=1, **options)[0])
    observed = [counts[texts[row]] for row in order[: len(chances)]]
    assert sum(observed) == 5000
    assert chisquare(observed, 5000 * chances / chances.sum()).pvalue > 0.001


def test_samples_follow_the_seed_and_the_line_but_not_the_batch():
    def texts(sources, seed):
        found = model_of(0).generate(sources, method="sample", samples=4, seed=seed, max_length=5)
        return [[each.text for each in samples] for samples in found]

    first, second = texts(["cat", "cat"], seed=1)
    assert first != second and first != texts(["cat"], seed=2)[0]
    assert texts(["cat", "cat", *SOURCES * 30], seed=1)[:2] == [first, second]
    assert texts(SOURCES, seed=None) != texts(SOURCES, seed=None)


@pytest.mark.parametrize("shift", [-30, 30])
def test_the_repetition_penalty_works_whatever_the_sign_of_the_logits(shift):
    bundle = toy.random_bundle()
    bundle.tensors["output/bias"] += shift
    options = by("beam", prefix="cat", max_length=2, n_best=14, repetition_penalty=3)
    gaps = {
        each.text: each.log_prob - each.score for each in Model(bundle).generate("a", **options)[0]
    }
    assert gaps.pop("cat cat") == pytest.approx(np.log(3), abs=1e-5)
    assert set(gaps.values()) == {0}


@pytest.mark.parametrize("method", METHODS)
def test_a_sentence_that_does_not_end_in_time_comes_back_whole_and_unfinished(method):
    bundle = toy.random_bundle()
    bundle.tensors["output/bias"][END] = -200
    ((found,),) = Model(bundle).generate("cat", **by(method, max_length=3))
    assert (len(found.tokens), len(found.token_log_probs), found.finished) == (3, 3, False)


def test_a_higher_length_penalty_gives_longer_sentences():
    def tokens(penalty):
        options = by("beam", length_penalty=penalty, max_length=12)
        found = [model_of(seed).generate(SOURCES, **options) for seed in range(5)]
        return sum(len(best.tokens) for each in found for (best,) in each)

    assert tokens(-1) <= tokens(0) < tokens(0.8) < tokens(2)


@pytest.mark.parametrize("method", METHODS)
def test_a_callback_names_the_next_tokens_of_each_source(method, capsys):
    def allowed(index, tokens):
        wanted = [["mat", "cat", "</s>"], ["on", "<unk>", "</s>"], ["zebra"]][index]
        return [wanted[len(tokens)]]

    found = model_of(0).generate(SOURCES[:3], allowed_tokens=allowed, **by(method))
    assert [[each.text for each in own] for own in found] == [["mat cat"], ["on ⁇"], []]
    assert "for 1 source the search found nothing" in capsys.readouterr().err


def test_best_first_keeps_to_its_bound_and_says_when_it_was_reached(capsys):
    expanded = []
    options = by("best-first", max_expansions=5, min_length=6, max_length=6)
    ((found,),) = model_of(0).generate("a", allowed_tokens=lambda *_: expanded.append(1), **options)
    assert len(found.tokens) == 6 and len(expanded) <= 5 + 8 * 6
    assert "reached max_expansions (5)" in capsys.readouterr().err


def test_an_ensemble_averages_its_members_probabilities(tmp_path):
    members = [model_of(0, ["a", "b"]), model_of(1, ["a", "b"], decoder_size=3)]
    both = skipthought.combine(members, tmp_path / "both")
    own = [member.score("a", "b a")[0].token_log_probs for member in members]
    expected = logsumexp(own, axis=0) - np.log(2)
    assert both.score("a", "b a")[0].token_log_probs == pytest.approx(expected, abs=1e-5)
    (found,) = both.generate("a", **by("beam", beam_size=40, n_best=5, max_length=3))
    assert_found(found, brute_force(both, "a", 3)[:5])
    with pytest.raises(UserError, match="differ in their vocabulary"):
        skipthought.combine([members[0], model_of(0, ["b", "a"])], tmp_path / "mixed").generate("a")


@pytest.mark.parametrize("direction, order", [("next", 1), ("previous", -1)])
def test_a_story_feeds_each_sentence_back_in(direction, order):
    model = model_of(2)
    options = {"direction": direction, "max_length": 4, "min_length": 2}
    texts = [model.generate("cat", prefix="do", **options)[0][0].text]
    for _ in range(2):
        texts.append(model.generate(texts[-1], **options)[0][0].text)
    (story,) = model.generate("cat", story=3, prefix="do", **options)
    assert [sentence.text for sentence in story] == texts[::order]


def test_attention_covers_the_source_and_gives_the_alignment():
    model = model_of(0, attention=True, bidirectional=True)
    options = by("beam", min_length=3, raw=True)
    for source, (found,) in zip(NOT_BLANK, model.generate(NOT_BLANK, **options)):
        weights = np.array(found.attention)
        assert found.source_tokens == source.split()
        assert weights.shape == (len(found.token_log_probs), len(source.split()) + 1)
        np.testing.assert_allclose(weights.sum(axis=1), 1, atol=1e-5)
        assert found.alignment == weights.argmax(axis=1).tolist()[: len(found.tokens)]


def test_a_stream_starts_before_its_input_ends():
    endless = map(str, itertools.count())
    stream = model_of(0).generate_stream(endless, **by("beam", beam_size=500, max_length=1))
    assert [source for source, _ in itertools.islice(stream, 40)] == list(map(str, range(40)))


def test_an_over_long_source_is_cut_and_reported(capsys):
    long, cut = model_of(0).generate(["cat " * 1000 + "mat", "cat " * 1000], max_length=3)
    assert long[0].log_prob == pytest.approx(cut[0].log_prob, abs=1e-5)
    assert "1 sentence cut to the limit of 1,000 tokens" in capsys.readouterr().err


def test_the_command_passes_on_its_options_and_needs_no_tensorflow(bundle_path):
    options = ["--method=beam", "--n-best=2", "--phrase=mat", "--phrase=do", "--no-unknown"]
    result = toy.run_command("generate", bundle_path, "-", *options, "--json", input="a\ncat\n")
    found = skipthought.load(bundle_path).generate(
        ["a", "cat"], **by("beam", n_best=2, phrases=["mat", "do"], no_unknown=True)
    )
    fields = ["text", "tokens", "score", "log_prob", "token_log_probs", "finished"]
    assert list(map(json.loads, result.stdout.splitlines())) == [
        {"source": source, "hypotheses": [{name: getattr(h, name) for name in fields} for h in own]}
        for source, own in zip(["a", "cat"], found)
    ]


@pytest.mark.parametrize(
    "options, message",
    [
        ({"method": "magic"}, "method cannot be 'magic'"),
        ({"direction": "up"}, "direction cannot be"),
        ({"beam_sise": 3}, "no option beam_sise"),
        ({"beam_size": 3}, "beam_size applies only when the method is beam"),
        ({"temperature": 1}, "temperature applies only when the method is sample"),
        (by("best-first", phrases=["cat"]), "phrases applies only"),
        (by("sample", n_best=2), "set samples"),
        (by("sample", top_p=float("nan")), "top_p cannot be"),
        (by("beam", beam_size=2, n_best=3), "n_best cannot be more"),
        (by("beam", beam_size=10**9), "beam_size cannot be"),
        (by("beam", phrases=["the zebra"]), "does not know the word 'zebra'"),
        (by("beam", phrases=["the cat"], prefix="a", max_length=2), "take 3 tokens"),
        (by("beam", story=2, n_best=2), "one sentence at a time"),
        ({"max_length": 0}, "max_length cannot be"),
        ({"min_length": 51}, "min_length cannot be more"),
        ({"engine": "tensorflow", "prefix": "a"}, "prefix applies only when the engine is numpy"),
        ({"engine": "tensorflow", "method": "sample"}, "needs the numpy engine"),
    ],
)
def test_an_option_that_cannot_apply_is_an_error(options, message):
    with pytest.raises(UserError, match=message):
        model_of(0).generate(["cat"], **options)
