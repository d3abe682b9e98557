"""A classifier's heads. Each is one file, and is named here."""

from typing import Dict, Type

from skipthought.modeling.heads.base import Head
from skipthought.modeling.heads.one_label import OneLabel

HEADS: Dict[str, Type[Head]] = {head.name: head for head in (OneLabel,)}
