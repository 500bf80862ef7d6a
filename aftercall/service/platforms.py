"""Whether each hosted platform can reach this server, and how fetching from it is going."""

from dataclasses import dataclass

from aftercall.clickhouse.work import platform_fetches
from aftercall.clickhouse.work.platform_fetches import FetchState
from aftercall.frameworks.platforms import PLATFORMS
from aftercall.frameworks.platforms.platform import Platform
from aftercall.service.context import Context, once


@dataclass(frozen=True, slots=True)
class Connection:
    platform: Platform
    has_secret: bool
    fetching: FetchState | None


async def connections(context: Context) -> list[Connection]:
    secret = context.settings.secret
    # With the embedded store, the leader is this process, and has only its keys.
    may_fetch = context.settings.clickhouse_url or any(secret(each.key_setting) for each in PLATFORMS.values())
    states = await once(platform_fetches.states)(context) if may_fetch else {}
    fetching = {name: state for name, state in states.items() if state.is_on}
    return [Connection(each, bool(secret(each.secret_setting)), fetching.get(name)) for name, each in PLATFORMS.items()]
