"""Scripted models on loopback, which all play one short call."""

import asyncio
import base64
import json
import ssl
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import ThreadingHTTPServer
from pathlib import Path

from aiohttp import web

from tests.recipes.manual import ROOT
from tests.support.ports import free_port

sys.path.append(str(ROOT / "tests/fixtures/capture"))
from record import Handler

GREETING = "Hello, how can I help?"
CALLER_SAYS = ["I was charged twice.", "It is order 17."]
REPLIES = [{"text": "Which order?"}, {"calls": [{"name": "refund", "arguments": {"order": "17"}}]}, {"text": "Done."}]


def text_models():
    """The address of a server that answers as OpenAI, Anthropic and Gemini do."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.script, server.requests, server.completions, server.replies = {"false_start": 0}, [], 0, iter(REPLIES)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def realtime_model():
    return f"ws://127.0.0.1:{_serve(_realtime_call)}/"


def gemini_live_model(folder):
    """Its address, and the certificate to trust. Gemini's client opens no socket without TLS."""
    key, certificate = Path(folder, "key.pem"), Path(folder, "certificate.pem")
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=scripted -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    return f"https://127.0.0.1:{_serve(_gemini_live_call, tls)}", certificate


def _serve(handler, tls=None):
    app, port = web.Application(), free_port()
    app.router.add_get("/{path:.*}", handler)
    options = {"host": "127.0.0.1", "port": port, "ssl_context": tls, "handle_signals": False, "print": None}
    threading.Thread(target=web.run_app, args=[app], kwargs=options, daemon=True).start()
    return port


async def _gemini_live_call(request):
    socket = web.WebSocketResponse()
    await socket.prepare(request)
    with suppress(ConnectionError):  # Pipecat hangs up once, to connect again with its tools.
        await _play_gemini_live(socket)
    return socket


async def _play_gemini_live(socket):
    """The caller speaks first, since Pipecat asks for no greeting when its context is empty."""

    async def await_message(kind):
        async for message in socket:
            if any(key.replace("_", "").lower() == kind for key in message.json()):
                return
        raise ConnectionError

    async def send(**content):
        await socket.send_json({"serverContent": content})

    async def say(words):
        audio = {"mimeType": "audio/pcm;rate=24000", "data": base64.b64encode(b"\1" * 9_600).decode()}
        await send(modelTurn={"parts": [{"inlineData": audio}]})
        await send(outputTranscription={"text": words})
        usage = {"promptTokenCount": 100, "responseTokenCount": 10}
        await socket.send_json({"serverContent": {"turnComplete": True}, "usageMetadata": usage})

    await await_message("setup")
    await socket.send_json({"setupComplete": {}})
    for words, reply in zip(CALLER_SAYS, REPLIES, strict=False):
        await asyncio.sleep(1.5)
        await send(inputTranscription={"text": words})
        await asyncio.sleep(1)
        if calls := reply.get("calls"):
            asked = [{"id": f"call_{n}", "name": c["name"], "args": c["arguments"]} for n, c in enumerate(calls)]
            await socket.send_json({"toolCall": {"functionCalls": asked}})
            await await_message("toolresponse")
        await say(reply.get("text") or REPLIES[-1]["text"])
    async for _ in socket:
        pass


async def _realtime_call(request):
    """As OpenAI's Realtime API does, it transcribes the caller only if it is asked to."""
    socket, transcribes = web.WebSocketResponse(), False
    await socket.prepare(request)

    async def send(type, **fields):
        await socket.send_json({"type": type, "event_id": "event", **fields})

    async def await_request():
        nonlocal transcribes
        while (event := await socket.receive_json())["type"] != "response.create":
            if event["type"] == "session.update":
                transcribes |= "transcription" in event["session"].get("audio", {}).get("input", {})
                await send("session.updated", session={})

    async def hear(id, words):
        await asyncio.sleep(1.5)
        await send("input_audio_buffer.speech_started", audio_start_ms=0, item_id=id)
        await asyncio.sleep(0.3)
        await send("input_audio_buffer.speech_stopped", audio_end_ms=300, item_id=id)
        if transcribes:
            completed = "conversation.item.input_audio_transcription.completed"
            await send(completed, item_id=id, content_index=0, transcript=words)
        await asyncio.sleep(0.3)

    async def answer(id, reply):
        place = {"response_id": id, "item_id": id, "output_index": 0, "content_index": 0}
        await send("response.created", response={"id": id})
        if words := reply.get("text"):
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_audio", "transcript": words}]}
            await send("conversation.item.added", item=item | {"id": id, "content": []})
            await send("response.output_audio_transcript.delta", delta=words, **place)
            await send("response.output_audio.delta", delta=base64.b64encode(b"\1" * 9_600).decode(), **place)
        else:
            (call,) = reply["calls"]
            asked = {"call_id": id, "arguments": json.dumps(call["arguments"])}
            item = {"type": "function_call", "name": call["name"], **asked}
            await send("conversation.item.added", item=item | {"id": id})
            await send("response.function_call_arguments.done", **asked, **place)
        await send("response.done", response={"id": id, "status": "completed", "output": [item | {"id": id}]})

    await send("session.created", session={})
    await await_request()
    await answer("greeting", {"text": GREETING})
    for number, words in enumerate(CALLER_SAYS):
        await hear(f"caller_{number}", words)
        await answer(f"reply_{number}", REPLIES[number])
    await await_request()
    await answer("last", REPLIES[-1])
    async for _ in socket:
        pass
    return socket
