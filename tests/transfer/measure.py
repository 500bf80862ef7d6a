"""Times import and export on Linux: `python -m tests.transfer.measure 1000 50000`. The calls are the demo's."""

import os
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson

from aftercall.demo.calls import fortnight
from aftercall.frameworks.reports import to_report
from aftercall.schema.times import now
from tests.support.server import COMMAND, Server
from tests.support.waiting import until


def write(path, count, as_array):
    reports = [to_report(call.conversation).model_dump(exclude_defaults=True) for call in fortnight(now())]
    with path.open("wb") as file:
        file.write(b"[" * as_array)
        for number, report in enumerate(islice(cycle(reports), count)):
            file.write((b"," if as_array else b"\n") * bool(number) + orjson.dumps(report | {"id": f"call-{number}"}))
        file.write(b"]" * as_array)
    return path


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def timed(title, server, *arguments):
    started, spent = time.monotonic(), cpu_seconds(server.process.pid)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    command = subprocess.Popen([COMMAND, *map(str, arguments)], env=server.env, **quiet)
    _, command.returncode, usage = os.wait4(command.pid, 0)
    assert command.returncode == 0
    print(
        f"  {title:<22} {time.monotonic() - started:5.1f} s   command: {usage.ru_utime + usage.ru_stime:4.1f} s of CPU,"
        f" {usage.ru_maxrss // 1024} MB   server: {cpu_seconds(server.process.pid) - spent:4.1f} s of CPU",
        flush=True,
    )


def measure(count, folder):
    lines, array = write(folder / "calls.jsonl", count, False), write(folder / "calls.json", count, True)
    print(f"{count:,} calls, {lines.stat().st_size / 1e6:.0f} MB")
    server = Server(folder).start()
    try:
        timed("import", server, "import", lines, "--yes")
        until(lambda: time.sleep(1) or server.gql("{ statusCounts { total } }")["total"] == count, 900)
        timed("again, as one array", server, "import", array, "--yes")
        timed("export JSON Lines", server, "export", folder / "export.jsonl")
        timed("export CSV", server, "export", folder / "export.csv")
    finally:
        server.kill()


if __name__ == "__main__":
    for count in sys.argv[1:]:
        with TemporaryDirectory() as folder:
            measure(int(count), Path(folder))
