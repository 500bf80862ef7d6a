"""A server that needs tokens, used with one of them."""

import copy

from tests.support.api import mutate

GUARDED = {"AFTERCALL_API_TOKEN": "api-token"}
ROLES = {
    "ingest": {"role": "INGEST"},
    "account": {"role": "VIEWER", "accountId": "acme"},
    "viewer": {"role": "VIEWER"},
    "editor": {"role": "EDITOR"},
    "admin": {"role": "ADMIN"},
}


def using(server, secret):
    """The same server, whose requests carry this token."""
    member = copy.copy(server)
    member.env, member.secret = server.env | {"AFTERCALL_API_TOKEN": secret}, secret
    return member


def add_member(server, name, role="VIEWER", **more):
    given = {"name": name, "role": role, **more}
    made = server.gql(
        "mutation($input: TokenCreateInput!) { tokenCreate(input: $input) { token { id } secret } }", input=given
    )
    member = using(server, made["secret"])
    member.token_id = made["token"]["id"]
    return member


def one_of_each(server):
    return {name: add_member(server, name, **given) for name, given in ROLES.items()}


def revoke(server, member):
    mutate(server, "tokenRevoke", id=member.token_id)


def status(member):
    return member.http("/graphql", {"query": "{ me { name } }"}).status
