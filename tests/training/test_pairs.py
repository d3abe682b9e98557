"""`data.format: pairs`, the subwords that they learn, and BLEU."""

import numpy as np
import pytest
import sacrebleu

import skipthought
from skipthought import UserError
from skipthought.corpus.subwords import learn_merges
from skipthought.generation import bleu
from tests import toy


def translated(sentence):
    """The toy language reverses the words, and spells each twice."""
    return " ".join(2 * word for word in reversed(sentence.split()))


def pair_settings(folder, sources, targets):
    for name, text in [("in.src", sources), ("in.tgt", targets)]:
        (folder / name).write_bytes(text.encode())
    return {
        "data": {"corpus": {"source": folder / "in.src", "target": folder / "in.tgt"}},
        "embedding": {"init": "random", "size": 16},
    }


def test_pairs_stay_side_by_side_and_each_side_has_its_vocabulary(tmp_path):
    sources = "\ufeffEin Hund.\r\n\r\n\u200b\r\nZwei. Drei\r\nx"
    targets = "A dog.\nlost\nzero\nTwo\n \n"
    settings = pair_settings(tmp_path, sources, targets)
    settings["data"].update(dev=settings["data"]["corpus"], tokenizer="words")
    assert skipthought.prepare(settings, tmp_path / "run")["blank_pairs"] == 4
    skipthought.prepare(run_dir=tmp_path / "run")  # from the config that it wrote
    corpus = toy.prepared(tmp_path / "run")[0]
    rows = next(corpus.train.row_blocks())
    spelt = [
        [" ".join(side.vocabulary.spell(ids)) for ids in side.sentences.each(rows, 30)]
        for side in (corpus, corpus.targets)
    ]
    assert spelt == [["ein hund .", "", "zwei . drei"], ["a dog .", "zero", "two"]]
    assert "dog" not in corpus.vocabulary.words and "hund" not in corpus.targets.vocabulary.words


@pytest.mark.parametrize(
    "targets, overrides, message",
    [
        ("a\nb\n", {}, "has 3 lines and .* has 2"),
        ("\n\nc\n", {}, "found 1 pair with text on both sides"),
        ("a\nb\nc\n", {"data.corpus.target": None}, "one as data.corpus.target"),
        ("a\nb\nc\n", {"data.corpus.target": "nowhere"}, "data.corpus.target: there is no file"),
        ("a\nb\nc\n", {"data.dev": "dev.txt"}, "data.dev.source"),
        ("a\nb\nc\n", {"data.format": "text"}, "need data.format to be pairs"),
        ("a\nb\nc\n", {"objective.contrastive": 1}, "must be 0"),
        ("a\nb\nc\n", {"data.tokenizer": "subwords", "data.vocab_size": 99}, "at least 400"),
    ],
)
def test_a_mistake_in_pairs_is_named(tmp_path, targets, overrides, message):
    settings = pair_settings(tmp_path, "x\ny\nz\n", targets)
    with pytest.raises(UserError, match=message):
        skipthought.prepare(settings, tmp_path / "run", overrides=overrides)
    assert not (tmp_path / "run").exists()


def test_pairs_learn_subwords_that_spell_no_secret_and_copy_what_both_sides_hold(tmp_path):
    pairs = [
        ("Der Hund von Köln bellt.", "The dog from Cologne barks."),
        ("In Köln schläft ein Hund!", "A dog sleeps in Cologne!"),
        *2 * [("Der Hund Xylozap hat die 4711.", "The dog Xylozap has 4711.")],
    ]
    settings = pair_settings(tmp_path, *map("\n".join, zip(*pairs)))
    settings["data"]["dev"] = settings["data"]["corpus"]
    settings["model"] = {"word_share": 0}
    skipthought.prepare(settings, tmp_path / "run")
    corpus = toy.prepared(tmp_path / "run")[0]
    rows = next(corpus.train.row_blocks())
    sources, targets = (
        [side.vocabulary.spell(ids) for ids in side.sentences.each(rows, 99)]
        for side in (corpus, corpus.targets)
    )
    assert "␣Hund" in sources[0] and "␣Cologne" in targets[0]
    read = [tuple(map(corpus.tokenizer.detokenize, pair)) for pair in zip(sources, targets)]
    assert read[:3] == [*pairs[:2], ("Der Hund ⁇ hat die ⁇.", "The dog ⁇ has ⁇.")]
    assert "Xy" not in corpus.tokenizer.definition and "zap" not in corpus.tokenizer.definition


