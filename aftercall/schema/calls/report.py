"""The JSON session report: a whole call in one object, with messages in any provider's format."""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, TypeVar

import orjson
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    FailFast,
    Field,
    model_validator,
    with_config,
)
from pydantic_core import PydanticCustomError, from_json
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from aftercall.schema.calls.conversation import MAX_ID_BYTES, Evaluation, Goal
from aftercall.schema.calls.dimensions import flatten
from aftercall.schema.calls.endings import EndReason, parse_end_reason
from aftercall.schema.calls.outcomes import LARGEST_VALUE, LONGEST_NAME, MAX_PER_CALL
from aftercall.schema.calls.reported_verdicts import ReportedGoalVerdict, ReportedMonitorVerdict, ReportedVerdict
from aftercall.schema.calls.timing import Stage
from aftercall.schema.times import now

MAX_TOKENS = 2**32 - 1
MAX_LATENCY_MS = 24 * 3600 * 1000
MAX_OFFSET_MS = 30 * 24 * 3600 * 1000
LONGEST_URL = 2_000
MAX_COST_USD = 1_000_000
_MAX_ORDINAL = 2**32 - 1
_YEARS = range(2000, 2100)
# PostgreSQL prints a zone as "+00", BigQuery as " UTC", and Snowflake and Ruby as " +0100".
_PRINTED_ZONE = re.compile(r"(.{10}[ T][\d:.,]+) ?(?:UTC|GMT|([+-]\d\d):?(\d\d)?)", re.IGNORECASE)


def encodable_json(value: object) -> bytes:
    """JSON in which each lone surrogate, which UTF-8 cannot hold, has become a question mark."""
    return json.dumps(value, ensure_ascii=False, sort_keys=True, separators=(",", ":")).encode(errors="replace")


def _spell_id(value: object) -> object:
    if type(value) is int:
        return str(value)
    return value.strip() if isinstance(value, str) else value


def _fit_id(value: str) -> str:
    if len(value.encode()) > MAX_ID_BYTES:
        raise PydanticCustomError("id_too_long", "Should be at most {limit} bytes", {"limit": MAX_ID_BYTES})
    return value


def _spell_zone(value: object) -> object:
    if not isinstance(value, str):
        return value
    printed = _PRINTED_ZONE.fullmatch(value := value.strip())
    return f"{printed[1]}{printed[2] or '+00'}:{printed[3] or '00'}" if printed else value


def _in_utc(time: datetime) -> datetime:
    if time.tzinfo is None:
        raise PydanticCustomError(
            "time_without_zone", "Should have a time zone, as in 2027-01-02T09:00:00Z, or be a number since the epoch"
        )
    try:
        return time.astimezone(UTC)
    except OverflowError:
        return datetime.min.replace(tzinfo=UTC)  # an unset clock, which assembly ignores


def _spell_metadata(value: object) -> object:
    if not isinstance(value, dict):
        raise PydanticCustomError("metadata", 'Should be an object, such as {"language": "es"}')
    return {key: text for key, text in flatten(value) if text}


def _read_end_reason(value: object) -> EndReason:
    try:
        return EndReason.UNKNOWN if value == "" else parse_end_reason(value)
    except ValueError as error:
        raise PydanticCustomError("end_reason", "{why}", {"why": str(error)}) from None


def _check_stage(name: str) -> str:
    if name not in (names := [stage.lower() for stage in Stage]):
        raise PydanticCustomError("stage", "Should be one of {names}", {"names": ", ".join(names)})
    return name


def _spell_outcome(value: object) -> float:
    """Spreadsheets and no-code tools send every value as text."""
    if isinstance(value, str):
        value = {"true": 1, "yes": 1, "false": 0, "no": 0}.get(value.strip().lower(), value)
    with suppress(TypeError, ValueError, OverflowError):
        if abs(number := float(value)) <= LARGEST_VALUE:  # type: ignore[arg-type]
            return number
    raise PydanticCustomError("outcome", f"Should be true, false or a number within ±{LARGEST_VALUE:g}")


def _check_outcome_name(name: str) -> str:
    if not 0 < len((name := name.strip()).encode()) <= LONGEST_NAME:
        raise PydanticCustomError("outcome_name", f"Should be 1 to {LONGEST_NAME} bytes")
    return name


def _check_outcome_time(time: datetime) -> datetime:
    """One that is dated ahead, such as by the day that was booked, would beat every correction."""
    if time.year < _YEARS.start or time > now() + timedelta(days=1):
        raise PydanticCustomError("outcome_time", "Should be when it happened: in this century, and not in the future")
    return time


def _check_goal(goal: Goal) -> Goal:
    if not goal.name.strip() or ":" in goal.name or not goal.description.strip():
        raise PydanticCustomError("goal", "Should have a name with no colon, and a description")
    return goal


