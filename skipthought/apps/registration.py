"""What the applications add to the framework's registries, as any plug-in would.

It is imported when a registry is first listed, so it must itself be quick to import.
"""

from typing import Any

from skipthought.config.schema import OBJECTIVES
from skipthought.evaluation.tasks import CHECKS, RANKERS, TABLE_TASKS
from skipthought.model.runtime import OPENERS
from skipthought.model.storage.card import CARD_FACTS
from skipthought.training import TRAINERS


@OPENERS.register("classifier")
def _open_classifier(runtime: Any) -> Any:
    from skipthought.apps.classify.classifier import Classifier

    return Classifier(runtime)


@CARD_FACTS.register("classifier")
def _list_labels(manifest: Any) -> Any:
    return {"Labels": manifest.classifier.get("labels")}


@CHECKS.register("HeldOutRows")
def _score_held_out_rows(runtime: Any) -> Any:
    from skipthought.apps.classify.evaluation import held_out_task

    return held_out_task(runtime)


@TABLE_TASKS.register("classifier")
def _score_labelled_table(*arguments: Any) -> Any:
    from skipthought.apps.classify.evaluation import table_task

    return table_task(*arguments)


@RANKERS.register("hybrid")
def _rank_as_an_index(*arguments: Any) -> Any:
    from skipthought.apps.search.searching import search_task

    return search_task(*arguments)


@TRAINERS.register("classifier")
def _classifier_trainer() -> Any:
    from skipthought.apps.classify.training import ClassifierTrainer

    return ClassifierTrainer


@TRAINERS.register("adding")
def _adding_trainer() -> Any:
    from skipthought.apps.classify.training import AddingTrainer

    return AddingTrainer


@OBJECTIVES.register("labels")
def _label_objective(name: str, config: Any) -> Any:
    from skipthought.apps.classify.network import Labels

    return Labels(name, config)
