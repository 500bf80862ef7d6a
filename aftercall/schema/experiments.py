"""Two sets of prompt versions, compared on real calls."""

from dataclasses import dataclass
from datetime import datetime

MAX_ARM_VERSIONS = 20


@dataclass(frozen=True, slots=True, order=True)
class VersionKey:
    agent_id: str
    label: str


@dataclass(frozen=True, slots=True)
class Arm:
    label: str
    versions: tuple[VersionKey, ...]


@dataclass(frozen=True, slots=True)
class Change:
    """Trying several starts, arms or monitors finds false winners, so each change stays on show."""

    at: datetime
    description: str


@dataclass(frozen=True, slots=True, kw_only=True)
class SnapshotRow:
    name: str
    verdict: str
    summary: str
    gap: float | None
    p_value: float | None
    judged_a: int
    judged_b: int


@dataclass(frozen=True, slots=True)
class Snapshot:
    """The results when the experiment was concluded. Later verdicts may move the live ones."""

    at: datetime
    rows: tuple[SnapshotRow, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Experiment:
    id: str
    name: str
    description: str
    starts_at: datetime
    ends_at: datetime | None = None
    arm_a: Arm
    arm_b: Arm
    monitor_ids: tuple[str, ...]
    goal_names: tuple[str, ...]
    created_at: datetime
    changes: tuple[Change, ...] = ()
    snapshots: tuple[Snapshot, ...] = ()
