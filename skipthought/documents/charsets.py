"""What the name of an encoding means in a page or a message, by WHATWG's Encoding Standard."""

from __future__ import annotations

import webencodings

from skipthought.files.reading import text_codec
from skipthought.system.errors import UserError

# The standard reads each as a wider encoding than Python's codec of that name does.
_WIDER = {"gbk": "gb18030", "euc-kr": "cp949", "shift_jis": "cp932", "big5": "big5hkscs"}


def codec_of(label: str) -> str | None:
    """Python's codec, or None if the name is unknown. Mail uses a few that browsers refuse."""
    encoding = webencodings.lookup(label)
    is_known = encoding and encoding.name not in ("replacement", "x-user-defined")
    try:
        return text_codec(
            _WIDER.get(encoding.name, encoding.codec_info.name) if is_known else label
        )
    except UserError:
        return None
