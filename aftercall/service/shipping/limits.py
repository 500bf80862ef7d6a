"""Choosing a check's rows by name, and holding them to floors and ceilings."""

from collections.abc import Mapping, Sequence
from typing import Any

from aftercall.schema.errors import Invalid, Mistake
from aftercall.schema.measures import Measure
from aftercall.service.shipping.wording import listed

Limits = Sequence[Mapping[str, Any]]
"""Each has a `name` and a `value`."""


def named(name: str, measures: Sequence[Measure], field: str) -> Measure:
    """By its name, in any letter case if that is clear, or by its key."""
    name = name.strip()
    exact = [measure for measure in measures if name in (measure.key, measure.name)]
    match exact or [measure for measure in measures if measure.name.casefold() == name.casefold()]:
        case [measure]:
            return measure
        case []:
            message = (
                f"These test calls have no goal or monitor “{name}”. They have: {listed(m.name for m in measures)}."
            )
            raise Invalid(message, "input", field, code=Mistake.NOT_FOUND)
        case several:
            message = f"Several goals or monitors are named “{name}”. Use a key: {listed(m.key for m in several)}."
            raise Invalid(message, "input", field)


def by_key(floors: Limits, ceilings: Limits, measures: Sequence[Measure]) -> dict[str, float]:
    """The worst mean that each measure may have."""
    worst: dict[str, float] = {}
    for field, limits in (("floors", floors), ("ceilings", ceilings)):
        for limit in limits:
            measure = named(limit["name"], measures, field)
            if problem := _problem(measure, limit["value"], is_floor=field == "floors"):
                raise Invalid(f"“{measure.name}” {problem}.", "input", field)
            if measure.key in worst:
                raise Invalid(f"“{measure.name}” has two {field}.", "input", field)
            worst[measure.key] = limit["value"]
    return worst


def _problem(measure: Measure, value: float, *, is_floor: bool) -> str:
    if is_floor != measure.higher_is_better:
        return "is a problem, so it takes a ceiling" if is_floor else "is better when higher, so it takes a floor"
    if measure.low <= value <= measure.high:
        return ""
    scale = "0% to 100%, or 0 to 1" if measure.is_rate else f"{measure.low:g} to {measure.high:g}"
    return f"runs from {scale}, so {value:g} is off its scale"
