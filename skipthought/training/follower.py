"""A cluster's worker that is not the chief: it steps, and writes nothing."""

from __future__ import annotations

from skipthought.cluster import Cluster
from skipthought.config.parsing import build_config, read_settings
from skipthought.console import log
from skipthought.errors import UserError
from skipthought.run import Run
from skipthought.signals import Interruption
from skipthought.training.plan import make_plan
from skipthought.training.preparation import Prepared


class Follower:
    def __init__(self) -> None:
        self.interruption = Interruption()

    def follow(self, run: Run, cluster: Cluster) -> None:
        """The settings are the chief's, whatever this process was given."""
        cluster.wait_for_chief()
        if not run.exists() or not run.config.exists():
            raise UserError(
                f"The chief has started, but its run is not in {run.path}. Give every worker the "
                "same --run-dir, on a file system that they share."
            )
        prepared = Prepared.open(run)
        plan = make_plan(build_config(read_settings(run.config)), prepared)
        self._step = run.progress().step
        with self.interruption.listening():
            plan.steps(prepared, cluster).run(run.checkpoints, self._step, self)
        log.info(f"The chief stopped at step {self._step:,}")

    def after_step(self, loss: float) -> None:
        self._step += 1

    def is_done(self) -> bool:
        return False  # the chief decides
