"""What a run says of itself: what preparation found, and what it is about to train."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from skipthought.base.console import counted, log
from skipthought.config.schema import DEFAULT_SIZE, Config
from skipthought.corpus.store import Corpus
from skipthought.estimator.plan import Plan
from skipthought.network import encoders
from skipthought.network.architecture import Architecture
from skipthought.network.cells import CELLS
from skipthought.network.network import Network
from skipthought.network.weights import weight_count
from skipthought.text.tokenizers import BUILT_IN

_POOLINGS = {"last": "last", "mean": "mean", "max": "maximum"}


def summarize(
    corpus: Corpus, config: Config, embedding: dict[str, Any] | None = None
) -> dict[str, Any]:
    def of_side(corpus: Corpus) -> dict[str, Any]:
        summary = {**corpus.statistics, "vocab_size": len(corpus.vocabulary)}
        for split in ("train", "dev"):
            summary[split] = dict(summary[split])
            lengths = summary[split].pop("sentences_by_length")
            summary[split]["cut_sentences"] = sum(lengths[config.data.max_length + 1 :])
        return summary

    summary = of_side(corpus)
    if corpus.targets:
        summary["target"] = of_side(corpus.targets)
    if embedding:
        summary["embedding"] = embedding
    return summary


def log_corpus(summary: dict[str, Any], config: Config) -> None:
    if "target" in summary:
        if summary["blank_pairs"]:
            log.info(f"Left out {counted(summary['blank_pairs'], 'pair')} with a blank side")
        _log_side(summary, config, " (source)")
        _log_side(summary["target"], config, " (target)")
    else:
        lone = summary["one_sentence_documents"]
        blank = summary.get("rows_without_text")
        log.info(
            f"Found {counted(summary['documents'], 'document')} in "
            + counted(summary["files"], "file")
            + (f", {lone:,} of them of one sentence" if lone else "")
            + (f"; left out {counted(blank, 'row')} without text" if blank else "")
        )
        if config.trains_network:
            _log_side(summary, config, "")
        else:
            sentences = [summary[split]["sentences"] for split in ("train", "dev")]
            log.info("Training on {:,} sentences, and checking on {:,}".format(*sentences))


def log_embedding(embedding: dict[str, Any], config: Config) -> None:
    if config.embedding.init == "random":
        log.info(f"Embedding: random, size {embedding['size']}")
        return
    log.info(
        f"Embedding: {Path(config.embedding.init).name}, size {embedding['size']}; coverage "
        f"{embedding['words']:,} words, {embedding['share_of_tokens']:.1%} of the known tokens"
    )
    if embedding["share_of_tokens"] < 0.8 and config.has_pretrained_vectors:
        log.warning(
            "the word vectors' coverage is low, and the other words start at random. Check their "
            "language and data.lowercase, or set embedding.init to word2vec."
        )


def _log_side(summary: dict[str, Any], config: Config, side: str) -> None:
    for split, label in [("train", "Training"), ("dev", "Dev" if config.data.dev else "Held out")]:
        part = summary[split]
        log.info(
            f"{label}{side}: {counted(part['sentences'], 'sentence')}, {part['tokens']:,} tokens; "
            f"{part['cut_sentences']:,} ({part['cut_sentences'] / part['sentences']:.1%}) "
            f"sentences cut at {config.data.max_length} tokens; "
            f"{part['unknown_tokens'] / max(1, part['tokens']):.1%} of tokens unknown"
        )
    origin = f"from {summary['distinct_words']:,} distinct words"
    if config.data.tokenizer not in BUILT_IN:
        origin = f"and the text has {summary['distinct_words']:,} distinct subwords"
    log.info(f"Vocabulary{side}: {summary['vocab_size']:,} tokens, {origin}")
    if config.data.label_field:
        if summary["train"]["cut_sentences"]:
            log.info("The classifier reads whole texts. Only the other objectives cut them")
    elif summary["train"]["cut_sentences"] > summary["train"]["sentences"] / 2:
        log.warning(
            "most sentences are cut. Raise data.max_length or, if the text has a sentence a line "
            "and no full stops, set data.format to sentences."
        )


def log_model(config: Config, plan: Plan | None) -> None:
    """`plan` is the network's, if there is one."""
    if plan:
        shape = plan.architecture
        weights = weight_count(lambda source: Network(shape, source))
        embedding = shape.vocab_size * shape.embedding_size
        frozen = "" if config.embedding.trainable else ", which is frozen"
        log.info(f"Encoder: {_encoder(shape)}")
        log.info(f"Decoders: {_decoders(shape)}")
        log.info(f"Objectives: {_objectives(plan)}")
        log.info(f"Weights: {weights:,}, of which {embedding:,} are the embedding{frozen}")
    log.info(f"Vector: {_vector(config, plan)}")
    if plan and "decoders" in plan.objective_weights and config.train.softmax == "sampled":
        log.info(
            f"Training uses a softmax over a sample of about {config.train.sampled_words:,} words, "
            "and evaluation the full one. So the training loss reads lower than the dev loss"
        )


