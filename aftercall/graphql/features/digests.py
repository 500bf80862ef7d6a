"""Weekly digests."""

from datetime import date, datetime

import strawberry

from aftercall.graphql.fields import EditVersion, Info, Mirror, RequestId, described, given, version_field
from aftercall.graphql.payloads import DeletePayload, Payload
from aftercall.graphql.rules import needs
from aftercall.schema.features import digests as domain
from aftercall.schema.features.digests import Week, Weekday
from aftercall.schema.team import Right
from aftercall.schema.times import now
from aftercall.service.digests import setup, wording

strawberry.enum(Weekday)


@strawberry.type(description="How one digest's webhook fared.")
class DigestDelivery(Mirror):
    id: strawberry.ID = strawberry.field(description="The `webhook-id` header, the same on every try.")
    at: datetime = strawberry.field(description="When it was due, or was asked for.")
    attempts: int
    delivered_at: datetime | None
    error: str | None = strawberry.field(description="Why the last try failed.")


@strawberry.type(description="A summary of the week, sent to a webhook in Slack's form.")
class Digest(Mirror):
    stored: strawberry.Private[domain.Digest]
    id: strawberry.ID
    name: str
    agent_ids: list[strawberry.ID] | None = strawberry.field(description="Null for all agents.")
    weekday: Weekday
    hour: int
    time_zone: str
    webhook_host: str = strawberry.field(description="The rest of the URL is a secret, and is never shown.")
    enabled: bool
    created_at: datetime
    version = version_field()

    @described
    async def next_at(self, info: Info) -> datetime | None:
        """Null while it is off. A time in the past means that the leader has yet to send it."""
        return await setup.next_time(info.context, self.stored)

    @strawberry.field
    async def last_scheduled(self, info: Info) -> DigestDelivery | None:
        return DigestDelivery.or_null(await setup.last_delivery(info.context, self.stored, on_request=False))

    @described
    async def last_requested(self, info: Info) -> DigestDelivery | None:
        """By `digestSend`."""
        return DigestDelivery.or_null(await setup.last_delivery(info.context, self.stored, on_request=True))


@strawberry.type
class DigestLine(Mirror):
    subject: str
    text: str
    path: str | None = strawberry.field(description="Of the subject's page in the dashboard.")


@strawberry.type
class DigestSection(Mirror):
    title: str
    lines: list[DigestLine]
    left_out: int = strawberry.field(description="Lines that did not fit.")


@strawberry.type(description="What a digest says, as plain text.")
class DigestMessage(Mirror):
    first_day: date
    last_day: date
    summary: str
    sections: list[DigestSection]


@strawberry.type
class DigestQueries:
    @needs(Right.READ_ALL)
    async def digest(self, info: Info, id: strawberry.ID) -> Digest | None:
        return Digest.or_null((await setup.current(info.context)).get(id))

    @needs(Right.READ_ALL)
    async def digests(self, info: Info) -> list[Digest]:
        """Newest first. There are at most 20."""
        return Digest.each((await setup.current(info.context)).values())

    @needs(Right.READ_ALL)
    async def digest_preview(self, info: Info, agent_ids: list[strawberry.ID] | None = None) -> DigestMessage:
        """What a digest of these agents, or of all, would say now: the last 7 whole UTC days."""
        agents = setup.checked_agents(agent_ids or (), "agentIds")
        return DigestMessage.of(await wording.message(info.context, Week.before(now()), agents))


@strawberry.input
class DigestCreateInput:
    webhook_url: str
    name: str = "Weekly digest"
    agent_ids: list[strawberry.ID] | None = strawberry.field(default=None, description="All agents when left out.")
    weekday: Weekday = Weekday.MONDAY
    hour: int = strawberry.field(default=9, description="From 0 to 23.")
    time_zone: str = strawberry.field(default="UTC", description="Of `weekday` and `hour`, such as Europe/Madrid.")


@strawberry.input(description="What is left out stays as it is.")
class DigestUpdateInput:
    webhook_url: str | None = None
    name: str | None = None
    agent_ids: list[strawberry.ID] | None = strawberry.field(default=None, description="Empty for all agents.")
    weekday: Weekday | None = None
    hour: int | None = None
    time_zone: str | None = None
    enabled: bool | None = None


@strawberry.type
class DigestPayload(Payload):
    digest: Digest | None
    signing_secret: str | None = strawberry.field(description="Verifies its webhooks. Only `digestCreate` shows it.")


@strawberry.type
class DigestMutations:
    @needs(Right.EDIT)
    async def digest_create(self, info: Info, input: DigestCreateInput, request_id: RequestId = None) -> DigestPayload:
        """The first is sent when its day and hour next come."""
        digest = await setup.create(info.context, request_id=request_id, **given(input))
        return DigestPayload.of(digest, signing_secret=digest.signing_secret)

    @needs(Right.EDIT)
    async def digest_update(
        self, info: Info, id: strawberry.ID, input: DigestUpdateInput, version: EditVersion = None
    ) -> DigestPayload:
        """A digest that is still waiting goes to the new URL."""
        return DigestPayload.of(await setup.update(info.context, id, version, **given(input)))

    @needs(Right.EDIT)
    async def digest_send(self, info: Info, id: strawberry.ID) -> DigestPayload:
        """Sends one now, with no retry, and leaves the schedule as it is. `lastRequested` tells how it went."""
        return DigestPayload.of(await setup.send_now(info.context, id))

    @needs(Right.EDIT)
    async def digest_delete(self, info: Info, id: strawberry.ID) -> DeletePayload:
        return DeletePayload.of(await setup.delete(info.context, id))
