"""The SavedModel: tokens in, vectors and decoded sentences out, by stock operations only."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from skipthought.estimator.decoders import Decoding, decode, unroll
from skipthought.estimator.input_fn import source_features, sources_of
from skipthought.model.layout import Layout, join_members
from skipthought.model.lexicon import Lexicon
from skipthought.model.member import Member
from skipthought.model.runtime import Classifying, Runtime
from skipthought.model.shared_ids import SharedIds
from skipthought.network.network import Network
from skipthought.network.ops import NO_ID
from skipthought.network.tensorflow.compat import Tensor, quiet, tf
from skipthought.network.tensorflow.ops import Bag, GraphOps, Sentences, fill_variables, variables
from skipthought.network.weights import Source
from skipthought.text.vocab import END, MAX_TOKENS, SPECIAL_TOKENS, UNKNOWN

_MAX_LENGTH = 50
_BEAM_SIZES = {"greedy": None, "beam": 5}


class _Texts(NamedTuple):
    sentences: Sentences
    words: Bag
    terms: Any = None
    with_extra_terms: Any = None


def write_saved_model(runtime: Runtime, classifier: Classifying | None, folder: Path) -> list[str]:
    """Returns the signatures' names. A combined model only encodes."""
    members = runtime.members
    shared = runtime.shared_ids
    with quiet(), tf.Graph().as_default(), _session() as session:
        ops = GraphOps(unroll)
        sentences = tf.placeholder(tf.string, [None], "sentences")
        tokens = _look_up_tokens(sentences, shared)
        vectors = []
        others = {}
        for number, member in enumerate(members, 1):
            manifest, tensors = member.with_whole_tables()
            source = variables(like=tensors)
            texts = _member_texts(tokens, shared, member.lexicon)
            with tf.variable_scope(f"member{number}"):
                vectors.append(Layout(manifest, source).vectors(ops, texts))
                if len(members) == 1 and member.decoders:
                    others = _decoder_signatures(member, source, texts.words)
                if classifier:
                    others["classify"] = _classifier_outputs(classifier, source, texts, tokens)
            fill_variables(session, source, tensors)
        encoded = {"vectors": join_members(ops, vectors)}
        outputs = {"serving_default": encoded, "encode": encoded, **others}
        inputs = {"sentences": sentences}
        count = tf.size(sentences)
        signatures = {}
        for name, results in outputs.items():
            trimmed = {key: value[:count] for key, value in results.items()}
            signatures[name] = tf.saved_model.predict_signature_def(inputs, trimmed)
        builder = tf.saved_model.Builder(str(folder))
        builder.add_meta_graph_and_variables(
            session,
            [tf.saved_model.SERVING],
            signatures,
            main_op=tf.tables_initializer(),
            clear_devices=True,
            strip_default_attrs=True,
        )
        builder.save()
    return list(outputs)


def run_saved_model(folder: Path, sentences: list[str]) -> list[np.ndarray]:
    """Loads what was written, and gives the vectors and any probabilities by that alone."""
    with quiet(), tf.Graph().as_default(), _session() as session:
        loaded = tf.saved_model.loader.load(session, [tf.saved_model.SERVING], str(folder))
        signatures = loaded.signature_def
        wanted = [signatures["encode"].outputs["vectors"].name]
        if "classify" in signatures:
            wanted.append(signatures["classify"].outputs["probabilities"].name)
        return session.run(wanted, {signatures["encode"].inputs["sentences"].name: sentences})


def _session() -> Any:
    # A GPU may multiply in TensorFloat-32, which would fail the check.
    return tf.Session(config=tf.ConfigProto(device_count={"GPU": 0}))


def _look_up_tokens(sentences: Tensor, shared: SharedIds) -> Bag:
    """The shared ids of all the tokens, in their order."""
    # dynamic_decode cannot run on no sentences, so an empty batch gets one that is blank.
    texts = tf.maximum(tf.size(sentences, out_type=tf.int64), 1)
    tokens = tf.strings.split(tf.concat([sentences, [""]], axis=0))
    if not shared.sentence_mark:
        tokens = tf.sparse.slice(tokens, [0, 0], [texts, MAX_TOKENS])
    numbers = tf.range(len(SPECIAL_TOKENS), len(shared.vocabulary), dtype=tf.int64)
    pairs = tf.lookup.KeyValueTensorInitializer(tf.constant(shared.vocabulary.words), numbers)
    ids = tf.lookup.StaticHashTable(pairs, UNKNOWN).lookup(tokens.values)
    return Bag(ids, tokens.indices[:, 0], texts)


