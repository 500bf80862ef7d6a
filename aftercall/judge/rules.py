"""Monitors that need no model. No I/O."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, assert_never

from aftercall.schema.calls.conversation import Conversation, Role
from aftercall.schema.calls.session import Session
from aftercall.schema.calls.timing import Stage
from aftercall.schema.calls.verdicts import Verdict
from aftercall.schema.features.monitors import Monitor, Rule, RuleKind
from aftercall.schema.times import now, to_milliseconds

# Letters of scripts that put spaces between words. In Chinese or Thai, a phrase can start anywhere.
# `\w` leaves out the vowel signs of India's scripts, and accents that have no composed form.
_SPACED_LETTER = (
    r"(?:[^\W\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af]"
    r"|[\u0300-\u036f\u0900-\u0963\u0970-\u0dff])"
)


class Finding(NamedTuple):
    flagged: bool | None
    """None when the call lacks what the rule measures."""
    reasoning: str
    turns: tuple[int, ...] = ()


def apply(session: Session, monitors: Iterable[Monitor]) -> Session:
    """The call with the verdicts of those monitors that are rules."""
    if not session.judgeable:
        return session
    return session.with_verdicts(verdict(monitor, session) for monitor in monitors if monitor.check.rule)


def verdict(monitor: Monitor, call: Conversation) -> Verdict:
    """The stored verdict is kept if a new one would differ only in its time."""
    assert monitor.check.rule
    finding, stored = check(monitor.check.rule, call), call.verdict_on(monitor.key)
    fresh = Verdict(
        measure=monitor.key,
        question=monitor.question,
        value=None if finding.flagged is None else float(finding.flagged),
        reasoning=finding.reasoning,
        turns=finding.turns,
        digest=call.digest,
        judge_model="",
        judged_at=to_milliseconds(now()),
    )
    return stored if stored and replace(fresh, judged_at=stored.judged_at) == stored else fresh


def check(rule: Rule, call: Conversation) -> Finding:
    turns = list(enumerate(call.turns, 1))
    tool = f"The tool {rule.tool_name}" if rule.tool_name else "A tool"
    tool_calls = [(n, t) for n, t in turns if t.role is Role.TOOL and rule.tool_name in ("", t.tool_name)]
    match rule.kind:
        case RuleKind.PHRASE_SAID:
            speakers = (rule.speaker,) if rule.speaker else (Role.USER, Role.ASSISTANT)
            pattern = _phrase_pattern(rule.phrases)
            said = {n: found[0] for n, t in turns if t.role in speakers and (found := pattern.search(_plain(t.text)))}
            if not said:
                return Finding(False, "None of the phrases was said.")
            return Finding(True, f"“{next(iter(said.values()))}” was said.", tuple(said))
        case RuleKind.TOOL_FAILED:
            failed = tuple(n for n, turn in tool_calls if turn.tool_failed)
            return Finding(True, f"{tool} failed.", failed) if failed else Finding(False, "No such tool call failed.")
        case RuleKind.TOOL_NOT_CALLED:
            called = tuple(n for n, _ in tool_calls)
            return (
                Finding(False, f"{tool} was called.", called) if called else Finding(True, f"{tool} was never called.")
            )
        case RuleKind.DURATION_OVER:
            seconds = (call.ended_at - call.started_at).total_seconds()
            if not seconds:
                return Finding(None, "The call reported no duration.")
            return Finding(seconds > rule.limit, f"The call took {seconds:g} s; the limit is {rule.limit:g} s.")
        case RuleKind.INTERRUPTIONS_OVER:
            cut = tuple(n for n, turn in turns if turn.interrupted)
            return Finding(len(cut) > rule.limit, f"Interrupted replies: {len(cut)}; the limit is {rule.limit:g}.", cut)
        case RuleKind.LATENCY_OVER:
            waits = {n: turn.latency_ms / 1000 for n, turn in turns if turn.latency_ms is not None}
            untied = [each.ms / 1000 for each in call.latencies if each.stage is Stage.REPLY]
            if (longest := max([*waits.values(), *untied], default=None)) is None:
                return Finding(None, "The call reported no response latency.")
            slow = tuple(n for n, seconds in waits.items() if seconds > rule.limit)
            slowest = f"The slowest reply took {longest:.2f} s; the limit is {rule.limit:g} s."
            return Finding(longest > rule.limit, slowest, slow)
        case unknown:
            assert_never(unknown)


@lru_cache(maxsize=256)
def _phrase_pattern(phrases: tuple[str, ...]) -> re.Pattern[str]:
    """Whole words only: "sue" is not in "issue"."""

    def whole(phrase: str) -> str:
        before = f"(?<!{_SPACED_LETTER})" if re.match(_SPACED_LETTER, phrase[0]) else ""
        after = f"(?!{_SPACED_LETTER})" if re.match(_SPACED_LETTER, phrase[-1]) else ""
        return before + re.escape(phrase) + after

    return re.compile("|".join(whole(_plain(phrase)) for phrase in phrases))


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("’", "'").split())