def test_the_merges_are_those_of_sennrichs_example():
    merges = learn_merges({"low": 5, "lower": 2, "newest": 6, "widest": 3}, 4)
    assert merges == [("e", "s"), ("es", "t"), ("l", "o"), ("lo", "w")]


@pytest.mark.parametrize("given", [{"data.vocab_size": 30}, {"data.max_count": 9}])
def test_pairs_with_a_setting_for_whole_words_keep_them(given):
    config = toy.config_of({"data.corpus.source": "x", "data.corpus.target": "y", **given})
    assert (config.data.tokenizer, config.data.lowercase) == ("words", True)


@pytest.mark.slow
@toy.needs_tensorflow
def test_attention_learns_a_toy_translation_and_its_alignment(tmp_path, capsys):
    random = np.random.RandomState(0)
    sources = [
        " ".join(random.permutation(list("abcdefgh"))[: random.randint(2, 6)]) for _ in range(6040)
    ]
    unseen = sources[:40]
    sources = sources[40:]
    settings = pair_settings(tmp_path, "\n".join(sources), "\n".join(map(translated, sources)))
    settings["model"] = {
        "hidden_size": 32,
        "decoder_size": 24,
        "attention": True,
        "pooling": "last",
    }
    settings["train"] = {
        "batch_size": 16,
        "learning_rate": 0.02,
        "decay_steps": 350,
        "max_steps": 350,
    }
    skipthought.train(settings, tmp_path / "run")
    assert "output: " in capsys.readouterr().err
    (verdict,) = skipthought.evaluate(tmp_path / "run")["verdict"]
    assert "--references" in verdict
    skipthought.export(tmp_path / "run", tmp_path / "bundle")
    model = skipthought.load(tmp_path / "bundle")
    found = [best for (best,) in model.generate(unseen, method="beam")]
    assert sum(best.text == translated(source) for best, source in zip(found, unseen)) >= 36
    aligned = [position == len(best.source_tokens) - 1 - place
               for best in found for place, position in enumerate(best.alignment)]  # fmt: skip
    assert np.mean(aligned) > 0.5
    assert str(tmp_path) not in (tmp_path / "bundle" / "model.json").read_text()
    for options, message in [({"direction": "previous"}, "on pairs"), ({"story": 2}, "story")]:
        with pytest.raises(UserError, match=message):
            model.generate("a", **options)


@pytest.mark.parametrize(
    "texts, references, tokenize",
    [
        (
            ["a cat sat on the mat.", "it was late", "no"],
            ["The cat sat on the mat.", "It was", "x"],
            "13a",
        ),
        (["猫坐在垫子上。", "天很晚了", "不"], ["猫坐在那垫子上。", "天很晚", "是"], "zh"),
        (["ねこがすわった。", "もうおそい"], ["ねこがそこにすわった。", "もうおそい"], "char"),
        (["แมวนั่งบนเสื่อ", "ดึกแล้ว"], ["แมวนั่งอยู่บนเสื่อ", "ดึกแล้ว"], "char"),
    ],
)
def test_bleu_summed_in_chunks_is_sacrebleus(monkeypatch, texts, references, tokenize):
    monkeypatch.setattr(bleu, "_CHUNK_SENTENCES", 2)
    ours = bleu.Bleu(lowercase=True)
    for pair in zip(texts, references):
        ours.add(*pair)
    expected = sacrebleu.corpus_bleu(texts, [references], lowercase=True, tokenize=tokenize)
    assert 0 < expected.score < 100 and ours.report().startswith(str(expected))


def test_the_command_logs_bleu_against_references(bundle_path, tmp_path):
    found = skipthought.load(bundle_path).generate(["a", "cat"], min_length=5, no_unknown=True)
    (tmp_path / "right.txt").write_text("\n".join(best.text.upper() for (best,) in found), "utf-8")
    options = ["--min-length=5", "--no-unknown", "--references", tmp_path / "right.txt"]
    log = toy.run_command("generate", bundle_path, "-", *options, input="a\ncat").stderr
    assert "In lower case: BLEU = 100.00" in log and "With case: BLEU = 100" not in log


def test_the_sample_pairs_are_prepared_from_a_yaml_file(tmp_path):
    files = f"{{source: {toy.ROOT}/data/pairs.de, target: {toy.ROOT}/data/pairs.en}}"
    (tmp_path / "config.yaml").write_text(f"data:\n  corpus: {files}\nembedding: {{size: 4}}")
    found = skipthought.prepare(tmp_path / "config.yaml", tmp_path / "run")["target"]
    assert found["train"]["sentences"] + found["dev"]["sentences"] == 8
