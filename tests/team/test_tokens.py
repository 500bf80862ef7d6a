"""Making, using and ending named tokens."""

import asyncio
import hashlib
import time
from contextlib import closing

import pytest

from aftercall.schema.errors import Unavailable
from aftercall.schema.team import Token, TokenRole, new_secret
from aftercall.schema.times import now
from aftercall.service.team import token_cache
from aftercall.service.team.tokens import MAX_ACTIVE_TOKENS
from tests.graphql.test_docs import examples
from tests.operations.commands import succeeds
from tests.privacy.support import files_holding
from tests.support.api import mistake, mutate
from tests.support.clickhouse import Front, new_database, query
from tests.support.samples import ago, report
from tests.support.waiting import until
from tests.team.members import GUARDED, add_member, revoke, status, using

TOKENS = """query($active: Boolean, $first: Int! = 100, $after: String) {
  tokens(active: $active, first: $first, after: $after) {
    nodes { id name role accountId status createdBy } pageInfo { hasNextPage endCursor } } }"""


@pytest.fixture(scope="module")
def server(serve_for_module):
    return serve_for_module(**GUARDED)


def listed(server, member, **filter):
    return next((token for token in server.gql(TOKENS, **filter)["nodes"] if token["id"] == member.token_id), None)


def test_a_token_works_at_once_and_only_its_digest_is_kept(server):
    admin = add_member(server, "Ops", "ADMIN")
    member = add_member(admin, " Acme ", accountId=" acme ")

    assert member.gql("{ me { name role accountId rights } }") == {
        "name": "Acme",
        "role": "VIEWER",
        "accountId": "acme",
        "rights": ["READ"],
    }
    assert listed(server, member).items() >= {"status": "ACTIVE", "createdBy": "Ops"}.items()
    digest = hashlib.sha256(member.secret.encode()).hexdigest()
    assert files_holding(server.folder, [member.secret.partition("_")[2], digest]).keys() == {digest}
    assert status(using(server, digest)) == 401


def test_a_revoked_token_stops_at_once_and_stays_listed(server):
    member = add_member(server, "Leaver")
    assert status(member) == 200

    revoke(server, member)
    revoke(server, member)

    assert status(member) == 401
    assert (listed(server, member, active=True), listed(server, member, active=False)["status"]) == (None, "REVOKED")
    assert mistake(server, "tokenRevoke", id="nothing") == ("NOT_FOUND", "id")


def test_a_token_stops_when_it_expires(server):
    lasting, brief = (add_member(server, "Visitor", expiresAt=ago(-seconds)) for seconds in (3600, 3))

    until(lambda: status(brief) == 401)

    assert (status(lasting), listed(server, brief, active=False)["status"]) == (200, "EXPIRED")


@pytest.mark.parametrize(
    ("given", "field"),
    [
        ({"name": " "}, "name"),
        ({"name": "x" * 201}, "name"),
        ({"name": "aftercall_api_token"}, "name"),
        ({"accountId": ""}, "accountId"),
        ({"accountId": "x" * 5000}, "accountId"),
        ({"accountId": "acme", "role": "EDITOR"}, "accountId"),
        ({"accountId": "acme", "role": "INGEST"}, "accountId"),
        ({"expiresAt": "2020-01-01T00:00:00Z"}, "expiresAt"),
    ],
)
def test_a_mistake_names_its_field(server, given, field):
    assert mistake(server, "tokenCreate", input={"name": "A", "role": "VIEWER"} | given) == (
        "INVALID",
        f"input.{field}",
    )


def test_the_manual_s_examples_run(server):
    answers = [server.gql(text) for language, text in examples("team.md") if language == "graphql"]

    assert using(server, answers[0]["secret"]).gql("{ me { accountId } }") == {"accountId": "acme"}


def test_pages_hold_each_token_once(server):
    for _ in range(3):
        add_member(server, "Same name")
    pages = [server.gql(TOKENS, first=2)]
    while pages[-1]["pageInfo"]["hasNextPage"]:
        pages.append(server.gql(TOKENS, first=2, after=pages[-1]["pageInfo"]["endCursor"]))

    assert [token for page in pages for token in page["nodes"]] == server.gql(TOKENS)["nodes"]


