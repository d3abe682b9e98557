"""What preparation found, cut and left unknown."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from skipthought.apps.classify.labelled import Labelled
from skipthought.base.console import counted, log
from skipthought.config.schema import Config
from skipthought.corpus.store import Corpus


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


def log_labels(labelled: Labelled) -> None:
    scoring = f"{len(labelled.dev.texts):,} held out"
    if labelled.cross_validation:
        scoring = "cross-validation"
    kinds = f"{len(labelled.names):,} kinds"
    if not labelled.head.is_exclusive:
        kinds += ", any number a text"
    sources = counted(len(labelled.learnt), "row")
    if labelled.described.texts:
        sources += f" and {counted(len(labelled.described.texts), 'text')} by data.classes"
    log.info(
        f"Labels: {kinds}; learning from {sources}, with {scoring} and "
        f"{labelled.unlabelled:,} unlabelled"
    )


def log_teachers_fate(scores: dict[str, float], is_kept: bool) -> None:
    reason = "no labelled rows show that it can do without"
    if scores:
        reason = "it scores {kept} with it, and {dropped} without".format(**scores)
    if not is_kept:
        log.info(f"The model does not keep its teacher: {reason}")
        return
    log.info(
        f"The model keeps its teacher: {reason}. For a faster model that can be exported as ONNX "
        "or a SavedModel, train with teacher.keep=false"
    )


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
    log.info(
        f"Vocabulary{side}: {summary['vocab_size']:,} tokens, from {summary['distinct_words']:,} "
        "distinct words"
    )
    if config.data.label_field:
        if summary["train"]["cut_sentences"]:
            log.info("The classifier reads whole texts. Only the other objectives cut them")
    elif summary["train"]["cut_sentences"] > summary["train"]["sentences"] / 2:
        log.warning(
            "most sentences are cut. Raise data.max_length or, if the text has a sentence a line "
            "and no full stops, set data.format to sentences."
        )
