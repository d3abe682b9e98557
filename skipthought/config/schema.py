"""Every setting, with its default and its range. docs/reference/configuration.md explains them."""

from typing import Any, Dict, Iterator, List, Optional, Tuple, Union

from pydantic import BeforeValidator, ConfigDict, Field, field_validator
from typing_extensions import Annotated, Literal

from skipthought.base.reading import text_codec
from skipthought.base.registry import Registry
from skipthought.base.schemas import FrozenSection, as_list, one_of
from skipthought.documents.document import Reading
from skipthought.documents.files import FORMATS
from skipthought.network.architecture import CellName, Layers, Poolings
from skipthought.network.encoders import ENCODERS
from skipthought.text.vocab import MAX_TOKENS

CORPORA = ("data.corpus", "data.dev")
WORD_CHANNEL = "word-channel"
OBJECT_PREFIX = "python:"  # teacher.model names so an object that was given in Python
# The values of embedding.init that name no file.
BUILT_IN_VECTORS = ("word2vec", WORD_CHANNEL, "random")
DEFAULT_SIZE = 300
_MOST_DISTILLED = 256
EPOCHS = 3
_AUTO_WEIGHT = 0.3
OBJECTIVES: Registry[Any] = Registry("objective")


Text = Annotated[str, Field(min_length=1)]
Paths = Annotated[List[Text], Field(min_length=1), BeforeValidator(as_list)]
Weight = Annotated[float, Field(ge=0, le=100)]
Format = Annotated[str, one_of([*FORMATS, "pairs"])]
Prompts = Annotated[Dict[Annotated[str, one_of(["query", "document"])], str], Field(min_length=1)]


class PairFiles(FrozenSection):
    source: Text
    target: Text


class DataConfig(FrozenSection):
    corpus: Union[Paths, PairFiles]
    dev: Union[Paths, PairFiles, None] = None
    format: Optional[Format] = None
    text_field: Union[Text, Annotated[List[Text], Field(min_length=1)]] = "text"
    label_field: Union[Text, Annotated[List[Text], Field(min_length=2)], None] = None
    label_separator: Optional[Text] = "auto"  # which splits nothing, but refuses joined labels
    classes: Optional[Text] = None
    id_field: Optional[Text] = None
    queries: Optional[Text] = None
    encoding: Text = "utf-8"
    tokenizer: Text = "words"
    lowercase: bool = True
    max_length: int = Field(default=30, ge=1, le=MAX_TOKENS)
    vocab_size: int = Field(default=20_000, ge=5, le=2_000_000)
    min_count: int = Field(default=1, ge=1)
    max_count: Optional[int] = Field(default=None, ge=1)

    _standard_codec_name = field_validator("encoding")(text_codec)

    @property
    def reading(self) -> Reading:
        fields = (as_list(self.text_field), self.id_field, self.label_field)
        options: Any = {"text_option": "data.text_field", "encoding_option": "data.encoding"}
        if self.label_field:  # a classifier's rows are the lines of a text file, as for `classify`
            options["plain_format"] = "documents"
        if self.label_separator != "auto":
            options["label_separator"] = self.label_separator
        return Reading(*fields, self.format, self.encoding, **options)


class EmbeddingConfig(FrozenSection):
    size: Optional[int] = Field(default=None, ge=1, le=4096)
    init: Text = WORD_CHANNEL
    trainable: bool = True
    expand: bool = False


class ModelConfig(FrozenSection):
    encoder: Text = "gru"
    layers: Layers = 1
    hidden_size: int = Field(default=512, ge=2, le=8192)
    bidirectional: bool = True
    pooling: Poolings = ["mean", "max"]
    decoder: CellName = "gru"
    decoder_size: int = Field(default=192, ge=1, le=8192)
    conditional: bool = True
    attention: bool = False
    word_share: Union[Annotated[float, Field(ge=0, le=1)], Literal["auto"]] = "auto"


class ObjectiveConfig(FrozenSection):
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: Dict[str, Weight]  # those of plug-ins

    decoders: Union[Weight, Literal["auto"]] = 1.0
    contrastive: Union[Weight, Literal["auto"]] = 1.0
    teacher: Weight = 1.0  # counts only with a teacher to learn from
    labels: Optional[Weight] = None  # 1 with data.label_field


