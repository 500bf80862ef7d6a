"""Finds what failed writes left in a table's folder, and takes it away.

The parts that a merge or a mutation replaced stay on disk for a while (see embedded.xml). Once the bad part is gone,
the engine loads them again.
"""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from aftercall.clickhouse.engine.database import DATABASE
from aftercall.clickhouse.engine.part_files import is_cut_short

_PART_NAME = re.compile(r"([0-9a-f-]+|all)_(\d+)_(\d+)_(\d+)(?:_(\d+))?")


@dataclass(frozen=True, slots=True)
class Part:
    folder: Path
    partition: str
    first_block: int
    last_block: int
    level: int
    mutation: int

    @property
    def is_inserted(self) -> bool:
        return self.first_block == self.last_block and self.level <= 1 and not self.mutation

    def is_made_from(self, other: "Part") -> bool:
        return (
            self != other
            and self.partition == other.partition
            and self.first_block <= other.first_block <= other.last_block <= self.last_block
            and self.level >= other.level
            and self.mutation >= other.mutation
        )

    def has_sources_among(self, parts: list["Part"]) -> bool:
        sources = [*filter(self.is_made_from, parts)]
        return any(source.first_block == self.first_block for source in sources) and any(
            source.last_block == self.last_block for source in sources
        )


@dataclass(frozen=True, slots=True)
class Damage:
    undoable: list[Part]
    """Parts that were never acknowledged or whose sources are still there, and whatever was made from those."""
    beyond_repair: list[Part]
    """Parts that an earlier release or another program cut short."""
    mutations: list[Path]

    def __len__(self) -> int:
        return len(self.undoable) + len(self.beyond_repair) + len(self.mutations)

    def remove(self) -> None:
        """The engine must not have the table open. After a crash in here, the rest is found again."""
        for part in sorted(self.undoable, key=lambda part: (part.level, part.mutation), reverse=True):
            # The engine ignores a folder of this name, and deletes it when it starts.
            doomed = part.folder.with_name(f"delete_tmp_{part.folder.name}")
            shutil.rmtree(doomed, ignore_errors=True)
            shutil.rmtree(part.folder.rename(doomed))
        for part in self.beyond_repair:
            part.folder.rename(part.folder.parent / "detached" / f"broken_{part.folder.name}")
        for mutation in self.mutations:
            mutation.unlink()


def table_folders(store: Path) -> dict[str, Path]:
    folders = {}
    for definition in (store / "metadata" / DATABASE).glob("*.sql"):
        if found := re.match(rb"ATTACH TABLE _ UUID '(([0-9a-f]{3})[0-9a-f-]+)'", definition.read_bytes()):
            folders[definition.stem] = store / "store" / found[2].decode() / found[1].decode()
    return folders


def find_damage(table: Path) -> Damage:
    parts = [
        Part(folder, name[1], int(name[2]), int(name[3]), int(name[4]), int(name[5] or 0))
        for folder in table.glob("*_*")
        if (name := _PART_NAME.fullmatch(folder.name))
    ]
    cut = [part for part in parts if is_cut_short(part.folder)]
    roots = [part for part in cut if not any(map(part.is_made_from, cut))]
    roots = [part for part in roots if part.is_inserted or part.has_sources_among(parts)]
    # The engine reads an empty column file as zeros, so a part that was made from a bad one can look whole.
    undoable = [part for part in parts if part in roots or any(map(part.is_made_from, roots))]
    return Damage(
        undoable,
        [part for part in cut if part not in undoable],
        [file for file in table.glob("mutation_*.txt") if _is_unfinished_mutation(file)],
    )


def set_aside_parts(store: Path) -> list[Path]:
    return [part for table in table_folders(store).values() for part in table.glob("detached/broken*")]


def _is_unfinished_mutation(file: Path) -> bool:
    try:
        return file.read_bytes().count(b"\n") < 3  # Its format, its time and its commands take a line each.
    except FileNotFoundError:  # The engine has just removed it.
        return False
