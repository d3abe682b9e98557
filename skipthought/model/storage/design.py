"""A whole model: a network, a table of terms or a teacher, and the channels that they make."""

from typing import Any, Dict, Optional

from pydantic import Field, model_validator
from typing_extensions import Annotated

from skipthought.apps.classify.classifier import NETWORK, WORD_PAIRS, Classifier, ClassifierShape
from skipthought.base.errors import UserError
from skipthought.base.schemas import Section, one_of
from skipthought.model.channels import CHANNELS
from skipthought.network.architecture import Architecture, Expansion, NetworkEntry, Origin
from skipthought.network.weights import Source, Spec, declared_weights
from skipthought.teachers.bert import TeacherShape
from skipthought.word_channel.channel import TermShape

ChannelName = Annotated[str, one_of(CHANNELS)]
Share = Annotated[float, Field(gt=0, le=1)]


class Design(Section):
    architecture: Optional[Architecture] = None
    origin: Optional[Origin] = None
    expansion: Optional[Expansion] = None
    terms: Optional[TermShape] = None
    teacher: Optional[TeacherShape] = None
    classifier: Optional[ClassifierShape] = None
    channels: Dict[ChannelName, Share] = Field(min_length=1)  # each one's share of a cosine

    @model_validator(mode="after")
    def _check(self) -> "Design":
        if (self.architecture or self.origin or self.expansion) and not self.network:
            raise ValueError("its network needs an architecture and an origin")
        for name in self.channels:
            if name not in self.entries():
                raise ValueError(f"its channels need its {CHANNELS[name].entry}")
        if self.classifier:
            count = self.architecture.labels if self.architecture else None
            needs = {NETWORK: count == len(self.classifier.labels), "teacher": self.teacher}
            if not all(needs.get(part, self.terms) for part in self.classifier.parts):
                raise ValueError("its classifier has a part that the model lacks")
            familiarity = self.classifier.familiarity
            if familiarity and familiarity.channel not in (None, *self.entries()):
                raise ValueError("its classifier reads a channel that the model lacks")
            if familiarity and familiarity.term_rows != (self.terms.rows if self.terms else 0):
                raise ValueError("its classifier reads other terms than the model has")
        return self

    @property
    def network(self) -> Optional[NetworkEntry]:
        if self.architecture and self.origin:
            return NetworkEntry(self.architecture, self.origin, self.expansion)
        return None

    @property
    def shape(self) -> Architecture:
        if not self.architecture:
            raise UserError(
                "This model is a word channel alone, so it has no encoder and no decoders. Train "
                "one with model.word_share below 1."
            )
        return self.architecture

    def entries(self) -> Dict[str, Any]:
        """Each stored channel's entry, by the channel's name. One with no share is a control."""
        found = {name: getattr(self, channel.entry) for name, channel in CHANNELS.items()}
        return {name: entry for name, entry in found.items() if entry}

    def take_classifier(self, source: Source) -> Optional[Classifier]:
        return Classifier(self.classifier, self.entries(), source) if self.classifier else None

    def tensor_specs(self) -> Dict[str, Spec]:
        """Every tensor that a bundle holds."""

        def declare(source: Source) -> None:
            for name, entry in self.entries().items():
                CHANNELS[name].declare(entry, source)
            self.take_classifier(source)

        return declared_weights(declare)

    def text_files(self) -> Dict[str, Optional[int]]:
        """The channels' files, as `Channel.text_files` has them."""
        sizes = {}
        for name, entry in self.entries().items():
            sizes.update(CHANNELS[name].text_files(entry))
        if self.classifier and self.classifier.word_pairs:
            sizes[WORD_PAIRS] = self.classifier.word_pairs
        return sizes
