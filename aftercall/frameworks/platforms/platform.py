"""What aftercall needs to know about a hosted platform."""

import re
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Protocol

from aftercall.frameworks.values import Fields
from aftercall.schema.errors import Rejected


class Refusal(Rejected):
    """The platform's API will not answer this request, however often it is asked."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Api(Protocol):
    async def ask(self, path: str, query: Mapping[str, str | int] | None = None, body: Fields | None = None) -> Any:
        """A POST if there is a body. Raises `Refusal`, or `Unavailable` once its retries are spent."""

    def warn(self, message: str) -> None: ...


@dataclass(frozen=True, slots=True)
class Listed:
    """A call that has ended, as the platform's history lists it."""

    id: str
    started_at: datetime | None
    path: str
    """Where its whole record is."""
    record: Fields | None = None
    """Set when the list holds whole records."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Signing:
    """An HMAC-SHA256 in hex over the body and a time."""

    header: str
    form: re.Pattern[str]
    """It finds the groups `time` and `digest`."""
    tolerance: timedelta
    before_body: str = ""
    after_body: str = ""
    """In these two, {} stands for the time as it was sent."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Platform:
    name: str
    title: str
    signing: Signing | None = None
    """A platform that signs nothing sends the ingest token instead."""
    token_header: str = ""
    """Where it may send that token instead of Authorization."""
    key_header: tuple[str, str] = ("Authorization", "Bearer {}")
    bulky_event: re.Pattern[bytes] | None = None
    """Finds, in a body's first bytes, an event that is too large to read and is of no use."""
    record_in: Callable[[Fields], Fields | None]
    """The record in a webhook's body. None for an event that is not used."""
    is_record: Callable[[Fields], bool]
    has_ended: Callable[[Fields], bool]
    to_report: Callable[[Fields], Fields]
    history: Callable[[Api, datetime], AsyncIterator[list[Listed]]]
    """Page by page, the calls that started since that time and have ended."""

    @property
    def webhook_path(self) -> str:
        return f"/v1/webhooks/{self.name}"

    @property
    def secret_setting(self) -> str:
        return f"AFTERCALL_{self.name.upper()}_WEBHOOK_SECRET" if self.signing else "AFTERCALL_INGEST_TOKEN"

    @property
    def key_setting(self) -> str:
        return f"AFTERCALL_{self.name.upper()}_API_KEY"

    def holds_a_call(self, entry: Fields) -> bool:
        """For an entry of a file, which may be a record or a webhook's body."""
        return self.is_record(self.record_in(entry) or entry)

    def report_of(self, entry: Fields) -> Fields:
        record = self.record_in(entry) or entry
        if not self.has_ended(record):
            raise Rejected(f"This {self.title} call has not ended.")
        return self.to_report(record)
