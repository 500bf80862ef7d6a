"""What the commands that work on a running server share: finding it, and telling a failure in one line."""

import os
import sys
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from aftercall.schema.errors import CannotStart, Rejected, Unavailable
from aftercall.schema.text import counted, printable
from aftercall.schema.times import read_typed_time

if TYPE_CHECKING:
    from yarl import URL

    from aftercall.cli.client import Client

Url = Annotated[
    str | None,
    typer.Option(
        envvar="AFTERCALL_URL", help="The running server. By default, at AFTERCALL_HOST and AFTERCALL_HTTP_PORT."
    ),
]
Token = Annotated[
    str | None,
    typer.Option(envvar=["AFTERCALL_API_TOKEN", "AFTERCALL_INGEST_TOKEN"], help="Needed if the server has one."),
]
Connector = Callable[[], AbstractAsyncContextManager["Client"]]

_EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def connector(url: str | None, token: str | None) -> Connector:
    """Raises `Rejected` for a URL or a token that could never work."""
    from aftercall.cli.client import connect

    server = _given_url(url) if url else _configured_url()
    return partial(connect, server.with_user(None), _checked(token or server.password))


def run_against(
    url: str | None, token: str | None, main: Callable[["Client"], Awaitable[None]], *, failure_status: int = 1
) -> None:
    import asyncio

    async def connected() -> None:
        async with connector(url, token)() as client:
            await main(client)

    try:
        asyncio.run(connected())
    except (CannotStart, Rejected, Unavailable) as error:
        print(f"aftercall: {printable(str(error))}", file=sys.stderr)
        sys.exit(failure_status)


def read_time(flag: str, text: str) -> datetime:
    try:
        return read_typed_time(text)
    except ValueError as error:
        raise Rejected(f"{flag}: {error}.") from None


def typed_time(flag: str, text: str | None) -> str | None:
    """An optional flag's time, as the API takes it."""
    return None if text is None else read_time(flag, text).isoformat()


def will_be_judged(calls: int, judge_model: str | None, *, at_most: bool = False) -> str:
    if not calls:
        return "0 calls will be judged."
    how = f"by {judge_model}, one request each" if judge_model else "once the server has a judge. Until then they wait"
    return f"{'Up to ' * at_most}{counted(calls)} will be judged {how}."


def at_list_price(usd: float | None) -> str:
    """A sentence to add to a preview, if the price is known."""
    return f" That is about ${usd:,.2f} at list price.".replace("about $0.00", "under $0.01") if usd else ""


def _checked(token: str | None) -> str:
    token = (token or "").strip()
    if not (token.isascii() and token.isprintable()):
        raise Rejected("The token must be printable ASCII.")
    return token


def _given_url(text: str) -> "URL":
    from yarl import URL

    try:
        url = URL(text.strip())
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise Rejected("--url must start with http:// or https://, as in http://127.0.0.1:4318.")
    return url.with_query(None).with_fragment(None)


def _configured_url() -> "URL":
    """Where `aftercall serve` listens in this environment. Its other settings need not be valid here."""
    from yarl import URL

    from aftercall.schema.settings import Settings

    host, port = (
        os.environ.get(f"AFTERCALL_{name.upper()}") or Settings.model_fields[name].default
        for name in ("host", "http_port")
    )
    try:
        return URL.build(scheme="http", host=_EVERY_ADDRESS.get(host, host), port=int(port))
    except ValueError:
        raise Rejected(f"AFTERCALL_HOST and AFTERCALL_HTTP_PORT make no address: {host}, {port}.") from None
