"""`data.tokenizer` as a tokeniser of the `tokenizers` library."""

import json
import pickle
import shutil

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

import skipthought
from skipthought import Model, UserError
from skipthought.corpus.store import Corpus
from skipthought.text.tokenizers import new_tokenizer
from tests import toy

BERT = "google-bert/bert-base-uncased"
GPT2 = "openai-community/gpt2"
PROSE = {"data.corpus": toy.ROOT / "data" / "prose", "embedding.init": "random"}


@pytest.mark.parametrize(
    "name, tokens",
    [
        (BERT, ["una", "##ffa", "##ble", "[", "sep", "]", "⁇", "cat"]),
        (GPT2, ["un", "aff", "able", "Ġ[", "se", "p", "]", "⁇", "cat"]),
    ],
)
@pytest.mark.network
def test_a_published_tokeniser_gives_its_pieces_and_reads_its_own_output(name, tokens):
    tokenizer = new_tokenizer(f"hf:{name}", lowercase=True)
    assert tokenizer.tokenize("Unaffable\u00a0 [SEP] ⁇ cat") == tokens
    assert tokenizer.tokenize(tokenizer.detokenize(tokens)) == tokens


@pytest.mark.network
def test_the_tokeniser_travels_in_the_bundle_and_never_cuts_a_text(tmp_path):
    definition = json.loads(open(hf_hub_download(BERT, "tokenizer.json"), "rb").read())  # noqa: SIM115
    cut = {"max_length": 2, "strategy": "LongestFirst", "stride": 0, "direction": "Right"}
    file = tmp_path / "mine.json"
    file.write_text(json.dumps({**definition, "truncation": cut}))
    skipthought.prepare({**PROSE, "data.tokenizer": file}, tmp_path / "run")
    file.unlink()
    corpus = Corpus.of_run(tmp_path / "run" / "prepared")
    model = Model(toy.random_bundle(corpus.vocabulary.words, tokenizer=corpus.tokenizer))
    skipthought.export(model, tmp_path / "bundle")
    shutil.rmtree(tmp_path / "run")
    loaded = pickle.loads(pickle.dumps(skipthought.load(tmp_path / "bundle")))
    assert loaded.tokenize("Unaffable bread")[:4] == ["una", "##ffa", "##ble", "bread"]
    np.testing.assert_array_equal(loaded.encode("The bread."), model.encode("The bread."))
    skipthought.export(loaded, tmp_path / "model.onnx")  # which checks itself


@pytest.mark.parametrize("content, message", [(None, "there is no file"), ("{}", "not a token")])
def test_a_missing_or_wrong_file_is_named(tmp_path, content, message):
    if content:
        (tmp_path / "mine.json").write_text(content)
    with pytest.raises(UserError, match=message):
        skipthought.prepare({**PROSE, "data.tokenizer": tmp_path / "mine.json"}, tmp_path / "run")
