"""Keeps start-up quick and the process small."""

import os
import sys
from importlib import import_module
from typing import Any


def leave_out_unused() -> None:
    """Libraries load these when they are installed, and do as well without them.

    pyarrow wants pandas to ask whether a list is a data frame, and datasets, with the clients of three clouds, to group
    a table. structlog wants rich to colour tracebacks.
    """
    modules: dict[str, Any] = sys.modules
    # Python treats a module that is None here as not installed.
    for name in ("pandas", "pyarrow.dataset", "rich"):
        modules.setdefault(name, None)
    import_module("structlog")
    if modules["rich"] is None:
        del modules["rich"]
    # Arrow's own allocator would be the process's third, and is no quicker here.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # numpy would start a thread for each core, each of which spins for a while, and aftercall multiplies no matrices.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
