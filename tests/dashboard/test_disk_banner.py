import random
import resource

from playwright.sync_api import expect

from tests.engine.support import noise
from tests.support.samples import report


def test_a_banner_tells_of_trouble_with_the_disk(visit, serve):
    server = serve()
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (20_000, resource.RLIM_INFINITY))
    assert server.http("/v1/sessions", report("large", noise(random.Random(1), 200_000))).status == 503

    page = visit(server)

    expect(page.get_by_role("status").filter(has_text="A write to the disk failed")).to_contain_text("Nothing was lost")
