"""Whatever is written, and whenever the leader counts, the stored days answer as the calls themselves do."""

import asyncio
import itertools
import random
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import pytest
from pydantic import HttpUrl

from aftercall.clickhouse.calls import sessions
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.migrate import migrate
from aftercall.clickhouse.engine.server import ServerBackend
from aftercall.clickhouse.features import experiment_counts, goal_links, outcomes, review_queue, reviews
from aftercall.clickhouse.figures import agents, days, recount, slices, totals, versions
from aftercall.clickhouse.team.visibility import seen_by
from aftercall.schema.calls.conversation import Goal, Role, Turn
from aftercall.schema.calls.dimensions import DimensionFilter
from aftercall.schema.calls.endings import EndReason
from aftercall.schema.calls.outcomes import Declaration, Outcome, OutcomeDefinition, Received
from aftercall.schema.calls.session import Session
from aftercall.schema.calls.verdicts import Verdict
from aftercall.schema.features.monitors import Check, Monitor, MonitorKind
from aftercall.schema.features.reviews import DrawStage
from aftercall.schema.measures import Measure, State
from aftercall.schema.selection import Selection, VersionKey
from aftercall.schema.team import OWNER, Caller, TokenRole
from aftercall.schema.times import now, to_milliseconds
from aftercall.service.context import Service
from aftercall.service.features.review_queue import draw
from aftercall.service.features.scopes import Scope
from tests.support.clickhouse import query

HOUR = timedelta(hours=1)
START = to_milliseconds(now()) - 120 * HOUR
AGENTS = ("a", "b", "c")
FLAG = Monitor(
    id="upset",
    revision=2,
    name="Upset",
    check=Check(kind=MonitorKind.FLAG),
    agent_ids=("a", "b"),
    enabled=True,
    archived=False,
    created_at=START,
)
SCORE = replace(FLAG, id="polite", check=Check(kind=MonitorKind.SCORE, scale_min=1, scale_max=5))
REFUND = Measure.of_goal("refund")
MEASURES = (REFUND, Measure.of_monitor(FLAG))
BOOKED = Measure.of_outcome(OutcomeDefinition(Declaration("booked"), Received("booked", calls=1)))
BREAKDOWNS = ("language", "agent", "account")
SLICES = [
    {},
    {},
    {"account_id": "acme"},
    {"account_id": ""},
    {"dimensions": (DimensionFilter("language", ("de", "es")),)},
    {"dimensions": (DimensionFilter("language", ("de", "")),)},
    {"dimensions": (DimensionFilter("plan", ("free",)),), "account_id": "acme"},
]


def random_call(chance, id, at):
    wording, at = chance.choice(["old", f"only {id}"]), to_milliseconds(at)
    said = {
        "reasoning": "",
        "turns": (),
        "digest": 1,
        "judge_model": chance.choice(["small", "large"]),
        "judged_at": at,
    }
    value = chance.choice([0.0, 1.0, None])
    return Session(
        id=id,
        agent_id=chance.choice(AGENTS),
        agent_name=chance.choice(["", "Front desk", "Help desk"]),
        prompt_version=chance.choice(["", "v1", "v2"]),
        started_at=at,
        ended_at=at + timedelta(seconds=chance.randrange(3)),
        input_tokens=chance.choice([None, 7]),
        ended=True,
        turns=(Turn(Role.USER, "Hello"),),
        goals=(Goal("refund", wording), Goal(chance.choice(["greet", "book"]), "unjudged")),
        simulated=chance.random() < 0.2,
        account_id=chance.choice(["", "acme", "other"]),
        dimensions=dict(chance.sample([("language", chance.choice(["de", "es"])), ("plan", "free"), ("user", id)], 2)),
        outcomes=(Outcome("booked", float(chance.random() < 0.5), at),) * (chance.random() < 0.7),
        verdicts=(
            Verdict(measure="goal:refund", question=wording, value=float(chance.random() < 0.5), **said),
            Verdict(measure=FLAG.key, question=chance.choice("12"), value=value, **said),
        ),
    )


