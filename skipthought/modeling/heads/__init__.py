"""A classifier's heads. Each is one file, and is named here."""

from typing import Dict, Type

from skipthought.modeling.heads.base import Head
from skipthought.modeling.heads.one_label import OneLabel
from skipthought.modeling.heads.several_labels import SeveralLabels

HEADS: Dict[str, Type[Head]] = {head.name: head for head in (OneLabel, SeveralLabels)}
