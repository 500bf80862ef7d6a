"""`aftercall demo`."""

import os
import signal
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from aftercall.cli.local import GrpcPort, Host, HttpPort, announce, run

if TYPE_CHECKING:
    from aftercall.demo.stage import Stage
    from aftercall.schema.settings import Settings
    from aftercall.wiring.process import Running

RealModel = Annotated[
    bool, typer.Option("--real-model", help="Judge 16 calls with the configured model. This spends money.")
]


def demo(
    host: Host = None, http_port: HttpPort = None, grpc_port: GrpcPort = None, real_model: RealModel = False
) -> None:
    """Serve a fortnight of invented calls from a temporary store. It needs no key and spends nothing."""
    # The demo ignores them, and in an agent developer's shell they would stop it for want of an API token.
    for name in ("LIVEKIT_API_KEY", "LIVEKIT_API_SECRET"):
        os.environ.pop(name, None)
    run(partial(_demo, real_model=real_model), host=host, http_port=http_port, grpc_port=grpc_port)


async def _demo(configured: "Settings", real_model: bool) -> None:
    import asyncio

    from aftercall.demo.stage import staged
    from aftercall.wiring.process import running, stop_signal

    stop = stop_signal()
    if signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:  # closing the terminal must remove the store too
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, stop.set)
    async with staged(configured, real_model=real_model) as stage, running(stage.settings) as service:
        announce(service)
        filling = asyncio.create_task(_fill(stage, service))
        stopping = asyncio.create_task(stop.wait())
        await asyncio.wait([filling, stopping], return_when=asyncio.FIRST_COMPLETED)
        if filling.cancel():
            await asyncio.wait([filling])
        else:
            filling.result()
            await stopping


async def _fill(stage: "Stage", service: "Running") -> None:
    from aftercall.cli.client import connect
    from aftercall.demo.seeding import seed

    token = service.settings.api_token
    async with connect(service.url, token.get_secret_value() if token else None) as client:
        await seed(client, stage)
    judge = (
        f"{service.settings.judge_model} is judging them, and whatever you ask it to evaluate."
        if stage.real_model
        else "Their verdicts come from a scripted stand-in, not from a model."
    )
    print(
        f"\nThe demo holds {len(stage.calls):,} invented calls. {judge}",
        f"Open {service.url} to look around. Ctrl-C stops the demo and deletes its data.",
        sep="\n",
        flush=True,
    )
