"""What a monitor may ask."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from aftercall.schema.conversation import MAX_ID_BYTES, Role
from aftercall.schema.errors import Invalid
from aftercall.schema.monitors import Check, MonitorKind, Rule, RuleKind
from aftercall.service.checks import LONGEST_NAME, checked_text

_LONGEST_INSTRUCTIONS = 8_000
_MOST_PHRASES = 200
_WIDEST_SCALE = 1_000_000
_HIGHEST_LIMIT = 1_000_000


def checked(
    kind: MonitorKind,
    instructions: str = "",
    scale_min: float | None = None,
    scale_max: float | None = None,
    rule: Mapping[str, Any] | None = None,
) -> Check:
    if kind is not MonitorKind.SCORE and (scale_min, scale_max) != (None, None):
        raise Invalid("Only a SCORE monitor has a scale.", "input", "scaleMax" if scale_min is None else "scaleMin")
    if kind is MonitorKind.RULE:
        if not rule:
            raise Invalid("A RULE monitor needs a rule.", "input", "rule")
        return Check(kind=kind, rule=_rule(**rule))
    if rule:
        raise Invalid("Only a RULE monitor has a rule.", "input", "rule")
    instructions = checked_text(instructions, _LONGEST_INSTRUCTIONS, "input", "instructions")
    if kind is MonitorKind.FLAG:
        return Check(kind=kind, instructions=instructions)
    if scale_min is None or scale_max is None:
        lacking = "scaleMin" if scale_min is None else "scaleMax"
        raise Invalid("A SCORE monitor needs both ends of its scale.", "input", lacking)
    if not -_WIDEST_SCALE <= scale_min < scale_max <= _WIDEST_SCALE:
        raise Invalid(f"The scale must rise, within ±{_WIDEST_SCALE:,}.", "input", "scaleMax")
    return Check(kind=kind, instructions=instructions, scale_min=scale_min, scale_max=scale_max)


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
            raise Invalid(f"A {kind} rule has no `{name}`.", *field, name)
    if kind.has_limit:
        if limit is None or not 0 <= limit <= _HIGHEST_LIMIT:
            raise Invalid(f"This rule needs a limit from 0 to {_HIGHEST_LIMIT:,}.", *field, "limit")
        return Rule(kind=kind, limit=limit)
    if kind is not RuleKind.PHRASE_SAID:
        return Rule(kind=kind, tool_name=checked_text(tool_name, MAX_ID_BYTES, *field, "toolName", required=False))
    phrases = [checked_text(text, LONGEST_NAME, *field, "phrases") for text in phrases if text.strip()]
    if not 1 <= len(phrases) <= _MOST_PHRASES:
        raise Invalid(f"This rule needs 1 to {_MOST_PHRASES} phrases.", *field, "phrases")
    if speaker is Role.TOOL:
        raise Invalid("The speaker must be USER or ASSISTANT.", *field, "speaker")
    return Rule(kind=kind, phrases=tuple(dict.fromkeys(phrases)), speaker=speaker)
