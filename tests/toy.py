"""A toy language, small models, and the command run as a user would."""

import inspect
import os
import resource
import subprocess
import sys
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from click.testing import CliRunner

from skipthought.cli.options import main
from skipthought.config.resolving import resolve
from skipthought.evaluation.controls import controls_for
from skipthought.model.storage.bundle import Bundle
from skipthought.model.storage.manifest import Manifest
from skipthought.model.storage.run import Run
from skipthought.network.architecture import Architecture, Origin
from skipthought.network.decoder import IMPOSSIBLE
from skipthought.text.tokenizers import stored_form
from skipthought.text.tokens import Tokenizer
from skipthought.text.vocab import PAD, SPECIAL_TOKENS, START
from skipthought.training import check
from skipthought.training.expansion import expand_vocabulary
from skipthought.training.settings import saved_config
from skipthought.training.trainer import prepared_plan
from skipthought.word_channel.channel import TermShape
from skipthought.word_channel.terms import terms_of

ROOT = Path(__file__).parent.parent
LOG_CHECKS = check.log_checks
TEACHERS = ROOT / "tests" / "teachers"
MINILM = "hf:sentence-transformers/all-MiniLM-L6-v2"
HAS_TENSORFLOW = find_spec("tensorflow") is not None
needs_tensorflow = pytest.mark.skipif(not HAS_TENSORFLOW, reason="needs TensorFlow")

LETTERS = "abcdef"
WORDS = ["the", "cat", "sat", "on", "a", "mat", ".", ",", "café", "do", "n't", '"']
SHAPE = {
    "embedding_size": 5,
    "encoder": "gru",
    "layers": 1,
    "hidden_size": 8,
    "bidirectional": False,
    "pooling": ["last"],
    "decoders": ["previous", "next"],
    "decoder": "gru",
    "decoder_size": 7,
    "conditional": True,
}
EVERY_POOLING = ["max", "last", "mean"]
STACKED_LSTM = {"encoder": "lstm", "decoder": "lstm", "layers": 2, "bidirectional": True}
STACKED_CNN = {"encoder": "cnn", "layers": 2, "pooling": EVERY_POOLING}


def shifted(sentence, by):
    """The toy rule: the next sentence has each letter one on, and the previous one back."""
    return " ".join(LETTERS[(LETTERS.index(word) + by) % len(LETTERS)] for word in sentence.split())


def random_sentences(count, seed):
    random = np.random.RandomState(seed)
    return [" ".join(random.choice(list(LETTERS), random.randint(1, 4))) for _ in range(count)]


def write_corpus(path, documents=3200):
    firsts = random_sentences(documents, seed=0)
    path.write_text("\n\n".join("\n".join(shifted(s, i) for i in range(4)) for s in firsts))
    return path


def settings(corpus):
    return {
        "data": {"corpus": corpus, "format": "sentences"},
        "embedding": {"init": "random", "size": 16},
        "model": {
            "hidden_size": 48,
            "bidirectional": False,
            "pooling": "last",
            "decoder_size": 48,
            "word_share": 0,
        },
        "objective": {"contrastive": 0},
        "train": {"batch_size": 48, "learning_rate": 0.02, "decay_steps": 400, "dropout": 0},
    }


def set_options(settings):
    return [
        f"--set={section}.{key}={value}"
        for section, values in settings.items()
        for key, value in values.items()
    ]


