"""What some requests to the judge would cost."""

from dataclasses import dataclass

from aftercall.judge.provider import CHARACTERS_PER_TOKEN, Prompt


@dataclass(frozen=True, slots=True, kw_only=True)
class Cost:
    model_requests: int
    input_tokens: int
    output_tokens: int
    judge_model: str

    def in_usd(self) -> float | None:
        """At list price, if that is known. The first call loads the prices, which takes a while."""
        from genai_prices import Usage, calc_price

        if not (requests := self.model_requests):
            return 0
        # Priced by the request, since some models charge more for a very long prompt.
        typical = Usage(
            input_tokens=round(self.input_tokens / requests), output_tokens=round(self.output_tokens / requests)
        )
        try:
            return float(calc_price(typical, self.judge_model).total_price) * requests if self.judge_model else None
        except LookupError:
            return None


def tokens_in(prompt: Prompt) -> int:
    return len((prompt.system + prompt.user).encode()) // CHARACTERS_PER_TOKEN
