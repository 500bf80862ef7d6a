"""Goals for LiveKit Agents, sent with the session report that LiveKit uploads."""

import logging
import os
from collections.abc import Iterable
from typing import Protocol

from ._tags import Dimensions, Goal, call_tags

__all__ = ["Goal", "init_observability"]

_logger = logging.getLogger("aftercall_sdk")


class Tagger(Protocol):
    def add(self, tag: str) -> None: ...


def init_observability(
    tagger: Tagger,
    *,
    agent_id: str,
    prompt_version: str | None = None,
    goals: Iterable[Goal] = (),
    account_id: str | None = None,
    agent_name: str | None = None,
    dimensions: Dimensions | None = None,
    scenario: str | None = None,
) -> None:
    """Tag this job's call. Pass `ctx.tagger`, once, and start the session with `record=True`.

    Raises `ValueError`, having added no tag, for an empty value or two goals with one name.
    """
    for tag in call_tags(
        agent_id=agent_id,
        prompt_version=prompt_version,
        goals=goals,
        account_id=account_id,
        agent_name=agent_name,
        dimensions=dimensions,
        scenario=scenario,
    ):
        tagger.add(tag)
    if not os.environ.get("LIVEKIT_OBSERVABILITY_URL"):
        _logger.warning("LIVEKIT_OBSERVABILITY_URL is not set, so LiveKit will not send this call to aftercall.")
