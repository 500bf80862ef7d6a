"""What the demo puts around the real server: a temporary store, and a loopback stand-in for the outside world."""

import html
import os
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Any

import orjson
from aiohttp import web
from pydantic import HttpUrl, SecretStr
from yarl import URL

from aftercall.demo.calls import Call, fortnight, sample
from aftercall.demo.judge import MODEL, ScriptedJudge
from aftercall.demo.store import temporary_store
from aftercall.schema.errors import CannotStart
from aftercall.schema.settings import Settings
from aftercall.schema.times import now

# Every other setting takes its default, so that none, now or later, can point the demo at real data or a real bill.
_KEPT = ("host", "http_port", "grpc_port", "log_level", "api_token", "ingest_token")
_JUDGE_PREFIXES = ("openai_", "judge_")
_SWEEP_SECONDS = 1  # alerts are checked this often, and a visitor will not wait long
_MAX_PROMPT_BYTES = 64 << 20


@dataclass(frozen=True, slots=True)
class Stage:
    settings: Settings
    calls: list[Call]
    real_model: bool
    webhook_url: URL


@asynccontextmanager
async def staged(configured: Settings, *, real_model: bool) -> AsyncIterator[Stage]:
    """Raises `CannotStart`."""
    if real_model and not configured.openai_api_key:
        raise CannotStart("--real-model needs OPENAI_API_KEY. Without the flag, the demo needs no key.")
    calls = sample(fortnight(now())) if real_model else fortnight(now())
    if not real_model:
        os.environ["no_proxy"] = "*"  # the judge's client obeys http_proxy, and no proxy can reach our loopback
    async with AsyncExitStack() as stack:
        folder = stack.enter_context(temporary_store())
        url = await _serve(stack, ScriptedJudge(calls))
        judge = _configured_judge(configured) if real_model else _scripted_judge(url)
        kept = {name: getattr(configured, name) for name in _KEPT}
        settings = Settings.model_construct(data_dir=folder, sweep_seconds=_SWEEP_SECONDS, **kept, **judge)
        yield Stage(settings, calls, real_model, url / "webhook")


def _configured_judge(configured: Settings) -> dict[str, Any]:
    return {name: value for name, value in configured if name.startswith(_JUDGE_PREFIXES)}


def _scripted_judge(url: URL) -> dict[str, Any]:
    return {
        "openai_api_key": SecretStr("scripted"),
        "openai_base_url": HttpUrl(str(url / "v1")),
        "judge_model": MODEL,
        "judge_concurrency": 200,
    }


async def _serve(stack: AsyncExitStack, judge: ScriptedJudge) -> URL:
    async def complete(request: web.Request) -> web.Response:
        prompt = (await request.json(loads=orjson.loads))["messages"][-1]["content"]
        message = {"role": "assistant", "content": orjson.dumps(judge.answer(prompt)).decode()}
        return web.json_response({"model": MODEL, "choices": [{"finish_reason": "stop", "message": message}]})

    async def webhook(request: web.Request) -> web.Response:
        print(f"The demo's webhook received: {html.unescape((await request.json())['text'])}", flush=True)
        return web.Response(status=204)

    app = web.Application(client_max_size=_MAX_PROMPT_BYTES)
    app.add_routes([web.post("/v1/chat/completions", complete), web.post("/webhook", webhook)])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    listener = socket.create_server(("127.0.0.1", 0))
    await web.SockSite(runner, listener, backlog=1024).start()
    return URL.build(scheme="http", host="127.0.0.1", port=listener.getsockname()[1])
