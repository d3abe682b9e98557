"""The channels. Each turns texts into one block of the sentence vector, at unit length."""

from typing import Dict, Type

from skipthought.network.channels import Channel, SifChannel, ThoughtChannel
from skipthought.teachers.channel import TeacherChannel
from skipthought.word_channel.channel import WordChannel

# By their names in model.json. The blocks of a vector stand in this order.
CHANNELS: Dict[str, Type[Channel]] = {
    channel.name: channel for channel in (ThoughtChannel, SifChannel, WordChannel, TeacherChannel)
}
