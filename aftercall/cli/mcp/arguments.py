"""The arguments that several tools share, and the filter that they make."""

from datetime import UTC, datetime, time, timedelta
from typing import Annotated, Any

from pydantic import Field

from aftercall.cli.client import Client
from aftercall.cli.mcp import names
from aftercall.schema.times import now

DEFAULT_DAYS = 14

Agent = Annotated[str, Field(description="The agent's id, from `overview`.")]
Days = Annotated[int, Field(ge=1, le=3650, description="Calls of the last so many UTC days, today included.")]
Version = Annotated[str, Field(description="Only calls of the prompt version with this label.")]
Dimensions = Annotated[
    dict[str, str] | None, Field(description='Only calls that have these values, such as {"language": "es"}.')
]
TestCalls = Annotated[bool, Field(description="Look at simulated calls in place of real ones.")]
After = Annotated[str, Field(description="For the next page, the `after` that the last answer gave.")]


def since(days: int) -> dict[str, Any]:
    """A `SessionFilter`. Whole days are what the dashboard counts, and what the server has totals for."""
    return {"startedFrom": datetime.combine(now().date() - timedelta(days=days - 1), time(), UTC).isoformat()}


async def chosen_calls(
    api: Client, agent: str, days: int, version: str, dimensions: dict[str, str] | None, test_calls: bool
) -> dict[str, Any]:
    """A `SessionFilter`. The agent must exist."""
    return since(days) | {
        "simulated": test_calls,
        "promptVersionIds": [await names.version_id(api, agent, version)] if version else None,
        "dimensions": [{"key": key, "values": [value]} for key, value in (dimensions or {}).items()],
    }


def next_page(connection: dict[str, Any]) -> str | None:
    page = connection["pageInfo"]
    return page["endCursor"] if page["hasNextPage"] else None
