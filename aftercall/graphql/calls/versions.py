"""Prompt versions."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Self

import strawberry

from aftercall.graphql.calls import agents
from aftercall.graphql.fields import Info, described, given
from aftercall.graphql.pages import Connection, Page
from aftercall.graphql.payloads import Payload
from aftercall.graphql.rules import needs
from aftercall.schema.selection import VersionKey
from aftercall.schema.team import Right
from aftercall.schema.totals import Version, VersionPosition
from aftercall.service.calls import versions as service

if TYPE_CHECKING:
    from aftercall.graphql.calls.agents import Agent


@strawberry.type
class PromptVersion:
    key: strawberry.Private[VersionKey]
    loaded: strawberry.Private[Version | None] = None
    fingerprint: strawberry.Private[bool | None] = None
    """A call knows whether its version is one, even if it is open or simulated and deploys none."""

    @classmethod
    def of(cls, version: Version) -> Self:
        return cls(key=version.key, loaded=version)

    async def _facts(self, info: Info) -> Version:
        return self.loaded or await service.load(info.context, self.key) or Version(label=self.key.label)

    @strawberry.field
    def id(self) -> strawberry.ID:
        return strawberry.ID(self.key.id)

    @strawberry.field
    def label(self) -> str:
        return self.key.label

    @strawberry.field
    def agent(self) -> Annotated["Agent", strawberry.lazy(".agents")]:
        return agents.Agent(id=strawberry.ID(self.key.agent_id))

    @described
    async def deployed(self, info: Info) -> bool:
        """It has handled a real call. Until then it is a draft."""
        return (await self._facts(info)).calls > 0

    @described
    async def derived(self, info: Info) -> bool:
        """No call named it: the label is a fingerprint of the system prompt."""
        return (await self._facts(info)).derived if self.fingerprint is None else self.fingerprint

    @described
    async def prompt(self, info: Info) -> str | None:
        """The system prompt of its first call, or else the one registered."""
        return await service.prompt_of(info.context, self.key)

    @described
    async def session_count(self, info: Info) -> int:
        """Ended calls, but for simulated ones."""
        return (await self._facts(info)).calls

    @strawberry.field
    async def first_call_at(self, info: Info) -> datetime | None:
        return (await self._facts(info)).first_call_at

    @strawberry.field
    async def last_call_at(self, info: Info) -> datetime | None:
        return (await self._facts(info)).last_call_at

    @strawberry.field
    async def met_total(self, info: Info) -> int:
        return (await self._facts(info)).met

    @strawberry.field
    async def unmet_total(self, info: Info) -> int:
        return (await self._facts(info)).unmet

    @strawberry.field
    async def completion_rate(self, info: Info) -> float | None:
        return (await self._facts(info)).rate


async def versions_page(
    info: Info, agent_id: str, deployed: bool | None, first: int, after: str | None
) -> Connection[PromptVersion]:
    page = Page(info, first, after, VersionPosition)
    rows = await service.page(info.context, agent_id, deployed, page.limit, page.after) or []
    return page.of(rows, PromptVersion.of, lambda version: version.position)


@strawberry.type
class VersionQueries:
    @needs(Right.READ)
    async def prompt_version(self, info: Info, id: strawberry.ID) -> PromptVersion | None:
        key = VersionKey.from_id(id)
        version = await service.load(info.context, key) if key else None
        return PromptVersion.of(version) if version else None


@strawberry.input
class PromptVersionRegisterInput:
    agent_id: strawberry.ID
    label: str
    prompt: str | None = None


@strawberry.type
class PromptVersionPayload(Payload):
    prompt_version: PromptVersion | None


@strawberry.type
class VersionMutations:
    @needs(Right.EDIT)
    async def prompt_version_register(self, info: Info, input: PromptVersionRegisterInput) -> PromptVersionPayload:
        """Adds a draft, or gives a version the prompt that its calls did not send."""
        return PromptVersionPayload.of(PromptVersion(key=await service.register(info.context, **given(input))))
