"""Tells aftercall what really happened after a call."""

import json
import os
import time
from datetime import datetime, timezone
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from ._tags import require_text

_ATTEMPTS = 3
_TIMEOUT_SECONDS = 10


def send_outcome(
    session_id: str,
    name: str,
    value: bool | float,
    *,
    at: datetime | None = None,
    url: str | None = None,
    token: str | None = None,
) -> None:
    """Returns once the outcome is stored. It blocks, so call it through `asyncio.to_thread` inside an agent.

    `url` and `token` default to `AFTERCALL_URL` and `AFTERCALL_INGEST_TOKEN`. Raises `ValueError` if the server
    refuses the outcome or the token, and `OSError` if it could not store it in three attempts.
    """
    address = require_text("url, or AFTERCALL_URL,", url or os.environ.get("AFTERCALL_URL")).rstrip("/")
    # The time is fixed here, so that a retry cannot overrule a later outcome.
    at = at or datetime.now(timezone.utc)
    outcome = {"session_id": session_id, "name": name, "value": value, "at": at.isoformat()}
    body = json.dumps(outcome, allow_nan=False).encode()
    request = Request(f"{address}/v1/outcomes", body, {"Content-Type": "application/json"})
    if token := token or os.environ.get("AFTERCALL_INGEST_TOKEN"):
        request.add_unredirected_header("Authorization", f"Bearer {token}")
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            _post(request)
        except OSError:
            if attempt == _ATTEMPTS:
                raise
            time.sleep(attempt)
        else:
            return


def _post(request: Request) -> None:
    try:
        with urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
            status, answer = response.status, response.read()
    except HTTPError as error:
        with error:
            if error.code >= 500 or error.code == 429:
                raise
            status, answer = error.code, error.read()
    except HTTPException as error:
        raise ConnectionError(f"The server's answer was cut short or garbled ({type(error).__name__}).") from error
    # A proxy may answer 200 with its sign-in page.
    if status != 200 or b'"accepted"' not in answer:
        raise ValueError(f"The outcome was not stored ({status}): {answer[:300].decode(errors='replace')}")
