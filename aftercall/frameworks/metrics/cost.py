"""What a call's model requests cost: as their tracer says, or else at the list prices that genai-prices holds."""

from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, time
from functools import lru_cache
from operator import mul
from typing import Any

from msgspec import Struct

from aftercall.frameworks.values import fields, first, number, parse, token_count
from aftercall.schema.calls.report import MAX_COST_USD

_STATED = ("gen_ai.usage.cost", "operation.cost", "llm.cost.total", "gen_ai.cost.total_cost")
# Tokens that have a price of their own, by their name in genai-prices. The last name of each is in LiveKit's upload.
_SPECIAL_TOKENS = {
    "cache_read_tokens": (
        "gen_ai.usage.cache_read.input_tokens",
        "gen_ai.usage.cache_read_input_tokens",
        "gen_ai.usage.input_cached_tokens",
        "llm.token_count.prompt_details.cache_read",
        "ai.usage.cachedInputTokens",
        "inputCachedTokens",
        "input_cached_tokens",
    ),
    "cache_write_tokens": (
        "gen_ai.usage.cache_creation.input_tokens",
        "gen_ai.usage.cache_creation_input_tokens",
        "llm.token_count.prompt_details.cache_write",
        "input_cache_creation_tokens",
    ),
    "input_audio_tokens": (
        "gen_ai.usage.input_audio_tokens",
        "gen_ai.usage.audio.input_tokens",
        "llm.token_count.prompt_details.audio",
        "inputAudioTokens",
        "input_audio_tokens",
    ),
    "cache_audio_read_tokens": (
        "gen_ai.usage.audio.cache_read.input_tokens",
        "inputCachedAudioTokens",
        "input_cached_audio_tokens",
    ),
    "output_audio_tokens": (
        "gen_ai.usage.output_audio_tokens",
        "gen_ai.usage.audio.output_tokens",
        "llm.token_count.completion_details.audio",
        "outputAudioTokens",
        "output_audio_tokens",
    ),
}
_UNITS = {key: unit for unit, keys in _SPECIAL_TOKENS.items() for key in keys}
_LANGFUSE_COSTS = "langfuse.observation.cost_details"
_DETAIL_KEYS = frozenset((*_STATED, _LANGFUSE_COSTS, *_UNITS))
_PROMPT_STEP = 8000  # tokens; a model's price rises only at multiples of this
_LONGEST_NAME = 200


class ModelUse(Struct, frozen=True):
    """One request to a model, or the sum of several."""

    model: str
    input_tokens: int | None
    output_tokens: int | None
    details: Mapping[str, Any] = {}
    """The span's attributes, or the entry of usage."""
    requests: int = 1


def cost_usd(uses: Sequence[ModelUse], at: datetime) -> float | None:
    """Unknown if any request's cost is, since a part would pass for the whole."""
    day, total = at.date(), 0.0
    for use in uses:
        if (cost := _cost(use, day)) is None:
            return None
        total += cost
    return number(round(total, 9), MAX_COST_USD) if uses else None


def _cost(use: ModelUse, day: date) -> float | None:
    is_plain = _DETAIL_KEYS.isdisjoint(use.details)
    if not is_plain and (stated := _stated(use.details)):  # Tracers write 0 for a model that they do not know.
        return stated
    if use.input_tokens is None or use.output_tokens is None:
        return None
    if not (use.input_tokens or use.output_tokens):
        return 0
    if not 0 < len(use.model) <= _LONGEST_NAME:
        return None
    tokens = {"input_tokens": use.input_tokens, "output_tokens": use.output_tokens}
    if not is_plain:
        _add_special_tokens(tokens, use.details)
    rates = _rates(use.model, day, max(tokens["input_tokens"] // use.requests - 1, 0) // _PROMPT_STEP, tuple(tokens))
    return None if rates is None else sum(map(mul, rates, tokens.values()))


def _add_special_tokens(tokens: dict[str, int], details: Mapping[str, Any]) -> None:
    for key in sorted(_UNITS.keys() & details.keys()):
        if count := token_count(details[key]):
            tokens[_UNITS[key]] = count
    cached = tokens.get("cache_read_tokens", 0) + tokens.get("cache_write_tokens", 0)
    if cached > tokens["input_tokens"]:  # Anthropic counts them apart from the input, and some tracers pass that on.
        tokens["input_tokens"] += cached


def _stated(attributes: Mapping[str, Any]) -> float | None:
    if details := attributes.get(_LANGFUSE_COSTS):
        costs = fields(parse(details))
        return number(costs.get("total"), MAX_COST_USD) or sum(number(c, MAX_COST_USD) or 0 for c in costs.values())
    return number(first(attributes, *_STATED), MAX_COST_USD)


@lru_cache(maxsize=4096)
def _rates(model: str, day: date, steps: int, units: tuple[str, ...]) -> list[float] | None:
    """What one more token of each unit costs. Asking the library for each request would slow assembly."""
    # The other units are parts of the input or the output, so their counts in this sample must fit inside those.
    whole = {"input_tokens": (steps + 1) * _PROMPT_STEP, "output_tokens": 4000, "cache_audio_read_tokens": 100}
    sample = {unit: whole.get(unit, 1000) for unit in units}
    if (price := _list_price(model, day, **sample)) is None:
        return None
    smaller = [_list_price(model, day, **sample | {unit: sample[unit] - 100}) for unit in units]
    return [(price - (other or 0)) / 100 for other in smaller]


def _list_price(model: str, day: date, **tokens: int) -> float | None:
    from genai_prices import Usage, calc_price  # Loading it would add a fifth of a second to every start.

    noon = datetime.combine(day, time(12), UTC)
    for name in dict.fromkeys((model, model.rpartition("/")[2])):  # Gateways put the provider's name first.
        try:
            return float(calc_price(Usage(**tokens), name, genai_request_timestamp=noon).total_price)
        except (LookupError, ValueError):
            continue
    return None
