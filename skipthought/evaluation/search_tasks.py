"""Tasks in which a text should find another: BEIR's, a user's queries, and a run's checks."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Callable, Dict, Iterable, NamedTuple, Optional, Sequence, Tuple

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import safe_sparse_dot

from skipthought.base.console import counted, log
from skipthought.base.errors import UserError
from skipthought.corpus.holdout import PassageCheck
from skipthought.documents.document import Reading
from skipthought.documents.files import table_files
from skipthought.documents.judgements import Judgements, gain_in, lists_queries, read_judgements
from skipthought.documents.reading import behind_headings, identified_texts, read
from skipthought.evaluation.controls import by_bm25
from skipthought.evaluation.metrics import Outcome, mean_outcome, share_right
from skipthought.evaluation.tasks import (
    MODEL,
    RANKERS,
    ComparedModels,
    Encoder,
    Sample,
    Scored,
    TaskReader,
)

_DEPTH = 100
_TOP = 10
_BLOCK_CELLS = 1 << 24
_DISCOUNTS = 1 / np.log2(np.arange(2, _TOP + 2))

Scorer = Callable[[slice], np.ndarray]  # some of a task's queries to [queries, documents]
PASSAGES = "Passages"
PAIRS = "Pairs"
NEIGHBORS = "Neighbors"
MAX_CHARACTERS = 200_000_000
_DOCUMENT_NAMES = ("corpus", "documents", "docs")
_QRELS_COLUMNS = ("query-id", "corpus-id", "score")
Texts = Dict[str, Tuple[str, Optional[str]]]  # each one's text and title, by its id
CANDIDATES = 100
_BLOCK = 256


class SearchTask(NamedTuple):
    name: str
    documents: Sequence[str]
    queries: Sequence[str]
    # For each query, the gain of each relevant document, by its place. One that the corpus lacks
    # has a place below 0.
    gains: Sequence[dict[int, float]]
    itself: dict[int, int] = {}  # the queries that are documents too, and must not find themselves
    titles: Sequence[str | None] = ()  # the documents', with which their texts begin

    def score(self, compared: ComparedModels) -> Scored:
        outcomes = {
            name: judge_ranking(self, self._by_cosine(encode, is_fitted=name == "tfidf"))
            for name, encode in compared.encoders.items()
        }
        if compared.has_controls:
            outcomes["bm25"] = judge_ranking(self, by_bm25(self.documents, self.queries))
        counts = {"examples": len(self.queries), "documents": len(self.documents)}
        hybrid = self._hybrid(compared) if compared.has_hybrid and "hybrid" in RANKERS else None
        return Scored(outcomes, counts, hybrid=hybrid)

    def sample(self) -> Sample:
        return Sample(self.queries, f"sentences of {self.name}")

    def _by_cosine(self, encode: Encoder, is_fitted: bool) -> Scorer:
        """An encoder that is fitted on the texts must see them all together."""
        if is_fitted:
            vectors = normalize(encode([*self.documents, *self.queries]))
            documents = vectors[: len(self.documents)]
            queries = vectors[len(self.documents) :]
        else:
            documents = normalize(encode(self.documents, "document"))
            queries = normalize(encode(self.queries, "query"))
        return lambda block: safe_sparse_dot(queries[block], documents.T, dense_output=True)

    def _hybrid(self, compared: ComparedModels) -> Outcome:
        # The other models have no hybrid, so its time is left out.
        encode = partial(compared.encoders[MODEL], is_timed=False)
        rankings = RANKERS["hybrid"](self, compared.runtime, encode, _DEPTH)
        return _outcome(list(map(_metrics, rankings, self.gains)))


def judge_ranking(task: SearchTask, score: Scorer) -> Outcome:
    count = len(task.documents)
    # Ties are broken at random, so that they count as chance.
    shuffled = np.random.RandomState(0).permutation(count)
    block = max(1, _BLOCK_CELLS // count)
    rows = []
    for start in range(0, len(task.queries), block):
        for query, scores in enumerate(score(slice(start, start + block)), start):
            scores = scores[shuffled].round(6)
            depth = min(_DEPTH + 1, count)
            places = np.flatnonzero(scores >= np.partition(scores, -depth)[-depth])
            best = shuffled[places[np.argsort(-scores[places], kind="stable")[:depth]]].tolist()
            ranking = [document for document in best if document != task.itself.get(query)]
            rows.append(_metrics(ranking[:_DEPTH], task.gains[query]))
    return _outcome(rows)


def _outcome(rows: list[tuple[float, float, float]]) -> Outcome:
    return mean_outcome(dict(zip(("ndcg@10", "recall@100", "mrr@10"), np.transpose(rows))))


def _metrics(ranking: list[int], gains: dict[int, float]) -> tuple[float, float, float]:
    found = np.array([gains.get(document, 0.0) for document in ranking])
    ideal = sorted(gains.values(), reverse=True)[:_TOP]
    top = found[:_TOP]
    ranks = np.flatnonzero(top)
    return (
        top @ _DISCOUNTS[: len(top)] / (ideal @ _DISCOUNTS[: len(ideal)]),
        np.count_nonzero(found) / len(gains),
        1 / (ranks[0] + 1) if len(ranks) else 0.0,
    )


def check_task(check: PassageCheck) -> SearchTask:
    gains = [{answer: 1.0} for answer in check.answers]
    return SearchTask(PASSAGES, check.passages, check.queries, gains)


def search_tasks(folder: Path, encoding: str) -> tuple[dict[str, TaskReader], list[Path]]:
    """The tasks in a folder and in its subfolders, and the files that they use."""
    readers: dict[str, TaskReader] = {}
    used = []

    def add(name: str, reader: TaskReader) -> None:
        if readers.setdefault(name, reader) is not reader:
            raise UserError(f"{folder} has two search tasks named {name}. Rename one.")

    for place in (folder, *sorted(filter(Path.is_dir, folder.iterdir()))):
        documents = [path for name in _DOCUMENT_NAMES for path in _paths_named(place, name)]
        is_beir = bool(documents) and (place / "qrels").is_dir()
        files = [] if is_beir else table_files(place)
        tables = [file for file in files if lists_queries(file, encoding)]
        if len(documents) > 1 and (is_beir or tables):
            raise UserError(
                f"{place} has both {documents[0].name} and {documents[1].name}. Keep only the one "
                "that holds the documents."
            )
        if is_beir:
            add(place.resolve().name, partial(_read_beir, place, documents[0], encoding))
            used += [documents[0], place / "queries.jsonl"]
        if tables and not documents:
            raise UserError(
                f"{tables[0]} lists queries, but their documents are not beside it. Name them "
                "documents.csv or documents.jsonl, or put them in a folder named documents."
            )
        for table in tables:
            name = table.stem if place == folder or len(tables) > 1 else place.name
            add(name, partial(_read_table, name, table, documents[0], encoding))
            used += [table, documents[0]]
    return readers, used


def _read_beir(folder: Path, documents: Path, encoding: str, dev: bool) -> SearchTask | None:
    path = folder / "qrels" / f"{'dev' if dev else 'test'}.tsv"
    if dev and not path.exists():
        return None
    reading = Reading(encoding=encoding, text_option=None)
    judgements: Judgements = {}
    for row in read(path, reading._replace(text_field=_QRELS_COLUMNS), "qrels", is_logged=False):
        if not row.is_blank:
            judged = judgements.setdefault(row.cell("query-id"), {})
            judged[row.cell("corpus-id")] = gain_in(row, "score")
    file = folder / "queries.jsonl"
    queries: dict[str, str] = {}
    for row in read(file, reading, "queries", is_logged=False):
        if queries.setdefault(row.id or "", row.text) != row.text:
            raise UserError(f"{row.place}: two queries have the id {row.id!r:.60}.")
    missing = [query for query in judgements if query not in queries]
    if missing:
        raise UserError(f"{path} names the query {missing[0][:60]!r}, which {file} lacks.")
    texts = _read_documents(documents, encoding)
    return _build_task(folder.resolve().name, texts, queries, judgements)


def _read_table(name: str, path: Path, documents: Path, encoding: str, dev: bool) -> SearchTask:
    texts = _read_documents(documents, encoding)
    judgements = read_judgements(path, encoding, texts)
    return _build_task(name, texts, {query: query for query in judgements}, judgements)


def _build_task(
    name: str, documents: Texts, queries: dict[str, str], judgements: Judgements
) -> SearchTask:
    places = {key: place for place, key in enumerate(documents)}
    lacking: set[str] = set()
    texts: list[str] = []
    gains = []
    itself = {}
    for query, judged in judgements.items():
        relevant = [key for key, gain in judged.items() if gain > 0]
        if not relevant:
            continue
        # Some sets number their queries and their documents alike, so an equal id is not enough.
        is_a_document = _unspaced(queries[query]) in _unspaced(documents.get(query, [""])[0])
        if query in documents and is_a_document and query not in relevant:
            itself[len(texts)] = places[query]
        lacking.update(key for key in relevant if key not in places)
        gains.append({places.get(key, -1 - rank): judged[key] for rank, key in enumerate(relevant)})
        texts.append(queries[query])
    if not any(place >= 0 for each in gains for place in each):
        raise UserError(
            f"{name}: no query names one of the documents as relevant. Their ids are such as "
            f"{', '.join(list(documents)[:3])[:100]}."
        )
    if lacking:
        log.warning(
            f"{name}: {counted(len(lacking), 'relevant document')}, such as {min(lacking)[:60]!r}, "
            "had no text or could not be found. They count as missed."
        )
    bodies, titles = zip(*documents.values())
    return SearchTask(name, list(bodies), texts, gains, itself, titles)


def _read_documents(path: Path, encoding: str) -> Texts:
    """A file's id is its path inside the folder."""
    documents = {}
    size = 0
    reading = Reading(encoding=encoding, plain_format="documents")
    for name, text, title in identified_texts(read(path, reading)):
        if name in documents:
            raise UserError(f"{path}: the id {name[:60]!r} is used twice.")
        documents[name] = behind_headings(text, title).strip(), title
        size += len(documents[name][0])
        if size > MAX_CHARACTERS:
            raise UserError(
                f"{path} is over the limit of {MAX_CHARACTERS:,} characters for a task. Evaluate "
                "on a sample of it."
            )
    return {key: document for key, document in documents.items() if document[0]}


