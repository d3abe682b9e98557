"""The routes: OpenAI's embeddings protocol and, for an index, search and its page."""

import base64
import secrets
from dataclasses import asdict
from pathlib import Path
from typing import Any, Dict, List, Optional, Type, TypeVar, Union

from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, JSONResponse, Response
from pydantic import BaseModel, Field, ValidationError
from typing_extensions import Literal

from skipthought.config.parsing import explain
from skipthought.indexing import Index
from skipthought.model import Model
from skipthought.retrieval.scoring import Mode
from skipthought.serving.marking import marked_parts, terms_to_mark
from skipthought.system.errors import UserError
from skipthought.system.schemas import Section, as_list

MAX_REQUEST_BYTES, MAX_TEXTS, MAX_QUERY_CHARACTERS, MAX_HITS = 2_000_000, 2048, 10_000, 1000
_LOCAL_NAMES = ("localhost", "::1")
# The page may run only its own script, and talk only to this server.
_PAGE_POLICY = (
    "default-src 'none'; script-src 'nonce-{}'; style-src 'unsafe-inline'; connect-src 'self'; "
    "img-src data:"
)

Body = TypeVar("Body", bound=BaseModel)


class EmbeddingsRequest(BaseModel):
    input: Union[str, List[str]]
    model: str = "skipthought"
    encoding_format: Optional[Literal["float", "base64"]] = None
    dimensions: Optional[int] = None


class ClassifyRequest(Section):
    input: Union[str, List[str]]
    top: int = Field(default=1, ge=1, le=MAX_HITS)


class SearchRequest(BaseModel):
    query: str = Field(max_length=MAX_QUERY_CHARACTERS)
    top: int = Field(default=10, ge=1, le=MAX_HITS)
    mode: Mode = "hybrid"
    mark: bool = False


class _Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def make_app(
    source: Union[Model, Index], api_key: Optional[str], only_local_names: bool
) -> FastAPI:
    app = FastAPI(openapi_url=None)  # its documentation pages would load outside assets

    @app.exception_handler(_Refusal)
    @app.exception_handler(UserError)
    async def refuse(_: Request, error: Exception) -> Response:
        details = {
            "message": str(error),
            "type": "invalid_request_error",
            "param": None,
            "code": None,
        }
        return JSONResponse({"error": details}, getattr(error, "status", 400))

    async def read(request: Request, kind: Type[Body]) -> Body:
        # A web page elsewhere can point its own name at this machine, and then read the answers.
        name = request.url.hostname or ""
        if only_local_names and name not in _LOCAL_NAMES and not name.replace(".", "").isdigit():
            raise _Refusal(403, "Without an API key, this server answers only to local names.")
        given = request.headers.get("authorization", "").partition(" ")[2]
        if api_key and not secrets.compare_digest(given.encode("latin-1"), api_key.encode()):
            raise _Refusal(401, "The API key is missing or wrong. Send it as a bearer token.")
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_REQUEST_BYTES:
                raise _Refusal(413, f"A request may have up to {MAX_REQUEST_BYTES:,} bytes.")
        try:
            return kind.model_validate_json(body)
        except ValidationError as error:
            raise UserError(explain(error, depth=1)) from None

    @app.post("/v1/embeddings")
    async def embeddings(request: Request) -> Response:
        return await run_in_threadpool(_embeddings, source, await read(request, EmbeddingsRequest))

    @app.post("/classify")
    async def classify(request: Request) -> Response:
        return await run_in_threadpool(_classify, source, await read(request, ClassifyRequest))

    if isinstance(source, Index):
        page = Path(__file__).with_name("page.html").read_text("utf-8")

        @app.post("/search")
        async def search(request: Request) -> Response:
            return await run_in_threadpool(_search, source, await read(request, SearchRequest))

        @app.get("/")
        async def home() -> Response:
            nonce = secrets.token_urlsafe()
            policy = {"Content-Security-Policy": _PAGE_POLICY.format(nonce)}
            return HTMLResponse(page.replace("NONCE", nonce), headers=policy)

    return app


def _embeddings(source: Union[Model, Index], asked: EmbeddingsRequest) -> Response:
    texts, model = _texts_in(asked.input), _model_of(source)
    vectors = model.encode(texts, truncate_dim=asked.dimensions).astype("<f4", copy=False)
    if asked.encoding_format == "base64":
        rows = [base64.b64encode(vector.tobytes()).decode() for vector in vectors]
    else:
        rows = vectors.tolist()
    data = [{"object": "embedding", "index": at, "embedding": row} for at, row in enumerate(rows)]
    words = sum(len(text.split()) for text in texts)
    usage = {"prompt_tokens": words, "total_tokens": words}
    return JSONResponse({"object": "list", "data": data, "model": asked.model, "usage": usage})


def _classify(source: Union[Model, Index], asked: ClassifyRequest) -> Response:
    found = _model_of(source).classify(_texts_in(asked.input), top=asked.top)
    return JSONResponse({"data": [{"labels": list(map(asdict, each))} for each in found]})


def _model_of(source: Union[Model, Index]) -> Model:
    return source.model if isinstance(source, Index) else source


def _texts_in(given: Any) -> List[str]:
    texts = as_list(given)
    if not 1 <= len(texts) <= MAX_TEXTS:
        raise UserError(f"input should have from 1 to {MAX_TEXTS:,} texts.")
    return texts


def _search(index: Index, asked: SearchRequest) -> Response:
    (found,) = index.search(asked.query, top=asked.top, mode=asked.mode)
    hits: List[Dict[str, Any]] = list(map(asdict, found))
    if asked.mark:
        terms = terms_to_mark(index, asked.query)
        for hit in hits:
            hit["parts"] = marked_parts(hit["text"], terms)
    return JSONResponse({"query": asked.query, "hits": hits})
