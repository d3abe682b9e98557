"""Stand-ins for the classes that earlier pickles name. The package's `__init__` leads them here.

From format 2 on, a model is pickled as plain data, and names only `Model` and `unpickled_bundle`.
"""

from __future__ import annotations

from typing import Any

from skipthought.model.storage.bundle import Bundle as CurrentBundle
from skipthought.model.storage.bundle import unpickled_bundle
from skipthought.network.channels import TARGET_VOCABULARY, VOCABULARY


class _Settings:
    """Stands for a pydantic model, and keeps only its fields."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.fields = state["__dict__"]


Architecture = Channels = Expansion = _Settings


class Bundle(CurrentBundle):
    def __setstate__(self, old: dict[str, Any]) -> None:
        content = {
            **{name: old[name] and old[name].fields for name in ("architecture", "channels")},
            "format_version": 1,
            "expansion": old["expansion"] and old["expansion"].fields,
            "tokenizer": vars(old["tokenizer"]),
            "provenance": old["provenance"],
        }
        lists = {VOCABULARY: old["vocabulary"], TARGET_VOCABULARY: old["target_vocabulary"]}
        files = {name: vocabulary.tokens for name, vocabulary in lists.items() if vocabulary}
        vars(self).update(vars(unpickled_bundle(content, files, old["weights"])))
