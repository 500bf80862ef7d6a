"""Agents and their totals."""

from aftercall.clickhouse.figures import agents, totals
from aftercall.service.context import batched, once

exists = batched(agents.existing)
load = batched(agents.load)
page = once(agents.page)
counts = batched(totals.by_agent)
activity = batched(totals.activity)
transcript_gaps = batched(totals.transcript_gaps)
goal_trends = batched(totals.goal_trends)
not_applicable = batched(totals.goals_not_applicable)
goal_names = batched(totals.goal_names)
