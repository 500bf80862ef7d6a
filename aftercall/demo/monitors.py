"""The demo's monitors, and what the scripted judge finds for them in a story."""

from aftercall.demo.story import Finding, Story
from aftercall.schema.calls.conversation import Role

FRUSTRATION = {
    "name": "Caller frustration",
    "kind": "FLAG",
    "instructions": "The caller shows frustration with the agent, or threatens to leave.",
}
HELPFULNESS = {
    "name": "Helpfulness",
    "kind": "SCORE",
    "instructions": "How well the agent served the caller, from 1 (not at all) to 5 (fully, with no wasted turn).",
    "scaleMin": 1,
    "scaleMax": 5,
}
ASKED_TWICE = {
    "name": "Asked twice",
    "kind": "FLAG",
    "instructions": "The agent asks for something that the caller has already given.",
}
TOOL_FAILED = {"name": "Tool failed", "kind": "RULE", "rule": {"kind": "TOOL_FAILED"}}
SLOW_REPLY = {"name": "Reply slower than 3 s", "kind": "RULE", "rule": {"kind": "LATENCY_OVER", "limit": 3}}


def findings(story: Story) -> dict[str, Finding]:
    """Each finding is keyed by its monitor's instructions."""
    return {
        str(FRUSTRATION["instructions"]): _frustration(story),
        str(HELPFULNESS["instructions"]): _helpfulness(story),
        str(ASKED_TWICE["instructions"]): _asked_twice(story),
    }


def _frustration(story: Story) -> Finding:
    if not story.complaints:
        last = max(number for number, turn in enumerate(story.turns, 1) if turn.role is Role.USER)
        return Finding(0, "The caller stays calm to the end.", (last,))
    number, cause = story.complaints[-1]
    turns = tuple(number for number, _ in story.complaints)
    return Finding(1, f"The caller objects: “{story.turns[number - 1].text}”", turns, cause=cause)


def _helpfulness(story: Story) -> Finding:
    failures = [finding for finding in story.findings.values() if finding.what_went_wrong]
    lapses = [finding.what_went_wrong or "" for finding in failures]
    lapses += ["The caller had to repeat a detail."] * len(story.repeats)
    if not lapses:
        return Finding(5, "The caller got what they came for, with no wasted turn.", (len(story.turns),))
    turns = {turn for finding in failures for turn in finding.turns} | {again for _, again, _ in story.repeats}
    return Finding(max(1, 5 - len(lapses) - bool(story.complaints)), " ".join(lapses[:2]), tuple(sorted(turns)))


def _asked_twice(story: Story) -> Finding:
    if not story.repeats:
        return Finding(0, "The agent asks for nothing that it already has.")
    given, again, cause = story.repeats[0]
    return Finding(
        1, f"The agent asks in turn {again} for a number given in turn {given}.", (given, again), cause=cause
    )
