"""Making and revoking named tokens."""

import uuid
from dataclasses import replace
from datetime import datetime

from aftercall.clickhouse.team import tokens
from aftercall.schema.calls.conversation import MAX_ID_BYTES
from aftercall.schema.errors import Invalid, Mistake
from aftercall.schema.team import LOCAL_USER, OWNER, Token, TokenRole, digest_of, new_secret
from aftercall.schema.times import now, to_milliseconds
from aftercall.service.checks import LONGEST_NAME, checked_text, found
from aftercall.service.context import Context, once

MAX_ACTIVE_TOKENS = 2_000
_NEEDS_API_TOKEN = (
    "This server lets anyone on its machine do everything, so a token would limit no one. "
    "Set AFTERCALL_API_TOKEN and restart it first."
)

page = once(tokens.page)


async def create(
    context: Context, name: str, role: TokenRole, account_id: str | None = None, expires_at: datetime | None = None
) -> tuple[Token, str]:
    """Also gives its secret, which is kept nowhere."""
    if context.settings.api_token is None:
        raise Invalid(_NEEDS_API_TOKEN, code=Mistake.CONFLICT)
    name = checked_text(name, LONGEST_NAME, "input", "name")
    if name.casefold() in (OWNER.name.casefold(), LOCAL_USER.name):
        raise Invalid("The audit list already uses this name for someone else.", "input", "name")
    if account_id is not None:
        if role is not TokenRole.VIEWER:
            raise Invalid("Only a viewer can be held to one account.", "input", "accountId")
        # An empty id is refused. Read as none, it would open every account.
        account_id = checked_text(account_id, MAX_ID_BYTES, "input", "accountId")
    if expires_at and expires_at <= now():
        raise Invalid("The expiry must be in the future.", "input", "expiresAt")
    secret = new_secret()
    token = Token(
        id=uuid.uuid4().hex,
        digest=digest_of(secret.encode()),
        name=name,
        role=role,
        account_id=account_id,
        created_at=to_milliseconds(now()),
        created_by=context.caller.name,
        expires_at=expires_at and to_milliseconds(expires_at),
    )
    async with context.alone("tokens"):
        if len(await tokens.active(context.db)) >= MAX_ACTIVE_TOKENS:
            message = f"There can be at most {MAX_ACTIVE_TOKENS:,} active tokens. Revoke one first."
            raise Invalid(message, code=Mistake.CONFLICT)
        await tokens.save(context.db, token)
    context.note(subject_id=token.id, subject_name=token.name)
    return token, secret


async def revoke(context: Context, id: str) -> str:
    token = found(await tokens.load(context.db, id), "token", "id")
    if not token.revoked_at:
        await tokens.save(context.db, replace(token, revoked_at=to_milliseconds(now())))
    context.service.token_revoked()
    context.note(subject_id=token.id, subject_name=token.name)
    return id
