"""The code in docs/recipes.md."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
ADDRESS = "http://127.0.0.1:4318"


def _blocks(section):
    return dict(re.findall(r"^```(\w+)\n(.*?)\n```$", section, re.MULTILINE | re.DOTALL))


_SECTIONS = (ROOT / "docs/recipes.md").read_text().split("\n## ")[1:]
RECIPES = {section.partition("\n")[0]: blocks for section in _SECTIONS if "python" in (blocks := _blocks(section))}
"""By title, each with its `sh` and its `python`."""
COMMON_START = RECIPES.pop("The common start")["python"]
