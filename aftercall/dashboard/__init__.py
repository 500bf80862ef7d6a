"""The dashboard's static files. They hold no data, so they need no credential."""

import base64
import hashlib
import re
from pathlib import Path

from aiohttp import web

from aftercall.route_rules import public

STATIC = Path(__file__).with_name("static")

# Listed, so that a mistyped API path is a 404 and not a page.
_SECTIONS = "agents|calls|connect|monitors|outcomes|experiments|review|alerts|digests|judging|team"
# The system's own table differs between machines, and a browser refuses a module of the wrong type.
_CONTENT_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".mjs": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
    ".woff2": "font/woff2",
}
_HEADERS = {"Cache-Control": "no-cache", "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin"}


def routes() -> list[web.RouteDef]:
    files = {path.relative_to(STATIC).as_posix(): path for path in STATIC.rglob("*") if path.suffix in _CONTENT_TYPES}
    page = _page([name for name in sorted(files) if name.endswith("js") and name != "theme.js"])
    page_headers = _HEADERS | {"Content-Security-Policy": _policy(page)}

    async def shell(_: web.Request) -> web.Response:
        return web.Response(text=page, content_type="text/html", headers=page_headers)

    async def static(request: web.Request) -> web.FileResponse:
        if not (path := files.get(request.match_info["name"])):
            raise web.HTTPNotFound
        return web.FileResponse(path, headers=_HEADERS | {"Content-Type": _CONTENT_TYPES[path.suffix]})

    return [
        web.get("/", public(shell)),
        web.get(f"/{{page:(?:{_SECTIONS})(?:/(?s:.*))?}}", public(shell)),
        web.get("/static/{name:.+}", public(static)),
    ]


def _page(modules: list[str]) -> str:
    """Naming every module up front saves a round trip for each level of imports."""
    links = "".join(f'<link rel="modulepreload" href="/static/{name}">' for name in modules)
    return (STATIC / "index.html").read_text(encoding="utf-8").replace("<!-- modules -->", links)


def _policy(page: str) -> str:
    (import_map,) = re.findall(r'<script type="importmap">(.*?)</script>', page, re.DOTALL)
    digest = base64.b64encode(hashlib.sha256(import_map.encode()).digest()).decode()
    return (
        f"default-src 'none'; script-src 'self' 'sha256-{digest}'; style-src 'self'; img-src 'self'; font-src 'self'; "
        "connect-src 'self'; media-src blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    )
