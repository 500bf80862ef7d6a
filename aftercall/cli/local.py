"""What the commands that run aftercall's parts in this process share: their flags, their start and their greeting."""

import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from aftercall.schema.errors import CannotStart, Rejected, Unavailable

if TYPE_CHECKING:
    from aftercall.schema.settings import Settings
    from aftercall.wiring.process import Running

Host = Annotated[str | None, typer.Option(help="Address to bind. Also AFTERCALL_HOST.")]
HttpPort = Annotated[int | None, typer.Option(help="Port for ingest, API and dashboard. Also AFTERCALL_HTTP_PORT.")]
GrpcPort = Annotated[int | None, typer.Option(help="Port for OTLP over gRPC. Also AFTERCALL_GRPC_PORT.")]
DataDir = Annotated[Path | None, typer.Option(help="Folder of the embedded store. Also AFTERCALL_DATA_DIR.")]


def run(main: Callable[["Settings"], Awaitable[None]], **flags: Any) -> None:
    """An error that the user can mend is told with no traceback."""
    import uvloop

    from aftercall.wiring import imports, memory

    memory.share_one_heap()
    imports.leave_out_unused()  # before anything imports structlog

    from aftercall.schema.settings import load_settings
    from aftercall.wiring import logs

    async def with_settings() -> None:
        settings = load_settings(**flags)
        logs.configure(settings.log_level)
        await main(settings)

    try:
        uvloop.run(with_settings())
    except (CannotStart, Rejected, Unavailable) as error:
        sys.exit(f"aftercall: {error}")


def announce(service: "Running") -> None:
    settings = service.settings
    judge = f"on: {settings.judge_model} at {settings.openai_base_url.host}"
    lines = {
        "Dashboard": service.url,
        "GraphQL": service.url / "graphql",
        "OTLP/HTTP": f"{service.url}   (also LIVEKIT_OBSERVABILITY_URL)",
        "OTLP/gRPC": service.grpc_address,
        "Reports": service.url / "v1/sessions",
        "Store": store_name(settings),
        "Judging": f"off: {service.paused_reason}" if service.paused_reason else judge,
    }
    if settings.clickhouse_url and settings.analyzer == "off":
        lines["Judging"] = "left to `aftercall worker`"
    if service.queued_calls:
        lines["Queued"] = f"{service.queued_calls:,} calls are queued for the judge"
    if service.waiting_calls:
        needs = "a confirmation (waitingCallsJudge)" if settings.openai_api_key else "a key"
        lines["Waiting"] = f"{service.waiting_calls:,} calls are waiting for {needs}"
    with suppress(OSError):  # The output may go to a file on a full disk.
        print("aftercall is ready", *(f"  {name:<10} {value}" for name, value in lines.items()), sep="\n", flush=True)


def store_name(settings: "Settings") -> str:
    return f"ClickHouse at {url.host}:{url.port}" if (url := settings.clickhouse_url) else str(settings.data_dir)