def random_bundle(
    words=WORDS,
    seed=0,
    target_words=None,
    word_share=0.3,
    frozen=False,
    tokenizer=None,
    terms=("the", "cat", "sat", "mat", "café"),
    format_1=False,
    **shape,
):
    """Every weight is random, biases too, so that a misplaced one shows.

    `terms` are the words of its word channel. Without any, it has the SIF channel instead, as has
    a model of format 1, which also reads each text as one sentence.
    """
    terms = None if format_1 else terms
    entry, files = stored_form(tokenizer or Tokenizer())
    files["vocab.txt"] = [*SPECIAL_TOKENS, *words]
    if target_words:
        files["target-vocab.txt"] = [*SPECIAL_TOKENS, *target_words]
        shape.update(target_vocab_size=len(files["target-vocab.txt"]), decoders=["next"])
    if terms:
        files["terms.txt"] = list(dict.fromkeys(t for form in terms for t in terms_of(form)))
    shares = {"thought": 1 - word_share, "terms" if terms else "words": word_share}
    manifest = Manifest(
        architecture=Architecture(**{**SHAPE, "vocab_size": len(files["vocab.txt"]), **shape}),
        origin=Origin(seed=seed, embedding_was_trained=not frozen),
        channels={name: share for name, share in shares.items() if share},
        tokenizer=entry,
        terms=terms and TermShape(known=len(files["terms.txt"]), spare_rows=50, size=6, version=2),
        by_sentence=not format_1,
    )
    random = np.random.RandomState(seed)
    tensors = {
        name: random.normal(0, 0.6 if spec.dtype == "float32" else 30, spec.shape).astype(
            spec.dtype
        )
        for name, spec in manifest.tensor_specs().items()
    }
    tensors["word_weights"] = np.abs(tensors["word_weights"])
    tensors["whitening/words/mean"][:] = 0
    if manifest.architecture.decoders:
        tensors["output/bias"][[PAD, START]] = IMPOSSIBLE
    return Bundle(manifest, files, tensors)


def command(*arguments, python=sys.executable):
    return [python, "-m", "skipthought", *map(str, arguments)]


def run_process(*arguments, python=sys.executable, **options):
    return subprocess.run(
        command(*arguments, python=python), capture_output=True, encoding="utf-8", **options
    )


def run_command(*arguments, input="", check=False):
    """In this process, which saves the imports."""
    before_click_8_2 = "mix_stderr" in inspect.signature(CliRunner).parameters
    runner = CliRunner(mix_stderr=False) if before_click_8_2 else CliRunner()
    result = runner.invoke(main, list(map(str, arguments)), input, catch_exceptions=False)
    assert not (check and result.exit_code), result.stderr
    return subprocess.CompletedProcess(arguments, result.exit_code, result.stdout, result.stderr)


@contextmanager
def full_disk(room):
    """No file can grow past `room` bytes."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def snapshot(folder):
    """Every path under a folder, with each file's bytes."""
    paths = (Path(parent, name) for parent, dirs, files in os.walk(folder) for name in dirs + files)
    return {path: path.is_file() and path.read_bytes() for path in paths if path.name != ".lock"}


def expanded_bundle(folder, **shape):
    """Trained, and then expanded by maps, with `kitten` and `dog`."""
    words = [*WORDS, "kitten", "dog"]
    rows = np.random.RandomState(1).randn(len(words), 3)
    lines = [" ".join([word, *map(str, row)]) for word, row in zip(words, rows)]
    (folder / "larger.txt").write_text("\n".join(lines), "utf-8")
    return expand_vocabulary(random_bundle(**shape), str(folder / "larger.txt"), "--vectors")


def checkpoint_variables(run):
    from skipthought.network.tensorflow.compat import tf

    reader = tf.train.load_checkpoint(str(run / "checkpoints"))
    return {name: reader.get_tensor(name) for name in reader.get_variable_to_shape_map()}


def plan_of(folder):
    return prepared_plan(Run(folder), saved_config(Run(folder)))


def prepared(folder):
    """The corpus and the first embedding of a prepared run."""
    plan = plan_of(folder)
    return plan.corpus, plan.embeddings["embedding"]


def controls(model):
    def encode(texts, prompt_name):
        return model.encode(texts, prompt_name=prompt_name)

    return controls_for(model.runtime.members, encode)


def config_of(settings):
    return resolve({}, {}, settings, {})


@contextmanager
def reporting():
    """A training inside this ends with its checks and its report, as a user's does."""
    with mock.patch.object(check, "log_checks", LOG_CHECKS):
        yield
