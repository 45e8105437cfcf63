"""What wmk has to say besides its numbers. Code goes by a note's fields, never by its English."""

from collections.abc import Callable, Sequence

import msgspec


class Note(msgspec.Struct, frozen=True, gc=False):
    """A remark on a result or a run, or the message of an error. `str` gives it whole."""

    code: str
    sentence: str  # it names no flag, since a client of the service has no command line
    remedy: str = ""  # the command line's: a clause such as "see --field", or a sentence
    # For a note, what a statement says, if it must say anything. For an error, what a person who
    # has no command line is told in place of `sentence`.
    for_layperson: str = ""

    def __str__(self) -> str:
        if not self.remedy:
            return self.sentence
        if self.remedy[0].isupper():
            return f"{self.sentence} {self.remedy}"
        if self.sentence.endswith("."):
            return f"{self.sentence[:-1]}; {self.remedy}."
        return f"{self.sentence}; {self.remedy}"

    @property
    def for_client(self) -> str:
        """An error's cause, for someone who has no command line and so can use no remedy."""
        return self.for_layperson or self.sentence

    def without_remedy(self) -> "Note":
        return Note(self.code, self.sentence, "", self.for_layperson)

    def censored(self, conceal: Callable[[str], str]) -> "Note":
        """With `conceal` applied to all its words, which may quote a record that holds a key."""
        return Note(self.code, *map(conceal, (self.sentence, self.remedy, self.for_layperson)))


def caveat(code: str, sentence: str, remedy: str = "") -> Note:
    """A note that limits a result, and is plain enough for a statement as it is."""
    return Note(code, sentence, remedy, for_layperson=sentence)


def first_few(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def at_line(source: str | None, line: int | None) -> str:
    return f"{source}:{line}" if line else str(source)
