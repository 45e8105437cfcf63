"""The names that pages and mail give their encodings."""

import codecs


def codec(label: str | None, otherwise: str) -> str:
    """The encoding that a page or a mail declares, as browsers understand its name."""
    try:
        name = codecs.lookup(label or otherwise).name
        b"a".decode(name, "replace")
    except (LookupError, ValueError):
        return otherwise
    return {"ascii": otherwise, "iso8859-1": "cp1252", "gb2312": "gb18030"}.get(name, name)
