"""Keys that should not be deployed."""

from wmk.config.published_keys import is_published
from wmk.core.notes import Note
from wmk.schemes.keys import Key

_SEARCHABLE = 2**40  # a random key is below this once in 16 million times
_REMEDY = "make a random one with wmk init"


def key_warning(key: Key) -> Note | None:
    if is_published(key.numbers):
        sentence = (
            "the key is a published example or default, so anyone can forge or strip the mark"
        )
        return Note("published_key", sentence, _REMEDY)
    if min(map(abs, key.numbers)) < _SEARCHABLE:
        sentence = (
            "the key is small, so anyone who has marked text can search for it, and then forge or "
            "strip the mark"
        )
        return Note("small_key", sentence, _REMEDY)
    return None
