"""The word channel's view of a corpus: its terms, and counts of them in sentences and contexts."""

from __future__ import annotations

from array import array
from collections import Counter
from typing import Any, Iterable, Iterator, NamedTuple, Sequence

import numpy as np
from scipy.sparse import csr_matrix, vstack

from skipthought.base.errors import UserError
from skipthought.base.reading import in_blocks, in_text_chunks
from skipthought.corpus.holdout import contexts_of
from skipthought.corpus.rare_words import in_one_phrase
from skipthought.corpus.store import Corpus, Sentences
from skipthought.corpus.writer import Numbered
from skipthought.model.storage.bundle import Bundle
from skipthought.network.weights import stored_source
from skipthought.text.bags import bm25_weights, idf, ranges
from skipthought.text.forms import forms_of
from skipthought.text.vocab import MAX_TOKENS
from skipthought.word_channel.channel import SATURATION, WordChannel
from skipthought.word_channel.table import ByTerm
from skipthought.word_channel.terms import PIECE_WEIGHT, Terms, hashed_term, term_weight, terms_of

BUCKETS = 8192
# The usual number of terms makes 45 MB at 512 dimensions. A script with many characters, such as
# Chinese, needs more to cover the same share of its text.
_USUAL_TERMS = 80_000
_MOST_TERMS = 250_000
_COVERAGE = 0.995
_CANDIDATE_FORMS = 400_000
_CONTEXTS_TO_COUNT = 100_000
_BLOCK = 2000
# A row that no training term took has learnt nothing, so it should not outweigh those that have.
_UNSEEN_WEIGHT = 0.3

QUERIES_A_CONTEXT = 3
_LEFT_OUT_PROBABILITY = 0.9
_QUERY_DROPOUT = 0.2
_LONE_SENTENCE_DROPOUT = 0.3
_PAIR_DROPOUT = 0.1


class Earlier(NamedTuple):
    """What an earlier model's word channel tells of the text that it was trained on."""

    terms: Sequence[str]
    contexts: int
    contexts_with: np.ndarray  # [terms]
    channel: WordChannel

    @classmethod
    def of(cls, model: Bundle | None, size: int) -> Earlier | None:
        """Gives None if there is no model, or it has no trained word channel."""
        if not model or not model.manifest.terms or not model.lexicon.terms:
            return None
        channel = WordChannel(model.manifest.terms, stored_source(model.tensors))
        terms = model.lexicon.terms.known
        theirs = model.manifest.terms.size
        if theirs != size:
            raise UserError(f"embedding.size is {size}, but that of train.start_from is {theirs}.")
        contexts = model.manifest.provenance.get("word_channel", {}).get("passages", 1)
        idfs = channel.weights[: len(terms)] / list(map(term_weight, terms))
        # BM25's idf, solved for the number of contexts that hold the term.
        return cls(terms, contexts, np.maximum((contexts + 1) / np.exp(idfs) - 0.5, 0), channel)

    def rows_in(self, terms: Terms) -> np.ndarray:
        by_hash = Terms(list(map(hashed_term, terms.known)), terms.buckets)
        return np.array(list(map(by_hash.row_of, self.terms)))

    def table(self, terms: Terms) -> np.ndarray:
        """[terms, size]: its vectors in the new rows, and zeros for the new terms."""
        whole, scales = self.channel.own
        count = len(self.terms)
        table = np.zeros((len(terms), whole.shape[1]), np.float32)
        rows = self.rows_in(terms)
        table[rows] = whole[:count]
        table[rows] *= scales[:count, None]
        table[len(terms.known) :] = 0
        return table


class TermBatch(NamedTuple):
    """Query i comes from context i modulo the number of contexts."""

    queries: csr_matrix  # [queries, terms]: counts
    contexts: csr_matrix  # [contexts, terms]: counts