def test_only_an_admin_may_send_verdicts(server):
    verdict = {"reasoning": "So.", "turns": [], "judge_model": "m", "judged_at": ago(0), "what_went_wrong": ""}
    call = report("imported", goal_verdicts=[verdict | {"name": "refund", "description": "Done", "met": True}])

    assert [add_member(server, "S", role).http("/v1/sessions", call).status for role in ("INGEST", "ADMIN")] == [
        400,
        200,
    ]


def test_processes_share_tokens_and_an_outage_is_no_refusal(serve, tmp_path):
    with closing(Front(tmp_path / "clickhouse").start()) as front:
        shared = {"AFTERCALL_CLICKHOUSE_URL": new_database(front.address), **GUARDED}
        first, second, worker = serve(**shared), serve(**shared), serve("worker", **shared)
        sender, reader = add_member(first, "Agents", "INGEST"), add_member(first, "Reader")
        sender, elsewhere = using(second, sender.secret), using(second, reader.secret)
        assert (status(elsewhere), using(worker, reader.secret).http("/metrics").status) == (200, 200)
        sender.send(report("sent"))

        revoke(first, reader)
        revoked_at = time.monotonic()
        while (asked_at := time.monotonic()) and status(elsewhere) != 401:
            assert asked_at < revoked_at + 5

        front.close()
        refused = until(lambda: b"token" in (response := sender.http("/v1/sessions", [])).body and response)
        assert (refused.status, "Retry-After" in refused.headers) == (503, True)


def test_there_is_a_limit_on_active_tokens(serve, clickhouse_url):
    server = serve(AFTERCALL_CLICKHOUSE_URL=clickhouse_url, **GUARDED)
    rows = f"SELECT toString(number), 'VIEWER' FROM numbers({MAX_ACTIVE_TOKENS})"
    query(clickhouse_url, f"INSERT INTO tokens (id, role) {rows}")

    assert mistake(server, "tokenCreate", input={"name": "More", "role": "VIEWER"}) == ("CONFLICT", "")
    mutate(server, "tokenRevoke", id="7")
    assert status(add_member(server, "More")) == 200


def test_a_backup_keeps_tokens_and_an_open_server_holds_them_to_their_roles(server, serve, tmp_path):
    kept, ended = add_member(server, "Kept"), add_member(server, "Ended")
    revoke(server, ended)
    succeeds(server, "backup", file := str(tmp_path / "backup.tar.zst"))
    restored = serve(start=False)

    assert b"was revoked after the backup works again" in succeeds(restored, "restore", file).stderr
    restored.start()

    assert using(restored, kept.secret).gql("{ me { role } }") == {"role": "VIEWER"}
    assert [status(using(restored, secret)) for secret in (ended.secret, new_secret(), "any text")] == [401, 401, 200]
    assert restored.gql("{ me { name role } }") == {"name": "localhost", "role": "ADMIN"}
    assert mistake(restored, "tokenCreate", input={"name": "More", "role": "VIEWER"}) == ("CONFLICT", "")


def test_the_cache_shares_reads_and_never_trusts_an_old_one(monkeypatch):
    parts = {"name": "A", "role": TokenRole.VIEWER, "account_id": None, "created_by": "", "expires_at": None}
    stored, reads = [Token(id="1", digest="known", created_at=now(), **parts)], []

    async def active(_db):
        reads.append(1)
        if not stored:
            raise Unavailable
        return stored

    async def ask():
        cache = token_cache.TokenCache(None)
        callers = await asyncio.gather(*(cache.caller(digest) for digest in ["known", *map(str, range(1000))]))
        assert [caller.name for caller in callers if caller] == ["A"]
        assert len(reads) <= 3
        stored.clear()
        monkeypatch.setattr(token_cache, "_TRUSTED_SECONDS", 0)
        with pytest.raises(Unavailable, match="could not be checked"):
            await cache.caller("known")

    monkeypatch.setattr(token_cache.tokens, "active", active)
    asyncio.run(ask())
