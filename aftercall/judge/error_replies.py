"""Reads the errors of OpenAI-compatible servers, which agree on little."""

import html
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from pydantic_core import from_json

from aftercall.judge.errors import JudgeError, Refused, Suspect, Throttled, TooLong
from aftercall.schema.retry_after import wait_seconds

_NO_MONEY = re.compile(
    r"insufficient_quota|credit_balance_exhausted|billing_not_active|_spend_limit_exceeded|_usage_limit_exceeded"
)
_TOO_LONG = re.compile(
    r"context_length_exceeded|exceed_context_size|context (length|size|window)|prompt is too long"
    r"|maximum model length|maximum number of tokens|request too large|string_above_max_length",
    re.IGNORECASE,
)
_WEB_PAGE = re.compile(r"\s*<(!doctype|html|head|body|h1)\b", re.IGNORECASE)
_TITLE = re.compile(r"<(?:title|h1)>([^<]+)<", re.IGNORECASE)
_CAP_TOO_HIGH = re.compile(
    r"max_(completion_)?tokens.{0,80}(too large|at most|less than|maximum|greater than)"
    r"|in the completion|requested \d+ output tokens"
)


@dataclass(frozen=True, slots=True)
class ErrorReply:
    status: int
    kind: str
    """The error's type and code."""
    message: str
    parameter: str
    wait_seconds: float

    @classmethod
    def read(cls, status: int, body: Any, headers: Mapping[str, str]) -> Self:
        details = _details(body)
        if status < 400 and str(details.get("code")).isdecimal():  # gateways put the real status in a 200
            status = int(details["code"])
        # OpenRouter says only "Provider returned error", and passes on the real one beside that.
        if isinstance(metadata := details.get("metadata"), dict) and (raw := metadata.get("raw")):
            details |= _details(json_or_text(raw.encode()) if isinstance(raw, str) else raw)
        return cls(
            status=status,
            kind=" ".join(str(details[key]) for key in ("type", "code") if details.get(key)),
            message=_plain(str(details.get("message") or details.get("detail") or "no message")),
            parameter=str(details.get("param") or ""),
            wait_seconds=wait_seconds(headers),
        )

    @property
    def output_cap_too_high(self) -> bool:
        return self.status in (400, 422) and bool(_CAP_TOO_HIGH.search(self.message))

    @property
    def is_about_one_request(self) -> bool:
        """An error about one request's length or schema says nothing of what the server will take next time."""
        return bool(_TOO_LONG.search(self.message)) or "invalid schema" in self.message.lower()

    def rejected_parameter(self, sent: Iterable[str]) -> str | None:
        """The first parameter that the error names, since its message may go on to recommend another."""
        if self.status not in (400, 422, 501) or isinstance(self.as_error(), Refused):
            return None
        text = re.sub(r"json_schema|json_object|response format", "response_format", f"{self.parameter} {self.message}")
        places = {name: found.start() for name in sent if (found := re.search(rf"\b{re.escape(name)}\b", text))}
        return min(places, key=places.__getitem__, default=None)

    def as_error(self) -> JudgeError:
        said = f"({self.status}: {self.message[:300]})"
        if _NO_MONEY.search(self.kind) or self.status == 402:
            return Suspect(f"The provider refuses the bill {said}")
        # llama.cpp's 500 about the context means that requests running together filled it, so a retry can work.
        if self.status == 413 or (self.status < 500 and _TOO_LONG.search(f"{self.kind} {self.message}")):
            return TooLong(f"The transcript is too long for the model {said}")
        if self.status in (429, 529) or re.search("overloaded|slow_down|rate_limit", self.kind):
            return Throttled(f"The provider is throttling requests {said}", self.wait_seconds)
        if "content_filter" in self.kind:
            return Refused(f"The provider's content filter refused the transcript {said}")
        problem = {401: "refuses the key", 403: "denies access", 404: "does not know the model or the URL"}
        return Suspect(f"The provider {problem.get(self.status, 'answered with an error')} {said}")


def json_or_text(content: bytes) -> Any:
    try:
        return from_json(content)
    except ValueError:
        return content.decode(errors="replace")


def _plain(message: str) -> str:
    """A proxy answers with a web page, of which only the title is worth showing."""
    if _WEB_PAGE.match(message):
        title = _TITLE.search(message)
        message = html.unescape(title[1]) if title else "a web page"
    return " ".join(message.split())


def _details(body: Any) -> dict[str, Any]:
    if isinstance(body, list) and body:  # Gemini
        body = body[0]
    error = body.get("error", body) if isinstance(body, dict) else body
    return dict(error) if isinstance(error, dict) else {"message": error}
