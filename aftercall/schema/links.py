"""Paths of the dashboard's pages, for links from outside it."""

import re
from urllib.parse import quote, urlencode


def page_path(*parts: str, **parameters: str) -> str:
    """It follows `href` in the dashboard's router.js."""
    # A browser resolves "." and ".." away however they are encoded, so such an id gets a "~" in front.
    path = "/".join("~" * bool(re.fullmatch(r"~*\.\.?", part)) + quote(part, safe="") for part in parts)
    return f"/{path}?{urlencode(parameters)}" if parameters else f"/{path}"
