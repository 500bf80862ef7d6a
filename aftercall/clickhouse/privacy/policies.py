"""What erasure and retention do to each table. A new table needs a line in `POLICIES`, and a test checks that."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from aftercall.clickhouse.privacy.footprint import Footprint
from aftercall.clickhouse.privacy.mutations import Match, one_of


class Erase(Enum):
    ROWS = auto()
    """The call's rows are deleted."""
    ID = auto()
    """The rows stay, with the call's id made empty. The id's column must not be in the table's key."""
    ROWS_LATER = auto()
    """Readers and writers need the rows until the leader finishes the erasure."""
    NOTHING = auto()


class Expire(Enum):
    WITH_THE_CALL = auto()
    """Retention does what an erasure does."""
    BY_DAY_OF_ARRIVAL = auto()
    """Also, telemetry retention drops the table's partitions, which are days."""
    BY_LAST_ARRIVAL = auto()
    """Also, telemetry retention deletes the rows with an old `last_received_at`."""
    NEVER = auto()


@dataclass(frozen=True, slots=True)
class Policy:
    erase: Erase
    expire: Expire
    id_column: str = ""
    """Holds a call's id."""
    finder: Callable[[Footprint], list[Match]] | None = None
    """For a table in which the id alone does not find a call's rows, or not quickly."""
    has_marks: bool = False
    """Its rows come with a receiver's marks. The leader reads those anyway, so it need not search for late rows."""

    def rows_of(self, calls: Footprint) -> list[Match]:
        return self.finder(calls) if self.finder else [one_of(self.id_column, calls.all_ids)]


GOES_WITH_ITS_CALL = Policy(Erase.ROWS, Expire.WITH_THE_CALL, "session_id")
OUTLIVES_ITS_CALL = Policy(Erase.ID, Expire.WITH_THE_CALL, "session_id")
NAMES_NO_CALL = Policy(Erase.NOTHING, Expire.NEVER)
EMPTIES_ITSELF = Policy(Erase.NOTHING, Expire.NEVER)
"""A queue that the leader works through within minutes, whatever it holds."""
RECOUNTED = Policy(Erase.NOTHING, Expire.NEVER)
"""Totals, which the leader counts again from the calls that remain."""
_TELEMETRY = Policy(Erase.ROWS, Expire.BY_DAY_OF_ARRIVAL, "SessionId", Footprint.in_telemetry, has_marks=True)

# An erasure goes through these in order, and must be able to start again after a crash at any point.
POLICIES: dict[str, Policy] = {
    # A log record is found by its span, so logs go before spans.
    "otel_logs": _TELEMETRY,
    "otel_traces": _TELEMETRY,
    "reports": Policy(Erase.ROWS, Expire.BY_DAY_OF_ARRIVAL, "session_id", Footprint.in_reports, has_marks=True),
    "sessions": Policy(Erase.ROWS, Expire.WITH_THE_CALL, "id", Footprint.in_calls),
    "session_keys": Policy(Erase.ROWS_LATER, Expire.WITH_THE_CALL, "id"),
    "assembly_attempts": GOES_WITH_ITS_CALL,
    "jobs": GOES_WITH_ITS_CALL,
    "new_outcomes": GOES_WITH_ITS_CALL,
    "open_calls": GOES_WITH_ITS_CALL,
    "reason_lines": GOES_WITH_ITS_CALL,
    "review_draws": GOES_WITH_ITS_CALL,
    "reviews": GOES_WITH_ITS_CALL,
    "trials": GOES_WITH_ITS_CALL,
    "unmatched_outcomes": GOES_WITH_ITS_CALL,
    "audit_entries": OUTLIVES_ITS_CALL,
    "judge_requests": OUTLIVES_ITS_CALL,
    "platform_fetches": NAMES_NO_CALL,
    "commits": EMPTIES_ITSELF,
    "erasures": EMPTIES_ITSELF,
    "daily_alike_calls": RECOUNTED,
    "daily_calls": RECOUNTED,
    "daily_keys": RECOUNTED,
    "daily_not_applicable": RECOUNTED,
    "daily_outcomes": RECOUNTED,
    "daily_verdicts": RECOUNTED,
    "daily_versions": RECOUNTED,
    "sliced_calls": RECOUNTED,
    "sliced_not_applicable": RECOUNTED,
    "sliced_outcomes": RECOUNTED,
    "sliced_verdicts": RECOUNTED,
    "agent_goals": NAMES_NO_CALL,
    "alert_events": NAMES_NO_CALL,
    "alerts": NAMES_NO_CALL,
    "analyzer_state": NAMES_NO_CALL,
    "changed_days": NAMES_NO_CALL,
    "counted_until": NAMES_NO_CALL,
    "digest_deliveries": NAMES_NO_CALL,
    "digests": NAMES_NO_CALL,
    "erased": NAMES_NO_CALL,
    "experiments": NAMES_NO_CALL,
    "heartbeats": NAMES_NO_CALL,
    "judge_models": NAMES_NO_CALL,
    "masking_keys": NAMES_NO_CALL,
    "migrations": NAMES_NO_CALL,
    "monitors": NAMES_NO_CALL,
    "outcome_declarations": NAMES_NO_CALL,
    "prompt_versions": NAMES_NO_CALL,
    "reason_analyses": NAMES_NO_CALL,  # `reason_names` takes out the wording that an erased call led to
    "rereads": NAMES_NO_CALL,
    "run_results": NAMES_NO_CALL,
    "runs": NAMES_NO_CALL,
    "telemetry_expiry": NAMES_NO_CALL,
    "tokens": NAMES_NO_CALL,
    # These two tell where everything else is, so they stay last.
    "trace_claims": Policy(Erase.ROWS, Expire.BY_LAST_ARRIVAL, "session_id", Footprint.in_trace_index, has_marks=True),
    "session_traces": Policy(Erase.ROWS, Expire.WITH_THE_CALL, "session_id", Footprint.in_trace_index, has_marks=True),
}
