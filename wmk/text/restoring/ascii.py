"""A quick look at what is unusual in a text."""

import numpy as np

from wmk.core.arrays import Array, Ints

_ASCII = bytes(range(128))


def beyond_ascii(text: str) -> str:
    """Its characters outside ASCII, in order. Ten times quicker than a regex over the whole."""
    if text.isascii():
        return ""
    return (
        text.encode(errors="surrogatepass").translate(None, _ASCII).decode(errors="surrogatepass")
    )


def code_points_beyond_ascii(utf8: Array) -> tuple[Array, Ints]:
    """The same for a whole batch's bytes, with the byte at which each character starts."""
    places = np.flatnonzero(utf8 >= 0x80)
    values = utf8[places]
    code_points = np.frombuffer(values.tobytes().decode().encode("utf-32-le"), "<u4")
    return code_points, places[values >= 0xC0]
