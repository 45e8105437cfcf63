"""What each kind of run makes of the texts that the rule finds.

the run                   beside a known shape      no known shape
no gate                   a note names the field    documents, with a note
--expect unwatermarked    `prompt` or `other`       documents, with a note
--expect watermarked      a note                    an error (see `Assembler`)
"""

from functools import lru_cache

from wmk.core.notes import Note, caveat
from wmk.inputs.document import Document, Part
from wmk.inputs.options import ReadOptions
from wmk.inputs.records.extracted import Consumed, Found
from wmk.inputs.records.field_names import is_of_a_prompt, may_be_output
from wmk.inputs.records.leaves import LITERAL_STARTS, Leaves, Text
from wmk.inputs.records.prose import SHORTEST_PROSE

_FIELDS_NAMED = 5
_REMEMBERED_PROMPTS = 1 << 16


class OtherStrings:
    """For one file, or one shard of it."""

    def __init__(self, options: ReadOptions, *, named_as_prose: bool) -> None:
        self._scans_all, self._named_as_prose = options.scan_other_text, named_as_prose
        self._prompts: set[int] = set()
        self.are_scanned = options.scan_other_text or named_as_prose

    def leaves_of(self, value: object, found: Found) -> Leaves:
        """Those of a value in which a shape has `found` something."""
        skip: set[object] = set()
        is_long = False
        for item in found:
            if isinstance(item, Document):
                text = item.text or ""
                is_piece = len(text) < SHORTEST_PROSE
                is_long = is_long or not is_piece
                if not (self.are_scanned and (is_piece or text.startswith(LITERAL_STARTS))):
                    skip.add(id(text))
                if item.logprobs:
                    skip.add("logprobs")
            elif isinstance(item, Consumed):
                skip.add(id(item.value))
        # Short strings are wanted only where a later record may continue them.
        may_continue = self._scans_all and not is_long
        leaves = Leaves()
        leaves.add(value, "", skip, 1 if may_continue else SHORTEST_PROSE)
        return leaves

    def beside(self, parts: list[Document], leaves: Leaves, read: list[str]) -> list[Document]:
        """The further documents of a known shape's record. Otherwise its `parts` get a note."""
        if not self.are_scanned:
            _name_unread(parts, leaves.paths_with_text(read))
            return []
        for path, strings in leaves.columns.items() if self._prompts else ():
            strings[:] = [s for s in strings if hash((path, s)) not in self._prompts]
        texts, documents = leaves.texts(read), []
        if self._named_as_prose:  # a model may have written a file such as answer.txt, JSON and all
            documents = [_document(text, "answer") for text in texts if may_be_output(text.path)]
            texts = [text for text in texts if not may_be_output(text.path)]
        if self._scans_all:
            documents += self.documents(texts, has_shape=True)
        else:
            _name_unread(parts, list(dict.fromkeys(text.path for text in texts)))
        for document in documents if parts else ():
            document.id = parts[0].id
        return documents

    def documents(self, texts: list[Text], *, has_shape: bool) -> list[Document]:
        """They share one alpha."""
        documents = []
        for text in texts:
            if not has_shape:
                documents.append(_document(text, "other" if text.is_syntax else "answer"))
            elif not is_of_a_prompt(text.path):
                documents.append(_document(text, "other"))
            elif self._is_new(text):
                documents.append(_document(text, "prompt"))
        for document in documents:
            document.sharing_alpha = len(documents)
        return documents

    def _is_new(self, prompt: Text) -> bool:
        if (digest := hash(prompt[:2])) in self._prompts:
            return False
        if len(self._prompts) >= _REMEMBERED_PROMPTS:
            self._prompts.clear()
        self._prompts.add(digest)
        return True


def _name_unread(parts: list[Document], paths: list[str]) -> None:
    if paths:
        note = _unread_note(tuple(paths[:_FIELDS_NAMED]))
        for document in [part for part in parts if part.part == "answer"] or parts:
            document.notes += (note,)


def _document(text: Text, part: Part) -> Document:
    # Half of a surrogate pair, in a field that nobody asked for, must not be an error.
    whole = text.text if text.text.isascii() else text.text.encode(errors="replace").decode()
    return Document(whole, part=part, notes=(_place_note(text.path, part == "answer"),))


@lru_cache(maxsize=1024)
def _place_note(path: str, is_guess: bool) -> Note:
    place = f"This is the text in the field {path[:120]}" if path else "This is the record's text"
    if is_guess:
        return caveat("other_string", f"{place}, which a model may have written.", "see --field")
    return caveat("other_string", f"{place}.")


@lru_cache(maxsize=1024)
def _unread_note(paths: tuple[str, ...]) -> Note:
    listed = ", ".join(path[:80] or "the record" for path in paths)
    return caveat("unread_field", f"The text in {listed} was not read.", "see --field")
