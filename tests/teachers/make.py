"""Makes the tiny random teachers here, and records the vectors that sentence-transformers gives.

Run it in this folder, with a Python that has sentence-transformers. The tests need no PyTorch.
"""

import json
import shutil
import string
import tempfile
from pathlib import Path

import tokenizers
import torch
import transformers
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Pooling, Transformer

TEXTS = ["The cat sat on a mat.", "Café?", "a", "the boats " * 200]
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
PROMPTS = {"query": "ask: ", "document": "the text: "}
# Each family's pooling, and whether that leaves out the prompt.
FAMILIES = {
    "bert": (["mean"], True),
    "xlm-roberta": (["cls", "max"], False),
    "mpnet": (["mean_sqrt_len_tokens", "lasttoken"], False),
    "distilbert": (["weightedmean"], True),
}
# Settings that change the vectors of the BERT here, each with its file.
EDITS = {
    "call": ("sentence_bert_config.json", {"processing_kwargs": {"text": {"max_length": 7}}}),
    "both calls": (
        "sentence_bert_config.json",
        {"processing_kwargs": {"text": {"max_length": 7}, "common": {"max_length": 9}}},
    ),
    "cased": (
        "tokenizer_config.json",
        {"tokenizer_class": "BertTokenizer", "do_lower_case": False},
    ),
    "accents": (
        "tokenizer_config.json",
        {"tokenizer_class": "BertTokenizer", "strip_accents": False},
    ),
}


def tokenizer():
    letters = [*string.ascii_lowercase, *(f"##{each}" for each in string.ascii_lowercase)]
    tokens = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "the", "cat", "dog", "boat", ".", ":", *letters]
    own = tokenizers.BertWordPieceTokenizer({token: row for row, token in enumerate(tokens)})
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=own._tokenizer, pad_token="[PAD]", sep_token="[SEP]", model_max_length=24
    )


def make(family, pooling, skips_prompt):
    sizes = {"hidden_dim" if family == "distilbert" else "intermediate_size": 12}
    sizes.update(hidden_size=8, num_hidden_layers=2, num_attention_heads=2, vocab_size=62)
    config = transformers.AutoConfig.for_model(
        family, max_position_embeddings=26, pad_token_id=1, **sizes
    )
    network = transformers.AutoModel.from_config(config)
    for weight in network.parameters():  # biases too, so that a misplaced one shows
        torch.nn.init.normal_(weight, std=0.5)
    with tempfile.TemporaryDirectory() as folder:
        network.save_pretrained(folder)
        tokenizer().save_pretrained(folder)
        modules = [
            Transformer(folder, max_seq_length=24),
            Pooling(8, pooling, include_prompt=not skips_prompt),
            *([Dense(8, 6)] if family == "bert" else []),
        ]
    shutil.rmtree(family, ignore_errors=True)
    SentenceTransformer(modules=modules, prompts=PROMPTS).save(family, create_model_card=False)


def vectors(name, prompt_name=None):
    model = SentenceTransformer(name)
    found = model.encode(TEXTS, prompt_name=prompt_name, normalize_embeddings=True)
    return found[:, :16].astype(float).round(6).tolist()


def edited(file, settings):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(shutil.copytree("bert", f"{folder}/bert"), file)
        path.write_text(json.dumps({**json.loads(path.read_text()), **settings}))
        return file, settings, vectors(str(path.parent))


if __name__ == "__main__":
    torch.manual_seed(0)
    expected = {"texts": TEXTS, MINILM: vectors(MINILM)}
    for family, how in FAMILIES.items():
        make(family, *how)
        expected[family] = {name or "": vectors(family, name) for name in (None, *PROMPTS)}
    expected["edited"] = {name: edited(*edit) for name, edit in EDITS.items()}
    Path("expected.json").write_text(json.dumps(expected) + "\n")
