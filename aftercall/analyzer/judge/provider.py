"""One structured request to an OpenAI-compatible server, adapted to the parameters that it takes."""

import asyncio
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pydantic_core import from_json

from aftercall.analyzer.judge.errors import BadAnswer, Refused, Suspect, TooLong
from aftercall.analyzer.judge.failures import Failure
from aftercall.schema.settings import Settings

if TYPE_CHECKING:
    from openai import AsyncOpenAI

CHARACTERS_A_TOKEN = 4
_CAPS = ("max_completion_tokens", "max_tokens")
_SMALLEST_CAP = 512
_OLLAMA_CONTEXTS = {2048, 4096, 8192, 16384, 32768}
_WORD = re.compile(r"[^\W\d_]+|\d{1,3}")


@dataclass(frozen=True, slots=True)
class Prompt:
    system: str
    user: str
    schema: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Usage:
    """Of one answered request. Estimated from the text when the server reports none."""

    model: str
    input_tokens: int
    output_tokens: int
    seconds: float


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    model: str


Meter = Callable[[Usage], None]


class Provider:
    def __init__(self, settings: Settings) -> None:
        assert settings.openai_api_key
        self.model = settings.judge_model
        self._key = settings.openai_api_key.get_secret_value()
        self._base_url = str(settings.openai_base_url)
        self._timeout = settings.judge_timeout_seconds
        self._client: AsyncOpenAI | None = None
        cap = settings.judge_max_output_tokens
        # Without `store`, OpenAI may keep the transcript. A cache write costs extra for text that is read once.
        for_openai = {"store": False, "prompt_cache_options": {"mode": "explicit"}}
        # Ollama obeys only the older name of the cap.
        extra = for_openai if settings.openai_base_url.host == "api.openai.com" else {"max_tokens": cap}
        chosen = {"temperature": 0, "max_completion_tokens": cap, **extra, **settings.judge_parameters}
        self._parameters = {name: value for name, value in chosen.items() if value is not None}
        self._formats = ["json_schema", "json_object"]

    async def complete(self, prompt: Prompt, meter: Meter) -> Completion:
        """Raises `JudgeError`. A parameter that the server rejects is dropped, for good once that has worked."""
        parameters, formats = dict(self._parameters), list(self._formats)
        while True:
            started = time.monotonic()
            body = await self._post(prompt, parameters, formats)
            if not isinstance(body, Failure):
                break
            if body.output_cap_too_high and (caps := _halved_caps(parameters)):
                parameters |= caps
                continue
            rejected = body.rejected_parameter([*parameters, *["response_format"] * bool(formats)])
            if rejected is None:
                raise body.as_error()
            if rejected == "response_format":
                formats.pop(0)
            else:
                del parameters[rejected]
        self._parameters = {name: value for name, value in self._parameters.items() if name in parameters}
        self._formats = [format for format in self._formats if format in formats]
        return self._read(prompt, body, meter, time.monotonic() - started)

    async def shutdown_date(self) -> str | None:
        """When the provider says that it will retire the model, if it says."""
        try:
            async with asyncio.timeout(10):
                model = await (await self._connect()).models.retrieve(self.model)
        except Exception:  # many servers have no such route
            return None
        return str(date) if (date := getattr(model, "shutdown_date", None)) else None

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    async def _connect(self) -> "AsyncOpenAI":
        if self._client is None:
            openai = await asyncio.to_thread(import_module, "openai")  # half a second
            # Attempts are counted here, so the library must not add its own.
            self._client = self._client or openai.AsyncOpenAI(
                api_key=self._key,
                base_url=self._base_url,
                max_retries=0,
                timeout=openai.Timeout(None, connect=10),
                http_client=openai.DefaultAioHttpClient(),
            )
        return self._client

    async def _post(self, prompt: Prompt, parameters: dict[str, Any], formats: list[str]) -> dict[str, Any] | Failure:
        client = await self._connect()
        import openai

        request = {
            "model": self.model,
            "messages": [{"role": "system", "content": prompt.system}, {"role": "user", "content": prompt.user}],
            **parameters,
        }
        if formats:
            strict = {"json_schema": {"name": "verdicts", "strict": True, "schema": prompt.schema}}
            request["response_format"] = {"type": formats[0], **(strict if formats[0] == "json_schema" else {})}
        try:
            # The library's own timeout restarts with every byte, so a trickle would outlast it.
            async with asyncio.timeout(self._timeout):
                content = await client.post("/chat/completions", body=request, cast_to=bytes)
        except (TimeoutError, openai.APITimeoutError):
            raise Suspect(f"The provider did not answer within {self._timeout:g} s.") from None
        except openai.APIConnectionError:
            raise Suspect(f"The provider at {client.base_url.host} cannot be reached.") from None
        except openai.APIStatusError as error:
            return Failure.read(error.status_code, self._decode(error.response.content), error.response.headers)
        body = _json_or_text(content)
        if isinstance(body, dict) and not body.get("error"):
            return body
        if isinstance(body, str):
            raise Suspect("The provider's reply is not JSON. Check OPENAI_BASE_URL.")
        return Failure.read(200, self._decode(content), {})

    def _decode(self, error: bytes) -> Any:
        """Some servers quote the key, and the message will be shown. A short key is a placeholder."""
        return _json_or_text(error.replace(self._key.encode(), b"[key]") if len(self._key) >= 8 else error)

    def _read(self, prompt: Prompt, body: dict[str, Any], meter: Meter, seconds: float) -> Completion:
        try:
            choice = body["choices"][0]
            message, finish_reason = choice["message"], choice.get("finish_reason")
            text, refusal = _text(message.get("content")), message.get("refusal")
        except (LookupError, TypeError, AttributeError):
            raise Suspect("The provider's reply holds no completion.") from None
        sent = prompt.system + prompt.user
        model = str(body.get("model") or self.model)[:200]
        input_tokens = _count(body, "prompt_tokens")
        output_tokens = _count(body, "completion_tokens") or len(text) // CHARACTERS_A_TOKEN
        meter(Usage(model, input_tokens or len(sent) // CHARACTERS_A_TOKEN, output_tokens, seconds))
        if _was_cut(sent, input_tokens):
            raise TooLong(
                f"The server read only {input_tokens:,} tokens of a longer prompt. Raise its context length "
                "(for Ollama, OLLAMA_CONTEXT_LENGTH)."
            )
        if finish_reason == "content_filter":
            raise Refused("The provider's content filter withheld the answer.")
        if refusal:
            raise BadAnswer(f"The model refused: {str(refusal)[:300]}")
        if finish_reason == "length":
            raise BadAnswer("The answer was cut off at the output limit (AFTERCALL_JUDGE_MAX_OUTPUT_TOKENS).")
        return Completion(text, model)


def _halved_caps(parameters: dict[str, Any]) -> dict[str, int]:
    return {name: parameters[name] // 2 for name in _CAPS if parameters.get(name, 0) >= 2 * _SMALLEST_CAP}


def _was_cut(sent: str, input_tokens: int) -> bool:
    """Ollama drops the start of a long prompt and reports no error. Only its count of tokens gives that away."""
    if input_tokens in _OLLAMA_CONTEXTS and len(sent) > input_tokens * (CHARACTERS_A_TOKEN + 0.5):
        return True
    # A short prompt fits any context, and some servers leave a cached prefix out of the count.
    if not input_tokens or len(sent) < 8_000 or input_tokens > len(sent) / 5:
        return False
    return input_tokens < 0.9 * len(_WORD.findall(sent))  # no word is less than a token


def _count(body: dict[str, Any], name: str) -> int:
    usage = body.get("usage")
    count = usage.get(name) if isinstance(usage, dict) else None
    return count if isinstance(count, int) and 0 < count < 1 << 31 else 0


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return content if isinstance(content, str) else ""


def _json_or_text(content: bytes) -> Any:
    try:
        return from_json(content)
    except ValueError:
        return content.decode(errors="replace")
