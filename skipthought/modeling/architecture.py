"""The settings that fix the names and shapes of a model's weights."""

from typing import Dict, List, Optional, Tuple

from pydantic import BeforeValidator, Field, model_validator
from typing_extensions import Annotated, Literal

from skipthought.modeling.cells import CELLS
from skipthought.modeling.encoders import ENCODERS
from skipthought.modeling.transformer import TeacherShape
from skipthought.system.errors import UserError
from skipthought.system.schemas import Section, as_list, one_of

Direction = Literal["previous", "next"]
DIRECTIONS: Tuple[Direction, ...] = ("previous", "next")

EncoderName = Annotated[str, one_of(ENCODERS)]
CellName = Annotated[str, one_of(CELLS)]
ChannelName = Annotated[str, one_of(["thought", "words", "terms", "teacher"])]
Share = Annotated[float, Field(gt=0, le=1)]
Layers = Annotated[int, Field(ge=1, le=8)]
Poolings = Annotated[
    List[Literal["last", "mean", "max"]], Field(min_length=1), BeforeValidator(as_list)
]


class Architecture(Section):
    """The network that TensorFlow trains: an embedding, an encoder and any decoders."""

    vocab_size: int = Field(ge=1)
    embedding_size: int = Field(ge=1)
    encoder: EncoderName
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


class TermShape(Section):
    """The table of a trained word channel."""

    known: int = Field(ge=1)
    spare_rows: int = Field(ge=1)  # shared by all other terms
    size: int = Field(ge=1)
    taught_size: int = Field(default=0, ge=0)  # of a second table, which learnt from a teacher

    @property
    def rows(self) -> int:
        return self.known + self.spare_rows


class Design(Section):
    """A whole model: a network, a table of terms or both, and the channels that make its vector."""

    architecture: Optional[Architecture] = None
    origin: Optional[Origin] = None
    expansion: Optional[Expansion] = None
    terms: Optional[TermShape] = None
    teacher: Optional[TeacherShape] = None  # a pretrained encoder that the model holds
    channels: Dict[ChannelName, Share] = Field(min_length=1)  # each one's share of a cosine
    by_sentence: bool = True  # false in models of format 1, which read a text as one sentence

    @model_validator(mode="after")
    def _check(self) -> "Design":
        needs_network = bool(self.channels.keys() - {"terms", "teacher"} or self.expansion)
        if bool(self.architecture) != bool(self.origin) or needs_network > bool(self.architecture):
            raise ValueError("its channels need an architecture and an origin")
        for part in ("terms", "teacher"):
            if part in self.channels and not getattr(self, part):
                raise ValueError(f"its channels need its {part}")
        return self

    @property
    def shape(self) -> Architecture:
        if not self.architecture:
            raise UserError(
                "This model is a word channel alone, so it has no encoder and no decoders. Train "
                "one with model.word_share below 1."
            )
        return self.architecture

    @property
    def token_count(self) -> int:
        own = self.architecture.vocab_size if self.architecture else 0
        return own + (self.expansion.words if self.expansion else 0)
