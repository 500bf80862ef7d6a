"""`aftercall worker`."""

from typing import TYPE_CHECKING

from aftercall.cli.local import Host, HttpPort, run

if TYPE_CHECKING:
    from aftercall.schema.settings import Settings


def worker(host: Host = None, http_port: HttpPort = None) -> None:
    """Run the analyzer alone, against a ClickHouse server. Of several, one leads."""
    run(_work, host=host, http_port=http_port)


async def _work(settings: "Settings") -> None:
    from aftercall.wiring.process import stop_signal, working

    stop = stop_signal()
    async with working(settings) as url:
        judging = f"with {settings.judge_model}" if settings.openai_api_key else "off: OPENAI_API_KEY is not set"
        print(f"aftercall worker is ready at {url / 'health'}; judging {judging}", flush=True)
        await stop.wait()
