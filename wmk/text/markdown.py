"""A document's words without the Markdown that wmk wrote for its styles."""

import re

_MARKUP = re.compile(r"(?m)^#{1,6} |\*{2,}|`|(?<![\w*])\*(?=\S)|(?<=\S)\*(?![\w*])")


def without_markdown(text: str) -> str:
    return _MARKUP.sub("", text)
