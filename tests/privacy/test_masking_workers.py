import asyncio
import multiprocessing
import os
import signal

from aftercall.receiver.masking.workers import Workers
from tests.support import forking


def _interrupt_a_helper_as_it_loads():
    workers = Workers()
    workers.start(str.upper)
    (helper,) = multiprocessing.active_children()
    os.kill(helper.pid, signal.SIGINT)
    print(asyncio.run(workers.map(str.upper, [("a",), ("b" * 40_000,)]))[0], helper.is_alive())
    workers.close()


def test_a_ctrl_c_does_not_reach_a_helper_that_is_still_loading():
    done = forking.run(_interrupt_a_helper_as_it_loads)
    assert (done.stdout, b"KeyboardInterrupt" in done.stderr) == (b"A True\n", False)
