"""What makes a model one of LangChain's `Embeddings`, without importing LangChain."""

from __future__ import annotations

import sys
from typing import Any, Callable, Iterable

from skipthought.documents.given import checked_texts


class LangChainEmbeddings:
    def encode(self, sentences: Any, *, prompt_name: str | None = None) -> Any:
        raise NotImplementedError

    def embed_documents(self, texts: Iterable[str]) -> list[list[float]]:
        """Encodes documents as lists of floats, which LangChain's vector stores expect."""
        register_with_langchain()
        return self.encode(list(checked_texts(texts)), prompt_name="document").tolist()

    def embed_query(self, text: str) -> list[float]:
        """Encodes one query as a list of floats, for LangChain."""
        return self.encode([text], prompt_name="query")[0].tolist()

    async def aembed_documents(self, texts: Iterable[str]) -> list[list[float]]:
        """As `embed_documents`, on another thread."""
        return await _on_a_thread(self.embed_documents, texts)

    async def aembed_query(self, text: str) -> list[float]:
        """As `embed_query`, on another thread."""
        return await _on_a_thread(self.embed_query, text)


def register_with_langchain() -> None:
    """In a program that has imported LangChain, this makes its `isinstance` checks pass."""
    module: Any = sys.modules.get("langchain_core.embeddings.embeddings")
    if hasattr(module, "Embeddings"):
        module.Embeddings.register(LangChainEmbeddings)


async def _on_a_thread(function: Callable[[Any], Any], argument: Any) -> Any:
    import asyncio  # slow to import, and whoever awaits this has done so already

    return await asyncio.get_running_loop().run_in_executor(None, function, argument)
