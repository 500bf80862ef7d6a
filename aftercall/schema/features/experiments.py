"""Two sets of prompt versions, compared on real calls."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Self

from aftercall.schema.calls.dimensions import DimensionFilter
from aftercall.schema.calls.outcomes import Declaration
from aftercall.schema.features.monitors import Monitor
from aftercall.schema.selection import Selection, VersionKey

MAX_ARM_VERSIONS = 20


@dataclass(frozen=True, slots=True)
class Arm:
    label: str
    versions: tuple[VersionKey, ...]


@dataclass(frozen=True, slots=True)
class Definition:
    """What a monitor asked, and of whose calls."""

    monitor_id: str
    revision: int
    agent_ids: tuple[str, ...]

    @classmethod
    def of(cls, monitor: Monitor) -> Self:
        return cls(monitor.id, monitor.revision, monitor.agent_ids)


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
    name: str = ""
    description: str = ""
    starts_at: datetime
    ends_at: datetime | None = None
    arm_a: Arm = field(default=Arm("A", ()))
    arm_b: Arm = field(default=Arm("B", ()))
    measure_keys: tuple[str, ...] = ()
    """One for each row."""
    created_at: datetime
    changes: tuple[Change, ...] = ()
    snapshots: tuple[Snapshot, ...] = ()
    definitions: tuple[Definition, ...] = ()
    """Each monitor as it was when it was attached, or at the last conclusion."""
    declarations: tuple[Declaration, ...] = ()
    """The same for each outcome."""
    primary_key: str = ""
    """The key of the measure that decides, if one does. The other rows guard against harm."""
    agents_share_calls: bool = False
    """The user states that calls are split between the arms' agents at random."""
    dimensions: tuple[DimensionFilter, ...] = ()
    """Only these calls take part."""
    change_keys: tuple[str, ...] = ()
    """Dimensions that the user says describe the change itself, so the arms may differ in them."""

    def definition_of(self, monitor: Monitor) -> Definition:
        return next((kept for kept in self.definitions if kept.monitor_id == monitor.id), Definition.of(monitor))

    def declaration_of(self, current: Declaration) -> Declaration:
        return next((kept for kept in self.declarations if kept.name == current.name), current)

    def calls(self, arm: Arm | None = None) -> Selection:
        """The calls of one arm, or of both."""
        return Selection(
            versions=arm.versions if arm else self.arm_a.versions + self.arm_b.versions,
            dimensions=self.dimensions,
            started_from=self.starts_at,
            started_before=self.ends_at,
            counted=True,
        ).for_figures()
