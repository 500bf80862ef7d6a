"""`POST /graphql`."""

import asyncio
from typing import Any

from aiohttp import web
from pydantic import BaseModel, Field, ValidationError
from strawberry.exceptions import MissingQueryError
from strawberry.schema.exceptions import CannotGetOperationTypeError, InvalidOperationTypeError

from aftercall.graphql.schema import schema
from aftercall.http.responses import error_response, json_response
from aftercall.service.context import Context

MAX_BODY_BYTES = 1 << 20
_SECONDS_BEYOND_THE_JUDGE = 30  # trying a monitor waits for the judge


class _Operation(BaseModel):
    query: str
    variables: dict[str, Any] | None = None
    operation_name: str | None = Field(None, alias="operationName")


async def respond(context: Context, request: web.Request) -> web.Response:
    # A page on another site can post a form or plain text without asking. It cannot post JSON.
    if request.content_type != "application/json":
        return error_response(415, "Content-Type must be application/json.")
    try:
        operation = _Operation.model_validate_json(await request.read())
        async with asyncio.timeout(context.settings.judge_timeout_seconds + _SECONDS_BEYOND_THE_JUDGE):
            result = await schema.execute(
                operation.query, operation.variables, context, operation_name=operation.operation_name
            )
    except web.HTTPRequestEntityTooLarge:
        return error_response(413, f"The request is over the limit of {MAX_BODY_BYTES >> 20} MiB.")
    except (ValidationError, MissingQueryError, web.RequestPayloadError):
        return error_response(400, 'The body must be a JSON object with a "query", and perhaps "variables".')
    except (CannotGetOperationTypeError, InvalidOperationTypeError):
        return error_response(400, "The document has no query or mutation by that operationName.")
    except TimeoutError:
        return error_response(503, "The query took too long.")
    errors = {"errors": [error.formatted for error in result.errors]} if result.errors else {}
    return json_response(200, {"data": result.data, **errors})
