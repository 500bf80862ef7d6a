"""Who may send data, and who may do everything."""

import base64
import hmac
from dataclasses import dataclass
from enum import IntEnum

import jwt
from pydantic import SecretStr

from aftercall.schema.settings import Settings

_CLOCK_SKEW_SECONDS = 60


class Permission(IntEnum):
    NONE = 0
    INGEST = 1
    API = 2


@dataclass(frozen=True, slots=True)
class Access:
    settings: Settings

    @property
    def is_open(self) -> bool:
        """No credential is set, so the server listens on loopback alone."""
        return self.settings.api_token is None

    def granted_by(self, authorization: str) -> Permission:
        """What the value of an Authorization header allows."""
        if self.is_open:
            return Permission.API
        token = _token(authorization)
        if _matches(token, self.settings.api_token):
            return Permission.API
        if _matches(token, self.settings.ingest_token) or self._signed_by_livekit(token):
            return Permission.INGEST
        return Permission.NONE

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
