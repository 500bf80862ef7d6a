"""A goal or a monitor, as the thing that a figure is about."""

from aftercall.schema.monitors import Monitor, MonitorKind

Subject = Monitor | str
"""A monitor at its current revision, or a goal's name."""


def goal_key(name: str) -> str:
    return f"goal:{name}"


def monitor_key(id: str) -> str:
    return f"monitor:{id}"


def subject_key(subject: Subject) -> str:
    return goal_key(subject) if isinstance(subject, str) else monitor_key(subject.id)


def is_score(subject: Subject) -> bool:
    return not isinstance(subject, str) and subject.check.kind is MonitorKind.SCORE
