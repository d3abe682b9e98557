"""A cluster's worker that is not the chief: it steps, and writes nothing."""

from __future__ import annotations

from skipthought.config.parsing import build_config, read_settings
from skipthought.storage.run import Run
from skipthought.system.console import log
from skipthought.system.errors import UserError
from skipthought.system.signals import Interruption
from skipthought.training.cluster import Cluster
from skipthought.training.estimator.stepping import Step, place_training, run_steps
from skipthought.training.plan import Plan
from skipthought.training.preparation import Prepared


def follow(run: Run, cluster: Cluster) -> None:
    """The settings are the chief's, whatever this process was given."""
    if not run.exists() or not run.config.exists():
        raise UserError(
            f"The chief has started, but its run is not in {run.path}. Give every worker the "
            "same --run-dir, on a file system that they share."
        )
    plan = Plan(build_config(read_settings(run.config)), Prepared.open(run))
    progress, interruption = run.progress(), Interruption()

    def count(_: Step) -> bool:
        progress.step += 1
        return False  # the chief decides when to stop

    with interruption.listening():
        placement = place_training(plan, cluster)
        run_steps(plan, placement, run.checkpoints, progress.step, interruption, count)
    log.info(f"The chief stopped at step {progress.step:,}")
