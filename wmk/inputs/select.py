"""The JMESPath expressions of --field, --where and --group-by."""

import json
import re
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import Any

from wmk.core.errors import WmkError, first_line
from wmk.inputs.records.record import Origin, Record

_NAME = re.compile(r'"([^"]+)"|(\w+)')
_PROJECTED_LIST = re.compile(r"([\w.]+)\[[\]*?][^|]*$")
_HINTS = "write text as 'ok', a number as `200`, and a name with a dash or dot as \"pod-name\""
# These names sort in the order of time.
_PERIODS = {
    "minute": "%Y-%m-%dT%H:%MZ",
    "hour": "%Y-%m-%dT%H:00Z",
    "day": "%Y-%m-%d",
    "week": "%G-W%V",
    "month": "%Y-%m",
}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MOST_SECONDS = 10**11  # the year 5138; as milliseconds it is 1973


@lru_cache(maxsize=32)
def _compiled(expression: str) -> Any:
    """None if it is not JMESPath."""
    import jmespath
    from jmespath import exceptions

    try:
        compiled = jmespath.compile(expression)
    except (exceptions.JMESPathError, RecursionError):
        return None
    try:
        compiled.search({})  # functions are looked up only when they are called
    except (exceptions.UnknownFunctionError, exceptions.ArityError):
        return None
    except (ValueError, TypeError):
        pass  # an empty record lacks what they need
    return compiled


def _not_an_expression(flag: str, expression: str) -> WmkError:
    return WmkError(f"{flag} {expression} is not a JMESPath expression; {_HINTS}")


def _search(flag: str, expression: str, record: Any) -> Any:
    try:
        return _compiled(expression).search(record)
    except (ValueError, TypeError) as error:
        # The library's own message may quote the whole record.
        cause = first_line(error).partition(", invalid type")[0][:120]
        raise WmkError(
            f"{flag} meets a value of the wrong type in this record ({cause}); give a default, "
            "as in (name || '')"
        ) from None


def names_in(*expressions: str | None) -> set[str]:
    """Whatever in them may name a column."""
    given = [text for text in expressions if text]
    words = {quoted or bare for text in given for quoted, bare in _NAME.findall(text)}
    return words | {text.rpartition(":")[0] or text for text in given}


def _is_path_or_expression(text: str) -> bool:
    return bool(re.fullmatch(r"[\w@][\w@. -]*", text)) or _compiled(text) is not None


def check_field(field: str | None) -> None:
    """Nearly anything can be a column's name, so only unclosed brackets are refused."""
    if field and field.count("[") != field.count("]") and _compiled(field) is None:
        raise _not_an_expression("--field", field)


def check_grouping(field: str | None, group_by: str | None, flag: str = "--group-by") -> None:
    """A record has one group, so a list's items cannot each have their own."""
    lists = [_PROJECTED_LIST.match(expression or "") for expression in (field, group_by)]
    if lists[0] and lists[1] and (name := lists[0][1]) == lists[1][1]:
        raise WmkError(
            f"{flag} would put all the items of {name} in one group. Make each a record "
            f"first, as jq -c '.{name}[]' does, and name their own fields"
        )


def at_field(record: dict[str, Any], field: str, flag: str = "--field") -> tuple[Any, Any]:
    """The value at a name, dotted path or expression; and for the first two, what holds it."""
    parent: Any = None
    value: Any = record
    for step in [field] if field in record else field.split("."):
        if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            parent, value = value, value[int(step)]
        elif isinstance(value, dict) and step in value:
            parent, value = value, value[step]
        else:
            return _search(flag, field, record) if _compiled(field) else None, None
    return value, parent


def _tenant_of(expression: str, record: Any) -> str | None:
    """An id is text or a whole number. Space around it does not count, as in a list of tenants."""
    value = at_field(record, expression, "--tenant-field")[0] if isinstance(record, dict) else None
    return str(value).strip() or None if type(value) in (str, int) else None


class Selector:
    """Applies --where, --group-by and --tenant-field to records."""

    def __init__(self, where: str | None, group_by: str | None, tenant: str | None) -> None:
        self._where, self._group_by, self._period = where, group_by, None
        if where is not None and _compiled(where) is None:
            raise _not_an_expression("--where", where)
        self._tenant = tenant
        if tenant is not None and not _is_path_or_expression(tenant):
            raise _not_an_expression("--tenant-field", tenant)
        if group_by is None:
            return
        expression, colon, period = group_by.rpartition(":")
        if colon and period.isalpha():
            if period not in _PERIODS:
                listed = ", ".join(f":{name}" for name in _PERIODS)
                raise WmkError(f"--group-by has no period :{period}; use one of {listed}")
            self._group_by, self._period = expression, period
        if not _is_path_or_expression(self._group_by or ""):
            raise _not_an_expression("--group-by", group_by)

    def origin(self, record: Record, value: Any) -> Origin:
        origin = Origin(record.line, record.end, record.row)
        try:
            if self._where is not None:
                outcome = _search("--where", self._where, value)
                # As in JMESPath, zero is true.
                origin.selected = bool(outcome) or type(outcome) in (int, float)
        except WmkError as error:
            origin.selected, origin.error = False, error.note
            return origin
        try:
            if self._group_by is not None:
                origin.group = self._group(self._group_by, value)
            if self._tenant is not None:
                origin.tenant = _tenant_of(self._tenant, value)
        except WmkError as error:
            # A record that --where passes over needs no group.
            origin.error = error.note if origin.selected else None
        return origin

    def _group(self, expression: str, record: Any) -> str | None:
        value = at_field(record, expression, "--group-by")[0] if isinstance(record, dict) else None
        if value is None or value == "":
            return None
        if self._period:
            return _period_of(value, self._period)
        if isinstance(value, bool | list | dict):
            return json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)
        return str(value)


def _period_of(time: Any, period: str) -> str:
    """The minute, hour, day, week or month that a time falls in, in UTC."""
    try:
        moment = _moment(time)
        moment = moment.astimezone(UTC) if moment.tzinfo else moment
    except (ValueError, TypeError, OverflowError):
        raise WmkError(
            f"--group-by found {str(time)[:40]!r}, which is not a time; :{period} needs ISO 8601, "
            "such as 2026-01-31T09:00:00Z, or a Unix time"
        ) from None
    return moment.strftime(_PERIODS[period])


def _moment(time: Any) -> datetime:
    if isinstance(time, date):  # from Parquet
        return datetime.fromisoformat(time.isoformat())
    if isinstance(time, str):
        text = time.strip()
        # Eight digits are a date, such as 20260131.
        if len(text) == 8 or not text.replace(".", "", 1).isdecimal():
            return datetime.fromisoformat(text.upper().removesuffix(" UTC"))
        time = text.partition(".")[0]
    elif isinstance(time, bool):
        raise TypeError
    count = int(time)
    for _ in ("milliseconds", "microseconds", "nanoseconds"):
        count //= 1000 if count >= _MOST_SECONDS else 1
    return _EPOCH + timedelta(seconds=count)
