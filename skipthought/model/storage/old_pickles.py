"""Stand-ins for the modules and classes that earlier pickles name.

From format 2 on, a model is pickled as plain data, and names only `Model` and `unpickled_bundle`.
"""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any

from skipthought.model.storage.bundle import Bundle, unpickled_bundle
from skipthought.network.channels import TARGET_VOCABULARY, VOCABULARY


class _Settings:
    """Stands for a pydantic model, and keeps only its fields."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.fields = state["__dict__"]


class _OldBundle(Bundle):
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


class _TransformerModule(ModuleType):
    @property
    def SkipThoughtTransformer(self) -> type:
        return sys.modules["skipthought"].SkipThoughtTransformer  # which imports scikit-learn


def register_old_names() -> None:
    module = ModuleType(__name__)
    vars(module).update(dict.fromkeys(["Architecture", "Channels", "Expansion"], _Settings))
    vars(module).update(Bundle=_OldBundle)
    for name in ("architecture", "bundle", "bundle.contents", "bundle.manifest"):
        sys.modules[f"skipthought.{name}"] = module
    sys.modules["skipthought.storage.bundle"] = sys.modules[Bundle.__module__]
    sys.modules["skipthought.transformer"] = _TransformerModule("skipthought.transformer")
