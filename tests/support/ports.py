"""Ports for servers that bind them later, or again after a restart, while other test processes do the same."""

import socket
from contextlib import suppress

# Systems give outgoing connections their ports from 32768 up, so none of these is taken by chance.
_PORTS = range(12_000, 32_000)
_BLOCK = 100


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _own_ports():
    """A process owns a block for as long as it holds the block's first port in UDP, which only one can."""
    claims = []
    for first in _PORTS[::_BLOCK]:
        claim = socket.socket(type=socket.SOCK_DGRAM)
        try:
            claim.bind(("127.0.0.1", first))
        except OSError:
            claim.close()
        else:
            claims.append(claim)
            yield from range(first, first + _BLOCK)


_OWN_PORTS = _own_ports()


def free_port():
    """A port that nothing listens on, and that no other test is given."""
    for port in _OWN_PORTS:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError(f"Every port in {_PORTS} is taken.")
