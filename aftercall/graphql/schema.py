"""The schema, and its limits. docs/schema.graphql is its committed text."""

from collections.abc import Iterator
from datetime import UTC, datetime

import strawberry
import structlog
from graphql import GraphQLError
from strawberry.extensions import (
    AddValidationRules,
    MaskErrors,
    MaxAliasesLimiter,
    MaxTokensLimiter,
    ParserCache,
    QueryDepthLimiter,
    SchemaExtension,
    ValidationCache,
)
from strawberry.schema.config import StrawberryConfig
from strawberry.types import ExecutionContext
from strawberry.types.graphql import OperationType

from aftercall.graphql.calls.agents import AgentMutations, AgentQueries
from aftercall.graphql.calls.call_metrics import CallMetricQueries
from aftercall.graphql.calls.dimensions import DimensionMutations, DimensionQueries
from aftercall.graphql.calls.rereads import RereadMutations, RereadQueries
from aftercall.graphql.calls.sessions import SessionMutations, SessionQueries
from aftercall.graphql.calls.versions import VersionMutations, VersionQueries
from aftercall.graphql.features.alerts import AlertMutations, AlertQueries
from aftercall.graphql.features.analyzer import AnalyzerMutations, AnalyzerQueries
from aftercall.graphql.features.digests import DigestMutations, DigestQueries
from aftercall.graphql.features.experiments import ExperimentMutations, ExperimentQueries
from aftercall.graphql.features.measures import MeasureQueries
from aftercall.graphql.features.monitors import MonitorMutations, MonitorQueries
from aftercall.graphql.features.outcomes import OutcomeMutations, OutcomeQueries
from aftercall.graphql.features.reasons import ReasonMutations, ReasonQueries
from aftercall.graphql.features.review_queue import ReviewQueueMutations, ReviewQueueQueries
from aftercall.graphql.features.reviews import ReviewMutations
from aftercall.graphql.features.runs import RunMutations, RunQueries
from aftercall.graphql.features.version_checks import VersionCheckQueries
from aftercall.graphql.platforms import PlatformQueries
from aftercall.graphql.rules import root_type
from aftercall.graphql.storage import StorageQueries
from aftercall.graphql.team.audit import AuditQueries
from aftercall.graphql.team.tokens import TokenMutations, TokenQueries
from aftercall.schema.errors import Rejected, Unavailable
from aftercall.schema.times import EPOCH

log = structlog.get_logger()

QUERIES = (
    AgentQueries,
    CallMetricQueries,
    SessionQueries,
    DimensionQueries,
    VersionQueries,
    VersionCheckQueries,
    MeasureQueries,
    MonitorQueries,
    OutcomeQueries,
    ExperimentQueries,
    AnalyzerQueries,
    RunQueries,
    RereadQueries,
    ReasonQueries,
    ReviewQueueQueries,
    AlertQueries,
    DigestQueries,
    StorageQueries,
    PlatformQueries,
    TokenQueries,
    AuditQueries,
)
MUTATIONS = (
    AgentMutations,
    VersionMutations,
    MonitorMutations,
    OutcomeMutations,
    ExperimentMutations,
    AnalyzerMutations,
    RunMutations,
    RereadMutations,
    SessionMutations,
    DimensionMutations,
    ReasonMutations,
    ReviewMutations,
    ReviewQueueMutations,
    AlertMutations,
    DigestMutations,
    TokenMutations,
)

_LATEST = datetime(2200, 1, 1, tzinfo=UTC)
# Made once: the rules are part of the validation cache's key, and each limiter defines a new one.
_LIMITS = [*MaxAliasesLimiter(max_alias_count=30).validation_rules, *QueryDepthLimiter(max_depth=12).validation_rules]


def _parse_time(text: str) -> datetime:
    time = datetime.fromisoformat(text.upper())
    if time.tzinfo is None:
        raise ValueError("A time needs a zone, as in 2027-01-02T09:00:00Z.")
    return min(max(time, EPOCH), _LATEST)  # the store's range


def _is_bug(error: GraphQLError) -> bool:
    """Only execution errors have a path. The others tell callers how to fix their query."""
    return error.path is not None and not isinstance(error.original_error, Rejected | Unavailable)


class _ShareAnswers(SchemaExtension):
    """A mutation must read what it has just written, so only queries share."""

    def on_execute(self) -> Iterator[None]:
        if self.execution_context.operation_type is OperationType.QUERY and (context := self.execution_context.context):
            context.db = context.db.sharing_answers()
        yield


class _Schema(strawberry.Schema):
    def process_errors(self, errors: list[GraphQLError], execution_context: ExecutionContext | None = None) -> None:
        for error in filter(_is_bug, errors):
            log.error("a GraphQL field failed", path=error.path, exc_info=error.original_error)


DateTime = strawberry.scalar(
    name="DateTime",
    description="ISO 8601, with a zone.",
    serialize=lambda time: time.astimezone(UTC).isoformat().replace("+00:00", "Z"),
    parse_value=_parse_time,
)

schema = _Schema(
    query=root_type("Query", QUERIES),
    mutation=root_type("Mutation", MUTATIONS),
    config=StrawberryConfig(scalar_map={datetime: DateTime}),
    extensions=[
        lambda: MaxTokensLimiter(max_token_count=3_000),
        lambda: AddValidationRules(_LIMITS),
        lambda: ParserCache(maxsize=256),
        lambda: ValidationCache(maxsize=256),
        lambda: MaskErrors(_is_bug),
        _ShareAnswers,
    ],
)