def _paths_named(folder: Path, name: str) -> Iterable[Path]:
    return sorted(path for path in folder.iterdir() if path.name.split(".")[0].lower() == name)


def _unspaced(text: str) -> str:
    return "".join(text.split())


class NeighborCheck:
    """The check that needs no labels: is a held-out sentence's next one its nearest?"""

    name = NEIGHBORS

    def __init__(self, documents: Sequence[Sequence[str]]) -> None:
        self.texts = [sentence for document in documents for sentence in document]
        self.documents = np.repeat(range(len(documents)), list(map(len, documents)))
        self._queries = np.flatnonzero(self.documents[:-1] == self.documents[1:])
        rivals = max(0, min(CANDIDATES - 1, len(self.texts) - 3))
        random = np.random.RandomState(0)
        candidates = []
        for query in self._queries:
            # Its own document's sentences come first, and others' only when those run out.
            order = random.rand(len(self.texts)) + (self.documents != self.documents[query])
            order[max(0, query - 1) : query + 2] = np.inf
            candidates.append([query + 1, *np.argpartition(order, max(0, rivals - 1))[:rivals]])
        self._candidates = np.array(candidates)  # the true one first

    def score(self, compared: ComparedModels) -> Scored:
        outcomes = {name: self.run(encode) for name, encode in compared.encoders.items()}
        return Scored(outcomes, {}, {"neighbor_check": self.protocol()})

    def sample(self) -> Sample:
        description = "held-out sentences, coloured by their stretch of text"
        return Sample(self.texts, description, self.documents)

    def protocol(self) -> dict[str, float]:
        is_same = self.documents[self._candidates] == self.documents[self._queries, None]
        return {
            "sentences": len(self._queries),
            "candidates": self._candidates.shape[1],
            "share_from_same_document": round(float(is_same.mean()), 3),
        }

    def run(self, encode: Encoder) -> Outcome:
        vectors = normalize(encode(self.texts))
        cosines = np.empty(self._candidates.shape)
        for start in range(0, len(cosines), _BLOCK):
            block = slice(start, start + _BLOCK)
            with_all = safe_sparse_dot(vectors[self._queries[block]], vectors.T, dense_output=True)
            cosines[block] = np.take_along_axis(with_all, self._candidates[block], axis=1)
        nearest = cosines >= cosines.max(axis=1, keepdims=True) - 1e-6
        return share_right(nearest[:, 0] / nearest.sum(axis=1))  # a tie is shared
