"""What a bundle's model.json says, and the other files that follow from it."""

from typing import Any, Dict

from pydantic import Field

from skipthought.modeling.architecture import Design
from skipthought.system.schemas import Section
from skipthought.text.tokenizers import TokenizerEntry

BUNDLE_FORMAT = 3

MANIFEST, WEIGHTS, CARD = "model.json", "weights.safetensors", "README.md"
VOCABULARY, TARGET_VOCABULARY = "vocab.txt", "target-vocab.txt"
TERMS, TEACHER_TOKENIZER = "terms.txt", "teacher-tokenizer.json"


class Combination(Section):
    """The model.json of a combined model, whose members are bundles in 1/, 2/ and so on."""

    format_version: int = Field(ge=1)
    members: int = Field(ge=2)


class Manifest(Design):
    format_version: int = BUNDLE_FORMAT
    tokenizer: TokenizerEntry
    provenance: Dict[str, Any] = {}

    def token_lists(self) -> Dict[str, int]:
        """The files that list tokens, and how many each must have."""
        sizes = {
            VOCABULARY: self.token_count,
            TARGET_VOCABULARY: self.architecture.target_vocab_size if self.architecture else 0,
            TERMS: self.terms.known if self.terms else 0,
        }
        return {name: size for name, size in sizes.items() if size}
