"""Calls that the store holds in other words than their pieces give, as after an upgrade."""

from tests.support.clickhouse import query


def misread(url, id, stored_words, true_words):
    """Changes the call's report behind the server's back, since no test can run an older reader."""
    own = f"session_id = '{id}'"
    changed = f"replaceAll(body, '{stored_words}', '{true_words}')"
    query(url, f"INSERT INTO reports SELECT * REPLACE ({changed} AS body) FROM reports WHERE {own}")
    stale = f"{own} AND NOT position(body, '{true_words}')"
    query(url, f"ALTER TABLE reports DELETE WHERE {stale} SETTINGS mutations_sync = 1")
