"""A scripted stand-in for the model, on loopback. It tests the plumbing and says nothing about accuracy.

A transcript with the word YES in it meets every goal and raises every flag. SCORE4 scores 4.
No condition holds in one with the word SKIP. REF<id>; names the call.
"""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL = "scripted-judge"


def completion(content, finish_reason="stop", prompt_tokens=None, **message):
    choice = {"finish_reason": finish_reason, "message": {"role": "assistant", "content": content, **message}}
    usage = {"usage": {"prompt_tokens": prompt_tokens, "completion_tokens": 40}} if prompt_tokens else {}
    return {"model": MODEL, "choices": [choice], **usage}


def error(status, message="It went wrong.", headers=None, **details):
    return status, {"error": {"message": message, **details}}, headers or {}


class Request:
    def __init__(self, body):
        self.body = body
        self.text = "\n".join(message["content"] for message in body["messages"])
        self.keys = re.findall(r"^((?:goal|flag|score)_\d+): ", self.text, re.MULTILINE)
        named = re.search(r"REF(.+?);", self.text)
        self.call = named[1] if named else None

    def answer(self):
        yes, score = "YES" in self.text, re.search(r"SCORE(\d+)", self.text)
        verdicts = {
            "goal": {"met": yes, "what_went_wrong": None if yes else "Scripted failure."},
            "flag": {"flagged": yes},
            "score": {"score": int(score[1]) if score else 1},
        }
        evidence = {"reasoning": "Scripted answer.", "turns": [1]}
        conditions = {
            key: {"applies": "SKIP" not in self.text} for key in self.keys if f'{key}: {{"when":' in self.text
        }
        return json.dumps(
            {key: evidence | conditions.get(key, {}) | verdicts[key.partition("_")[0]] for key in self.keys}
        )


class ScriptedJudge:
    """Set `script` to a function of the request. It may return (status, body[, headers]) to answer with instead."""

    def __init__(self):
        self.requests = []
        self.script = lambda request: None
        self.released = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.judge = self
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.env = {"OPENAI_API_KEY": "scripted-key", "OPENAI_BASE_URL": self.url}

    @property
    def calls(self):
        """The call that each request was about, which leaves out probes."""
        return [request.call for request in list(self.requests) if request.call]

    def hang(self):
        """For a script: keeps the request waiting until `released` is set."""
        self.released.wait(120)

    def close(self):
        self.released.set()
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 512
    block_on_close = False

    def handle_error(self, request, client_address):
        """The product may hang up first."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self._reply(404, {})

    def do_POST(self):
        request = Request(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.server.judge.requests.append(request)
        scripted = self.server.judge.script(request)
        self._reply(*(scripted or (200, completion(request.answer(), prompt_tokens=len(request.text) // 4))))

    def _reply(self, status, body, headers=None):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass
