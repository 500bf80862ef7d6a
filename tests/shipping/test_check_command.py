"""`aftercall check`, run as a build runs it."""

from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from tests.cli.commands import run
from tests.shipping.runs import meeting, settle, simulated
from tests.support.api import mutate
from tests.support.ports import free_port
from tests.support.waiting import until


def check(server, agent, candidate, *more, timeout=0):
    versions = ("--baseline", "v1", "--candidate", candidate)
    return run(server, "check", "--agent", agent, *versions, "--timeout", timeout, *more)


@pytest.fixture(scope="module")
def shop(server):
    runs = {"v1": meeting(16, 20), "alike": meeting(15, 20), "broken": meeting(6, 20)}
    settle(server, *(simulated("shop", version, says) for version, says in runs.items()))
    return "shop"


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["alike"], 0, "Passed: alike is not clearly worse than v1."),
        (["broken"], 1, "Failed: broken fails on “refund”."),
        (["absent"], 2, "Cannot tell: absent has no test calls."),
        (["alike", "--floor", "refund = 75 %"], 0, "and is within its limits"),
        (["alike", "--floor", "refund=0.9"], 1, "It is at 75.0%, under its floor of 90.0%."),
        (["alike", "--floor", "refund=nan"], 2, "is not a name and a number"),
        (["alike", "--floor", "refnd=90%"], 2, "no goal or monitor “refnd”"),
        (["alike", "--calls", 21], 2, "Timed out after 0 s. alike has 20 of 21 test calls so far."),
        (["alike", "--since", "yesterday"], 2, "--since: 'yesterday' is not a date"),
        (["alike", "--junit", "/nowhere/report.xml"], 2, "No such file or directory"),
    ],
)
def test_exit_statuses(server, shop, arguments, status, said):
    done = check(server, shop, *arguments)

    assert (done.returncode, said in done.stdout + done.stderr) == (status, True), done


def test_a_viewer_may_run_it(serve, judge):
    closed = serve(judge=judge, AFTERCALL_API_TOKEN="admin-token-for-this-test")
    settle(closed, simulated("shop", "v1", ["YES"]), simulated("shop", "v2", ["YES"]))

    def status_for(**token):
        secret = mutate(closed, "tokenCreate", "secret", input={"name": "Build", **token})
        return check(closed, "shop", "v2", "--token", secret).returncode

    assert (status_for(role="VIEWER"), status_for(role="VIEWER", name="Customer", accountId="acme")) == (0, 2)


def test_a_server_that_is_down_is_not_a_worse_candidate(server, shop):
    assert check(server, shop, "alike", "--url", f"http://127.0.0.1:{free_port()}").returncode == 2


def test_the_reports_have_the_figures_and_the_links(server, shop, tmp_path):
    done = check(server, shop, "broken", "--junit", tmp_path / "out.xml", "--markdown", "-")

    suite = ElementTree.parse(tmp_path / "out.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), suite.get("errors")) == ("2", "2", "0")
    failure = suite.find("testcase[@name='refund']/failure")
    assert failure.get("message") == "It is worse than with v1 by 50.0 points."
    for text in (done.stderr, done.stdout, failure.text):
        assert ("80.0% of 20" in text, "Smallest drop" in text) == (True, True)
        assert text.count(f"{server.url}/calls?call=broken-") == 10
    assert server.http(done.stderr.split()[-1].removeprefix(server.url)).status == 200


def test_users_text_stays_text(server, agent, tmp_path):
    nasty = "\x1b[2J[red]x[/red] | <img src=x> [a](b) `c` **d** @team www.example.com ]]> \uffff"
    more = {"tags": [f"goal:{nasty}:It is done"], "metadata": {"scenario": f"{nasty}\n::error::x\n# y"}}
    settle(server, simulated(agent, "v1", meeting(5, 5), **more), simulated(agent, nasty, meeting(0, 5), **more))

    done = check(server, agent, nasty, "--junit", tmp_path / "out.xml", "--markdown", tmp_path / "out.md")

    assert (done.returncode, "\x1b" in done.stdout, "\n::" in done.stdout) == (1, False, False)
    assert "[red]x[/red] | <img" in done.stdout
    assert "<img src=x>" in ElementTree.parse(tmp_path / "out.xml").findall(".//testcase")[1].get("name")
    text = (tmp_path / "out.md").read_text()
    page = ElementTree.fromstring(f"<body>{MarkdownIt().enable('table').render(text)}</body>")
    assert {element.tag for element in page.iter()} <= {
        *["body", "h3", "h4", "table", "thead", "tbody", "tr", "th", "td", "ul", "li", "p", "a"]
    }
    assert all(link.get("href").startswith(server.url) for link in page.iter("a"))
    assert page.find(".//td").text.replace("\u2060", "") == nasty.strip("\x1b\uffff ")
    assert ("@team" in text, "www.example" in page.find(".//td").text) == (False, False)


def test_it_waits_for_verdicts_and_gives_none_early(server, model, agent):
    model.script = lambda request: model.hang() if "SLOW" in request.text else None
    settle(server, simulated(agent, "v1", meeting(10, 10)), simulated(agent, "v2", meeting(0, 9)))
    server.send(*simulated(agent, "v2", ["SLOW"], first=9))
    until(lambda: any("SLOW" in request.text for request in model.requests))

    with ThreadPoolExecutor() as pool:
        patient = pool.submit(check, server, agent, "v2", timeout=100)
        hasty = check(server, agent, "v2", timeout=1)
        model.released.set()

    assert (hasty.returncode, "1 test call yet to be judged" in hasty.stdout) == (2, True)
    assert (patient.result().returncode, "0% of 10" in patient.result().stdout) == (1, True)


def test_it_does_not_wait_for_a_judge_that_is_not_there(serve):
    keyless = serve()
    keyless.send(*simulated("shop", "v1", ["YES"]), *simulated("shop", "v2", ["YES"]))

    done = check(keyless, "shop", "v2", timeout=100)

    assert (done.returncode, "OPENAI_API_KEY" in done.stdout, "Timed out" in done.stdout) == (2, True, False)
