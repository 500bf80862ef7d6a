import pytest

from tests.operations.commands import succeeds
from tests.support.server import Server
from tests.support.waiting import until


@pytest.fixture(scope="session")
def demo_backup(tmp_path_factory):
    """A backup of `aftercall demo`, once all its calls are judged."""
    demo = Server(tmp_path_factory.mktemp("demo"), "demo")
    try:
        demo.start()
        until(lambda: "The demo holds" in demo.log(), 180)
        succeeds(demo, "backup", "demo.tar.zst")
    finally:
        demo.stop()
    return demo.folder / "demo.tar.zst"
