"""Phone numbers in E.164, as `phonenumbers` reads them.

Its parser takes 100 µs a number, which is many seconds for a megabyte of them. So its patterns are applied directly.
"""

import re
from dataclasses import dataclass
from functools import cache

import phonenumbers
from phonenumbers import COUNTRY_CODE_TO_REGION_CODE, PhoneMetadata, PhoneNumberFormat

_TYPES = "fixed_line mobile toll_free premium_rate shared_cost personal_number voip pager uan voicemail"
_NEVER = "(?!)"


@dataclass(frozen=True, slots=True)
class _Plan:
    """How one region numbers its phones."""

    code: str
    exit_prefix: re.Pattern[str]
    trunk_prefix: re.Pattern[str]
    trunk_rewrite: str
    needs_trunk_prefix: bool
    plausible: re.Pattern[str]
    lengths: tuple[int, ...]
    local_lengths: tuple[int, ...]


def read_phone(digits: str, plus: bool, regions: tuple[str, ...]) -> tuple[str, bool]:
    """The number, or "" if it has no possible length, and whether such numbers are in use."""
    if plus:
        return _international(digits)
    possible = ""
    for region in regions:
        plan = _plan(region)
        if exit_prefix := plan.exit_prefix.match(digits):
            number, valid = _international(digits[exit_prefix.end() :])
        else:
            number, valid = _national(_without_country_code(digits, plan), plan)
            valid = valid and not (plan.needs_trunk_prefix and number == f"+{plan.code}{digits}")
        if valid:
            return number, True
        possible = possible or number
    return possible, False


def _international(digits: str) -> tuple[str, bool]:
    for length in (1, 2, 3) if digits[:1] > "0" else ():
        if regions := COUNTRY_CODE_TO_REGION_CODE.get(code := int(digits[:length])):
            return _national(digits[length:], _plan(regions[0], code))
    return "", False


def _national(digits: str, plan: _Plan) -> tuple[str, bool]:
    if len(short := _without_trunk_prefix(digits, plan)) in plan.lengths:
        digits = short
    if len(digits) in plan.lengths:
        return f"+{plan.code}{digits}", bool(_in_use(plan.code, len(digits)).fullmatch(digits))
    return f"+{plan.code}{digits}" if len(digits) in plan.local_lengths else "", False


def _without_country_code(digits: str, plan: _Plan) -> str:
    if not digits.startswith(plan.code):
        return digits
    rest = _without_trunk_prefix(digits[len(plan.code) :], plan)
    is_better = plan.plausible.fullmatch(rest) and not plan.plausible.fullmatch(digits)
    return rest if is_better or len(digits) > plan.lengths[-1] else digits


def _without_trunk_prefix(digits: str, plan: _Plan) -> str:
    if not (prefix := plan.trunk_prefix.match(digits)):
        return digits
    rest = digits[prefix.end() :]
    if plan.trunk_rewrite and prefix.groups()[-1]:
        rest = plan.trunk_rewrite.format("", *prefix.groups("")) + rest
    return digits if plan.plausible.fullmatch(digits) and not plan.plausible.fullmatch(rest) else rest


def _metadata(region: str, code: int) -> PhoneMetadata:
    metadata = PhoneMetadata.metadata_for_region_or_calling_code(code, region)
    assert metadata, "settings and calling codes name only known regions"
    return metadata


@cache
def _plan(region: str, code: int = 0) -> _Plan:
    metadata = _metadata(region, code)
    general, example = metadata.general_desc, phonenumbers.example_number(region)
    assert general
    dialled = re.sub(r"\D", "", phonenumbers.format_number(example, PhoneNumberFormat.NATIONAL)) if example else ""
    return _Plan(
        code=str(metadata.country_code),
        exit_prefix=re.compile(f"(?:{metadata.international_prefix or _NEVER})(?=[1-9])"),
        trunk_prefix=re.compile(metadata.national_prefix_for_parsing or _NEVER),
        trunk_rewrite=re.sub(r"\\(\d)", r"{\1}", metadata.national_prefix_transform_rule or ""),
        needs_trunk_prefix=example is not None and dialled != phonenumbers.national_significant_number(example),
        plausible=re.compile(general.national_number_pattern or _NEVER),
        lengths=tuple(general.possible_length),
        local_lengths=tuple(general.possible_length_local_only),
    )


@cache
def _in_use(code: str, length: int) -> re.Pattern[str]:
    """Matches the numbers of this length in every region that shares this calling code."""
    regions = (_metadata(region, int(code)) for region in COUNTRY_CODE_TO_REGION_CODE[int(code)])
    types = (getattr(metadata, name) for metadata in regions for name in _TYPES.split())
    patterns = (kind.national_number_pattern for kind in types if kind and length in kind.possible_length)
    return re.compile("|".join(dict.fromkeys(filter(None, patterns))) or _NEVER)
