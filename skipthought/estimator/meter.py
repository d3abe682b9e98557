"""Counts steps and seconds, and shows the rate and the time left."""

from __future__ import annotations

import time
from contextlib import contextmanager
from typing import Any, Iterator

from skipthought.estimator.plan import Plan
from skipthought.storage.run import Progress
from skipthought.system.console import counted, duration, log, progress_bar


class Meter:
    """Keeps `progress.step` and `progress.seconds` up to date."""

    def __init__(self, plan: Plan, progress: Progress) -> None:
        self._plan = plan
        self._progress = progress
        self._losses: list[float] = []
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

    def count_step(self, loss: float) -> None:
        self._progress.step += 1
        self._losses.append(loss)
        seconds = self.read_clock()
        self._first_step_done = self._first_step_done or (self._progress.step, seconds)
        forecast = self._forecast()
        if forecast:
            steps_left, seconds_left = forecast
            self._bar.total = self._progress.step + steps_left
            self._bar.set_postfix_str(
                f"loss {loss:.2f}, {duration(seconds_left)} left", refresh=False
            )
        self._bar.update()

    def training_row(self) -> dict[str, Any]:
        """The mean loss and the rate since the last such row."""
        steps = len(self._losses)
        step = self._progress.step
        rate = steps * self._plan.batch_size / (time.perf_counter() - self._rate_start)
        loss = sum(self._losses) / steps
        self._losses.clear()
        self.restart_rate()
        forecast = self._forecast()
        if self._bar.disable or not self._has_forecast:
            left = f"; about {duration(forecast[1])} left" if forecast else ""
            log.info(f"Step {step:,}: loss {loss:.3f}, {rate:,.0f} sentences/s{left}")
            self._has_forecast = bool(forecast)
        return {**self.stamp(), "loss": loss, "sentences_per_s": round(rate, 1)}

    def stamp(self) -> dict[str, Any]:
        return {"step": self._progress.step, "seconds": self.read_clock()}

    def _forecast(self) -> tuple[int, float] | None:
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
