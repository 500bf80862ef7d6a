"""How long a server asks its client to wait."""

from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from aftercall.schema.times import now

_LONGEST_SECONDS = 3_600


def wait_seconds(headers: Mapping[str, str], otherwise: float = 1) -> float:
    return min(max(_stated(headers, otherwise), 0), _LONGEST_SECONDS)


def _stated(headers: Mapping[str, str], otherwise: float) -> float:
    with suppress(KeyError, ValueError, OverflowError):
        return int(float(headers["retry-after-ms"])) / 1000
    with suppress(KeyError, ValueError, OverflowError):
        return int(float(headers["retry-after"]) * 1000) / 1000
    with suppress(KeyError, ValueError, TypeError):
        return (parsedate_to_datetime(headers["retry-after"]) - now()).total_seconds()
    return otherwise
