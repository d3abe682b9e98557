"""The routes of `serve`: what each takes, and what it answers."""

import base64
from dataclasses import asdict, replace
from functools import partial
from typing import Any, Dict, List, Optional, Union

from pydantic import BaseModel, Field, model_validator
from pydantic_core import to_json
from starlette.exceptions import HTTPException
from starlette.responses import Response
from typing_extensions import Literal

from skipthought.apps.search import searching
from skipthought.apps.search.entries import PASSAGE_SIZE
from skipthought.apps.search.filters import Condition, conditions_in, spell_value
from skipthought.apps.search.folder import IndexFolder, State
from skipthought.apps.search.query_words import QueryWords, heading_of, split_opening
from skipthought.apps.search.ranking import Mode
from skipthought.apps.serve.server import Route
from skipthought.base.errors import MAX_COUNT, UserError
from skipthought.base.schemas import Section, as_list
from skipthought.model.api import LEAST_FAMILIARITY, Model
from skipthought.results import Hit, StoredDocument

MAX_TEXTS = 2048
MAX_QUERY_CHARACTERS = 10_000
MAX_HITS = 1000
_MODEL_ID = "skipthought"
_EXCERPT_CHARACTERS = 280
_MOST_VALUES = 100  # of a field, that the page offers to choose among
Answer = Dict[str, Any]
Served = Union[Model, IndexFolder]


class EmbeddingsRequest(BaseModel):
    input: Union[str, List[Any]]
    model: str = _MODEL_ID
    encoding_format: Optional[Literal["float", "base64"]] = None
    dimensions: Optional[int] = None
    prompt_name: Optional[str] = None


class ClassifyRequest(Section):
    input: Union[str, List[str]]
    top: int = Field(default=1, ge=1, le=MAX_HITS)
    min_familiarity: float = LEAST_FAMILIARITY
    precision: Optional[float] = None


class SearchRequest(Section):
    query: Optional[str] = Field(default=None, max_length=MAX_QUERY_CHARACTERS)
    like: Optional[str] = None  # the id of a document, in place of a query
    top: int = Field(default=10, ge=1, le=MAX_HITS)
    offset: int = Field(default=0, ge=0, le=MAX_COUNT)
    mode: Mode = "hybrid"
    where: Union[str, List[str]] = []
    mark: bool = False
    only_matches: bool = False

    @model_validator(mode="after")
    def _check(self) -> "SearchRequest":
        subjects = (self.query is not None) + (self.like is not None)
        if subjects > 1 or not (subjects or self.where):
            raise ValueError("A search takes either query or like, or where alone")
        return self


class DocumentRequest(Section):
    id: str
    query: Optional[str] = Field(default=None, max_length=MAX_QUERY_CHARACTERS)  # words to mark


def routes_for(source: Served, site_url: Optional[str]) -> List[Route]:
    routes = [
        Route("/v1/embeddings", partial(embeddings, source), EmbeddingsRequest),
        Route("/v1/models", lambda: {"object": "list", "data": [one_model(_MODEL_ID)]}),
        Route("/v1/models/{name:path}", one_model),
        Route("/classify", partial(classify, source), ClassifyRequest),
    ]
    if isinstance(source, IndexFolder):
        source.state()  # so that damage is met now, and the first search is quick
        routes += [
            Route("/search", partial(search, source), SearchRequest),
            Route("/document", partial(document, source), DocumentRequest),
            Route("/about", partial(about, source, site_url)),
            Route("/fields/{name:path}", partial(field, source)),
        ]
    return routes


def embeddings(source: Served, asked: EmbeddingsRequest) -> Response:
    texts = _texts_in(asked.input)
    model = _model_of(source)
    if not all(isinstance(text, str) for text in texts):
        raise UserError(
            "input must be text, and not token ids. In LangChain's OpenAIEmbeddings, set "
            "check_embedding_ctx_length=False."
        )
    if asked.dimensions is not None and not 1 <= asked.dimensions <= model.dimension:
        raise UserError(f"dimensions should be from 1 to this model's {model.dimension:,}.")
    vectors = model.encode(texts, truncate_dim=asked.dimensions, prompt_name=asked.prompt_name)
    if asked.encoding_format == "base64":
        rows = [base64.b64encode(vector.astype("<f4").tobytes()).decode() for vector in vectors]
    else:
        rows = vectors.tolist()
    data = [{"object": "embedding", "index": at, "embedding": row} for at, row in enumerate(rows)]
    words = sum(len(text.split()) for text in texts)
    usage = {"prompt_tokens": words, "total_tokens": words}
    answer = {"object": "list", "data": data, "model": asked.model, "usage": usage}
    # Python's own json takes longer to write the numbers than the model takes to find them.
    return Response(to_json(answer), media_type="application/json")


