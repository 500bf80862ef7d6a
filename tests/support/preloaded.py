"""The process that `forking` copies imports this, and so all that a server will need."""

import gc
from importlib import import_module

from aftercall.wiring import imports

imports.leave_out_unused()
for name in (
    "aftercall.cli",
    "aftercall.wiring.process",
    "aftercall.wiring.restore",
    "aftercall.clickhouse.engine.embedded",
    "aftercall.clickhouse.engine.server",
    "genai_prices",
    "livekit.protocol.metrics",
    "openai.resources.chat",
    "openai.resources.models",
    "scipy.special",
    "uvloop",
):
    import_module(name)
# A collection in a copy would write to every page that it shares.
gc.freeze()
