"""Whether an error is charged to its request or to the provider."""

import asyncio

import pytest

from aftercall.analyzer.judging.blame import Blame
from aftercall.judge.errors import BadAnswer, Paused, Refused, Suspect, Throttled

THROTTLED = Throttled("Slow down.", 0)


def assign(probe_error, events):
    """An event is a request's name and its error, or None for a success. Gives the last charge and the pause."""

    async def probe():
        if probe_error:
            raise probe_error

    async def run():
        blame = Blame(probe, 600, lambda: None)
        for name, error in events:
            charged = await blame.assign(name, error) if error else blame.note_success(name)
        blame.close()
        return charged, blame.paused_reason

    return asyncio.run(run())


def test_throttled_requests_hold_nobody_back_while_a_probe_passes():
    charged, paused = assign(None, [(str(n), Throttled("Slow down.", 0.001)) for n in range(30)])
    assert (charged.alone, paused) == (True, "")


def test_a_throttled_probe_holds_everything_and_counts_against_no_request():
    charged, paused = assign(Throttled("Slow down.", 600), [("a", THROTTLED), ("b", THROTTLED)])
    assert not charged.alone
    assert "throttling" in paused


def test_a_throttle_counts_against_no_request_while_waiting_helps_others():
    charged, paused = assign(None, [("a", THROTTLED), ("a", None), ("b", THROTTLED)])
    assert (charged.alone, paused) == (False, "")


@pytest.mark.parametrize("error", [BadAnswer("Prose."), Refused("Filtered.")])
def test_unusable_answers_pause_judging_only_when_they_come_in_a_row_and_the_probe_gets_one_too(error):
    five = [(str(n), error) for n in range(5)]

    assert assign(None, five) == (error, "")
    assert assign(error, [*five[:4], ("good", None), five[4]]) == (error, "")
    charged, paused = assign(error, five)
    assert isinstance(charged, Paused)
    assert paused.endswith(str(error))


def test_a_model_that_fumbles_only_the_probe_is_not_paused():
    crash = Suspect("500.")
    assert assign(BadAnswer("Prose."), [("a", crash)]) == (crash, "")
