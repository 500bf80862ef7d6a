"""Put on a server's PYTHONPATH, this makes the rebuilding of a call crash, fail or wait, according to its id.

The server works in its test's folder. There it lists each call that it rebuilds, and waits while a file `hold` exists.
"""

import os
import time
from pathlib import Path

from aftercall.analyzer.assembly import continuation

_rebuild_on = continuation.rebuild_on


def rebuild_on(earlier, evidence):
    id = evidence.session_id
    with Path("rebuilt").open("a") as listing:
        print(id, file=listing)
    if id.startswith("fatal"):
        os._exit(137)
    if id.startswith("greedy"):
        raise MemoryError
    if id.startswith("broken"):
        raise KeyError(id)
    while id.startswith("held") and Path("hold").exists():
        time.sleep(0.05)
    return _rebuild_on(earlier, evidence)


continuation.rebuild_on = rebuild_on
