"""The checks that a run which has started can go on from the files that it is given now."""

from __future__ import annotations

from pathlib import Path

from skipthought.apps.classify.labelled import Labelled
from skipthought.base.console import counted, listed, log
from skipthought.base.errors import UserError
from skipthought.base.schemas import as_list
from skipthought.base.writing import remove
from skipthought.config.schema import Config
from skipthought.corpus.store import Corpus
from skipthought.model.storage.bundle import Bundle
from skipthought.model.storage.run import Run
from skipthought.text.vocab import hashed, is_hashed
from skipthought.training.cache import Inputs
from skipthought.training.settings import cannot_resume, saved_config
from skipthought.training.sources import Sources


def check_same_sources(run: Run, sources: Sources, before: Inputs) -> None:
    """`before` has the inputs of the parts that the run was trained on."""
    digests = {**sources.text_digests, "embedding.init": sources.init}
    changed = [key for key, digest in digests.items() if before.get(key, digest) != digest]
    if not changed:
        return
    difference = f"the content of {' and '.join(changed)} has changed"
    if sources.labels_digest and "data.corpus" in changed:
        files = [Path(path).name for path in as_list(saved_config(run).data.corpus)]
        difference += f". Only labels may change, and it had the texts of {listed(files)}"
    raise cannot_resume(run, difference)


def check_lost_labels(run: Run, config: Config, labelled: Labelled) -> None:
    before = Labelled.open(run.labelled).rows.texts
    if len(labelled.rows.texts) >= len(before):
        return
    lost = counted(len(set(before) - set(labelled.rows.texts)), "text")
    named = as_list(config.data.corpus)
    earlier = as_list(saved_config(run).data.corpus)
    dropped = [Path(path).name for path in earlier if path not in named]
    if dropped and set(named) & set(earlier):
        raise UserError(
            f"data.corpus no longer names {listed(dropped)}, so {lost} would lose labels. "
            "Name every file, or choose another --run-dir."
        )
    log.warning(f"{lost} had a label, and no longer do.")


def check_same_corpus(run: Run, corpus: Corpus, trained: Bundle) -> None:
    """`prepared/` was made again. It must be of the text that the model was trained on."""
    lexicon = trained.lexicon
    recorded = trained.manifest.provenance["corpus"]["train"]
    sides = [(corpus, lexicon.vocabulary), (corpus.decoded, lexicon.decoder_vocabulary)]
    has_other_words = trained.manifest.architecture and any(
        _as_hashes(theirs.tokens[: len(side.vocabulary)]) != _as_hashes(side.vocabulary.tokens)
        for side, theirs in sides
    )
    if has_other_words or recorded["tokens"] != corpus.statistics["train"]["tokens"]:
        remove(run.prepared)
        raise cannot_resume(run, "data.corpus now gives another vocabulary or length")


def _as_hashes(tokens: list[str]) -> list[str]:
    """A bundle spells only some of its words."""
    return [token if is_hashed(token) else hashed(token) for token in tokens]
