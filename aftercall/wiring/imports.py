"""Keeps start-up quick and the process small."""

import os
import sys
from importlib import import_module
from importlib.abc import MetaPathFinder


class _LeftOut(MetaPathFinder):
    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name in ("pandas", "pyarrow.dataset", "rich"):
            raise ModuleNotFoundError(f"aftercall does not use {name}.", name=name)


def leave_out_unused() -> None:
    """Libraries load these when they are installed, and do as well without them.

    pyarrow wants pandas to ask whether a list is a data frame, and datasets, with the clients of three clouds, to group
    a table. structlog wants rich to colour tracebacks. Each looks only once, so they are hidden only while it does.
    """
    # Arrow's own allocator would be the process's third, and is no quicker here.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # numpy would start a thread for each core, each of which spins for a while, and aftercall multiplies no matrices.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.meta_path.insert(0, left_out := _LeftOut())
    try:
        import_module("structlog")
        import_module("pyarrow.acero")
        import_module("pyarrow").scalar(0)
    finally:
        sys.meta_path.remove(left_out)
