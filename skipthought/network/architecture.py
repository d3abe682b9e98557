"""The settings that fix the names and shapes of a model's weights."""

from typing import Any, Dict, List, NamedTuple, Optional, Tuple

from pydantic import BeforeValidator, Field, model_serializer
from typing_extensions import Annotated, Literal

from skipthought.base.schemas import Section, as_list, one_of
from skipthought.network.cells import CELLS

Direction = Literal["previous", "next"]
DIRECTIONS: Tuple[Direction, ...] = ("previous", "next")

CellName = Annotated[str, one_of(CELLS)]
Layers = Annotated[int, Field(ge=1, le=8)]
Poolings = Annotated[
    List[Literal["last", "mean", "max"]], Field(min_length=1), BeforeValidator(as_list)
]


class Architecture(Section):
    """The network that TensorFlow trains: an embedding, an encoder and any decoders."""

    vocab_size: int = Field(ge=1)
    embedding_size: int = Field(ge=1)
    encoder: str
    encoder_settings: Dict[str, Any] = {}  # those that a plug-in declares
    layers: Layers
    hidden_size: int = Field(ge=1)
    bidirectional: bool
    pooling: Poolings
    decoders: List[Direction] = []
    decoder: CellName
    decoder_size: int = Field(ge=1)
    conditional: bool
    attention: bool = False
    target_vocab_size: Optional[int] = Field(default=None, ge=1)  # for pairs
    projection: Optional[int] = Field(default=None, ge=1)  # the size of a teacher's vectors, if any
    labels: Optional[int] = Field(default=None, ge=2)  # how many, if it was trained on them

    @model_serializer(mode="wrap")
    def _without_empty_settings(self, serialize: Any) -> Any:
        """A stored model's checksum is of what it holds, and few hold these."""
        fields = serialize(self)
        if not self.encoder_settings:
            fields.pop("encoder_settings", None)
        return fields

    @property
    def output_size(self) -> int:
        return self.target_vocab_size or self.vocab_size

    @property
    def thought_size(self) -> int:
        return self.hidden_size * len(self.pooling)


class Origin(Section):
    """Where the network's training started."""

    seed: int = Field(ge=0, lt=2**31)  # draws the encoder's first weights again, for the control
    embedding_was_trained: bool  # if so, its first values are kept as `word_vectors`


class Expansion(Section):
    """Words that were added to the encoder after training."""

    source: str
    words: int = Field(ge=0)
    size: int = Field(ge=1)
    mapped: List[Literal["embedding", "word_vectors"]]  # the tables that needed a linear map


class NetworkEntry(NamedTuple):
    """All that model.json says of a network."""

    shape: Architecture
    origin: Origin
    expansion: Optional[Expansion]

    @property
    def token_count(self) -> int:
        return self.shape.vocab_size + (self.expansion.words if self.expansion else 0)
