"""A bundle's README.md: a model card in Hugging Face's form."""

from __future__ import annotations

import json
from typing import Any, Callable, Sequence

from skipthought.base.console import printable
from skipthought.base.registry import Registry
from skipthought.model.storage.bundle import Bundle
from skipthought.model.storage.manifest import Manifest
from skipthought.network.architecture import Architecture
from skipthought.network.encoders import BUILT_IN

SCORES = "scores"  # their key in the provenance
# Each gives more of a card's facts, by their labels.
CARD_FACTS: Registry[Callable[[Manifest], dict[str, Any]]] = Registry("card's facts")
_CARD = """\
---
library_name: skipthought
pipeline_tag: feature-extraction
tags: [skip-thought, sentence-similarity]
---

# A skip-thought sentence encoder

It turns a raw sentence or document into a float32 vector of size {dimension:,} and unit length.

```python
import skipthought

model = skipthought.load("hf:OWNER/NAME")  # or this folder's path
vectors = model.encode(["One sentence.", "Another."])
```

## How it was made

{facts}

`skipthought info` lists every setting, and `skipthought evaluate` scores it on your own data.
{scores}
## Limits

It knows the language and the field of its training text, and carries that text's biases. Its
vocabulary lists the words that the text repeats, names included, and hashes of the others.
The terms of that text, and of any pretrained
word vectors or teacher, may apply to it.
"""
_SCORES_SECTION = """
## Scores

Each is × 100, with those of the baselines that took no training. Passages, Neighbors, Pairs and
HeldOutRows are checks on text that was held out of its own training corpus.

{lines}
"""


def model_card(members: Sequence[Bundle]) -> str:
    # An indented block of JSON values, so that no file's name can become markup.
    blocks = [
        "\n".join(
            f"    {label + ':':20} {json.dumps(value, ensure_ascii=False)}"
            for label, value in _facts(member.manifest).items()
            if value is not None
        )
        for member in members
    ]
    dimension = sum(member.dimension for member in members)
    facts = "\n\nJoined with:\n\n".join(blocks)
    # A member's scores are not those of a combined model.
    scores = members[0].manifest.provenance.get(SCORES) if len(members) == 1 else None
    return _CARD.format(dimension=dimension, facts=facts, scores=_scores(scores) if scores else "")


def _scores(scores: dict[str, Any]) -> str:
    lines = []
    for task, entry in scores.items():
        split = ", dev" if entry["split"] == "dev" else ""
        controls = "".join(f"; {name} {score:.1f}" for name, score in entry["controls"].items())
        line = f"{task} ({entry['metric']}{split}): {entry['score']:.1f}{controls}"
        lines.append(f"    {printable(line)}")
    return _SCORES_SECTION.format(lines="\n".join(lines))


def _encoder(shape: Architecture) -> str:
    if shape.encoder not in BUILT_IN:
        return f"{shape.encoder} of size {shape.hidden_size}. Import its plug-in before `load`"
    return f"{shape.encoder.upper()} of size {shape.hidden_size}"


def _facts(member: Manifest) -> dict[str, Any]:
    def recorded(*keys: str) -> Any:
        value: Any = member.provenance
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return round(value, 1) if isinstance(value, float) else value

    network: Any = member.network and {
        "Encoder": _encoder(member.shape),
        "Layers": member.shape.layers,
        "Pooling": member.shape.pooling,
        "Decoders": ["translation"] if member.shape.target_vocab_size else member.shape.decoders,
        "Vocabulary": member.network.token_count,
        "Word vectors": recorded("settings", "embedding.init"),
    }
    is_classifier = member.classifier and "classifier" in CARD_FACTS
    licence = recorded("teacher", "licence") or "not stated"
    return {
        "Channels' shares": member.channels,
        **(CARD_FACTS["classifier"](member) if is_classifier else {}),
        "Terms": member.terms.known if member.terms else None,
        **(network or {}),
        "Teacher": recorded("teacher", "name"),
        "Teacher's licence": recorded("teacher") and licence,
        "Expanded from": member.expansion.source if member.expansion else None,
        "Training sentences": recorded("corpus", "train", "sentences"),
        "Steps": recorded("step"),
        "Dev perplexity": recorded("dev_perplexity"),
    }