def _encoder(shape: Architecture) -> str:
    kind = f"{shape.encoder.upper()} of {shape.hidden_size}"
    if shape.encoder not in encoders.BUILT_IN:
        own = "".join(f", with {name}={value}" for name, value in shape.encoder_settings.items())
        kind = f"plug-in `{shape.encoder}` of {shape.hidden_size}{own}"
    if shape.encoder in CELLS:
        kind = f"{'bidirectional' if shape.bidirectional else 'one-way'} {kind}"
    layers = f" in {shape.layers} layers" if shape.layers > 1 else ""
    poolings = " and the ".join(_POOLINGS[name] for name in shape.pooling)
    return (
        f"a {kind}{layers}, on word vectors of {shape.embedding_size}. Its thought vector of "
        f"{shape.thought_size} is the {poolings} of its states"
    )


def _decoders(shape: Architecture) -> str:
    if not shape.decoders:
        return "none"
    cell = f"{'conditional ' if shape.conditional else ''}{shape.decoder.upper()}"
    if shape.target_vocab_size:
        attention = " with attention" if shape.attention else ""
        return f"one {cell} of {shape.decoder_size}{attention}, for the target"
    return f"two {cell}s of {shape.decoder_size}, for the previous and the next sentence"


def _objectives(plan: Plan) -> str:
    from skipthought.estimator.model_fn import objectives_of  # which imports TensorFlow

    terms = []
    for objective in objectives_of(plan, plan.objective_weights):
        name = objective.name
        line = (objective.__doc__ or name).strip().splitlines()[0].rstrip(".")
        weight = plan.objective_weights[name]
        terms.append(f"{line[0].lower()}{line[1:]} (objective.{name}={weight:g})")
    return "; ".join(terms)


def _vector(config: Config, plan: Plan | None) -> str:
    sizes = {}
    share = config.model.word_share
    if plan:
        shape = plan.architecture
        change = "mapped to the teacher's" if shape.projection else "whitened"
        sizes[f"the thought vector, {change}"] = shape.projection or shape.thought_size
    if share and (not plan or config.trains_word_channel):
        sizes["the word channel, a bag of words"] = (
            config.embedding.size or DEFAULT_SIZE
        ) + config.distilled_size
    elif share and plan:
        sizes["a weighted mean of the word vectors"] = plan.architecture.embedding_size
    text = f"{sum(sizes.values())} dimensions"
    if len(sizes) == 1:
        text += f", all from {next(iter(sizes))}"
    else:
        text += f": {', and '.join(f'{size} from {part}' for part, size in sizes.items())}"
        amount = "at least half" if share == "auto" else f"{share:.0%}"
        text += f". The words give {amount} of each cosine, and model.word_share=0 leaves them out"
    if config.teacher.model and config.teacher.keep:
        verb = "is" if config.teacher.keep is True else "may be"
        text += f". The teacher's vector {verb} joined to it"
    return text
