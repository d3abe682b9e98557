"""The channels. Each turns texts into one block of the sentence vector, at unit length."""

from typing import Dict, Type

from skipthought.modeling.channels.base import Channel
from skipthought.modeling.channels.sif import SifChannel
from skipthought.modeling.channels.teacher import TeacherChannel
from skipthought.modeling.channels.thought import ThoughtChannel
from skipthought.modeling.channels.word import WordChannel

# By their names in model.json. The blocks of a vector stand in this order.
CHANNELS: Dict[str, Type[Channel]] = {
    channel.name: channel for channel in (ThoughtChannel, SifChannel, WordChannel, TeacherChannel)
}
