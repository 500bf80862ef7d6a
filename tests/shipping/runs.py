"""Runs of test calls."""

from tests.support.api import unique
from tests.support.samples import report
from tests.support.waiting import until


def simulated(agent, version, says, *, paired=True, first=0, **more):
    """One call for each thing said. Its place in the list names its scenario."""
    more |= {"agent": agent, "version": version, "simulated": True}
    return [
        report(unique(version), said, **{"metadata": {"scenario": f"s{number}"} if paired else {}} | more)
        for number, said in enumerate(says, first)
    ]


def meeting(met, calls):
    return ["YES"] * met + ["No"] * (calls - met)


def settle(server, *runs):
    """Sends one agent's calls, and waits until none is open or pending."""
    calls = [call for run in runs for call in run]
    query = """query($id: ID!) { agent(id: $id) {
        statusCounts { judged failed noTranscript nothingToJudge } } }"""

    def settled():
        found = server.gql(query, id=calls[0]["agent_id"])
        return sum(found["statusCounts"].values()) if found else 0

    before = settled()
    server.send(*calls)
    until(lambda: settled() == before + len(calls))
