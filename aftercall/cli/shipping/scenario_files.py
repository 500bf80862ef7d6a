"""Scenarios as LiveKit's and Pipecat's files. What a folder already holds is added to, and never changed."""

import os
import textwrap
from pathlib import Path
from typing import Any

import yaml

from aftercall.cli.files import writing
from aftercall.cli.shipping.describing import Scenario
from aftercall.schema.calls.dimensions import SCENARIO
from aftercall.schema.errors import Rejected

_NOTICE = "# A model wrote these callers from real calls, with invented details. Read them before you commit them.\n"


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        """People review these files, so prose is written as a block."""
        style = "|" if "\n" in text else ">" if " " in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def _dumped(value: object) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)


class _GrowingList:
    """A file that ends with a list. Entries are added as text, so that the user's edits and comments stay."""

    def __init__(self, path: Path, key: str, head: dict[str, str]) -> None:
        self.path, self._indent = path, ""
        try:
            self.text = path.read_text(encoding="utf-8-sig") if path.exists() else ""
            root = yaml.compose(self.text, yaml.SafeLoader)
        except OSError as error:
            raise Rejected(f"{path}: {error.strerror}.") from None
        except (UnicodeDecodeError, yaml.YAMLError):
            raise Rejected(f"{path} is not YAML in UTF-8, so nothing can be added to it.") from None
        match root and root.value:
            case None:
                self.text = f"{_NOTICE}{self.text}\n".rstrip() + f"\n{_dumped(head)}{key}:\n"
            case [*_, (yaml.ScalarNode(value=last), yaml.SequenceNode(flow_style=None | False) as entries)] if (
                last == key
            ):
                self._indent = " " * entries.start_mark.column
                self.text = self.text.removesuffix("\n") + "\n"
            case _:
                raise Rejected(f"{path} must end with its `{key}:` list, written with dashes, to be added to.")

    def add(self, entry: dict[str, Any]) -> None:
        self.text += textwrap.indent(_dumped([entry]), self._indent)

    def save(self) -> None:
        _write(self.path, self.text)


class LiveKitFiles:
    """`lk agent simulate` takes one file. The agent reads a scenario's label from its simulation context."""

    def __init__(self, folder: Path, agent_id: str) -> None:
        self.index = _GrowingList(folder / "scenarios.yaml", "scenarios", {"name": agent_id})
        self.command = f"lk agent simulate --scenarios {self.index.path}"

    def add(self, scenario: Scenario) -> None:
        instructions = f"{scenario.persona} {scenario.wants}"
        self.index.add({"label": scenario.name, "instructions": instructions, "agent_expectations": scenario.success})


class PipecatFiles:
    """Pipecat tells a bot nothing of its scenario, so each has a file, and a manifest entry that passes its name."""

    def __init__(self, folder: Path, bot: Path) -> None:
        self._folder, self._bot = folder, os.path.relpath(bot, folder)
        self.index = _GrowingList(folder / "manifest.yaml", "suite", {"scenarios_dir": "."})
        self.command = f"pipecat eval suite {self.index.path}"

    def add(self, scenario: Scenario) -> None:
        name = scenario.name
        if not (path := self._folder / f"{name}.yaml").exists():
            caller = {
                "name": "caller",
                "persona": scenario.persona,
                "goal": scenario.wants,
                "success": scenario.success,
            }
            _write(path, _NOTICE + _dumped({"name": name, "scenarios": [caller]}))
        self.index.add({"bot": self._bot, "runner_body": {"data": {SCENARIO: name}}, "scenarios": [f"{name}.yaml"]})


def _write(path: Path, text: str) -> None:
    """Unlike an export, these are for sharing, so they get the mode that any new file would."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        mode = path.stat().st_mode
        with writing(path) as file:
            file.write(text.encode())
        path.chmod(mode)
    except OSError as error:
        raise Rejected(f"{path}: {error.strerror}.") from None
