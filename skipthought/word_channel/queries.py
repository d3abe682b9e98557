"""Trains the word channel further on `data.queries`: people's queries, and what answered them."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any, Callable, Iterable, NamedTuple

import numpy as np
from scipy.sparse import csr_matrix, vstack

from skipthought.base.console import counted, forecasting, listed, log
from skipthought.base.errors import UserError
from skipthought.base.reading import Reservoir, in_blocks
from skipthought.config.schema import DataConfig
from skipthought.documents.judgements import read_judgements
from skipthought.evaluation.search_tasks import SearchTask, judge_ranking
from skipthought.network.arrays.ops import ArrayOps
from skipthought.text.repeats import find_originals
from skipthought.word_channel.examples import TermExamples
from skipthought.word_channel.loss import answering_gradient, loss_and_gradient
from skipthought.word_channel.table import ByTerm, TermTable

MAX_ANSWER_CHARACTERS = 200_000_000
_MOST_OTHER_DOCUMENTS = 20_000  # of those that answer no query, as wrong answers
_EPOCHS = 10
_BATCH = 64
_LEAST_STEPS = 30
_MOST_STEPS = 1000
_STEP_SHARE = 0.3
_HARD_WRONG_ANSWERS = 4
_HARD_DEPTH = 30  # a query gets that many, from among its best hits
_HELD_OUT_SHARE = 0.2
_MOST_HELD_OUT = 1000
# Each step also goes over some of the corpus again, which protects documents that no query names.
_REHEARSED_CONTEXTS = 256
_REHEARSAL_WEIGHT = 0.3


class Queries(NamedTuple):
    texts: list[str]
    answers: list[list[int]]  # each query's documents
    documents: list[str]
    unknown_ids: list[str]


def read_queries(data: DataConfig, documents: Callable[[], Iterable[tuple[str, str]]]) -> Queries:
    """`documents` reads the corpus's ids and texts."""
    ids = {name for name, _ in documents()}
    judgements = read_judgements(Path(data.queries or ""), data.encoding, ids)
    asked = {query: [n for n in gains if gains[n] > 0] for query, gains in judgements.items()}
    wanted = {name for names in asked.values() for name in names}
    answers: dict[str, str] = {}
    others = Reservoir(_MOST_OTHER_DOCUMENTS)
    characters = 0
    for name, text in documents():
        if name in answers:
            raise UserError(f"data.queries: two documents have the id {name[:80]!r}.")
        if name not in wanted:
            others.add(text)
            continue
        answers[name] = text
        characters += len(text)
        if characters > MAX_ANSWER_CHARACTERS:
            raise UserError(
                f"data.queries: their documents are over the limit of {MAX_ANSWER_CHARACTERS:,} "
                "characters. Give a sample of the queries."
            )
    unknown = sorted(wanted - answers.keys())
    if not answers:
        raise UserError(
            f"data.queries: no id, such as {listed(unknown, 1)}, is that of a document. Theirs are "
            f"such as {listed(sorted(ids), 1)}. Name the corpus's field of ids with data.id_field."
        )
    if unknown:
        log.warning(
            f"data.queries: left out {counted(len(unknown), 'id')} that no document with text has: "
            + listed(unknown)
        )
    places = {name: place for place, name in enumerate(answers)}
    known = {query: [places[n] for n in names if n in places] for query, names in asked.items()}
    texts = [query for query in known if known[query]]
    all_documents = [*answers.values(), *others.items]
    return Queries(texts, [known[query] for query in texts], all_documents, unknown)


