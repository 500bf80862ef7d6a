"""Every query, mutation and route has a rule, and each role is let in exactly where the manual says."""

import asyncio
import re
from contextlib import AsyncExitStack
from types import SimpleNamespace
from unittest.mock import Mock

import aiohttp
import grpc
import pytest
import strawberry
from aiohttp import web

from aftercall.graphql.rules import root_type
from aftercall.receiver.grpc import GrpcReceiver
from aftercall.receiver.http import WEBHOOKS
from aftercall.route_rules import RULES
from aftercall.schema.access import Access
from aftercall.schema.settings import Settings
from aftercall.schema.team import Caller, new_secret
from aftercall.wiring import listeners, process
from tests.platforms import records
from tests.team.members import GUARDED, ROLES, one_of_each, using
from tests.team.operations import SCHEMA, rule_of, smallest

HOLDERS = {
    "SEND": {"ingest", "admin"},
    "READ": {"account", "viewer", "editor", "admin"},
    "READ_ALL": {"viewer", "editor", "admin"},
    "EDIT": {"editor", "admin"},
    "ADMINISTER": {"admin"},
}
CALLERS = {name: Caller(name, given["role"], given.get("accountId")) for name, given in ROLES.items()}
ROOTS = {"query": SCHEMA.query_type, "mutation": SCHEMA.mutation_type}
ROUTES = process.routes(SimpleNamespace(db=None), None, None, None)
PUBLIC = {"/", "/{page", "/static/{name", "/health", *WEBHOOKS}


@pytest.fixture(scope="module")
def members(serve_for_module):
    server = serve_for_module(**GUARDED)
    return one_of_each(server) | {"stranger": using(server, new_secret()), "nobody": using(server, "")}


def fields_that_need(right):
    return {name for root in ROOTS.values() for name, field in root.fields.items() if rule_of(field) == right}


def test_every_query_and_mutation_has_a_rule():
    assert fields_that_need(None) == set(), "give each one `@needs`"
    assert {rule_of(field) for field in SCHEMA.mutation_type.fields.values()} == {"EDIT", "ADMINISTER"}
    assert all("userErrors" in field.type.of_type.fields for field in SCHEMA.mutation_type.fields.values())
    about_erasure_or_tokens = {
        name for root in ROOTS.values() for name in root.fields if re.search("Erase|^token", name)
    }
    assert fields_that_need("ADMINISTER") >= {"auditEntries", *about_erasure_or_tokens}
    assert fields_that_need("READ_ALL") >= {"experiments", "alerts", "incidents", "reasonAnalysis", "analyzer"}


@pytest.mark.parametrize("kind", ROOTS)
def test_each_field_lets_in_the_roles_that_hold_its_right(members, kind):
    def is_let_in(member, operation):
        response = member.http("/graphql", {"query": operation})
        errors = response.json().get("errors", [])
        assert response.status != 200 or all("path" in error for error in errors), errors
        return response.status == 200 and {"code": "FORBIDDEN"} not in [error.get("extensions") for error in errors]

    for name, field in ROOTS[kind].fields.items():
        operation = f"{kind} {{ {smallest(name, field)} }}"
        assert {who for who in members if is_let_in(members[who], operation)} == HOLDERS[rule_of(field)], name


def test_every_route_has_a_rule_and_few_are_public():
    assert [route.path for route in ROUTES if route.handler not in RULES] == [], "give each one `needs` or `public`"
    assert {route.path.partition(":")[0] for route in ROUTES if RULES[route.handler] is None} == PUBLIC


def test_each_route_lets_in_the_roles_that_hold_its_right(members):
    rights = {route.path: RULES[route.handler] for route in ROUTES}
    assert {rights[path] for path in rights if re.match("/+(v1|observability)/", path)} == {"SEND", None}
    assert (rights["/api/backup"], rights["/metrics"]) == ("ADMINISTER", "READ_ALL")

    for route in ROUTES:
        if right := rights[route.path]:
            path, body = re.sub(r"\{.*\}", "x", route.path), b"" if route.method == "POST" else None
            statuses = {who: member.http(path, body).status for who, member in members.items()}
            assert {who for who in members if statuses[who] == 401} == {"stranger", "nobody"}, path
            assert {who for who in members if statuses[who] not in (401, 403)} == HOLDERS[right], path


@pytest.mark.parametrize("header", ["Authorization", "X-Vapi-Secret"])
def test_a_webhook_takes_a_token_that_may_send_unless_its_platform_signs(members, header):
    for path, platform in WEBHOOKS.items():
        statuses = {}
        for who, member in members.items():
            credential = {header: "Bearer " * (header == "Authorization") + member.secret}
            statuses[who] = records.post(member, path.removeprefix("/v1/webhooks/"), {}, credential).status
        expected = {"ingest": 200, "admin": 200, "account": 403, "viewer": 403, "editor": 403}
        assert statuses == {who: 401 if platform.signing else expected.get(who, 401) for who in members}, path


def test_every_grpc_service_but_health_needs_the_right_to_send(members, monkeypatch):
    monkeypatch.setattr(grpc.aio, "server", Mock())
    registered = GrpcReceiver(None, None, None).server.add_generic_rpc_handlers.call_args_list
    methods = [method for call in registered for handler in call.args[0] for method in handler._method_handlers]
    methods = [method for method in methods if not method.startswith("/grpc.health.")]
    codes = {"ingest": "OK", "admin": "OK", "stranger": "UNAUTHENTICATED", "nobody": "UNAUTHENTICATED"}

    assert len(methods) >= 2
    with members["admin"].channel() as channel:
        for method in methods:
            for who, member in members.items():
                metadata = [("authorization", f"Bearer {member.secret}")]
                code = channel.unary_unary(method).future(b"", metadata=metadata, timeout=60).code()
                assert code.name == codes.get(who, "PERMISSION_DENIED"), (method, who)


def test_a_field_with_no_rule_is_kept_for_admins():
    @strawberry.type
    class Forgotten:
        @strawberry.field
        def forgotten(self) -> str:
            return "shown"

    schema = strawberry.Schema(root_type("Query", (Forgotten,)))

    def answer(caller):
        return schema.execute_sync("{ forgotten }", context_value=SimpleNamespace(caller=caller)).data

    assert {who for who, caller in CALLERS.items() if answer(caller)} == {"admin"}


def test_a_route_with_no_rule_is_kept_for_admins():
    async def forgotten(_):
        return web.Response()

    async def status_for(caller):
        async def named(_digest):
            return caller

        async with AsyncExitStack() as stack, aiohttp.ClientSession() as client:
            listener = stack.enter_context(listeners.listen("127.0.0.1", 0, ""))
            await listeners.serve_http(
                stack, [web.get("/x", forgotten)], Access(Settings(api_token="a"), named), listener
            )
            url = f"http://127.0.0.1:{listener.getsockname()[1]}/x"
            async with client.get(url, headers={"Authorization": f"Bearer {new_secret()}"}) as response:
                return response.status

    statuses = {who: asyncio.run(status_for(caller)) for who, caller in CALLERS.items()}

    assert statuses == dict.fromkeys(CALLERS, 403) | {"admin": 200}
