"""What alerts and weekly digests have in common: where their webhooks go, and how each one has fared."""

from dataclasses import dataclass, field
from datetime import datetime

from yarl import URL

from aftercall.schema.times import EPOCH


@dataclass(frozen=True, slots=True, kw_only=True)
class Destination:
    id: str
    name: str
    webhook_url: str = field(repr=False)
    signing_secret: str = field(repr=False)
    enabled: bool
    created_at: datetime
    changed_at: datetime

    @property
    def webhook_host(self) -> str:
        return URL(self.webhook_url).host or ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Delivery:
    attempts: int = 0
    tried_at: datetime = EPOCH
    error: str = ""
    delivered_at: datetime | None = None

    @property
    def id(self) -> str:
        """The `webhook-id` header, which is the same on every try."""
        raise NotImplementedError
