"""What setting up any webhook needs."""

import base64
import secrets

from pydantic import HttpUrl, ValidationError

from aftercall.schema.errors import Invalid
from aftercall.service.checks import checked_text

_LONGEST_URL = 2_000


def new_signing_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


def checked_url(text: str) -> str:
    try:
        return str(HttpUrl(checked_text(text, _LONGEST_URL, "input", "webhookUrl")))
    except ValidationError:
        raise Invalid("Give a whole URL, starting with https:// or http://.", "input", "webhookUrl") from None
