"""From figures to Slack's blocks."""

import re
from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import HttpUrl

from aftercall.schema.features.digests import Week
from aftercall.schema.measures import Measure
from aftercall.schema.totals import Totals, Trend
from aftercall.service.digests import slack
from aftercall.service.digests.findings import AgentWeek, Figure, Findings, with_clear_gains
from aftercall.service.digests.wording import in_words
from aftercall.stats.slices import Group, Standout, Whole, standouts

SITE = HttpUrl("https://calls.example/")
OUR_LINK = re.compile(r"<https://calls\.example/[\w/%~.?=;&-]+\|([^<>|]*)>")
MARKUP = ["<!channel>", "<@U1>", "<https://x.example|y>", "&lt;", "*", "_", "`", "~", "|", ">", "\n", "\u202e", "語"]
NAMES = st.lists(st.sampled_from(MARKUP) | st.text(max_size=3), min_size=1, max_size=40).map("".join)


def goal(now, before, agent="support", name="refund"):
    """Each week is the calls that met it, and all the calls."""
    trends = (Trend(total=met, judged=calls) for met, calls in (now, before))
    return Figure(agent, Measure.of_goal(name), *trends)


def message_of(figures, slices=()):
    figures = with_clear_gains(figures)
    by_agent = {figure.agent_id: figure for figure in figures}
    agents = [AgentWeek(id, Totals(judged=f.now.judged), Totals(judged=f.before.judged)) for id, f in by_agent.items()]
    found = {"agents": agents, "figures": figures, "standouts": [*zip(figures, slices, strict=False)]}
    return in_words(Findings(week=Week(date(2027, 1, 4)), experiments=[], experiments_left_out=0, **found))


def blocks_of(message, name="Weekly", site=SITE):
    blocks = slack.rendered(name, slack.fitted(message, site), site)["blocks"]
    assert all(block["text"]["verbatim"] for block in blocks)
    return [block["text"]["text"] for block in blocks]


@pytest.mark.parametrize(
    ("now", "before", "shown", "summary"),
    [
        ((2, 3), (19, 19), "refund 2 of 3 (was 19 of 19)", "too few judged calls"),
        ((0, 19), (500, 500), "refund 0 of 19 (was 100.0%)", "too few judged calls"),
        ((30, 40), (0, 0), "refund 75.0%", "too few judged calls"),
        ((28, 40), (34, 40), "refund 70.0% (was 85.0%)", "No figure has changed"),
        ((700, 1000), (850, 1000), "refund 70.0% (was 85.0%)", "1 for the worse, 0 for the better"),
        ((850, 1000), (700, 1000), "refund 85.0% (was 70.0%)", "0 for the worse, 1 for the better"),
    ],
)
def test_a_change_is_claimed_only_when_the_calls_show_it(now, before, shown, summary):
    message = message_of([goal(now, before)])
    assert message.sections[-1].lines[0].text.endswith(shown)
    assert summary in message.summary


def test_more_of_a_bad_thing_is_worse_and_a_rewording_is_told():
    rise = goal((850, 1000), (700, 1000))
    bad = replace(rise, measure=replace(rise.measure, higher_is_better=False), now=replace(rise.now, question="New"))
    worse = message_of([bad]).sections[0]
    assert (worse.title, worse.lines[0].text.endswith("wording has changed too")) == ("Clearly worse", True)


def test_a_steady_fleet_has_a_false_change_in_under_one_week_of_twenty():
    random, alarms = np.random.default_rng(1), 0
    for _ in range(100):
        sizes, rates = random.integers(20, 2000, (150, 2)), random.uniform(0.5, 0.99, (150, 1))
        weeks = np.stack([random.binomial(sizes, rates), sizes], axis=2).tolist()
        alarms += any(figure.clear_gain for figure in with_clear_gains([goal(*pair) for pair in weeks]))
    assert alarms <= 5


def test_a_slice_must_be_clearer_when_many_searches_are_read_together():
    def found(met, searches):
        whole = Whole(400, 240 + met, 240 + met, 240 + met)
        slices = [Group("language", "es", 100, met)]
        return bool(standouts(slices, whole, higher_is_better=True, is_rate=True, searches=searches))

    assert (found(68, 1), found(68, 60), found(50, 60)) == (True, False, True)


@given(NAMES)
def test_no_name_becomes_markup(name):
    message = message_of([goal((100, 1000), (900, 1000), name, name)], [Standout(name, name, 50, 0.1, 0.5)])
    text = OUR_LINK.sub(r"\1", "\n".join(blocks_of(message, name)))
    assert not set("<>`~\u202e") & set(text)
    assert not re.search(r"&(?!amp;|lt;|gt;)|\b_|_\b", text)
    assert (text.count("*"), len(text.splitlines())) == (2 * 4, 2 * 4)
    assert slack.rendered(name, message, SITE)["text"] == f"Weekly digest, 4 January to 10 January. {message.summary}"


@pytest.mark.parametrize("site", [SITE, None])
def test_every_one_of_fifty_agents_has_its_line(site):
    names = ("refund_issued", "identity_verified", "next_steps_explained")
    figures = [goal((700, 1000), (710, 1000), f"returns-line-{n}", name) for n in range(50) for name in names]
    text = "\n".join(blocks_of(message_of(figures, [Standout("language", "es", 50, 0.1, 0.5)] * 5), site=site))
    assert all(f"• returns-line-{n}: 1,000 calls" in text for n in range(50))
    assert ("<https://" in text) == bool(site)


@pytest.mark.parametrize("letter", ["a", "&", "🙂"])
@pytest.mark.parametrize("agents", [50, 500])
def test_any_fleet_fits_slacks_limits_and_says_what_is_left_out(agents, letter):
    long = letter * 128
    figures = [
        goal((100 + n % 2 * 800, 1000), (500, 1000), f"{n}{long}", f"{g}{long}")
        for n in range(agents)
        for g in range(4)
    ]
    message = slack.fitted(message_of(figures, [Standout(long, long * 9, 50, 0.1, 0.5)] * 60), SITE)
    blocks = blocks_of(message, long)
    sizes = [len(text.encode()) for text in blocks]
    assert (len(blocks) <= 50, max(sizes) <= 3_000, sum(sizes) <= 12_500) == (True, True, True)
    assert all(section.lines for section in message.sections)
    assert len(message.sections[-1].lines) + message.sections[-1].left_out == agents
    assert blocks[-1].endswith(f"… and {message.sections[-1].left_out} more")
