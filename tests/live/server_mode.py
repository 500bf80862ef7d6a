"""A pytest plugin that keeps only the tests whose store is at TEST_CLICKHOUSE_URL when that is set."""


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if not _uses_the_server(item)])
    items[:] = filter(_uses_the_server, items)


def _uses_the_server(item):
    store = item.callspec.params.get("either_store") if hasattr(item, "callspec") else None
    return store == "server" or "clickhouse_address" in item.fixturenames
