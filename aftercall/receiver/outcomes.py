"""The body of `POST /v1/outcomes`."""

from datetime import timedelta

from pydantic import ValidationError

from aftercall.receiver.reports import BadEntry, describe, entries_of
from aftercall.schema.calls.outcomes import SentOutcome
from aftercall.schema.calls.report import PostedOutcome
from aftercall.schema.times import now


def parse_outcomes(body: bytes) -> tuple[list[SentOutcome], list[BadEntry]]:
    """One outcome or a list of them. A bad one costs the others nothing."""
    outcomes, bad, arrival = [], [], now()
    for index, item in enumerate(entries_of(body, "an outcome", "outcomes")):
        try:
            posted = PostedOutcome.model_validate(item)
        except ValidationError as error:
            bad.append(BadEntry(index, describe(error, "outcome")))
            continue
        received_at = arrival + timedelta(microseconds=index)  # Of two that tie in one list, the later wins.
        outcomes.append(
            SentOutcome(posted.session_id, posted.name, posted.value, posted.at or received_at, received_at)
        )
    return outcomes, bad