async def every_total(db, calls):
    def in_order(row):
        return replace(row, days=tuple(sorted(row.days)))

    return [
        await agents.page(db, 10, ""),
        await versions.page_by_agent(db, AGENTS, None, 10, None),
        {id: in_order(row) for id, row in (await totals.by_agent(db, AGENTS, calls)).items()},
        {id: [*map(in_order, rows)] for id, rows in (await totals.goal_trends(db, AGENTS, calls)).items()},
        await totals.goal_names(db, AGENTS, calls),
        await totals.activity(db, AGENTS, calls),
        await totals.trends(db, (*MEASURES, BOOKED), calls),
        await goal_links.by_goal(db, BOOKED, calls),
        *[await slices.breakdown(db, m, calls, by, 9) for m, by in zip((*MEASURES, BOOKED), BREAKDOWNS, strict=True)],
        await slices.groups(db, await slices.measure_calls(db, REFUND, calls, ["plan"]), ["plan"]),
        await totals.counted_by_day(db, [(), FLAG.agent_ids], calls),
        await totals.not_applicable(db, MEASURES, calls),
        {n: (sorted(o.received.first_days), o.scale) for n, o in (await outcomes.definitions(db)).items()},
        *[await review_queue.judges(db, measure, calls) for measure in MEASURES],
    ]


@pytest.fixture
def db(clickhouse_url):
    with closing(ServerBackend(HttpUrl(clickhouse_url))) as backend, closing(Database(backend, threads=1)) as db:
        asyncio.run(migrate(db))
        yield db


def test_totals_are_the_same_as_hours_pass_the_clock_steps_back_and_calls_change_move_and_go(
    db, clickhouse_url, monkeypatch
):
    chance, version, stored, clock = random.Random(3), itertools.count(1).__next__, {}, START
    sliced = itertools.cycle(SLICES)
    monkeypatch.setattr(recount, "now", lambda: clock)
    monkeypatch.setattr(slices, "MIN_JUDGED", 1)

    async def agree():
        since = clock - chance.uniform(0, 72) * HOUR
        ranges = [{}, {"started_from": since}, {"started_before": since}]
        calls = Selection(**chance.choice(ranges), **next(sliced), simulated=chance.choice([None, False, True]))
        answered = await every_total(db, calls)
        with monkeypatch.context() as patch:
            patch.setattr(days, "of", from_the_calls)
            assert answered == await every_total(db, calls)

    async def run():
        nonlocal clock
        for step in range(9):
            clock += chance.choice([-3, 0.2, 1, 7, 26]) * HOUR
            old = [stored.pop(id) for id in chance.sample(sorted(stored), min(3, len(stored)))]
            new = [random_call(chance, f"c{step}-{n}", clock - chance.uniform(0, 3) * HOUR) for n in range(12)]
            new += [
                random_call(chance, call.id, chance.choice([call.started_at, clock - 30 * HOUR])) for call in old[1:]
            ]
            await sessions.save(db, new, old, version(), (await recount.plan(db)).stored_until)
            stored.update((call.id, call) for call in new)
            await agree()
            await recount.drop_outdated(db, version)
            await recount.refresh(db, await recount.plan(db), version)
            rated = replace(chance.choice([*stored.values()]), outcomes=(Outcome("rating", step, START),))
            await sessions.save(db, [rated], [stored[rated.id]], version(), outcomes_only=True)
            stored[rated.id] = rated
            assert not (await days.of(db, Selection())).changed
            await agree()

    asyncio.run(run())
    assert int(query(clickhouse_url, "SELECT sum(pending) FROM daily_calls FINAL")) > len(stored) / 2


