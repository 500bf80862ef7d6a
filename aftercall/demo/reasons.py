"""How the scripted judge names the reasons for failures, and sorts notes under them."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import orjson

from aftercall.demo.calls import Call
from aftercall.demo.story import Cause
from aftercall.schema.features.reasons import MAX_REASONS, as_read

_NOTE = re.compile(r'^(note_\d+): (".*")$', re.MULTILINE)
_REASON = re.compile(r"^(reason_\d+): (\{.*\})$", re.MULTILINE)
_UNWRITTEN = Cause("Judged by matching words", "The scripted stand-in knows no cause for these. A model would.")


class ScriptedReasons:
    """Each failure was written with its cause."""

    def __init__(self, calls: Iterable[Call]) -> None:
        findings = (finding for call in calls for finding in call.findings.values())
        self._causes = {as_read(f.what_went_wrong or f.reasoning): f.cause for f in findings if f.cause}

    def answer(self, prompt: str) -> dict[str, Any] | None:
        """None if the prompt has no notes."""
        notes = {key: self._causes.get(orjson.loads(note), _UNWRITTEN) for key, note in _NOTE.findall(prompt)}
        if not notes:
            return None
        if keys := {orjson.loads(reason)["name"]: key for key, reason in _REASON.findall(prompt)}:
            return {note: keys.get(cause.name, "other") for note, cause in notes.items()}
        return {"reasons": [asdict(cause) for cause, _ in Counter(notes.values()).most_common(MAX_REASONS)]}
