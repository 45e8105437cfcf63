"""The files of a folder, in a stable order, and which of them are passed over."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from wmk.core.errors import WmkError
from wmk.inputs.containers.file import Member
from wmk.inputs.containers.misnamed import reason_to_pass
from wmk.inputs.options import ReadOptions
from wmk.inputs.passed_over import PassedOver, Reason

_Rules = list[tuple[Path, GitIgnoreSpec]]  # each .gitignore with its folder, outermost first
_BOOKKEEPING = frozenset({".git", ".gitignore"})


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
        if reason := reason_to_pass(path.name, member.open):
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
            is_finder_data = path.name.startswith("._") and "__MACOSX" in path.parts
            if path.name in _BOOKKEEPING or is_finder_data:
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
            reason := reason_to_pass(path.name, lambda: partial(_start_of, path))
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
