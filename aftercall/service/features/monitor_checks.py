"""What a monitor may ask."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from aftercall.schema.calls.conversation import MAX_ID_BYTES, Role
from aftercall.schema.errors import Invalid
from aftercall.schema.features.monitors import Check, MonitorKind, Rule, RuleKind
from aftercall.service.checks import LONGEST_GOAL, LONGEST_NAME, checked_text

_LONGEST_INSTRUCTIONS = 8_000
_MOST_PHRASES = 200
_WIDEST_SCALE = 1_000_000
_HIGHEST_LIMIT = 1_000_000


def checked(
    kind: MonitorKind,
    instructions: str = "",
    when: str = "",
    scale_min: float | None = None,
    scale_max: float | None = None,
    rule: Mapping[str, Any] | None = None,
) -> Check:
    if kind is not MonitorKind.SCORE and (scale_min, scale_max) != (None, None):
        raise Invalid("Only a score has a scale.", "input", "scaleMax" if scale_min is None else "scaleMin")
    when = checked_text(when, LONGEST_GOAL, "input", "when", required=False)
    if kind is MonitorKind.RULE:
        if when:
            raise Invalid("A rule takes no condition, since only the judge can decide one.", "input", "when")
        if not rule:
            raise Invalid("Choose a rule.", "input", "rule")
        return Check(kind=kind, rule=_rule(**rule))
    if rule:
        raise Invalid("A monitor that asks the judge takes no rule.", "input", "rule")
    instructions = checked_text(instructions, _LONGEST_INSTRUCTIONS, "input", "instructions")
    if kind is MonitorKind.FLAG:
        return Check(kind=kind, instructions=instructions, when=when)
    if scale_min is None or scale_max is None:
        lacking = "scaleMin" if scale_min is None else "scaleMax"
        raise Invalid("Give both the lowest and the highest score.", "input", lacking)
    for name, end in (("scaleMin", scale_min), ("scaleMax", scale_max)):
        if not abs(end) <= _WIDEST_SCALE:
            raise Invalid(f"A score must be from {-_WIDEST_SCALE:,} to {_WIDEST_SCALE:,}.", "input", name)
    if scale_min >= scale_max:
        raise Invalid("The highest score must be above the lowest.", "input", "scaleMax")
    return Check(kind=kind, instructions=instructions, when=when, scale_min=scale_min, scale_max=scale_max)


def changed(old: Check, **changes: Any) -> Check:
    kept = {name: value for name, value in asdict(old).items() if old.kind is MonitorKind.SCORE or "scale" not in name}
    return checked(**kept | changes)


def _rule(
    kind: RuleKind,
    phrases: Sequence[str] = (),
    speaker: Role | None = None,
    tool_name: str = "",
    limit: float | None = None,
) -> Rule:
    field = ("input", "rule")
    own = ("limit",) if kind.has_limit else ("phrases", "speaker") if kind is RuleKind.PHRASE_SAID else ("toolName",)
    # Dropped in silence, a setting would leave the user believing that the rule checks more than it does.
    for name, value in {"phrases": phrases, "speaker": speaker, "toolName": tool_name, "limit": limit}.items():
        if value and name not in own:
            raise Invalid(f"This kind of rule takes no {name.replace('toolName', 'tool')}.", *field, name)
    if kind.has_limit:
        if limit is None or not 0 <= limit <= _HIGHEST_LIMIT:
            unit = "interruptions" if kind is RuleKind.INTERRUPTIONS_OVER else "seconds"
            raise Invalid(f"Give a limit from 0 to {_HIGHEST_LIMIT:,} {unit}.", *field, "limit")
        return Rule(kind=kind, limit=limit)
    if kind is not RuleKind.PHRASE_SAID:
        return Rule(kind=kind, tool_name=checked_text(tool_name, MAX_ID_BYTES, *field, "toolName", required=False))
    phrases = [checked_text(text, LONGEST_NAME, *field, "phrases") for text in phrases if text.strip()]
    if not 1 <= len(phrases) <= _MOST_PHRASES:
        raise Invalid(f"This rule needs 1 to {_MOST_PHRASES} phrases.", *field, "phrases")
    if speaker is Role.TOOL:
        raise Invalid("The speaker must be the caller or the agent.", *field, "speaker")
    return Rule(kind=kind, phrases=tuple(dict.fromkeys(phrases)), speaker=speaker)
