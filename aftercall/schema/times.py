"""Clocks, and which of a client's times to believe."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EARLIEST = datetime(2000, 1, 1, tzinfo=UTC)
_CLOCK_SKEW = timedelta(days=1)
_MICROSECOND = timedelta(microseconds=1)


def now() -> datetime:
    return datetime.now(UTC)


def from_nanoseconds(nanoseconds: int) -> datetime:
    return EPOCH + _MICROSECOND * (nanoseconds // 1000)


def to_milliseconds(time: datetime) -> datetime:
    """The store keeps milliseconds, so a finer time would not equal itself once read back."""
    return time.astimezone(UTC) - _MICROSECOND * (time.microsecond % 1000)


def read_typed_time(text: str) -> datetime:
    """An ISO date or time. With no zone it is UTC."""
    try:
        time = datetime.fromisoformat(text.strip())
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ValueError(f"{text!r} is not a date such as 2027-01-02 or 2027-01-02T09:00:00Z") from None


def plausible(time: datetime, received_at: datetime) -> bool:
    """False for an unset clock (year 1, 1970) and for a time well after its own arrival."""
    return _EARLIEST <= time <= received_at + _CLOCK_SKEW


def first_plausible(times: Iterable[datetime | None], received_at: datetime) -> datetime | None:
    for time in times:
        if time and plausible(time, received_at):
            return time
    return None


def doubling_wait(failures: int, *, first: float, longest: float) -> float:
    """The seconds to wait after that many failures in a row."""
    return min(first * 2.0 ** min(failures - 1, 20), longest)
