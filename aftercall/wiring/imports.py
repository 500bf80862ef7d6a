"""Keeps start-up quick and the process small."""

import sys
from importlib.abc import MetaPathFinder

# pyarrow loads these when they are installed: pandas to ask whether a list is a data frame, and datasets, with the
# clients of three clouds, to group a table. It does without them as well.
_UNUSED = ("pandas", "pyarrow.dataset")


class _LeftOut(MetaPathFinder):
    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name in _UNUSED:
            raise ModuleNotFoundError(f"aftercall does not use {name}.", name=name)


def leave_out_unused() -> None:
    sys.meta_path.insert(0, _LeftOut())
