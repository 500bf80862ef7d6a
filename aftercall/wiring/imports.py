"""Keeps start-up quick and the process small."""

import os
import sys
from importlib import import_module
from importlib.abc import MetaPathFinder


class _LeftOut(MetaPathFinder):
    def __init__(self, *names: str) -> None:
        self.names = set(names)

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name in self.names:
            raise ModuleNotFoundError(f"aftercall does not use {name}.", name=name)


def leave_out_unused() -> None:
    """Libraries load these when they are installed, and do as well without them.

    pyarrow wants pandas to ask whether a list is a data frame, and datasets, with the clients of three clouds, to group
    a table. structlog wants rich to colour tracebacks.
    """
    left_out = _LeftOut("pandas", "pyarrow.dataset", "rich")
    sys.meta_path.insert(0, left_out)
    import_module("structlog")
    left_out.names.remove("rich")
    # Arrow's own allocator would be the process's third, and is no quicker here.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