def _member_texts(tokens: Bag, shared: SharedIds, lexicon: Lexicon) -> Any:
    def member_bag(by_shared_id: np.ndarray) -> Bag:
        found = tf.gather(by_shared_id, tokens.ids)
        return _filter_bag(tokens._replace(ids=found), tf.not_equal(found, NO_ID))

    marked = member_bag(shared.word_ids(lexicon))  # with </s> between sentences
    is_word = tf.not_equal(marked.ids, END)
    # Each text has one sentence more than it has marks.
    marks = tf.cast(~is_word, tf.int64)
    per_text = 1 + tf.unsorted_segment_sum(marks, marked.owners, marked.texts)
    ends = tf.cumsum(per_text)
    numbers = tf.boolean_mask(marked.owners + tf.cumsum(marks), is_word)
    lengths = tf.unsorted_segment_sum(tf.ones_like(numbers, tf.int32), numbers, ends[-1])
    words = _filter_bag(marked, is_word)
    sentences = _as_sentences(words.ids, lengths)
    if shared.sentence_mark:
        sentences = sentences._replace(owners=tf.searchsorted(ends, tf.range(ends[-1]), "right"))
    if not lexicon.terms:
        return _Texts(sentences, words)
    terms = shared.term_rows(lexicon)
    with_extra = shared.term_rows(lexicon, with_extra=True)
    return _Texts(sentences, words, member_bag(terms), member_bag(with_extra))


def _filter_bag(bag: Bag, is_kept: Tensor) -> Bag:
    return Bag(tf.boolean_mask(bag.ids, is_kept), tf.boolean_mask(bag.owners, is_kept), bag.texts)


def _as_sentences(ids: Tensor, lengths: Tensor) -> Sentences:
    return sources_of(source_features(tf.cast(ids, tf.int32), lengths))


def _classifier_outputs(
    classifier: Classifying, source: Source, texts: Any, tokens: Bag
) -> dict[str, Tensor]:
    """A text with no tokens gets no label."""
    ones = tf.ones_like(tokens.ids, tf.float32)
    has_tokens = tf.sign(tf.unsorted_segment_sum(ones, tokens.owners, tokens.texts))[:, None]
    outputs = {
        name: value if name == "probabilities" else value * has_tokens
        for name, value in classifier.graph_outputs(GraphOps(unroll), source, texts).items()
    }
    decisions = outputs["decisions"]
    likeliest = tf.argmax(outputs["probabilities"] * decisions, axis=1)
    has_answer = tf.reduce_any(decisions > 0, axis=1)
    return {
        **outputs,
        "label": tf.where_v2(has_answer, tf.gather(classifier.labels, likeliest), ""),
    }


def _decoder_signatures(member: Member, source: Source, words: Bag) -> dict[str, dict[str, Tensor]]:
    """For each method and each direction, [batch, hypotheses], best first.

    A decoder's source is the whole text, as one sentence.
    """
    lengths = tf.unsorted_segment_sum(tf.ones_like(words.ids), words.owners, words.texts)
    starts = tf.gather(tf.cumsum(lengths, exclusive=True), words.owners)
    is_read = tf.range(tf.size(starts, out_type=tf.int64)) - starts < MAX_TOKENS
    lengths = tf.cast(tf.minimum(lengths, MAX_TOKENS), tf.int32)
    sentences = _as_sentences(tf.boolean_mask(words.ids, is_read), lengths)
    shape = member.manifest.shape
    names = tf.constant(member.lexicon.decoder_tokens)
    network = Network(shape, source)
    encoded = network.encode(GraphOps(unroll), sentences)
    signatures: dict[str, dict[str, Tensor]] = {}
    for method, beam_size in _BEAM_SIZES.items():
        found = decode(network, encoded, Decoding(shape.decoders, _MAX_LENGTH, beam_size))
        outputs = signatures[method] = {}
        for direction in shape.decoders:
            ids = found[f"{direction}_ids"]
            log_probs = found[f"{direction}_log_probs"]
            is_end = tf.equal(ids, END)
            is_scored = tf.equal(tf.cumsum(tf.cast(is_end, tf.int32), axis=2, exclusive=True), 0)
            spelt = tf.where_v2(is_scored & ~is_end, tf.gather(names, ids), "")
            results = {
                "tokens": tf.strings.strip(tf.strings.reduce_join(spelt, axis=2, separator=" ")),
                "log_prob": tf.reduce_sum(tf.where_v2(is_scored, log_probs, 0.0), axis=2),
                "finished": tf.reduce_any(is_end, axis=2),
            }
            outputs.update({f"{direction}_{name}": value for name, value in results.items()})
    return signatures