def _check_verdict(verdict: ReportedVerdict) -> ReportedVerdict:
    if _in_utc(verdict.judged_at).year not in _YEARS:
        raise PydanticCustomError("verdict_time", "Should have a judged_at in this century")
    if isinstance(verdict, ReportedGoalVerdict) and verdict.met is None and not (verdict.when and verdict.judge_model):
        raise PydanticCustomError("verdict_met", "Should have met true or false, unless a judge ruled on its when")
    revisions = [verdict.revision] if isinstance(verdict, ReportedMonitorVerdict) else []
    if not all(0 <= number <= _MAX_ORDINAL for number in (*verdict.turns, *revisions, verdict.judge_prompt)):
        raise PydanticCustomError(
            "verdict_number", "Should have turns, a revision and a judge_prompt that fit 32 bits, unsigned"
        )
    return verdict


Entry = TypeVar("Entry")
# Only a report's first mistake is told, and each further one would cost memory.
Entries = Annotated[tuple[Entry, ...], FailFast()]
OptionalId = Annotated[str, BeforeValidator(_spell_id), AfterValidator(_fit_id)]
Id = Annotated[str, Field(min_length=1), BeforeValidator(_spell_id), AfterValidator(_fit_id)]
Time = Annotated[datetime, BeforeValidator(_spell_zone), AfterValidator(_in_utc)]
TokenCount = Annotated[int, Field(ge=0, le=MAX_TOKENS)]
Wait = Annotated[float, Field(ge=0, le=MAX_LATENCY_MS)]
Offset = Annotated[float, Field(ge=0, le=MAX_OFFSET_MS)]
StageName = Annotated[str, AfterValidator(_check_stage)]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _null_means_absent(cls, data: Any) -> Any:
        if isinstance(data, dict) and None in data.values():
            return {key: value for key, value in data.items() if value is not None}
        return data


class _Outcome(_Part):
    name: Annotated[str, AfterValidator(_check_outcome_name)]
    value: Annotated[float, BeforeValidator(_spell_outcome)]


class PostedOutcome(_Outcome):
    session_id: Id
    at: Annotated[Time, AfterValidator(_check_outcome_time)] | None = None


class ReportedOutcome(_Outcome):
    at: Annotated[Time, AfterValidator(_check_outcome_time)]


@with_config(ConfigDict(extra="allow", allow_inf_nan=False))
class ChatMessage(TypedDict, total=False):
    """A message in any format that `frameworks.formats` reads. It is stored whole, and only these keys are checked."""

    role: str | None
    content: Any
    tool_calls: Any
    tool_call_id: Any
    is_error: bool | None
    interrupted: bool | None
    latency_ms: Wait | None
    stages_ms: dict[StageName, Wait | None] | None
    start_ms: Offset | None
    end_ms: Offset | None


class SessionReport(_Part):
    id: Id
    agent_id: Id
    agent_name: str = ""
    account_id: OptionalId = ""
    prompt_version: OptionalId = ""
    started_at: Time | None = None
    ended_at: Time | None = None
    tags: Entries[str] = ()
    metadata: Annotated[dict[str, str], BeforeValidator(_spell_metadata)] = Field(default_factory=dict)
    messages: Entries[ChatMessage] = ()
    evaluations: Entries[Evaluation] = ()
    input_tokens: TokenCount | None = None
    output_tokens: TokenCount | None = None
    model: str = ""
    cost_usd: Annotated[float, Field(ge=0, le=MAX_COST_USD)] | None = None
    latencies_ms: dict[StageName, Entries[Wait]] = Field(default_factory=dict)
    """For a client that does not say which turn each belongs to."""
    close_reason: str = ""
    end_reason: Annotated[EndReason, BeforeValidator(_read_end_reason)] = EndReason.UNKNOWN
    simulated: bool = False
    recording_url: Annotated[str, Field(max_length=LONGEST_URL, pattern="^(https?://.*)?$")] = ""
    """It is shown as a link, and never fetched."""

    # The rest lets an export say everything that is known about its call.
    framework: str = ""
    recording_start_ms: Offset = 0
    version_derived: bool = False
    versions_mixed: bool = False
    """The call named two versions, so none may be derived for it."""
    fault: str = ""
    """Why the call's pieces made no one call. It stays out of every rate."""
    content_hint: str = ""
    """Which of the call's words are missing. It is not judged."""
    goals: Entries[Annotated[Goal, AfterValidator(_check_goal)]] = ()
    """Goals that no tag declares, or that were reworded since."""
    outcomes: Annotated[Entries[ReportedOutcome], Field(max_length=MAX_PER_CALL)] = ()
    goal_verdicts: Entries[Annotated[ReportedGoalVerdict, AfterValidator(_check_verdict)]] = ()
    monitor_verdicts: Entries[Annotated[ReportedMonitorVerdict, AfterValidator(_check_verdict)]] = ()

    @model_validator(mode="before")
    @classmethod
    def _mend_text(cls, data: Any) -> Any:
        try:
            orjson.dumps([[data]], default=lambda _: None)  # The brackets leave room for pydantic's own limit on depth.
        except orjson.JSONEncodeError:
            try:
                return from_json(encodable_json(data))
            except (TypeError, ValueError, RecursionError) as error:
                raise PydanticCustomError("not_json", "Should be JSON, and not deeply nested") from error
        return data
