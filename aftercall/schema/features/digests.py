"""Weekly digests: when one is due, and what it says."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from enum import StrEnum
from typing import Self
from zoneinfo import ZoneInfo

from aftercall.schema.features.webhooks import Delivery, Destination
from aftercall.schema.selection import Selection

WEEK = timedelta(days=7)
_DAY = timedelta(days=1)


class Weekday(StrEnum):
    MONDAY = "MONDAY"
    TUESDAY = "TUESDAY"
    WEDNESDAY = "WEDNESDAY"
    THURSDAY = "THURSDAY"
    FRIDAY = "FRIDAY"
    SATURDAY = "SATURDAY"
    SUNDAY = "SUNDAY"


@dataclass(frozen=True, slots=True)
class Week:
    """Seven whole UTC days, as the dashboard counts them."""

    first_day: date

    @classmethod
    def before(cls, moment: datetime) -> Self:
        return cls(moment.astimezone(UTC).date() - WEEK)

    @property
    def last_day(self) -> date:
        return self.first_day + WEEK - _DAY

    @property
    def start(self) -> datetime:
        return datetime.combine(self.first_day, time(), UTC)

    def previous(self) -> "Week":
        return Week(self.first_day - WEEK)

    def calls(self, agent_ids: tuple[str, ...] = ()) -> Selection:
        """With no agents named, those of every agent."""
        calls = Selection(agent_ids=agent_ids or None, started_from=self.start, started_before=self.start + WEEK)
        return calls.for_figures()


@dataclass(frozen=True, slots=True, kw_only=True)
class DigestDelivery(Delivery):
    """It holds no text, so erasure has nothing to remove from it."""

    digest_id: str
    at: datetime
    """When it was due, or was asked for."""
    on_request: bool = False

    @property
    def week(self) -> Week:
        return Week.before(self.at)

    @property
    def id(self) -> str:
        return f"{self.digest_id}-{round(self.at.timestamp() * 1000) if self.on_request else self.week.last_day}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Digest(Destination):
    agent_ids: tuple[str, ...] = ()
    """Empty for every agent."""
    weekday: Weekday
    hour: int
    time_zone: str
    scheduled_from: datetime
    """When it was last turned on or given another time. Nothing is owed for the weeks before that."""

    def next_time(self, last: DigestDelivery | None, moment: datetime) -> datetime:
        """When the scheduled digest after `last` is due. If several have been missed, only the latest is."""
        zone = ZoneInfo(self.time_zone)

        def on(day: date) -> datetime:
            return datetime.combine(day, time(self.hour), zone).astimezone(UTC)

        today = moment.astimezone(zone).date()
        day = today - (today.weekday() - [*Weekday].index(self.weekday)) % 7 * _DAY
        if on(day) > moment:
            day -= WEEK
        # Moving it to later in the day must not send the same week again.
        while on(day) <= self.scheduled_from or (last and on(day).date() <= last.at.date()):
            day += WEEK
        return on(day)

    def owed(self, last: DigestDelivery | None, moment: datetime) -> DigestDelivery | None:
        """The scheduled digest to send now, if there is one. One that keeps failing gives way to the next."""
        if not self.enabled:
            return None
        if (due := self.next_time(last, moment)) <= moment:
            return DigestDelivery(digest_id=self.id, at=due)
        return last if last and not last.delivered_at and moment < last.at + WEEK else None


@dataclass(frozen=True, slots=True)
class Line:
    """Both parts are plain text, and may hold any name that a user chose."""

    subject: str
    text: str
    path: str = ""
    """Of the subject's page in the dashboard."""


@dataclass(frozen=True, slots=True)
class Section:
    title: str
    lines: tuple[Line, ...]
    left_out: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Message:
    first_day: date
    last_day: date
    summary: str
    """It holds no name that a user chose."""
    sections: tuple[Section, ...]
    path: str
