"""Roles, what each may do, and the tokens that hold them. docs/team.md describes them."""

import hashlib
import re
import secrets
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from aftercall.schema.errors import Forbidden
from aftercall.schema.times import now

_SECRET = re.compile(rb"aftercall_[0-9a-f]{48}")


class TokenRole(StrEnum):
    INGEST = "INGEST"
    VIEWER = "VIEWER"
    EDITOR = "EDITOR"
    ADMIN = "ADMIN"


class Right(StrEnum):
    """Each route, and each query and mutation, needs one."""

    SEND = "SEND"
    READ = "READ"
    """Calls and the figures that are counted from them. The store narrows these to the token's account."""
    READ_ALL = "READ_ALL"
    """Whatever mixes accounts, or is about the server itself."""
    EDIT = "EDIT"
    ADMINISTER = "ADMINISTER"


_RIGHTS = {
    TokenRole.INGEST: (Right.SEND,),
    TokenRole.VIEWER: (Right.READ, Right.READ_ALL),
    TokenRole.EDITOR: (Right.READ, Right.READ_ALL, Right.EDIT),
    TokenRole.ADMIN: tuple(Right),
}
_MAY_ONLY = {TokenRole.INGEST: "send data", TokenRole.VIEWER: "read", TokenRole.EDITOR: "read and edit"}
_HOLDERS = {
    Right.SEND: "an INGEST token",
    Right.READ: "a VIEWER token",
    Right.READ_ALL: "a VIEWER token that is not held to an account",
    Right.EDIT: "an EDITOR token",
    Right.ADMINISTER: "an ADMIN token, such as AFTERCALL_API_TOKEN",
}


@dataclass(frozen=True, slots=True)
class Caller:
    """Whoever sent a request."""

    name: str
    role: TokenRole
    account_id: str | None = None
    """The only account whose calls it may see."""
    token_id: str = ""
    """Empty unless it has a named token."""

    @property
    def rights(self) -> tuple[Right, ...]:
        return _RIGHTS[self.role] if self.account_id is None else (Right.READ,)

    def require(self, right: Right) -> None:
        if right not in self.rights:
            allowed = _MAY_ONLY[self.role] if self.account_id is None else "read one account's calls"
            raise Forbidden(f"This token may only {allowed}. Use {_HOLDERS[right]}.")


OWNER = Caller("AFTERCALL_API_TOKEN", TokenRole.ADMIN)
SENDER = Caller("AFTERCALL_INGEST_TOKEN", TokenRole.INGEST)
LIVEKIT = Caller("LIVEKIT_API_KEY", TokenRole.INGEST)
LOCAL_USER = Caller("localhost", TokenRole.ADMIN)
"""Anyone on this machine, while the server has no credential."""


class TokenStatus(StrEnum):
    ACTIVE = "ACTIVE"
    EXPIRED = "EXPIRED"
    REVOKED = "REVOKED"


@dataclass(frozen=True, slots=True, kw_only=True)
class Token:
    id: str
    digest: str
    name: str
    role: TokenRole
    account_id: str | None
    created_at: datetime
    created_by: str
    expires_at: datetime | None
    revoked_at: datetime | None = None

    @property
    def status(self) -> TokenStatus:
        if self.revoked_at:
            return TokenStatus.REVOKED
        return TokenStatus.EXPIRED if self.expires_at and self.expires_at <= now() else TokenStatus.ACTIVE

    @property
    def caller(self) -> Caller:
        return Caller(self.name, self.role, self.account_id, self.id)


def new_secret() -> str:
    return f"aftercall_{secrets.token_hex(24)}"


def is_named_token(secret: bytes) -> bool:
    return bool(_SECRET.fullmatch(secret))


def digest_of(secret: bytes) -> str:
    """A secret has 192 random bits, so it needs neither a salt nor a slow hash."""
    return hashlib.sha256(secret).hexdigest()


@dataclass(frozen=True, slots=True, kw_only=True)
class AuditEntry:
    """One change, and who made it. It holds nothing that was said on a call, and no dimension's value."""

    id: str
    at: datetime
    token_id: str
    token_name: str
    action: str
    subject_id: str = ""
    subject_name: str = ""
    session_id: str = ""
    """The only place for a call's id, since erasure empties no other."""
    calls: int | None = None
