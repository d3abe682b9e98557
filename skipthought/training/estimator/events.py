"""Rows of metrics, for TensorBoard."""

from __future__ import annotations

from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Callable, Iterator

from skipthought.backends.tensorflow.compat import quiet, tf


@contextmanager
def tensorboard_events(folder: Path, first_step: int) -> Iterator[Callable[[dict[str, Any]], None]]:
    """Yields a function that shows a row."""
    with quiet(), tf.Graph().as_default():  # the writer refuses to start in eager mode
        events = tf.summary.FileWriter(str(folder))

    def show(row: dict[str, Any]) -> None:
        summary = tf.Summary()
        for name, value in row.items():
            if isinstance(value, list):
                for position, item in enumerate(value, 1):
                    summary.value.add(tag=f"{name}/{position:02}", simple_value=item)
            elif name != "step":
                summary.value.add(tag=name, simple_value=value)
        events.add_summary(summary, row["step"])
        events.flush()

    with closing(events):
        # TensorBoard drops the events that a killed run wrote after this step.
        events.add_session_log(tf.SessionLog(status=tf.SessionLog.START), first_step + 1)
        yield show
