"""What a bundle's model.json says, and the other files that follow from it."""

from typing import Any, Dict, Optional

from pydantic import Field

from skipthought.base.schemas import Section
from skipthought.model.storage.design import Design
from skipthought.text.tokenizers import BUILT_IN, DEFINITION_FILE, TokenizerEntry

BUNDLE_FORMAT = 5

MANIFEST = "model.json"
WEIGHTS = "weights.safetensors"
CARD = "README.md"


class Combination(Section):
    """The model.json of a combined model, whose members are bundles in 1/, 2/ and so on."""

    format_version: int = Field(ge=1)
    members: int = Field(ge=2)


class Manifest(Design):
    by_sentence: bool = True  # false in models of format 1, which read a text as one sentence
    format_version: int = BUNDLE_FORMAT
    tokenizer: TokenizerEntry
    provenance: Dict[str, Any] = {}

    def text_files(self) -> Dict[str, Optional[int]]:
        definition = {} if self.tokenizer.name in BUILT_IN else {DEFINITION_FILE: None}
        return {**super().text_files(), **definition}
