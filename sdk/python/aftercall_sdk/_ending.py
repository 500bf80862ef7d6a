"""How a call ended and what it cost, for when the framework cannot know."""

from math import isfinite

_REASONS = ("caller_hung_up", "agent_hung_up", "transferred", "not_reached", "timed_out", "error")


def ending_tags(reason: str | None = None, *, cost_usd: float | None = None) -> list[str]:
    """Tags to add to a call at any time before it ends. A call that is `not_reached` is not judged.

    Raises `ValueError` for an unknown reason, or a cost that is not a number from 0 up.
    """
    tags = []
    if reason is not None:
        if str(reason).lower() not in _REASONS:
            raise ValueError(f"reason must be one of {', '.join(_REASONS)}, not {reason!r}")
        tags.append(f"end_reason:{reason.lower()}")
    if cost_usd is not None:
        if isinstance(cost_usd, (str, bool)) or not isfinite(cost_usd) or cost_usd < 0:
            raise ValueError(f"cost_usd must be a number from 0 up, not {cost_usd!r}")
        tags.append(f"cost_usd:{cost_usd}")
    return tags
