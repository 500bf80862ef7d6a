"""Named tokens, and the one that is in use."""

from datetime import datetime

import strawberry

from aftercall.graphql.fields import Info, Mirror, given
from aftercall.graphql.pages import Connection, Page
from aftercall.graphql.payloads import DeletePayload, Payload
from aftercall.graphql.rules import needs
from aftercall.schema.team import Right, TokenRole, TokenStatus
from aftercall.service.team import tokens as service

strawberry.enum(TokenRole)
strawberry.enum(TokenStatus)

_ACCOUNT = "For a viewer: the only account whose calls it may see."


@strawberry.type
class Token(Mirror):
    id: strawberry.ID
    name: str
    role: TokenRole
    account_id: str | None = strawberry.field(description=_ACCOUNT)
    status: TokenStatus
    created_at: datetime
    created_by: str = strawberry.field(description="The name of the token that made it.")
    expires_at: datetime | None
    revoked_at: datetime | None


@strawberry.type
class Identity(Mirror):
    name: str = strawberry.field(description="The token's name or setting, or `localhost` on a server that has none.")
    token_id: strawberry.ID | None = strawberry.field(description="Null unless it is a named token.")
    role: TokenRole
    account_id: str | None = strawberry.field(description=_ACCOUNT)
    rights: list[Right]


@strawberry.type
class TokenQueries:
    @needs(Right.READ)
    def me(self, info: Info) -> Identity:
        """Whoever sent this request."""
        return Identity.of(info.context.caller)

    @needs(Right.ADMINISTER)
    async def tokens(
        self, info: Info, active: bool | None = None, first: int = 50, after: str | None = None
    ) -> Connection[Token]:
        """Newest first. A token is active until it expires or is revoked."""
        page = Page(info, first, after)
        rows = await service.page(info.context, active, page.limit, page.after)
        return page.of(rows, Token.of, lambda token: (token.created_at, token.id))


@strawberry.input
class TokenCreateInput:
    name: str
    role: TokenRole
    account_id: str | None = strawberry.field(default=None, description=_ACCOUNT)
    expires_at: datetime | None = None


@strawberry.type
class TokenPayload(Payload):
    token: Token | None
    secret: str | None = strawberry.field(description="Shown once.")


@strawberry.type
class TokenMutations:
    @needs(Right.ADMINISTER)
    async def token_create(self, info: Info, input: TokenCreateInput) -> TokenPayload:
        """The server must have AFTERCALL_API_TOKEN set."""
        token, secret = await service.create(info.context, **given(input))
        return TokenPayload.of(token, secret=secret)

    @needs(Right.ADMINISTER)
    async def token_revoke(self, info: Info, id: strawberry.ID) -> DeletePayload:
        """It stops working within 5 seconds, in every process, and for good."""
        return DeletePayload.of(await service.revoke(info.context, id))
