"""The part of an engine's configuration that gives it a Keeper."""

import subprocess
from contextlib import contextmanager

from tests.support.ports import accepts, free_port
from tests.support.waiting import until

_JARS = "/usr/share/java/zookeeper.jar:/usr/share/java/slf4j-simple.jar"
_CONFIG = "<zookeeper>%s</zookeeper><keeper_map_path_prefix>/maps</keeper_map_path_prefix>"

IN_MEMORY = _CONFIG % "<implementation>testkeeper</implementation>"
"""It serves one engine alone."""


@contextmanager
def zookeeper(folder):
    """A real one, which engines can share. A test that uses it is marked `system`."""
    port = free_port()
    (folder / "zoo.cfg").write_text(
        f"dataDir={folder}/zoo\nclientPort={port}\nclientPortAddress=127.0.0.1\nadmin.enableServer=false\n"
    )
    command = ["java", "-cp", _JARS, "org.apache.zookeeper.server.ZooKeeperServerMain", folder / "zoo.cfg"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            until(lambda: accepts(port), 60)
            yield _CONFIG % f"<node><host>127.0.0.1</host><port>{port}</port></node>"
        finally:
            process.kill()
