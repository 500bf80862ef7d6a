"""When a standby may take the lead, and when a leader must give it up."""

import asyncio
from contextlib import closing

import pytest

from aftercall.analyzer.leadership.election import Election
from aftercall.clickhouse.engine.migrate import migrate
from aftercall.clickhouse.work import lease
from aftercall.clickhouse.work.lease import Term
from tests.support.clickhouse import Front, connect, new_database

pytestmark = pytest.mark.slow


def candidate(db):
    return Election(backend=None, db=db, analyzer=None, lease_seconds=600)


@pytest.mark.parametrize(
    ("beat_seconds", "sync_seconds", "takes_over"),
    [(600, 0, False), (0.2, 0.4, False), (-600, 0, True)],
    ids=["alive", "alive when a slow catching up began", "dead"],
)
def test_a_standby_on_a_lagging_replica_deposes_only_a_dead_leader(
    clickhouse_url, monkeypatch, beat_seconds, sync_seconds, takes_over
):
    leader = Term(1, "leader")

    async def catch_up(*tables):
        """The replica has the leader's heartbeat only after this."""
        await lease.beat(db, leader, beat_seconds)
        await asyncio.sleep(sync_seconds)

    with connect(clickhouse_url) as db:
        asyncio.run(migrate(db))
        asyncio.run(lease.terms(db).create(leader))
        monkeypatch.setattr(db, "sync", catch_up)

        won = asyncio.run(candidate(db)._win())

        assert (won is not None) == takes_over
        assert asyncio.run(lease.terms(db).highest()) == (won or leader)


def test_a_leader_keeps_its_term_through_a_restart_of_its_server_but_not_on_another(tmp_path):
    with closing(Front(tmp_path).start()) as front, connect(new_database(front.address)) as db:
        asyncio.run(migrate(db))
        election = candidate(db)
        term = asyncio.run(election._win())

        front.close()
        front.start()
        assert asyncio.run(election._renew(term))

        front.close()
        (tmp_path / "store/uuid").unlink()
        front.start()
        assert not asyncio.run(election._renew(term))
