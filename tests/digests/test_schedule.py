from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

from hypothesis import given, settings
from hypothesis import strategies as st

from aftercall.schema.features.digests import WEEK, Digest, Weekday

START = datetime(2027, 3, 3, 12, tzinfo=UTC)  # a Wednesday, a little before the clocks change
MONDAY = datetime(2027, 3, 8, 9, tzinfo=UTC)
HOUR = timedelta(hours=1)
DIGEST = Digest(
    id="d",
    name="Weekly",
    webhook_url="",
    signing_secret="",
    enabled=True,
    created_at=START,
    changed_at=START,
    scheduled_from=START,
    weekday=Weekday.MONDAY,
    hour=9,
    time_zone="UTC",
)
ZONES = ["UTC", "America/New_York", "Europe/Madrid", "Australia/Sydney", "Asia/Kolkata", "Pacific/Kiritimati"]


def delivered(delivery):
    return replace(delivery, attempts=1, delivered_at=delivery.at)


@settings(max_examples=40)
@given(
    st.sampled_from(Weekday),
    st.integers(0, 23),
    st.sampled_from(ZONES),
    st.lists(st.tuples(st.integers(0, 70), st.booleans()), min_size=40, max_size=80),
)
def test_each_week_is_delivered_once_through_any_gaps_and_failures(weekday, hour, zone, steps):
    """Each step is the hours until a leader looks again, and whether its first try fails."""
    digest, moment, last, sent = replace(DIGEST, weekday=weekday, hour=hour, time_zone=zone), START, None, []
    for hours, fails_first in steps:
        moment += hours * HOUR
        if owed := digest.owed(last, moment):
            if fails_first:
                failed = replace(owed, attempts=1, error="Down.")
                assert digest.owed(failed, moment) == failed
            last = delivered(owed)
            sent.append(owed)
        assert digest.owed(last, moment) is None
        assert moment < digest.next_time(last, moment) <= moment + WEEK + HOUR

    local = [each.at.astimezone(ZoneInfo(zone)) for each in sent]
    assert all(later.date() - earlier.date() == WEEK for earlier, later in pairwise(local))
    # On the day that the clocks go forward, an hour that does not exist becomes the next one.
    assert all(time.strftime("%A").upper() == weekday and time.hour - hour in (0, 1) for time in local)
    assert len({each.id for each in sent}) == len(sent) >= (moment - START - HOUR) // WEEK


def test_nothing_is_owed_from_before_it_was_set_up_or_while_it_is_off():
    assert DIGEST.owed(None, MONDAY - HOUR) is None
    assert DIGEST.owed(None, MONDAY).id == "d-2027-03-07"
    assert replace(DIGEST, enabled=False).owed(None, MONDAY) is None


def test_after_a_long_outage_only_the_latest_week_is_sent():
    failing = replace(DIGEST.owed(None, MONDAY), attempts=9, error="Down.")
    assert DIGEST.owed(failing, MONDAY + WEEK - HOUR) == failing
    assert DIGEST.owed(failing, MONDAY + 5 * WEEK + HOUR).at == MONDAY + 5 * WEEK


def test_a_later_hour_on_the_same_day_does_not_send_that_week_again():
    last, moved = delivered(DIGEST.owed(None, MONDAY)), replace(DIGEST, hour=15, scheduled_from=MONDAY + HOUR)
    assert moved.owed(last, MONDAY + 7 * HOUR) is None
    assert moved.next_time(last, MONDAY + 2 * HOUR) == MONDAY + WEEK + 6 * HOUR


def test_a_clock_that_goes_back_sends_nothing_again():
    last = delivered(DIGEST.owed(None, MONDAY + WEEK))
    assert DIGEST.owed(last, MONDAY + HOUR) is None