def one_model(name: str) -> Answer:
    if name != _MODEL_ID:
        raise HTTPException(404, f"This server has only the model {_MODEL_ID!r}.")
    return {"id": name, "object": "model", "created": 0, "owned_by": "skipthought"}


def classify(source: Served, asked: ClassifyRequest) -> Answer:
    options = asked.model_dump(exclude={"input"})
    return {"data": _model_of(source).answer(_texts_in(asked.input), **options)}


def search(folder: IndexFolder, asked: SearchRequest) -> Answer:
    state = folder.state()
    query = asked.query or ""
    conditions = conditions_in(asked.where)
    if asked.like is not None:
        example = _document(state, asked.like)
        query = f"{example.title or ''}\n\n{example.text[:PASSAGE_SIZE]}"
        conditions.append(Condition("id", "!=", spell_value(asked.like), is_exact=True))
    options = (asked.top, asked.offset, asked.mode, conditions, asked.only_matches)
    (found,) = searching.search_state(state, [query], *options, are_examples=asked.like is not None)
    answer = searching.as_answer(asked.query or "", found)
    if asked.like is not None:
        answer["like"] = {"id": example.id, "title": example.title}
        if asked.mark:
            answer["like"]["heading"] = example.title or split_opening(example.text)[0]
    if asked.mark:
        for shown, hit in zip(answer["hits"], found.hits):
            headed = _with_a_title(state, hit)
            shown["parts"] = found.words.marked(hit.text)
            shown["heading"] = found.words.marked(heading_of(headed))
            shown["excerpt"] = found.words.excerpt(headed, _EXCERPT_CHARACTERS)
            shown["shares_a_word"] = found.words.is_any_in(f"{heading_of(headed)}\n{hit.text}")
    return answer


def document(folder: IndexFolder, asked: DocumentRequest) -> Answer:
    state = folder.state()
    found = _document(state, asked.id)
    answer = asdict(found)
    if asked.query is not None:
        words = QueryWords(state.snapshot, asked.query)
        answer["parts"] = words.marked(found.text)
        answer["heading"] = words.marked(found.title or split_opening(found.text)[0])
    return answer


def field(folder: IndexFolder, name: str) -> Answer:
    return {"range": folder.state().snapshot.column(name).range_kind()}


def about(folder: IndexFolder, site_url: Optional[str]) -> Answer:
    """Each field has its values, or None if there are too many to choose among."""
    snapshot = folder.state().snapshot
    fields = {}
    for name in snapshot.field_names():
        column = snapshot.column(name).documents
        is_a_choice = len(column) <= _MOST_VALUES and name not in ("id", "title", "url")
        fields[name] = sorted(filter(None, column)) if is_a_choice else None
    return {
        "documents": snapshot.head.documents,
        "fields": fields,
        "longest_query": MAX_QUERY_CHARACTERS,
        "site_url": site_url,
    }


def _document(state: State, name: str) -> StoredDocument:
    found = searching.stored_document(state, name)
    if not found:
        raise UserError(f"The index has no document {name[:80]!r}.")
    return found


def _with_a_title(state: State, hit: Hit) -> Hit:
    """Without one, its document's first line is its title, and is no longer part of its text."""
    document = None if hit.title else state.snapshot.named(hit.id)
    if document is None:
        return hit
    first = state.snapshot.entry(document, state.snapshot.firsts[document]).text
    title, rest = split_opening(first)
    return replace(hit, title=title, text=rest if hit.text == first else hit.text)


def _model_of(source: Served) -> Model:
    return Model.running(source.runtime()) if isinstance(source, IndexFolder) else source


def _texts_in(given: Any) -> List[Any]:
    texts = as_list(given)
    if not 1 <= len(texts) <= MAX_TEXTS:
        raise UserError(f"input should have from 1 to {MAX_TEXTS:,} texts.")
    return texts
