from contextlib import closing

import pytest

from tests.service.receiver import Receiver


@pytest.fixture
def model(module_judge):
    """The shared server's judge, with no script and no history."""
    module_judge.script = lambda request: None
    module_judge.requests.clear()
    return module_judge


@pytest.fixture(scope="module")
def server(serve_for_module, module_judge):
    return serve_for_module(judge=module_judge, AFTERCALL_SWEEP_SECONDS=0.5)


@pytest.fixture
def agent(request):
    """An id that no other test on the shared server uses."""
    return request.node.name.removeprefix("test_")


@pytest.fixture
def receiver():
    with closing(Receiver()) as listening:
        yield listening
