"""Keeps start-up quick and small."""

import sys
from importlib.abc import MetaPathFinder


class _NoPandas(MetaPathFinder):
    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("aftercall does not use pandas.", name=name)


def leave_out_pandas() -> None:
    """chdb installs it, and pyarrow then loads it just to ask whether a list is a data frame."""
    sys.meta_path.insert(0, _NoPandas())