class TrainConfig(FrozenSection):
    start_from: Optional[Text] = None
    batch_size: int = Field(default=128, ge=1, le=8192)
    max_steps: Union[Annotated[int, Field(ge=1)], Literal["auto"], None] = None
    max_epochs: Optional[float] = Field(default=EPOCHS, gt=0, le=1e9)
    max_minutes: Optional[float] = Field(default=None, gt=0)
    patience: Optional[int] = Field(default=3, ge=1)
    learning_rate: float = Field(default=0.006, gt=0)
    decay_steps: Optional[int] = Field(default=None, ge=1)
    clip_norm: float = Field(default=5.0, gt=0)
    dropout: float = Field(default=0.1, ge=0, lt=1)
    scheduled_sampling: float = Field(default=0, ge=0, le=1)
    softmax: Literal["sampled", "full"] = "sampled"
    sampled_words: int = Field(default=512, ge=2)
    kernel: Literal["fast", "seq2seq"] = "fast"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    checkpoint_every: int = Field(default=1000, ge=1)
    keep_checkpoints: int = Field(default=2, ge=1)
    log_every: int = Field(default=50, ge=1)


class TeacherConfig(FrozenSection):
    model: Optional[Text] = None
    prompts: Optional[Prompts] = None
    keep: Union[bool, Literal["auto"]] = False
    budget: int = Field(default=3_000_000, ge=1000, le=100_000_000)  # of tokens that it reads


class Config(FrozenSection):
    model_config = ConfigDict(extra="allow")  # a section for each plug-in's part that has settings

    seed: int = Field(default=1, ge=0, lt=2**31)
    data: DataConfig
    embedding: EmbeddingConfig = Field(default_factory=EmbeddingConfig)
    model: ModelConfig = Field(default_factory=ModelConfig)
    objective: ObjectiveConfig = Field(default_factory=ObjectiveConfig)  # type: ignore[arg-type]
    train: TrainConfig = Field(default_factory=TrainConfig)
    teacher: TeacherConfig = Field(default_factory=TeacherConfig)

    def part_settings(self, registry: Registry[Any], name: str) -> Any:
        """A registered part's own, as the class that it declared. None if it declared none."""
        declared = getattr(registry[name], "Settings", None)
        return declared and declared(**(self.model_extra or {}).get(name, {}))

    @property
    def has_pretrained_vectors(self) -> bool:
        return self.embedding.init not in BUILT_IN_VECTORS

    @property
    def trains_network(self) -> bool:
        return self.model.word_share != 1

    @property
    def trains_word_channel(self) -> bool:
        """With pretrained vectors the SIF channel takes its place, unless there are labels."""
        is_replaced = self.has_pretrained_vectors and not self.data.label_field
        return self.model.word_share != 0 and not is_replaced

    def objective_weights(self, has_unlabelled_rows: bool = True) -> Dict[str, float]:
        """The weights of the active objectives. One that is `auto` needs rows with no label."""
        weights = self.objective.model_dump(exclude=set() if self.distils else {"teacher"})
        for name in weights:
            if weights[name] == "auto":
                weights[name] = _AUTO_WEIGHT if has_unlabelled_rows else 0
        return {name: weight for name, weight in weights.items() if weight}

    @property
    def distilled_size(self) -> int:
        """How many of a teacher's directions are learnt."""
        return min(_MOST_DISTILLED, (self.embedding.size or DEFAULT_SIZE)) if self.distils else 0

    @property
    def distils(self) -> bool:
        """A teacher that is sure to be kept need not be imitated."""
        return bool(self.teacher.model) and self.teacher.keep is not True

    @property
    def has_pairs(self) -> bool:
        return self.data.format == "pairs"


def _fields() -> Iterator[Tuple[str, Any]]:
    """Each setting's dotted key, and its type."""
    for section, outer in Config.model_fields.items():
        inner: Dict[str, Any] = getattr(outer.annotation, "model_fields", {})
        if not inner:
            yield section, outer.annotation
        for name, field in inner.items():
            key = f"{section}.{name}"
            yield key, field.annotation
            if key in CORPORA:
                yield from ((f"{key}.{side}", str) for side in PairFiles.model_fields)


def plugin_keys() -> List[str]:
    """The settings that the registered parts add to KEYS."""
    keys = [f"objective.{name}" for name in OBJECTIVES.all()]
    for name, part in [*ENCODERS.all().items(), *OBJECTIVES.all().items()]:
        if hasattr(part, "Settings"):
            keys += [f"{name}.{field}" for field in part.Settings.model_fields]
    return [key for key in keys if key not in KEYS]


KEYS = [key for key, _ in _fields()]
OPTIONAL_KEYS = {key for key, kind in _fields() if type(None) in getattr(kind, "__args__", ())}
FILE_KEYS = {
    "embedding.init",
    "data.tokenizer",
    "train.start_from",
    "teacher.model",
    "data.queries",
    "data.classes",
    *(key for key in KEYS if key.startswith(CORPORA)),
}
