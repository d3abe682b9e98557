"""Encoders that took no training, built from what a model's bundle holds, and stemmed BM25."""

from __future__ import annotations

from collections import Counter
from functools import partial
from typing import Any, Callable, Sequence

import numpy as np
import Stemmer
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from skipthought.base.devices import to_cpu
from skipthought.evaluation.tasks import Encoder
from skipthought.model.layout import join_channels, join_members
from skipthought.model.lexicon import ArrayTexts
from skipthought.model.member import Member, text_chunks
from skipthought.network.arrays.ops import ArrayOps
from skipthought.network.channels import Channel
from skipthought.network.network import first_embedding
from skipthought.text.bags import bm25_weights, idf
from skipthought.text.forms import words_of
from skipthought.text.stems import WORDS_TO_JUDGE, language_of
from skipthought.text.vocab import SPECIAL_TOKENS


def controls_for(members: Sequence[Member], encode: Callable[..., Any]) -> dict[str, Encoder]:
    """`encode` gives the model's own vectors. Word vectors are those of its first member."""
    first = members[0]
    controls: dict[str, Encoder] = {}
    if first.manifest.network:
        controls["word_mean"] = partial(_word_mean, first)
        controls["whitened_sif"] = _by_channels([first], encode, [[(first.channel("words"), 1.0)]])
    trained = [
        [(channel, each.layout.shares[name]) for name, channel in each.layout.channels.items()]
        for each in members
    ]
    if all(each.manifest.teacher and len(each.layout.shares) > 1 for each in members):
        # A teacher's block is the last.
        controls["teacher"] = _by_channels(members, encode, [parts[-1:] for parts in trained])
        other_parts = [parts[:-1] for parts in trained]
        controls["without_teacher"] = _by_channels(members, encode, other_parts)
    untrained = [
        [(channel.untrained(member.source), share) for channel, share in parts]
        for member, parts in zip(members, trained)
    ]
    controls["tfidf"] = partial(_tfidf, first)
    if first.manifest.network or first.manifest.terms:  # a user's object has no untrained self
        controls["untrained"] = _by_channels(members, encode, untrained)
    return controls


def thought_controls(members: Sequence[Member], encode: Callable[..., Any]) -> dict[str, Encoder]:
    """The controls of the encoder's raw vector. `encode` still gives the model's whole ones."""
    untrained: list[Any] = [each.channel("thought").untrained(each.source) for each in members]
    ops = ArrayOps(members[0].xp)

    def thoughts(texts: Sequence[str]) -> np.ndarray:
        blocks = []
        for member, channel in zip(members, untrained):
            sentences = ArrayTexts(member.lexicon, texts).sentences
            encoded = channel.encoder(ops, channel.embedding, sentences)
            blocks.append(to_cpu(ops.average(encoded.thought, sentences)))
        return ArrayOps().normalize(np.hstack(blocks))

    controls = controls_for(members, encode)
    return {
        **{name: controls[name] for name in ("word_mean", "whitened_sif", "tfidf")},
        "untrained": lambda texts, _=None: np.vstack(list(map(thoughts, text_chunks(texts)))),
    }


def _by_channels(
    members: Sequence[Member],
    encode: Callable[..., Any],
    parts: Sequence[Sequence[tuple[Channel, float]]],
) -> Callable[..., Any]:
    """`parts` are each member's channels and shares. The model's own are not computed again."""
    ops = ArrayOps()
    channels = [each for member in members for each in member.layout.channels.values()]
    ends = np.cumsum([channel.size for channel in channels])

    def encode_chunk(texts: Sequence[str], prompt_name: str | None) -> np.ndarray:
        known = dict(zip(channels, np.split(encode(texts, prompt_name), ends, axis=1)))
        vectors = []
        for member, chosen in zip(members, parts):
            inputs = ArrayTexts(member.lexicon, texts, prompt_name)
            blocks = [
                ops.normalize(known[channel])
                if channel in known
                else to_cpu(channel.vectors(ArrayOps(member.xp), inputs))
                for channel, _ in chosen
            ]
            vectors.append(join_channels(ops, blocks, [share for _, share in chosen]))
        return join_members(ops, vectors)

    def control(texts: Sequence[str], prompt_name: str | None = None) -> np.ndarray:
        return np.vstack([encode_chunk(chunk, prompt_name) for chunk in text_chunks(texts)])

    return control


def _word_mean(member: Member, texts: Sequence[str], _: object = None) -> np.ndarray:
    """Special tokens, and so unknown words, count as zeros."""
    bag = ArrayTexts(member.lexicon, texts).words
    owners = np.repeat(np.arange(len(texts)), bag.sizes)
    lengths = np.bincount(owners, bag.counts)[owners]
    shares = np.where(bag.ids >= len(SPECIAL_TOKENS), bag.counts / lengths, 0)
    assert member.manifest.network
    table = first_embedding(member.manifest.network, member.source)
    return to_cpu(ArrayOps(member.xp).weighted_sums(table, bag, shares))


def _tfidf(member: Member, texts: Sequence[str]) -> Any:
    # Fitted on the task's own text, which the model never sees: an advantage to the control.
    vectorizer = TfidfVectorizer(
        analyzer=lambda text: member.lexicon.tokenizer.tokenize(text) or [""],
        sublinear_tf=True,
        dtype=np.float32,
    )
    return vectorizer.fit_transform(texts)


def by_bm25(documents: Sequence[str], queries: Sequence[str]) -> Callable[[slice], np.ndarray]:
    sample = documents[:: max(1, len(documents) // 500)]
    uses = Counter(word for text in sample for word in words_of(text))
    stemmer = Stemmer.Stemmer(language_of([word for word, _ in uses.most_common(WORDS_TO_JUDGE)]))
    counter = CountVectorizer(analyzer=lambda text: stemmer.stemWords(words_of(text)) or [""])
    counts = counter.fit_transform(documents).astype(np.float32)
    idfs = idf(counts.shape[0], counts.getnnz(axis=0))
    counts.data[:] = bm25_weights(counts, idfs, counts.sum() / len(documents))
    asked = counter.transform(queries)
    by_word = counts.T.tocsr()
    return lambda block: (asked[block] @ by_word).toarray()
