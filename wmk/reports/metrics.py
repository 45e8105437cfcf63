"""`--metrics`: counts of verdicts and alarm levels for Prometheus. They hold no text or score."""

import hashlib
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from wmk.core.errors import WmkError
from wmk.detector import Kind, Watch

MAX_GROUPS = 100
OTHER_GROUPS = "(other)"
_HOST = "127.0.0.1"
_LONGEST_NAME, _MOST_WORDS = 80, 3
_WATERMARKS_FROM_ZERO = 20


class Metrics:
    def __init__(self, command: str, watermarks: Sequence[str]) -> None:
        import prometheus_client

        prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]
        self._registry = prometheus_client.CollectorRegistry()
        self._documents = prometheus_client.Counter(
            "wmk_documents",
            "Documents that were checked.",
            ("command", *Kind._fields),
            registry=self._registry,
        )
        self._levels = prometheus_client.Gauge(
            "wmk_alarm_level",
            "Evidence of an outage, where 1 is an alarm.",
            ["group"],
            registry=None,
        )
        self._alarms = prometheus_client.Counter(
            "wmk_alarms", "Alarms that were raised.", ["group"], registry=None
        )
        self._alarms_counted: Counter[str] = Counter()
        self._command, self._watermarks = command, watermarks[:_WATERMARKS_FROM_ZERO]
        self._groups: set[str] = set()
        self._start_from_zero("")

    def count(self, kinds: Mapping[Kind, int], watch: Watch | None = None) -> None:
        for kind, documents in kinds.items():
            group = self._label(kind.group) if kind.group else ""
            self._add(documents, kind.verdict, kind.watermark or "", group, kind.part)
        if watch:
            self._show_alarms(watch)

    def _show_alarms(self, watch: Watch) -> None:
        """Streams that share a label, as those past the hundredth do, show their highest level."""
        if not self._alarms_counted:
            self._registry.register(self._levels)
            self._registry.register(self._alarms)
        by_label = {"": [watch.whole]}
        for group, stream in watch.groups.items():
            by_label.setdefault(self._label(group or "(none)"), []).append(stream)
        for label, streams in by_label.items():
            alarms = sum(stream.alarms for stream in streams)
            self._levels.labels(label).set(max(max(stream.levels) for stream in streams))
            self._alarms.labels(label).inc(alarms - self._alarms_counted[label])
            self._alarms_counted[label] = alarms

    def _add(self, documents: int, verdict: str, watermark: str, group: str, part: str) -> None:
        self._documents.labels(self._command, verdict, watermark, group, part).inc(documents)

    def _label(self, group: str) -> str:
        is_a_client = self._command == "serve"  # whom the operator named
        label = group if is_a_client or _is_a_name(group) else _digest(group)
        if label not in self._groups:
            if len(self._groups) >= MAX_GROUPS:
                label = OTHER_GROUPS
            self._groups.add(label)
            self._start_from_zero(label)
        return label

    def _start_from_zero(self, group: str) -> None:
        """Prometheus sees no increase in a series' first sample, and would miss a sudden outage."""
        for verdict in ("not_detected", "inconclusive", "error"):
            self._add(0, verdict, "", group, "answer")
        for watermark in self._watermarks:
            self._add(0, "detected", watermark, group, "answer")

    @contextmanager
    def served(self, port: int) -> Iterator[str]:
        """Gives the address. A thread answers there until the block ends."""
        from prometheus_client import start_http_server

        if not 0 <= port < 2**16:
            raise WmkError("--metrics takes a port, which is a number from 0 to 65535")
        try:
            server, _ = start_http_server(port, _HOST, self._registry)
        except OSError as error:
            raise WmkError(
                f"cannot listen on {_HOST}:{port}: {error.strerror}; give --metrics another port"
            ) from None
        try:
            yield f"http://{_HOST}:{server.server_port}/metrics"
        finally:
            server.shutdown()
            server.server_close()


def _is_a_name(group: str) -> bool:
    """`--group-by` can pick any field, even a prompt.

    A letter that has no case counts as a word, since such scripts may put no spaces between words.
    """
    caseless = sum(unicodedata.category(character) == "Lo" for character in group)
    is_short = len(group) <= _LONGEST_NAME and max(len(group.split()), caseless) <= _MOST_WORDS
    is_sentence = unicodedata.normalize("NFKC", group).endswith((".", "?", "!", "。"))
    return is_short and group.isprintable() and not is_sentence


def _digest(group: str) -> str:
    return "sha256:" + hashlib.sha256(group.encode(errors="backslashreplace")).hexdigest()[:12]
