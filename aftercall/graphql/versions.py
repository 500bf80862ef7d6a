"""Prompt versions."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Self

import strawberry

from aftercall.clickhouse.calls import versions
from aftercall.clickhouse.calls.versions import Version
from aftercall.graphql import agents
from aftercall.graphql.context import Info
from aftercall.graphql.fields import described
from aftercall.graphql.filters import version_id, version_key
from aftercall.graphql.pages import Connection, Page
from aftercall.graphql.user_errors import UserError, attempt, checked_text
from aftercall.schema.conversation import MAX_ID_BYTES
from aftercall.schema.errors import Invalid, Mistake
from aftercall.schema.experiments import VersionKey

if TYPE_CHECKING:
    from aftercall.graphql.agents import Agent

_LONGEST_PROMPT = 500_000


@strawberry.type
class PromptVersion:
    key: strawberry.Private[VersionKey]
    loaded: strawberry.Private[Version | None]
    fingerprint: strawberry.Private[bool | None]
    id: strawberry.ID
    label: str

    @classmethod
    def of(cls, key: VersionKey, loaded: Version | None = None, *, fingerprint: bool | None = None) -> Self:
        """A call knows whether its version is a `fingerprint`, even if it is open or simulated and deploys none."""
        return cls(key=key, loaded=loaded, fingerprint=fingerprint, id=version_id(key), label=key.label)

    async def _facts(self, info: Info) -> Version:
        return self.loaded or await info.context.load(versions.load, self.key) or Version(label=self.label)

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
        return await info.context.load(versions.prompts, self.key)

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
    page = Page(info, first, after, versions.Position)
    rows = await info.context.load(versions.page_by_agent, agent_id, deployed, page.limit, page.after) or []
    return page.of(rows, lambda version: PromptVersion.of(version.key, version), lambda version: version.position)


@strawberry.type
class VersionQueries:
    @strawberry.field
    async def prompt_version(self, info: Info, id: strawberry.ID) -> PromptVersion | None:
        key = version_key(id)
        version = await info.context.load(versions.load, key) if key else None
        return PromptVersion.of(version.key, version) if version else None


@strawberry.input
class PromptVersionRegisterInput:
    agent_id: strawberry.ID
    label: str
    prompt: str | None = None


@strawberry.type
class PromptVersionPayload:
    prompt_version: PromptVersion | None
    user_errors: list[UserError]


@strawberry.type
class VersionMutations:
    @described
    async def prompt_version_register(self, info: Info, input: PromptVersionRegisterInput) -> PromptVersionPayload:
        """Adds a draft, or gives a version the prompt that its calls did not send."""
        version, errors = await attempt(info, _register(info, input))
        return PromptVersionPayload(prompt_version=version, user_errors=errors)


async def _register(info: Info, input: PromptVersionRegisterInput) -> PromptVersion:
    db = info.context.db
    key = VersionKey(
        checked_text(input.agent_id, MAX_ID_BYTES, "input", "agentId"),
        checked_text(input.label, MAX_ID_BYTES, "input", "label"),
    )
    prompt = checked_text(input.prompt, _LONGEST_PROMPT, "input", "prompt", required=False)
    known = (await versions.load(db, [key])).get(key)
    if known and known.calls and prompt and (await versions.prompts(db, [key])).get(key, prompt).strip() != prompt:
        message = "This version has handled calls with another prompt. Give the new prompt a new label."
        raise Invalid(message, "input", "label", code=Mistake.CONFLICT)
    if prompt or not known:
        await versions.register(db, key, prompt)
    return PromptVersion.of(key)
