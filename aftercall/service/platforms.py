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
    fetching = {name: state for name, state in (await once(platform_fetches.states)(context)).items() if state.is_on}
    secret = context.settings.secret
    return [Connection(each, bool(secret(each.secret_setting)), fetching.get(name)) for name, each in PLATFORMS.items()]