def learn_queries(
    table: TermTable, examples: TermExamples, queries: Queries, random: np.random.Generator
) -> tuple[TermTable, dict[str, Any]]:
    """The table after all the queries, and what learning most of them did for the rest."""
    log.info(f"Learning from {len(queries.texts):,} queries")
    asked, documents = map(examples.weighted_terms, (queries.texts, queries.documents))
    learner = _Learner(examples, asked, documents, queries.answers)
    groups = find_originals(queries.texts)
    distinct = np.random.RandomState(0).permutation(np.unique(groups))
    held = distinct[: min(int(_HELD_OUT_SHARE * len(distinct)), _MOST_HELD_OUT)]
    learnt = np.flatnonzero(~np.isin(groups, held))
    facts: dict[str, Any] = {"count": len(groups), "unknown_ids": len(queries.unknown_ids)}
    if len(held):
        trial = learner.trained(table, learnt, random)
        known = {document for query in learnt for document in queries.answers[query]}
        is_known = np.array([not known.isdisjoint(queries.answers[query]) for query in held])
        for name, scored in [("asked_for", held[is_known]), ("not_asked_for", held[~is_known])]:
            if len(scored):
                before, after = (learner.ndcg(each, scored) for each in (table, trial))
                facts[name] = {"queries": len(scored), "before": before, "after": after}
    return learner.trained(table, np.arange(len(groups)), random), facts


class _Learner(NamedTuple):
    examples: TermExamples
    queries: csr_matrix  # [queries, terms]
    documents: csr_matrix  # [documents, terms]
    answers: list[list[int]]

    def trained(
        self, table: TermTable, chosen: np.ndarray, random: np.random.Generator
    ) -> TermTable:
        table = table.restarted(_STEP_SHARE)
        epoch = math.ceil(len(chosen) / _BATCH)
        steps = int(np.clip(_EPOCHS * epoch, _LEAST_STEPS, _MOST_STEPS))
        order = np.concatenate(
            [random.permutation(chosen) for _ in range(math.ceil(steps / epoch))]
        )
        with forecasting("Queries", steps) as advance:
            for step, batch in enumerate(in_blocks(order, min(_BATCH, len(chosen)))[:steps]):
                if step % math.ceil(steps / 5) == 0:  # the hardest wrong answers change slowly
                    unit = ArrayOps().normalize(table.sums(ByTerm.of(self.documents)))
                self._step(table, batch, unit, random)
                advance()
        return table

    def ndcg(self, table: TermTable, chosen: np.ndarray) -> float:
        sides = (self.queries[chosen], self.documents)
        queries, documents = (ArrayOps().normalize(table.sums(ByTerm.of(side))) for side in sides)
        gains = [dict.fromkeys(self.answers[query], 1.0) for query in chosen]
        task = SearchTask("", [""] * len(documents), [""] * len(queries), gains)
        return round(judge_ranking(task, lambda block: queries[block] @ documents.T).main, 1)

    def _step(
        self, table: TermTable, batch: np.ndarray, unit: np.ndarray, random: np.random.Generator
    ) -> None:
        depth = min(_HARD_DEPTH, len(unit))
        scores = table.sums(ByTerm.of(self.queries[batch])) @ unit.T
        hits = np.argpartition(scores, -depth)[:, -depth:]
        picks = random.integers(0, depth, (len(batch), _HARD_WRONG_ANSWERS))
        right = [random.choice(self.answers[query]) for query in batch]
        documents = np.union1d(right, np.take_along_axis(hits, picks, axis=1))
        is_right = np.array([np.isin(documents, self.answers[query]) for query in batch])
        asked = vstack([self.queries[batch], self.documents[documents]], "csr")
        d_asked = answering_gradient(table.sums(ByTerm.of(asked)), is_right)
        rehearsal = self.examples.batch(_REHEARSED_CONTEXTS, random)
        rehearsed = self.examples.weighted(vstack(rehearsal, "csr"))
        bm25 = self.examples.bm25(rehearsal)
        _, d_rehearsed = loss_and_gradient(table.sums(ByTerm.of(rehearsed)), bm25)
        gradients = [d_asked, _REHEARSAL_WEIGHT * d_rehearsed]
        table.update(ByTerm.of(vstack([asked, rehearsed], "csr")), np.vstack(gradients))
