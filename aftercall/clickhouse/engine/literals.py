"""Values as SQL text. A server would take parameters in the URL, where a batch of ids does not fit."""

import re
from collections.abc import Collection, Mapping
from datetime import UTC, datetime

from clickhouse_connect.driver.binding import format_query_value

TIME = "DateTime64(3, 'UTC')"
_PLACEHOLDER = re.compile(r"\{(\w+):([^{}]+)\}")


def bind(sql: str, values: Mapping[str, object]) -> str:
    """Fills each `{name:Type}` of a statement."""
    return _PLACEHOLDER.sub(lambda found: literal(values[found[1]], found[2]), sql)


def literal(value: object, type: str = "String") -> str:
    """For SQL that is put together from pieces."""
    return quoted(value) if type == "String" and isinstance(value, str) else f"CAST({quoted(value)} AS {type})"


def strings(values: Collection[str]) -> str:
    return literal(values, "Array(String)")


def quoted(value: object) -> str:
    if isinstance(value, datetime):
        return f"'{value.astimezone(UTC).replace(tzinfo=None).isoformat(' ', 'milliseconds')}'"
    if isinstance(value, list | tuple | set | frozenset):
        return f"[{','.join(map(quoted, value))}]"
    # With its braces escaped, `bind` cannot take a user's text for a placeholder.
    return str(format_query_value(value)).replace("{", r"\x7B")
