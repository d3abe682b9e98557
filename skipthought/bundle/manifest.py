"""What a bundle's model.json says, and the tensors that follow from it."""

from typing import Any, Dict, List, Optional, Tuple

from pydantic import Field
from typing_extensions import Literal

from skipthought.architecture import Architecture
from skipthought.config.schema import Section
from skipthought.text.tokens import TokenizerName

FORMAT_VERSION = 1


class Channels(Section):
    word_share: float = Field(ge=0, lt=1)
    embedding_was_trained: bool  # if so, its first values are kept as `word_vectors`
    seed: int = Field(ge=0, lt=2**31)  # draws the encoder's first weights again, for the control

    def dimension(self, architecture: Architecture) -> int:
        return architecture.thought_size + (architecture.embedding_size if self.word_share else 0)


class Expansion(Section):
    source: str
    words: int = Field(ge=0)
    size: int = Field(ge=1)
    mapped: List[Literal["embedding", "word_vectors"]]


class TokenizerEntry(Section):
    name: TokenizerName
    lowercase: bool


class Combination(Section):
    format_version: Literal[1]
    members: int = Field(ge=2)


class Manifest(Section):
    format_version: int = Field(ge=1)
    architecture: Architecture
    channels: Channels
    expansion: Optional[Expansion]
    tokenizer: TokenizerEntry
    provenance: Dict[str, Any]

    @property
    def token_count(self) -> int:
        return self.architecture.vocab_size + (self.expansion.words if self.expansion else 0)

    def shapes(self) -> Dict[str, Tuple[int, ...]]:
        shapes = self.architecture.shapes()
        word_size, thought_size = self.architecture.embedding_size, self.architecture.thought_size
        shapes["word_weights"] = (self.architecture.vocab_size,)
        if self.channels.embedding_was_trained:
            shapes["word_vectors"] = shapes["embedding"]
        sizes = {"words": word_size, "thought": thought_size, "untrained": thought_size}
        for channel, size in sizes.items():
            shapes[f"whitening/{channel}/mean"] = (size,)
            shapes[f"whitening/{channel}/matrix"] = (size, size)
        if self.expansion:
            shapes["extra/vectors"] = (self.expansion.words, self.expansion.size)
            for table in self.expansion.mapped:
                shapes[f"extra/to_{table}"] = (self.expansion.size + 1, word_size)
        return shapes
