"""What an error costs, and when to give up. Calls, analyses of reasons and `judge-eval` all follow this rule."""

from dataclasses import dataclass, replace
from typing import Self

from aftercall.judge.errors import JudgeError, Paused, Throttled
from aftercall.schema.features.jobs import MAX_ATTEMPTS
from aftercall.schema.times import doubling_wait

# With the default waits these take at least 3 minutes, so a quota per minute has refilled several times.
MAX_LONE_THROTTLES = 12
_LONGEST_BACKOFF_SECONDS = 30
INTERRUPTED = "The analyzer stopped during the last attempt."


@dataclass(frozen=True, slots=True)
class Tries:
    attempts: int = 0
    throttles: int = 0
    lone_throttles: int = 0

    @property
    def used_up(self) -> bool:
        return self.attempts >= MAX_ATTEMPTS or self.lone_throttles >= MAX_LONE_THROTTLES

    def after(self, error: JudgeError) -> Self:
        if isinstance(error, Paused):
            return self
        if isinstance(error, Throttled):
            return replace(self, throttles=self.throttles + 1, lone_throttles=self.lone_throttles + error.alone)
        return replace(self, attempts=self.attempts + 1)

    def throttle_wait(self, error: Throttled, longest_seconds: float = _LONGEST_BACKOFF_SECONDS) -> float:
        """As long as the provider asks, and longer each time in case it asks for too little."""
        return max(error.wait_seconds, doubling_wait(self.throttles, first=0.5, longest=longest_seconds))

    def explain(self, error: JudgeError) -> str:
        if self.lone_throttles < MAX_LONE_THROTTLES:
            return str(error)
        return (
            f"This request was throttled {self.lone_throttles} times while the provider had room for others. "
            f"It is probably larger than the quota of tokens per minute. {error}"
        )
