"""The optional parts of a request, which differ from server to server and are learnt from their errors."""

from dataclasses import dataclass, replace
from typing import Any, Self

from aftercall.judge.error_replies import ErrorReply
from aftercall.schema.settings import Settings

_CAPS = ("max_completion_tokens", "max_tokens")
_SMALLEST_CAP = 512


@dataclass(frozen=True, slots=True)
class Dialect:
    parameters: dict[str, Any]
    formats: tuple[str, ...] = ("json_schema", "json_object")
    """The first is in use. With none left, only the prompt describes the answer."""

    @classmethod
    def first_guess(cls, settings: Settings) -> Self:
        cap = settings.judge_max_output_tokens
        # Without `store`, OpenAI may keep the transcript. A cache write costs extra for text that is read once.
        for_openai = {"store": False, "prompt_cache_options": {"mode": "explicit"}}
        # Ollama obeys only the older name of the cap.
        extra = for_openai if _is_openai(settings.openai_base_url.host or "") else {"max_tokens": cap}
        chosen = {"temperature": 0, "max_completion_tokens": cap, **extra, **settings.judge_parameters}
        return cls({name: value for name, value in chosen.items() if value is not None})

    def fields(self, schema: dict[str, Any]) -> dict[str, Any]:
        if not self.formats:
            return self.parameters
        response_format: dict[str, Any] = {"type": self.formats[0]}
        if self.formats[0] == "json_schema":
            response_format["json_schema"] = {"name": "verdicts", "strict": True, "schema": schema}
        return self.parameters | {"response_format": response_format}

    def after(self, reply: ErrorReply) -> Self | None:
        """What to try next. None when no parameter is to blame."""
        if reply.output_cap_too_high and (caps := self._halved_caps()):
            return replace(self, parameters=self.parameters | caps)
        match reply.rejected_parameter(self.fields({})):
            case None:
                return None
            case "response_format" if self.formats:
                return replace(self, formats=self.formats[1:])
            case rejected:
                return replace(self, parameters={name: v for name, v in self.parameters.items() if name != rejected})

    def _halved_caps(self) -> dict[str, int]:
        caps = {name: self.parameters.get(name) for name in _CAPS}
        return {name: cap // 2 for name, cap in caps.items() if isinstance(cap, int) and cap >= 2 * _SMALLEST_CAP}


def _is_openai(host: str) -> bool:
    """Its regional hosts, such as eu.api.openai.com, count too."""
    return f".{host.rstrip('.')}".endswith(".openai.com")