def call_in_any_state(chance, id, at):
    """Few things vary, so that many calls are alike."""
    call = replace(random_call(chance, id, at), agent_id="a", goals=(Goal("refund", "old"),), simulated=False)
    goal, flag = (replace(v, question=q, judge_model="small") for v, q in zip(call.verdicts, ("old", "2"), strict=True))
    score = replace(flag, measure=SCORE.key, value=float(chance.randint(1, 5)))
    call = replace(call, verdicts=(goal, flag, score), monitor_ids=(FLAG.id, SCORE.id))
    reworded = (replace(goal, question="new").replaced(now()), replace(score, question="1", value=3.0).replaced(now()))
    odd = [
        {"simulated": True},
        {"ended": False, "verdicts": ()},
        {"turns": (), "verdicts": ()},
        {"end_reason": EndReason.NOT_REACHED, "verdicts": ()},
        {"verdicts": (goal,)},
        {"verdicts": (goal,), "given_up_at": now()},
        {"verdicts": (goal,), "given_up_at": now(), "monitor_ids": (SCORE.id,)},
        {"verdicts": (flag, score), "goals": ()},
        {"verdicts": (goal, flag, replace(score, judge_prompt=1))},
        {"replaced_verdicts": reworded},
    ]
    return replace(call, **chance.choice(odd)) if chance.random() < 0.3 else call


async def experiment_figures(db, calls):
    concluded = [replace(m, as_of=START) for m in (REFUND, Measure.of_monitor(replace(SCORE, revision=1)))]
    measures = (BOOKED, *MEASURES, Measure.of_monitor(SCORE), *concluded)
    versions = tuple(VersionKey(agent, label) for label in ("v1", "v2") for agent in AGENTS[:2])
    calls = replace(calls, versions=versions)
    trends = [await totals.trends(db, measures[:4], calls.of_agent(agent)) for agent in (None, "a", "c")]
    return {*await experiment_counts.count(db, measures, calls, versions[2:])}, trends


async def from_the_calls(db, calls, **_):
    return days.Days(calls)


def test_an_experiment_is_the_same_from_alike_calls_as_from_each_call(db, clickhouse_url, monkeypatch):
    chance, version = random.Random(6), itertools.count(1).__next__
    calls = [call_in_any_state(chance, f"c{n}", START + chance.uniform(0, 120) * HOUR) for n in range(1500)]
    # Each of these calls words its goal in its own way, so storing them would save nothing.
    unlike = [replace(random_call(chance, f"u{n}", START), agent_id="b") for n in range(250)]
    unlike = [replace(call, verdicts=(replace(call.verdicts[0], question=call.id),)) for call in unlike]

    async def compare():
        await sessions.save(db, calls + unlike, [], version())
        await recount.refresh(db, await recount.plan(db), version)
        await sessions.save(db, [replace(calls[0], verdicts=())], calls[:1], version())
        for window in ({}, {"started_from": START + 30 * HOUR, "started_before": START + 100 * HOUR}):
            answered = await experiment_figures(db, Selection(**window, simulated=False))
            assert {count.state for count in answered[0]} == {*State} - {State.INELIGIBLE}
            with monkeypatch.context() as patch:
                patch.setattr(days, "of", from_the_calls)
                assert answered == await experiment_figures(db, Selection(**window, simulated=False))

    asyncio.run(compare())
    stored = "SELECT groupUniqArray(agent_id), sum(calls) > 3 * count() FROM daily_alike_calls FINAL"
    assert query(clickhouse_url, stored).split() == ["['a']", "1"]


def test_a_removed_call_takes_its_wording_out_of_the_stored_days(db, clickhouse_url):
    call, version = random_call(random.Random(0), "secret", START), itertools.count(1).__next__
    kept = """SELECT (SELECT count() FROM daily_verdicts WHERE question = 'only secret')
        + (SELECT count() FROM daily_alike_calls WHERE has(verdicts.question, 'only secret'))"""

    async def write(new, old):
        await sessions.save(db, new, old, version())
        await recount.refresh(db, await recount.plan(db), version)

    asyncio.run(write([call], []))
    assert query(clickhouse_url, kept) == "2"
    asyncio.run(write([], [call]))
    assert query(clickhouse_url, kept) == "0"


