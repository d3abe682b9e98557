"""What TensorBoard shows of a run: its metrics, its settings and its decoded samples."""

from __future__ import annotations

import textwrap
from pathlib import Path
from typing import Any

from skipthought.base.charts import position_chart
from skipthought.base.errors import TrainingError
from skipthought.network.tensorflow.compat import failing_as, quiet, tf

# The charts of the tab "Custom scalars", each with a pattern of the metrics that it compares.
_COMPARISONS = {
    "Previous against next": "(dev_)?(previous|next)_loss",
    "Training against dev": "(dev_)?loss$",
}


class Events:
    def __init__(self, folder: Path, first_step: int) -> None:
        self._folder = folder
        with quiet(), tf.Graph().as_default():  # the writer refuses to start in eager mode
            self._writer = tf.summary.FileWriter(str(folder))
        # TensorBoard drops the events that a killed run wrote from this step on.
        self._writer.add_session_log(tf.SessionLog(status=tf.SessionLog.START), first_step)
        self._add_string("custom_scalars__config__", _layout(), "custom_scalars", first_step)

    def add_metrics(self, row: dict[str, Any]) -> None:
        summary = tf.Summary()
        for name, value in row.items():
            if isinstance(value, list):
                chart = tf.Summary.Image(encoded_image_string=position_chart(value))
                summary.value.add(tag=name, image=chart)
            elif name != "step":
                summary.value.add(tag=name, simple_value=value)
        self._write(summary, row["step"])

    def add_text(self, name: str, text: str, step: int) -> None:
        """TensorBoard reads it as Markdown, in which an indented block stays as it is."""
        block = textwrap.indent(text, "    ")
        self._add_string(name, block.encode("utf-8", "replace"), "text", step)

    def close(self) -> None:
        self._writer.close()

    def _add_string(self, name: str, content: bytes, plugin: str, step: int) -> None:
        summary = tf.Summary()
        value = summary.value.add(tag=name, tensor=tf.make_tensor_proto(content))
        value.metadata.plugin_data.plugin_name = plugin
        self._write(summary, step)

    def _write(self, summary: Any, step: int) -> None:
        with failing_as(TrainingError, self._folder):
            self._writer.add_summary(summary, step)
            self._writer.flush()


def _layout() -> bytes:
    from tensorboard.plugins.custom_scalar.layout_pb2 import Layout

    layout = Layout()
    losses = layout.category.add(title="Losses")
    for title, pattern in _COMPARISONS.items():
        losses.chart.add(title=title).multiline.tag.append(pattern)
    return layout.SerializeToString()
