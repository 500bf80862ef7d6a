"""One structured request to an OpenAI-compatible server, adapted to the parameters that it takes."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module
from typing import TYPE_CHECKING, Any

from aftercall.judge import truncation
from aftercall.judge.dialect import Dialect
from aftercall.judge.error_replies import ErrorReply, json_or_text
from aftercall.judge.errors import BadAnswer, OutputWasted, Refused, Suspect, TooLong
from aftercall.schema.settings import Settings

if TYPE_CHECKING:
    from openai import AsyncOpenAI

CHARACTERS_PER_TOKEN = 4


@dataclass(frozen=True, slots=True)
class Prompt:
    system: str
    user: str
    schema: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Usage:
    """What one answered request cost. Its tokens are estimated from the text when the server reports none."""

    model: str
    input_tokens: int
    output_tokens: int
    seconds: float


@dataclass(frozen=True, slots=True)
class ModelText:
    text: str
    model: str


@dataclass(frozen=True, slots=True, kw_only=True)
class _Reply:
    text: str
    refusal: str
    finish_reason: str
    model: str
    input_tokens: int
    """0 when the server reports none."""
    output_tokens: int


Meter = Callable[[Usage], None]


class Provider:
    def __init__(self, settings: Settings) -> None:
        assert settings.openai_api_key
        self.model = settings.judge_model
        self._key = settings.openai_api_key.get_secret_value()
        self._base_url = str(settings.openai_base_url)
        self._timeout = settings.judge_timeout_seconds
        self._client: AsyncOpenAI | None = None
        self._dialect = Dialect.first_guess(settings)

    async def complete(self, prompt: Prompt, meter: Meter) -> ModelText:
        """Raises `JudgeError`."""
        reply = await self._ask(prompt, meter)
        if await self._was_cut(prompt, reply.input_tokens, meter):
            raise TooLong(
                f"The server read only {reply.input_tokens:,} tokens of a longer prompt. Raise its context length "
                "(for Ollama, OLLAMA_CONTEXT_LENGTH)."
            )
        if reply.finish_reason.startswith("content_filter"):  # Gemini adds the kind of filter
            raise Refused("The provider's content filter withheld the answer.")
        if reply.refusal:
            raise BadAnswer(f"The model refused: {reply.refusal[:300]}")
        if reply.finish_reason == "length":
            raise (BadAnswer if reply.text.strip() else OutputWasted)(
                "The answer was cut off at the output limit (AFTERCALL_JUDGE_MAX_OUTPUT_TOKENS) "
                "or at the end of the model's context."
            )
        if not reply.text.strip():
            raise Suspect("The provider's answer is empty.")
        return ModelText(reply.text, reply.model)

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

    async def _ask(self, prompt: Prompt, meter: Meter) -> _Reply:
        """A parameter that the server rejects is changed or dropped, for good once that has worked."""
        dialect = known = learnt = self._dialect
        while True:
            started = time.monotonic()
            body = await self._post(prompt, dialect)
            if not isinstance(body, ErrorReply):
                break
            if (adapted := dialect.after(body)) is None:
                raise body.as_error()
            dialect = adapted
            if not body.is_about_one_request:
                learnt = learnt.after(body) or learnt
        if learnt is not known:
            self._dialect = learnt
        reply = _read(body, self.model)
        input_tokens = reply.input_tokens or len(prompt.system + prompt.user) // CHARACTERS_PER_TOKEN
        output_tokens = reply.output_tokens or len(reply.text) // CHARACTERS_PER_TOKEN
        meter(Usage(reply.model, input_tokens, output_tokens, time.monotonic() - started))
        return reply

    async def _was_cut(self, prompt: Prompt, input_tokens: int, meter: Meter) -> bool:
        sent = prompt.system + prompt.user
        if truncation.surely_cut(sent, input_tokens):
            return True
        if not truncation.perhaps_cut(sent, input_tokens):
            return False
        longer = replace(prompt, user=f"{prompt.user}\n\nKeep to the format that was described above.")
        return (await self._ask(longer, meter)).input_tokens == input_tokens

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

    async def _post(self, prompt: Prompt, dialect: Dialect) -> dict[str, Any] | ErrorReply:
        client = await self._connect()
        import openai

        request = {
            "model": self.model,
            "messages": [{"role": "system", "content": prompt.system}, {"role": "user", "content": prompt.user}],
            **dialect.fields(prompt.schema),
        }
        try:
            # The library's own timeout restarts with every byte, so a trickle would outlast it.
            async with asyncio.timeout(self._timeout):
                content = await client.post("/chat/completions", body=request, cast_to=bytes)
        except TimeoutError:
            raise Suspect(f"The provider did not answer within {self._timeout:g} s.") from None
        except openai.APIConnectionError:  # includes APITimeoutError, which is how aiohttp's refused connection arrives
            raise Suspect(f"The provider at {client.base_url.host} cannot be reached.") from None
        except openai.APIStatusError as error:
            return ErrorReply.read(error.status_code, self._decode(error.response.content), error.response.headers)
        body = json_or_text(content)
        if isinstance(body, str):
            raise Suspect("The provider's reply is not JSON. Check OPENAI_BASE_URL.")
        if isinstance(body, dict) and not _error_holder(body):
            return body
        return ErrorReply.read(200, _error_holder(self._decode(content)), {})

    def _decode(self, error: bytes) -> Any:
        """Some servers quote the key, and the message will be shown. A short key is a placeholder."""
        return json_or_text(error.replace(self._key.encode(), b"[key]") if len(self._key) >= 8 else error)


def _error_holder(body: Any) -> Any:
    """The part of a 200 that has an error, if any. OpenRouter puts one in the choice once the answer has begun."""
    match body:
        case {"choices": [{"error": error} as choice, *_]} if error:
            return choice
        case dict() if not body.get("error"):
            return None
    return body


def _read(body: dict[str, Any], asked_model: str) -> _Reply:
    try:
        choice = body["choices"][0]
        message = choice.get("message") or {}  # Gemini's filter leaves it out
        input_tokens = _count(body, "prompt_tokens")
        # Gemini bills its thinking as output, but counts it only in the total.
        beyond_input = _count(body, "total_tokens") - input_tokens if input_tokens else 0
        return _Reply(
            text=_text(message.get("content")),
            refusal=str(message.get("refusal") or ""),
            finish_reason=str(choice.get("finish_reason")),
            model=str(body.get("model") or asked_model)[:200],
            input_tokens=input_tokens,
            output_tokens=max(_count(body, "completion_tokens"), beyond_input),
        )
    except (LookupError, TypeError, AttributeError):
        raise Suspect("The provider's reply holds no completion.") from None


def _count(body: dict[str, Any], name: str) -> int:
    usage = body.get("usage")
    count = usage.get(name) if isinstance(usage, dict) else None
    return count if isinstance(count, int) and 0 < count < 1 << 31 else 0


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return content if isinstance(content, str) else ""
