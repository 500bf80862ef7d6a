"""The code in docs/recipes.md."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
ADDRESS = "http://127.0.0.1:4318"


def _blocks(section):
    own_text = section.partition("\n### ")[0]
    return dict(re.findall(r"^```(\w+)\n(.*?)\n```$", own_text, re.MULTILINE | re.DOTALL))


_PAGE = (ROOT / "docs/recipes.md").read_text()
_SECTIONS = _PAGE.split("\n## ")[1:]
RECIPES = {section.partition("\n")[0]: blocks for section in _SECTIONS if "python" in (blocks := _blocks(section))}
"""By title, each with its `sh` and its `python`."""
COMMON_START = RECIPES.pop("The common start")["python"]
GEMINI_LIVE = _blocks(_PAGE.partition("### With Gemini Live")[2].partition("\n## ")[0])["python"]
