"""What a bundle's model.json says, the other files that follow from it, and their checksums."""

from __future__ import annotations

import json
import zlib
from typing import Any, Dict, Optional, Type

import numpy as np
from pydantic import Field, model_validator
from typing_extensions import Annotated

from skipthought.base.errors import UserError
from skipthought.base.schemas import Section, one_of
from skipthought.network.architecture import Architecture, Expansion, NetworkEntry, Origin
from skipthought.network.channels import Channel, SifChannel, ThoughtChannel
from skipthought.network.network import EXTRA_VECTORS
from skipthought.network.weights import Source, Spec, Tensors, declared_weights
from skipthought.teachers.channel import AnyTeacherShape, TeacherChannel
from skipthought.text.tokenizers import BUILT_IN, DEFINITION_FILE, TokenizerEntry
from skipthought.word_channel.channel import TermShape, WordChannel

# By their names in model.json. The blocks of a vector stand in this order.
CHANNELS: Dict[str, Type[Channel]] = {
    channel.name: channel for channel in (ThoughtChannel, SifChannel, WordChannel, TeacherChannel)
}
ChannelName = Annotated[str, one_of(CHANNELS)]
Share = Annotated[float, Field(gt=0, le=1)]
BUNDLE_FORMAT = 6

MANIFEST = "model.json"
WEIGHTS = "weights.safetensors"
CARD = "README.md"
CHECKSUMS = "checksums"  # their key in model.json
# What a bundle carries for the entry `classifier`. Only the application reads them.
CARRIED_FILE = "word-pairs.txt"
CARRIED_SCOPE = "classifier/"  # of the tensors' names


class Manifest(Section):
    """A network, a table of terms or a teacher, and the channels that they make."""

    architecture: Optional[Architecture] = None
    origin: Optional[Origin] = None
    expansion: Optional[Expansion] = None
    terms: Optional[TermShape] = None
    teacher: Optional[AnyTeacherShape] = None
    classifier: Optional[Dict[str, Any]] = None  # checked by the application, when it is used
    channels: Dict[ChannelName, Share] = Field(min_length=1)  # each one's share of a cosine
    by_sentence: bool = True  # false in models of format 1, which read a text as one sentence
    format_version: int = BUNDLE_FORMAT
    tokenizer: TokenizerEntry
    provenance: Dict[str, Any] = {}

    @model_validator(mode="after")
    def _check(self) -> Manifest:
        if (self.architecture or self.origin or self.expansion) and not self.network:
            raise ValueError("its network needs an architecture and an origin")
        for name in self.channels:
            if name not in self.entries():
                raise ValueError(f"its channels need its {CHANNELS[name].entry}")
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

    def tensor_specs(self) -> Dict[str, Spec]:
        """Every tensor of the channels."""

        def declare(source: Source) -> None:
            for name, entry in self.entries().items():
                CHANNELS[name].declare(entry, source)

        return declared_weights(declare)

    def text_files(self) -> Dict[str, Optional[int]]:
        """The tokeniser's and the channels' files, as `Channel.text_files` has them."""
        sizes: Dict[str, Optional[int]] = {}
        for name, entry in self.entries().items():
            sizes.update(CHANNELS[name].text_files(entry))
        if self.tokenizer.name not in BUILT_IN:
            sizes[DEFINITION_FILE] = None
        return sizes

    def carries(self, tensor_name: str) -> bool:
        return self.classifier is not None and tensor_name.startswith(CARRIED_SCOPE)


class Combination(Section):
    """The model.json of a combined model, whose members are bundles in 1/, 2/ and so on."""

    format_version: int = Field(ge=1)
    members: int = Field(ge=2)


def check_tensors(tensors: Tensors, specs: dict[str, Spec]) -> None:
    for name, spec in specs.items():
        tensor = tensors.get(name)
        if tensor is None or tensor.shape != spec.shape or tensor.dtype != spec.dtype:
            raise ValueError(f"{name} should be {spec.dtype} of shape {spec.shape}")


def checksums(
    content: dict[str, Any], files: dict[str, list[str]], tensors: Tensors
) -> dict[str, int]:
    """CRC-32, by file. All three are as they are stored, before any migration.

    They are of what the files mean, so other line endings or another JSON layout still pass. They
    are part of the format: never change them.
    """
    settings = {
        key: value for key, value in content.items() if key not in ("provenance", CHECKSUMS)
    }
    texts = {MANIFEST: [json.dumps(settings, sort_keys=True)], **files}
    weights_checksum = 0
    # The expanded words can be gigabytes, of which a sentence needs a few rows.
    for name in sorted(tensors.keys() - {EXTRA_VECTORS}):
        weights_checksum = zlib.crc32(np.ascontiguousarray(tensors[name]).data, weights_checksum)
    return {
        **{name: zlib.crc32("\n".join(lines).encode()) for name, lines in texts.items()},
        WEIGHTS: weights_checksum,
    }
