"""`aftercall mcp`."""

import sys
from importlib.util import find_spec

from aftercall.cli.remote import Token, Url, connector
from aftercall.schema.errors import Rejected

_INSTALL = "In aftercall's folder, run: pip install '.[mcp]'"


def mcp(url: Url = None, token: Token = None) -> None:
    """Let a coding agent read a running aftercall: an MCP server on standard input and output."""
    if not find_spec("mcp"):
        sys.exit(f"aftercall: This command needs the mcp extra. {_INSTALL}")
    try:
        from aftercall.cli.mcp.server import Server
    except ImportError:
        sys.exit(f"aftercall: The installed mcp package is not a version that this command can use. {_INSTALL}")
    try:
        connect = connector(url, token)
    except Rejected as error:
        sys.exit(f"aftercall: {error}")
    Server(connect).run()
