"""Counts steps and seconds, and shows the rate and the time left."""

from __future__ import annotations

import time
from contextlib import contextmanager
from typing import Any, Iterator

from skipthought.base.console import counted, duration, log, progress_bar
from skipthought.estimator.model_fn import objectives_of
from skipthought.estimator.plan import Plan
from skipthought.model.storage.run import Progress


class Meter:
    """Keeps `progress.step` and `progress.seconds` up to date."""

    def __init__(self, plan: Plan, progress: Progress) -> None:
        self._plan = plan
        self._progress = progress
        self._steps: list[dict[str, float]] = []  # the values of each since the last row
        self._has_forecast = False

    @contextmanager
    def running(self) -> Iterator[None]:
        plan = self._plan
        step = self._progress.step
        minutes = plan.config.train.max_minutes
        limits = [f"{plan.last_step:,} steps"] if plan.last_step else []
        limits += [f"{minutes:g} minutes"] if minutes else []
        action = f"Resuming at step {step:,}" if step else "Training"
        log.info(
            f"{action} for up to {' or '.join(limits) or 'any number of steps'}; an epoch is "
            f"{counted(round(plan.steps_per_epoch), 'step')}, with an evaluation every "
            f"{plan.checkpoint_every:,}"
        )
        if step >= plan.decay_steps:
            log.info(
                f"The learning rate reached its floor at step {plan.decay_steps:,}. To raise it "
                "again, set train.decay_steps to the step at which you now plan to end"
            )
        self._clock_zero = time.perf_counter() - self._progress.seconds
        self._first_step_done: tuple[int, float] | None = None
        self.restart_rate()
        layout = "{desc} {percentage:3.0f}%|{bar}| step {n_fmt}{postfix}"
        with progress_bar("Training", initial=step, total=plan.last_step, bar_format=layout) as bar:
            self._bar = bar
            yield

    def read_clock(self) -> float:
        self._progress.seconds = round(time.perf_counter() - self._clock_zero, 3)
        return self._progress.seconds

    def restart_rate(self) -> None:
        self._rate_start = time.perf_counter()

    def count_step(self, values: dict[str, float]) -> None:
        self._progress.step += 1
        self._steps.append(values)
        seconds = self.read_clock()
        self._first_step_done = self._first_step_done or (self._progress.step, seconds)
        forecast = self.forecast()
        if forecast:
            steps_left, seconds_left = forecast
            self._bar.total = self._progress.step + steps_left
            self._bar.set_postfix_str(
                f"training loss {values['loss']:.2f}, {duration(seconds_left)} left", refresh=False
            )
        self._bar.update()

    def training_row(self) -> dict[str, Any]:
        """The means and the rate since the last such row."""
        steps = len(self._steps)
        step = self._progress.step
        rate = steps * self._plan.batch_size / (time.perf_counter() - self._rate_start)
        means = {name: sum(each[name] for each in self._steps) / steps for name in self._steps[0]}
        self._steps.clear()
        self.restart_rate()
        forecast = self.forecast()
        if self._bar.disable or not self._has_forecast:
            left = f"; about {duration(forecast[1])} left" if forecast else ""
            loss = loss_text(means, self._plan)
            log.info(f"Step {step:,}: {loss}; {rate:,.0f} sentences/s{left}")
            self._has_forecast = bool(forecast)
        return {**self.stamp(), **means, "sentences_per_s": round(rate, 1)}

    def stamp(self) -> dict[str, Any]:
        return {"step": self._progress.step, "seconds": self.read_clock()}

    def forecast(self) -> tuple[int, float] | None:
        """Steps and seconds until the nearest limit. The first step, with start-up, is left out."""
        step = self._progress.step
        seconds = self._progress.seconds
        first_step, first_seconds = self._first_step_done or (step, seconds)
        if seconds <= first_seconds or step == first_step:
            return None
        pace = (seconds - first_seconds) / (step - first_step)
        minutes = self._plan.config.train.max_minutes
        last_step = self._plan.last_step
        left = [(last_step - step) * pace] if last_step else []
        left += [max(0, 60 * minutes - seconds)] if minutes else []
        return (round(min(left) / pace), min(left)) if left else None


def loss_text(row: dict[str, Any], plan: Plan, is_dev: bool = False) -> str:
    """A row's loss as the sum that it is."""
    prefix = "dev_" if is_dev else ""
    weights = plan.dev_weights if is_dev else plan.objective_weights
    terms = []
    for objective in objectives_of(plan, weights):
        weight = weights[objective.name]
        factor = "" if weight == 1 else f"{weight:g} × "
        term = f"{factor}{objective.name} {row[f'{prefix}{objective.name}_loss']:.3f}"
        note = objective.note(row, is_dev)
        terms.append(f"{term} ({note})" if note else term)
    total = row[f"{prefix}loss"]
    return f"{'dev' if is_dev else 'training'} loss {total:.3f} = {' + '.join(terms)}"
