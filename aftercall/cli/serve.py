"""`aftercall serve`."""

from typing import TYPE_CHECKING

from aftercall.cli.local import DataDir, GrpcPort, Host, HttpPort, announce, run

if TYPE_CHECKING:
    from aftercall.schema.settings import Settings


def serve(host: Host = None, http_port: HttpPort = None, grpc_port: GrpcPort = None, data_dir: DataDir = None) -> None:
    """Run the receiver, the API, the dashboard and the analyzer."""
    run(_serve, host=host, http_port=http_port, grpc_port=grpc_port, data_dir=data_dir)


async def _serve(settings: "Settings") -> None:
    from aftercall.wiring.process import running, stop_signal

    stop = stop_signal()
    async with running(settings) as service:
        announce(service)
        await stop.wait()
