from hypothesis import given
from hypothesis import strategies as st

from aftercall.analyzer.alerts.watcher import next_event
from aftercall.schema.features.alerts import Alert, AlertKind, AlertValue, EventKind
from aftercall.schema.times import EPOCH

ALERT = Alert(
    id="a",
    name="Refunds",
    kind=AlertKind.GOAL,
    agent_id="",
    goal_name="",
    monitor_id="",
    below=0.5,
    above=None,
    window_minutes=1,
    min_calls=5,
    webhook_url="",
    signing_secret="",
    enabled=True,
    created_at=EPOCH,
    changed_at=EPOCH,
)


@given(st.lists(st.none() | st.builds(AlertValue, st.integers(1, 10), st.floats(0, 1))))
def test_any_readings_open_and_clear_in_turn_and_a_repeat_changes_nothing(readings):
    events, bad = [], False
    for reading in readings:
        if event := next_event(ALERT, events[-1] if events else None, reading):
            events.append(event)
            assert next_event(ALERT, event, reading) is None
        if reading is None or reading.calls >= 5:
            bad = reading is not None and reading.value < 0.5
        assert len(events) % 2 == bad

    in_turn = [(n // 2 + 1, EventKind.CLEARED if n % 2 else EventKind.OPENED) for n in range(len(events))]
    assert [(event.number, event.kind) for event in events] == in_turn