class TermExamples:
    def __init__(
        self, corpus: Corpus, earlier: Earlier | None = None, words: Sequence[str] = ()
    ) -> None:
        """`words` are from queries or a teacher. They get rows even if the corpus lacks them."""
        self._sentences, forms, spans, self._held_out = self._read(corpus)
        # The numbers of training sentences that each context starts and ends at.
        bounds = spans - np.searchsorted(self._held_out, spans)
        self._spans = bounds[bounds[:, 1] > bounds[:, 0]]
        sample = self.sample(_CONTEXTS_TO_COUNT)

        self._form_count = len(forms)
        self._words = Numbered.of([[form.casefold() for form in forms]]).ids  # of each form
        uses = sum(np.asarray(block.sum(axis=0))[0] for block in self._form_blocks(sample))
        self.terms = _commonest_terms(forms, np.asarray(uses), earlier, words)
        self._form_terms = _form_terms(forms, self.terms)

        contexts_with = np.zeros(len(self.terms))
        length = 0.0
        for block in self._form_blocks(sample):
            counts = block @ self._form_terms
            contexts_with += np.bincount(counts.indices, minlength=len(self.terms))
            length += counts.sum()
        self._mean_length = length / len(sample)
        self.contexts_seen = len(self)
        contexts = len(sample)
        if earlier:
            share = contexts / len(self)  # the counts here are those of a sample
            np.add.at(contexts_with, earlier.rows_in(self.terms), share * earlier.contexts_with)
            self.contexts_seen += earlier.contexts
            contexts = round(share * self.contexts_seen)
        kinds = np.array([*map(term_weight, self.terms.known), *[PIECE_WEIGHT] * BUCKETS])
        self._contexts_with = contexts_with = np.minimum(contexts_with, contexts)
        idfs = idf(contexts, contexts_with)
        self.weights = (kinds * np.where(contexts_with, 1, _UNSEEN_WEIGHT) * idfs).astype("f4")
        kinds[-BUCKETS:] *= _UNSEEN_WEIGHT
        self.kinds = kinds  # what each term weighs for a teacher, apart from its idf

    def __len__(self) -> int:
        return len(self._spans)

    def stored_terms(self, min_count: int) -> list[str]:
        """A term that only one context or one phrase holds may be a password, so it is hashed."""
        numbers, _ = self._sentences_of(self.sample(_CONTEXTS_TO_COUNT))
        by_sentence = (
            self._forms_in(block, np.arange(len(block)), len(block))
            for block in in_blocks(numbers, 10 * _BLOCK)
        )
        blocks = ((self._words[forms.indices], np.diff(forms.indptr)) for forms in by_sentence)
        is_private = in_one_phrase(blocks, self._form_count)
        form_words = csr_matrix((np.ones(self._form_count), (self._words, range(self._form_count))))
        word_terms = form_words @ self._form_terms
        private_with = word_terms[is_private[: word_terms.shape[0]]].getnnz(axis=0)
        is_rare = self._contexts_with.round() < max(2, min_count)
        is_rare |= (word_terms.getnnz(axis=0) == 1) & (private_with == 1)
        return [
            hashed_term(term) if rare else term for term, rare in zip(self.terms.known, is_rare)
        ]

    def _read(self, corpus: Corpus) -> tuple[Any, list[str], np.ndarray, np.ndarray]:
        """The sentences as ids of forms, each id's form, the contexts, and the held-out rows."""
        held_out = next(corpus.dev.row_blocks(len(corpus.dev)))
        return (*corpus.forms(), contexts_of(corpus.documents()), held_out)

    def trust_in(self, bm25: np.ndarray) -> float:
        return 1.0

    def weighted_terms(self, texts: Iterable[str]) -> csr_matrix:
        """[texts, terms], of texts from outside the prepared corpus."""
        parts = []
        for chunk in in_text_chunks(texts, 20_000):
            ids, counts, sizes = self.terms.bag(chunk)
            ends = np.append(0, sizes.cumsum())
            shape = (len(chunk), len(self.terms))
            parts.append(self.weighted(csr_matrix((counts, ids, ends), shape)))
        return vstack(parts, "csr")

    def sample(self, count: int) -> np.ndarray:
        """The numbers of up to `count` contexts, spread evenly through the corpus."""
        return np.linspace(0, len(self) - 1, min(count, len(self))).round().astype(np.int64)

    def context_counts(self, contexts: np.ndarray) -> csr_matrix:
        return self._forms_in(*self._sentences_of(contexts), len(contexts)) @ self._form_terms

    def batch(self, size: int, random: np.random.Generator) -> TermBatch:
        """Sentences with some words dropped, and the contexts that they should find.

        A context's first query is usually taken out of it, so that the words around must answer
        it: this is the skip-thought signal. A context of one sentence has other words dropped.
        """
        contexts = random.choice(len(self), min(size, len(self)), replace=False)
        starts, ends = self._spans[contexts].T
        queries = random.integers(starts, ends, (QUERIES_A_CONTEXT, len(contexts)))
        is_lone = ends - starts == 1
        leaves_out = (random.random(len(contexts)) < _LEFT_OUT_PROBABILITY) & ~is_lone
        sentences, owners = self._sentences_of(contexts)
        kept = (sentences != queries[0, owners]) | ~leaves_out[owners]
        answers = self._forms_in(sentences[kept], owners[kept], len(contexts))
        asked = self._forms_in(queries.ravel(), np.arange(queries.size), queries.size)
        asked = _drop_forms(asked, np.full(queries.size, _QUERY_DROPOUT), random)
        answers = _drop_forms(answers, np.where(is_lone, _LONE_SENTENCE_DROPOUT, 0), random)
        return TermBatch(asked @ self._form_terms, answers @ self._form_terms)

    def weighted(self, counts: csr_matrix) -> csr_matrix:
        """Each term's weight in each text, as the channel has it."""
        shares = counts.data / (counts.data + SATURATION) * self.weights[counts.indices]
        return _with_data(counts, shares)

    def bm25(self, batch: TermBatch) -> np.ndarray:
        """[queries, contexts]"""
        shares = bm25_weights(batch.contexts, self.weights, self._mean_length)
        return ByTerm.of(_with_data(batch.contexts, shares)).matches(ByTerm.of(batch.queries))

    def _sentences_of(self, contexts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of their training sentences, and the place of each one's context."""
        starts, ends = self._spans[contexts].T
        return ranges(starts, ends - starts), np.repeat(np.arange(len(contexts)), ends - starts)

    def _forms_in(self, sentences: np.ndarray, owners: np.ndarray, texts: int) -> csr_matrix:
        """[texts, forms], with an entry for each use of a form. `owners` must be sorted."""
        before_held_out = self._held_out - np.arange(len(self._held_out))
        rows = sentences + np.searchsorted(before_held_out, sentences, side="right")
        forms = self._sentences.read(rows, MAX_TOKENS)
        sizes = np.bincount(owners, np.minimum(self._sentences.lengths(rows), MAX_TOKENS), texts)
        ends = np.append(0, np.cumsum(sizes.astype(np.int64)))
        return csr_matrix((np.ones(len(forms), "f4"), forms, ends), (texts, self._form_count))

    def _form_blocks(self, contexts: np.ndarray) -> Iterator[csr_matrix]:
        for block in in_blocks(contexts, _BLOCK):
            yield self._forms_in(*self._sentences_of(block), len(block))


class _Alternating:
    """Pairs as one corpus. Row 2i is source i, and the next row is its target."""

    def __init__(self, sources: Sentences, targets: Sentences, source_forms: int) -> None:
        self._sources = sources
        self._targets = targets
        self._source_forms = source_forms

    def lengths(self, rows: np.ndarray) -> np.ndarray:
        pairs = rows // 2
        return np.where(rows % 2, self._targets.lengths(pairs), self._sources.lengths(pairs))

    def read(self, rows: np.ndarray, max_length: int) -> np.ndarray:
        is_target = np.repeat(rows % 2 == 1, np.minimum(self.lengths(rows), max_length))
        forms = np.empty(len(is_target), np.int64)
        forms[~is_target] = self._sources.read(rows[rows % 2 == 0] // 2, max_length)
        target_forms = self._targets.read(rows[rows % 2 == 1] // 2, max_length)
        forms[is_target] = target_forms + self._source_forms
        return forms


class PairExamples(TermExamples):
    """A context is a source with its target. In training, each source should find its target."""

    def _read(self, corpus: Corpus) -> tuple[Any, list[str], np.ndarray, np.ndarray]:
        sources, source_forms = corpus.forms()
        targets, target_forms = corpus.decoded.forms()
        spans = 2 * np.arange(len(sources))[:, None] + [0, 2]
        held_out = 2 * next(corpus.dev.row_blocks(len(corpus.dev)))[:, None] + [0, 1]
        sentences = _Alternating(sources, targets, len(source_forms))
        return sentences, source_forms + target_forms, spans, held_out.ravel()

    def batch(self, size: int, random: np.random.Generator) -> TermBatch:
        starts = self._spans[random.choice(len(self), min(size, len(self)), replace=False), 0]
        owners = np.arange(len(starts))
        rates = np.full(len(starts), _PAIR_DROPOUT)
        sides = (self._forms_in(starts + side, owners, len(starts)) for side in (0, 1))
        return TermBatch(*(_drop_forms(side, rates, random) @ self._form_terms for side in sides))

    def trust_in(self, bm25: np.ndarray) -> float:
        """BM25 is worth imitating as far as it finds the targets. Across languages it does not."""
        return float(np.mean(bm25.argmax(axis=1) == np.arange(len(bm25)))) ** 4


def _commonest_terms(
    forms: list[str], uses: np.ndarray, earlier: Earlier | None, words: Sequence[str]
) -> Terms:
    totals: Counter[str] = Counter()
    for form in np.argsort(-uses, kind="stable")[: min(_CANDIDATE_FORMS, np.count_nonzero(uses))]:
        count = int(uses[form])
        for term in terms_of(forms[form]):
            totals[term] += count
    if not totals:
        raise UserError("Only the held-out part of data.corpus has words. Add text.")
    terms, counts = zip(*totals.most_common())
    needed = int(np.searchsorted(np.cumsum(counts), _COVERAGE * sum(counts)))
    commonest = terms[: max(needed, _USUAL_TERMS)]
    others = [term for word in words for form in forms_of(word) for term in terms_of(form)]
    # The earlier model may hold only the hash of a term that is spelt here.
    spellings = {hashed_term(term): term for term in [*commonest, *others]} if earlier else {}
    inherited = (spellings.get(term, term) for term in (earlier.terms if earlier else ()))
    chosen = dict.fromkeys([*commonest, *inherited, *others])
    return Terms(list(chosen)[:_MOST_TERMS], BUCKETS)


def _form_terms(forms: list[str], terms: Terms) -> csr_matrix:
    """[forms, terms]"""
    rows = array("i")
    ends = array("q", [0])
    for form in forms:
        rows.extend(terms.form_rows(form))
        ends.append(len(rows))
    return csr_matrix((np.ones(len(rows), "f4"), rows, ends), (len(forms), len(terms)))


def _drop_forms(uses: csr_matrix, rates: np.ndarray, random: np.random.Generator) -> csr_matrix:
    """Dropout of forms, at a rate for each text."""
    return _with_data(uses, random.random(uses.nnz) >= np.repeat(rates, np.diff(uses.indptr)))


def _with_data(matrix: csr_matrix, data: np.ndarray) -> csr_matrix:
    return csr_matrix((data.astype(np.float32), matrix.indices, matrix.indptr), matrix.shape)
