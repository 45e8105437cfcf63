"""`wmk.evaluate`."""

import os
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, TypeAlias

from wmk.core.errors import WmkError
from wmk.detector import Detector, PathLike, TextOrIds, as_documents, as_paths, examiner_of
from wmk.evaluation.figures import Evaluation
from wmk.evaluation.measure import compare
from wmk.evaluation.samples import MAX_DOCUMENTS, Marked, Sample, edited_set, owner_of, read_sample
from wmk.inputs.options import ReadOptions

Texts: TypeAlias = PathLike | Iterable[TextOrIds] | Iterable[PathLike] | None


def evaluate(
    detector: Detector,
    unmarked: Texts = None,
    *,
    marked: Texts | Mapping[str, Texts] = None,
    edited: Mapping[str, Texts] | None = None,
    control: Texts = None,
    group_by: str | None = None,
    target_rate: float | None = None,
) -> list[Evaluation]:
    """Measure false alarms, power and cost as `wmk evaluate` does, for each watermark.

    Each set of texts is a list of texts or of token ids, or else the paths of files and folders.

    Args:
        unmarked: For false alarms. Power alone needs none.
        marked: For power. With several watermarks, map each one's name to its texts.
        edited: Sets of edited copies by name, which with several watermarks is `WATERMARK:NAME`.
        control: For cost: paths to unmarked replies to the marked texts' prompts.
        group_by: Give the rates for each value of this JMESPath expression in the files' records.
        target_rate: Find the alpha that gives this false-alarm rate. The default is alpha.

    Raises:
        WmkError: A text cannot be read, or a watermark has none to be measured on.
    """
    if not isinstance(detector, Detector):
        raise WmkError("evaluate takes a Detector first, as in evaluate(Detector(key=...), texts)")
    setup = examiner_of(detector).setup
    names = [watermark.name for watermark in setup.watermarks]
    read = partial(_sample, options=ReadOptions(group_by=group_by))
    originals, copies = {}, {name: dict[str, Sample]() for name in names}
    labelled: Mapping[Any, Texts] = marked if isinstance(marked, Mapping) else {None: marked}
    for label, texts in labelled.items():
        if (sample := read(texts, only_answers=True)).documents:
            originals[owner_of(label, names, "the marked text", "{WATERMARK: texts}")] = sample
    for label, texts in (edited or {}).items():
        owner, name = edited_set(label, names)
        copies[owner][name] = read(texts, only_answers=True)
        if not copies[owner][name].documents:
            raise WmkError(f"the edited set {label!r} is empty; give it some texts")
    sets = {
        name: Marked(originals.get(name, Sample()), copies[name])
        for name in names
        if name in originals or copies[name]
    }
    negatives, controls = read(unmarked, only_answers=False), read(control, only_answers=True)
    return compare(setup, negatives, sets, controls, target_rate)


def _is_path(item: object) -> bool:
    return isinstance(item, os.PathLike) or (isinstance(item, str) and os.path.exists(item))


def _sample(texts: Texts, *, options: ReadOptions, only_answers: bool) -> Sample:
    if isinstance(texts, str) and not os.path.exists(texts):
        raise WmkError("a single string must be a path that exists; put texts in a list")
    given: Any = [texts] if isinstance(texts, str | os.PathLike) else () if texts is None else texts
    if isinstance(given, list | tuple) and given and all(map(_is_path, given)):
        return read_sample(as_paths(given), options, MAX_DOCUMENTS, only_answers=only_answers)
    documents = list(as_documents(given, None))
    if documents and options.group_by:
        raise WmkError("group_by reads the records of files; give paths, and not lists of texts")
    for document in documents:
        if document.error:
            raise WmkError(document.error)
    return Sample(documents)
