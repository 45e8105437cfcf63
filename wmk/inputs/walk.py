"""The files of a folder, in a stable order, and which of them are passed over."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from wmk.core.errors import WmkError
from wmk.inputs.containers import plain, starts_as_container
from wmk.inputs.containers.file import Member, Read
from wmk.inputs.containers.unreadable import OLE, is_office_document
from wmk.inputs.options import ReadOptions
from wmk.inputs.passed_over import PassedOver, Reason

_Rules = list[tuple[Path, GitIgnoreSpec]]  # each .gitignore with its folder, outermost first
_BOOKKEEPING = frozenset({".git", ".gitignore"})

_HEAD = 8192
_SECRET_FILE = re.compile(r".*\.(?:key|pem|env)|wmk\.toml|\.envrc|\.env\..*", re.DOTALL)
# What Finder, Windows Explorer, Microsoft Office and LibreOffice leave beside people's files.
_SYSTEM_FILE = re.compile(r"\.ds_store|\._.+|(?:eh)?thumbs\.db|desktop\.ini|~\$.+|\.~lock\..+#")
_COMMENT = re.compile(r"^[ \t]*+#.*", re.MULTILINE)
# A setting, a PEM block, a long number, a list of numbers, or a string that is no word.
_MAY_BE_SECRET = re.compile(
    r"=|-----|\d{5}|\d[, ]++\d++[, ]++\d|[\w+/]{20}|[a-z]\d|(?:key|pass\w*|secret|token) *:",
    re.IGNORECASE | re.ASCII,
)
_SENTENCE_END = re.compile(r"[a-z]{2}[.!?]\s")
_FEWEST_WORDS, _FEWEST_SENTENCES = 40, 2  # more than a passphrase has


def _patterns(flag: str, lines: Sequence[str]) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines(lines)
    except ValueError:
        raise WmkError(f"{flag} takes patterns as in .gitignore, such as '*.jsonl'") from None


def _gitignore(folder: Path) -> _Rules:
    try:
        lines = (folder / ".gitignore").read_text("utf-8-sig", "replace").splitlines()
        return [(folder, GitIgnoreSpec.from_lines(lines))]
    except (OSError, ValueError):
        return []  # ignoring nothing only scans more


def _relative(path: Path, folder: Path, is_folder: bool) -> str:
    return path.relative_to(folder).as_posix() + "/" * is_folder


def _is_ignored(rules: _Rules, path: Path, is_folder: bool) -> bool:
    for folder, spec in reversed(rules):
        verdict = spec.check_file(_relative(path, folder, is_folder)).include
        if verdict is not None:
            return verdict
    return False


def _inherited_rules(folder: Path) -> _Rules:
    """Those of the repository around `folder`. If they ignore it, naming it overrides them."""
    rules: _Rules = []
    for parent in (folder, *folder.parents):
        if parent != folder:
            rules = _gitignore(parent) + rules
        if (parent / ".git").exists():
            return [] if rules and _is_ignored(rules, folder, True) else rules
    return []


def _start_of(path: Path, size: int) -> bytes:
    if not path.is_file():  # a pipe would block
        return b""
    with path.open("rb") as stream:
        return stream.read(size)


class Walker:
    def __init__(self, options: ReadOptions, passed_over: PassedOver) -> None:
        self._include = _patterns("--include", options.include) if options.include else None
        self._exclude = _patterns("--exclude", options.exclude)
        self._own = {os.path.realpath(path) for path in options.own_files}
        self._passed_over = passed_over

    def files(self, folder: Path) -> Iterator[tuple[Path, OSError | None]]:
        """Each file; or a folder that cannot be listed, with the reason."""
        root = folder.resolve()
        for path, found in self._walk(root, root, _inherited_rules(root)):
            shown = folder / path.relative_to(root)
            if isinstance(found, str):
                # A report that is being written has this process's number in its name.
                self._passed_over.add(found, str(shown).removesuffix(f".{os.getpid()}.partial"))
            else:
                yield shown, found

    def reason_to_pass_member(self, archive: str, member: Member) -> Reason | None:
        """--include chose the archive, and so does not choose among its members."""
        path = PurePosixPath(member.name.replace("\\", "/"))
        if reason := _reason_in_name(path.name, member.open):
            return reason
        is_bookkeeping = not _BOOKKEEPING.isdisjoint(path.parts)
        names = (path, PurePosixPath(Path(archive).name, path), PurePosixPath(archive, path))
        return "ignored" if is_bookkeeping or any(map(self._exclude.match_file, names)) else None

    def _walk(
        self, root: Path, folder: Path, rules: _Rules
    ) -> Iterator[tuple[Path, Reason | OSError | None]]:
        try:
            children = sorted(folder.iterdir(), key=lambda path: path.name)
        except OSError as error:
            yield folder, error
            return
        rules = rules + _gitignore(folder)
        for path in children:
            if path.name in _BOOKKEEPING:
                continue
            is_folder = path.is_dir()
            reason = self._reason_to_pass(path, root, rules, is_folder)
            if is_folder and not reason:
                yield from self._walk(root, path, rules)
            else:
                yield path, reason

    def _reason_to_pass(
        self, path: Path, root: Path, rules: _Rules, is_folder: bool
    ) -> Reason | None:
        if not is_folder and os.path.realpath(path) in self._own:
            return "wmk_files"
        if not is_folder and (
            reason := _reason_in_name(path.name, lambda: partial(_start_of, path))
        ):
            return reason
        relative = _relative(path, root, is_folder)
        unwanted = self._include and not is_folder and not self._include.match_file(relative)
        if unwanted or self._exclude.match_file(relative) or _is_ignored(rules, path, is_folder):
            return "ignored"
        # A linked folder can loop, and a pipe can block. A broken link is read, and so reported.
        if path.is_symlink() if is_folder else path.exists() and not path.is_file():
            return "special_files"
        return None


def _reason_in_name(name: str, open_file: Callable[[], Read]) -> Reason | None:
    """`.key` is also Keynote's suffix, and anything may be named as a lock file is."""
    is_secret = _SECRET_FILE.fullmatch(name.lower())
    if not (is_secret or _SYSTEM_FILE.fullmatch(name.lower())):
        return None
    try:
        head = open_file()(_HEAD)
    except (WmkError, OSError):
        head = b""
    if is_secret:
        return None if _is_document(head) else "wmk_files"
    is_document = starts_as_container(head) and head[:4] != OLE  # the wrapping of Thumbs.db too
    return None if is_document or plain.prose_in_bytes(head) else "system_files"


def _is_document(head: bytes) -> bool:
    """In doubt it is not, since a secret must never be shown."""
    if starts_as_container(head) or is_office_document(head):
        return True
    text = head.decode(errors="replace")
    prose = _COMMENT.sub("", text)
    return (
        len(prose.split()) >= _FEWEST_WORDS
        and len(_SENTENCE_END.findall(prose)) >= _FEWEST_SENTENCES
        and not _MAY_BE_SECRET.search(text)
    )