def test_a_caller_held_to_an_account_gets_its_totals_from_the_stored_days(db, clickhouse_url):
    chance = random.Random(4)
    calls = [random_call(chance, f"c{n}", START + chance.uniform(0, 120) * HOUR) for n in range(60)]

    async def compare():
        await sessions.save(db, calls, [], 1)
        await recount.refresh(db, await recount.plan(db), itertools.count(1).__next__)
        held = await seen_by(db, Caller("Acme", TokenRole.VIEWER, "acme"))
        assert (await days.of(held, Selection())).are_stored
        for read in (totals.overall, lambda db, calls: totals.trends(db, (*MEASURES, BOOKED), calls)):
            assert await read(held, Selection()) == await read(db, Selection(account_id="acme"))
        assert (await totals.overall(held, Selection())).total == sum(call.account_id == "acme" for call in calls)
        assert not (await totals.overall(held, Selection(account_id="other"))).total

    asyncio.run(compare())


def test_a_key_with_a_value_for_each_call_gets_no_slices_and_is_still_counted(db, clickhouse_url):
    chance = random.Random(1)
    calls = [
        replace(
            random_call(chance, f"c{n}", START),
            agent_id="a" if n else "b",
            dimensions={"ticket": f"t{n if n > 1 else 0}"},
        )
        for n in range(150)
    ]

    async def count():
        await sessions.save(db, calls, [], 1)
        await recount.refresh(db, await recount.plan(db), itertools.count(1).__next__)
        overall = await totals.overall(db, Selection(dimensions=(DimensionFilter("ticket", ("t0", "t7")),)))
        return overall.total, sum(one.calls for one in await slices.breakdown(db, REFUND, Selection(), "ticket", 200))

    assert asyncio.run(count()) == (3, 150)
    assert query(clickhouse_url, "SELECT agent_id FROM sliced_calls WHERE slice_key = 'dimensions.ticket'") == "b"


def test_a_removed_call_leaves_no_value_in_the_count_of_an_earlier_hour(db, clickhouse_url, monkeypatch):
    morning, version = START.replace(hour=1), itertools.count(1).__next__
    call = replace(random_call(random.Random(0), "secret", morning), dimensions={"user": "secret"})
    kept = "SELECT count() FROM merge('^sliced_') WHERE slice_value = 'secret'"

    async def write(new, old, hours):
        monkeypatch.setattr(recount, "now", lambda: morning + hours * HOUR)
        await sessions.save(db, new, old, version())
        await recount.refresh(db, await recount.plan(db), version)

    asyncio.run(write([call], [], 3))
    asyncio.run(write([], [call], 4))
    assert query(clickhouse_url, kept) != "0"
    asyncio.run(recount.drop_outdated(db, version))
    assert query(clickhouse_url, kept) == "0"


def test_reviews_are_drawn_in_the_order_of_their_hash_across_stored_days(db, clickhouse_url):
    chance = random.Random(5)
    calls = [random_call(chance, f"c{n}", START + chance.uniform(0, 120) * HOUR) for n in range(80)]

    async def draw_all():
        await sessions.save(db, calls, [], 1)
        await recount.refresh(db, await recount.plan(db), itertools.count(1).__next__)
        judge = max(
            await review_queue.judges(db, REFUND, Selection(simulated=False)), key=lambda judge: judge.judged_count
        )
        context = await Service(None, db, None, None, None).context_for(OWNER)
        drawn = []
        while call := await draw(context, Scope(REFUND, Selection()), judge.id):
            await reviews.move_draws(db, call.id, REFUND.key, DrawStage.OPEN, DrawStage.SKIPPED)
            drawn.append(call.id)
        return judge, drawn

    judge, drawn = asyncio.run(draw_all())
    by_hash = "SELECT id FROM sessions WHERE NOT simulated ORDER BY cityHash64('goal:refund', id)"
    verdicts = {call.id: call.goal_verdicts[0] for call in calls}
    assert len(drawn) == judge.judged_count > 10
    for met in (True, False):
        expected = [
            id
            for id in query(clickhouse_url, by_hash).split()
            if (verdicts[id].value, verdicts[id].judge_model, verdicts[id].question) == (met, judge.model, "old")
        ]
        assert [id for id in drawn if verdicts[id].value == met] == expected
