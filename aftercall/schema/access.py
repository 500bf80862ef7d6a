"""From a credential to whoever holds it."""

import base64
import hmac
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import jwt
from pydantic import SecretStr

from aftercall.schema.settings import Settings
from aftercall.schema.team import LIVEKIT, LOCAL_USER, OWNER, SENDER, Caller, digest_of, is_named_token

_CLOCK_SKEW_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Access:
    settings: Settings
    named: Callable[[str], Awaitable[Caller | None]]
    """Finds an active named token by its digest."""

    @property
    def is_open(self) -> bool:
        """No credential is set, so the server listens on loopback alone."""
        return self.settings.api_token is None

    async def caller(self, authorization: str) -> Caller | None:
        """Whose credential an Authorization header holds. Raises `Unavailable` if the store cannot say."""
        token = _token(authorization)
        if _matches(token, self.settings.api_token):
            return OWNER
        if _matches(token, self.settings.ingest_token):
            return SENDER
        # Even on an open server, so that a process which lacks the setting gives no named token more than its role.
        if is_named_token(token):
            return await self.named(digest_of(token))
        if self.is_open:
            return LOCAL_USER
        return LIVEKIT if self._signed_by_livekit(token) else None

    def _signed_by_livekit(self, token: bytes) -> bool:
        if self.settings.livekit_api_secret is None:
            return False
        try:
            claims = jwt.decode(
                token,
                self.settings.livekit_api_secret.get_secret_value(),
                algorithms=["HS256"],
                issuer=self.settings.livekit_api_key,
                leeway=_CLOCK_SKEW_SECONDS,
                options={"require": ["exp", "iss"]},
            )
        except jwt.PyJWTError:
            return False
        # The same secret signs the tokens that callers use to join a room. Those lack this grant.
        grant = claims.get("observability")
        return isinstance(grant, dict) and grant.get("write") is True


def _token(authorization: str) -> bytes:
    scheme, _, value = authorization.strip().encode(errors="replace").partition(b" ")
    if scheme.lower() == b"basic":
        try:
            return base64.b64decode(value).partition(b":")[2]
        except ValueError:
            return b""
    return value.strip() if scheme.lower() == b"bearer" else b""


def _matches(token: bytes, secret: SecretStr | None) -> bool:
    return secret is not None and hmac.compare_digest(token, secret.get_secret_value().encode())
